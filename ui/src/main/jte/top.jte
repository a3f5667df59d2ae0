@import io.annals.job.text.SafeText
@import io.annals.ui.view.Section
@import java.util.List
@param String file
@param Section section
@param String table
@param boolean slow
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${section == null ? "Not found" : section.label}${table == null ? "" : " · " + SafeText.line(table)} · Annals</title>
<link rel="stylesheet" href="/page.css">
<link rel="icon" href="/icon.svg">
<a class="skip" href="#main">Skip to the content</a>
<header>
  <nav class="site" aria-label="Pipeline">
    <a class="brand" href="/"><img src="/icon.svg" alt="" width="22" height="22">Annals</a>
    @for(Section each : List.of(Section.TABLES, Section.LOG))
      <a href="${each.path}" aria-current="${table == null && each == section ? "page" : null}">${each.label}</a>
    @endfor
    <span class="file">${SafeText.line(file)}</span>
  </nav>
  @if(table != null)
    <nav class="tabs" aria-label="Table">
      <strong>${SafeText.line(table)}</strong>
      @for(Section each : List.of(Section.ROWS, Section.KEY, Section.CHANGES, Section.REJECTS, Section.LOG))
        <a href="${each.of(table).href()}" aria-current="${section != null && each == section.tab() ? "page" : null}">${each.label}</a>
      @endfor
    </nav>
  @endif
</header>
@if(slow)
  <p class="working" role="status">This is taking a while. The answer will appear here. Leaving the page stops the query.</p>
@endif
