@import io.annals.ui.page.Field
@import io.annals.ui.view.RowsView
@param RowsView view
@template.parts.main(
  view = view,
  heading = @`
    @if(view.time() != null)
      Rows as of @template.parts.value(view.time())
    @else
      ${view.asOf == null || !view.visit.isValid() ? "Rows" : "All versions"}
    @endif
    @if(view.knownAt.given() != null && view.visit.isValid())
      as known at ${view.knownAt.given()}
    @endif
  `,
  forms = @`
    @template.parts.form(visit = view.visit, button = "Show", fields = @`
      @for(Field field : view.key.fields)
        @template.parts.field(view.visit, field)
      @endfor
      @if(view.asOf != null)
        @template.parts.field(visit = view.visit, field = view.asOf, suggestions = java.util.List.of("now", "complete"))
      @endif
      @template.parts.field(visit = view.visit, field = view.knownAt, suggestions = view.visit.tags())
      @for(RowsView.Filter filter : view.filters)
        <div class="filter">
          @template.parts.field(visit = view.visit, field = filter.column(), choices = view.filterable())
          @template.parts.field(view.visit, filter.value())
        </div>
      @endfor
    `)
  `,
  answer = @`
    @template.parts.grid(grid = view.grid(), label = "Rows", empty = @`
      @if(view.knownAt.given() == null)
        No rows match.${view.key.advice()}
      @else
        No rows match in what had been recorded by then. For what was valid at a time, use "As of".${view.key.advice()}
      @endif
      @if(view.key.isWhole())
        <a href="${view.key.link().href()}">See whether this key had any at another time.</a>
      @endif
    `)
  `)
