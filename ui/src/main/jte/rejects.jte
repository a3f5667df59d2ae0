@import io.annals.job.text.SafeText
@import io.annals.ui.view.RejectsView
@import io.annals.ui.view.Remedy
@import io.annals.ui.view.Section
@param RejectsView view
!{var open = Section.REJECTS.of(view.visit.table().name());}
@template.parts.main(view = view, heading = @`${view.all ? "All rejects" : "Open rejects"}`, answer = @`
  <p class="lead">
    A reject is a record that could not be read. It is kept aside, and is no part of the history.
    @if(view.all)
      <a href="${open.href()}">Show only those that are still open.</a>
    @else
      <a href="${open.with(RejectsView.ALL, "yes").href()}">Also show those that have been mended.</a>
    @endif
  </p>
  @template.parts.grid(grid = view.grid(), label = "Rejects", cards = true, empty = @`${view.all ? "No record has been rejected." : "No reject is open."}`)
  @if(!view.remedies.isEmpty())
    <section class="remedies">
      <h2>How to mend them</h2>
      @for(Remedy remedy : view.remedies)
        <div>
          <p><b>${SafeText.line(remedy.source())}.</b> ${remedy.advice()}</p>
          @if(remedy.command() != null)
            <code>${remedy.command().text()}</code>
          @endif
        </div>
      @endfor
    </section>
  @endif
`)
