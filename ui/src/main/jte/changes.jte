@import io.annals.job.query.DiffQuery
@import io.annals.job.query.DiffSummary
@import io.annals.job.query.RestatementQuery
@import io.annals.ui.page.Cell
@import io.annals.ui.view.ChangesView
@param ChangesView view
!{var tags = view.visit.tags();}
@template.parts.main(
  view = view,
  heading = @`
    @if(view.diff() instanceof DiffQuery between && view.visit.isValid())
      Changes from @template.parts.value(view.from.time(between.from())) to @template.parts.value(view.to.time(between.to()))
    @elseif(view.diff() instanceof RestatementQuery restated)
      Restated since ${restated.tag().name()}, in the time through @template.parts.value(Cell.ofTime(restated.through()))
    @else
      Changes
    @endif
  `,
  forms = @`
    <div class="forms">
      @template.parts.form(visit = view.visit, button = "Compare times", fields = @`
        @template.parts.field(view.visit, view.from)
        @template.parts.field(view.visit, view.to)
      `)
      @if(!tags.isEmpty() || view.since.given() != null)
        @template.parts.form(visit = view.visit, button = "Compare with the tag", fields = @`
          @template.parts.field(visit = view.visit, field = view.since, choices = tags)
        `)
      @endif
    </div>
  `,
  answer = @`
    @if(!view.charts().isEmpty())
      <div class="charts">
        @for(DiffSummary.Section chart : view.charts())
          @template.parts.chart(view, chart)
        @endfor
      </div>
    @endif
    <div class="title">
      <h2>${view.diff() instanceof DiffQuery ? "Keys" : "Versions"}</h2>
      @if(view.only() != null)
        <span>${view.describeBar()}</span>
      @endif
      @if(view.only() != null || view.grid().pager.number() > 1)
        <a href="${view.link(null).href()}">Back to the charts</a>
      @endif
    </div>
    @if(view.only() != null && view.diff() instanceof DiffQuery)
      <p class="lead">The values compare From with To. A key whose changes did not last is "reverted". Open a key to see each of its changes.</p>
    @endif
    @template.parts.grid(grid = view.grid(), label = "Changes", cards = view.diff() instanceof RestatementQuery, empty = @`
      ${view.only() != null ? "That bar counts nothing." : view.diff() instanceof DiffQuery ? "No key differs between these times." : "No version has been restated."}
    `)
  `)
