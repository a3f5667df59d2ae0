@import io.annals.ui.page.Field
@import io.annals.ui.view.KeyView
@import io.annals.ui.view.Lane
@param KeyView view
@template.parts.main(
  view = view,
  heading = @`
    @if(view.key.isWhole())
      @template.parts.value(view.key.cell())
    @else
      A key's history
    @endif
  `,
  forms = @`
    @template.parts.form(visit = view.visit, button = "Show", fields = @`
      @for(Field field : view.key.fields)
        @template.parts.field(view.visit, field)
      @endfor
      @if(view.at != null)
        @template.parts.field(view.visit, view.at)
      @endif
      @template.parts.field(visit = view.visit, field = view.knownAt, suggestions = view.visit.tags())
    `)
  `,
  answer = @`
    @if(view.lanes.isEmpty())
      <p class="nothing-found">Give a key, or pick one under Rows.</p>
    @endif
    @if(view.axis() != null)
      @template.parts.axis(view)
    @endif
    @for(Lane lane : view.lanes)
      @template.parts.versions(view, lane)
    @endfor
    @if(view.pages() > 1)
      !{int page = view.pager().number();}
      <nav class="pager" aria-label="Pages">
        <span>Page ${io.annals.core.Words.number(page)} of ${io.annals.core.Words.number(view.pages())}</span>
        @if(page > 1)
          <a href="${view.pager().page(1).href()}">Newest</a>
          <a rel="prev" href="${view.pager().page(page - 1).href()}">Newer</a>
        @endif
        @if(page < view.pages())
          <a rel="next" href="${view.pager().page(page + 1).href()}">Older</a>
          <a href="${view.pager().page(view.pages()).href()}">Oldest</a>
        @endif
      </nav>
    @endif
  `)
