@import gg.jte.Content
@import io.annals.ui.page.Question
@import io.annals.ui.view.View
@param View view
@param Content heading
@param Content forms = null
@param Content answer
<main id="main">
  <h1>${heading}</h1>
  ${forms}
  @for(String notice : view.visit.notices())
    <p class="notice">${notice}</p>
  @endfor
  @if(view.visit.isValid())
    ${answer}
  @endif
  @if(!view.questions().isEmpty())
    <section class="commands">
      <h2>The same answer as a file, or in a terminal</h2>
      @for(Question question : view.questions())
        <div id="${question.name()}-command">
          <span>${question.label()}</span>
          <a href="${view.visit.download(question).href()}" aria-label="Download CSV: ${question.label()}">Download CSV</a>
          <code>${question.command().text()}</code>
        </div>
      @endfor
    </section>
  @endif
</main>
