@import io.annals.ui.page.Field
@import io.annals.ui.view.RecordsView
@param RecordsView view
@template.parts.main(
  view = view,
  heading = @`
    Records
    @if(view.key.isWhole())
      of <a href="${view.key.link().with(view.knownAt.name, view.knownAt.given()).href()}">@template.parts.value(view.key.cell())</a>
    @endif
  `,
  forms = @`
    @template.parts.form(visit = view.visit, button = "Show", fields = @`
      @for(Field field : view.key.fields)
        @template.parts.field(view.visit, field)
      @endfor
      @if(view.asOf != null)
        @template.parts.field(view.visit, view.asOf)
      @endif
      @template.parts.field(visit = view.visit, field = view.knownAt, suggestions = view.visit.tags())
    `)
  `,
  answer = @`
    @template.parts.grid(grid = view.grid(), label = "Records", cards = true, empty = @`No records match.`)
  `)
