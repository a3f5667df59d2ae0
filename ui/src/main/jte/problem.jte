@param String heading
@param String message
<main id="main">
  <h1>${heading}</h1>
  <p class="notice bad" role="alert">${message}</p>
</main>
