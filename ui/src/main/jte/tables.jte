@import io.annals.core.Words
@import io.annals.job.status.TableStatus
@import io.annals.ui.view.Section
@import io.annals.ui.view.TablesView
@param TablesView view
!{long troubled = view.countTroubled();}
@template.parts.main(view = view, heading = @`Tables`, answer = @`
  @if(view.tables().isEmpty())
    <p class="nothing-found">There is no table yet. A pattern gets one for each topic that has a record.</p>
  @elseif(troubled == 0)
    <p class="notice good">No table reports a problem.</p>
  @else
    <p class="notice warn">${Words.number(troubled)} of ${Words.count(view.tables().size(), "table")} ${troubled == 1 ? "needs" : "need"} attention.</p>
  @endif
  @for(TableStatus status : view.tables())
    !{boolean exists = status.stored() != null;}
    <article class="status${TablesView.needsAttention(status) ? " troubled" : ""}">
      <h2>
        @if(exists)
          <a href="${Section.ROWS.of(status.table()).href()}">${status.table()}</a>
        @else
          ${status.table()}
        @endif
      </h2>
      <dl>
        <div><dt>State</dt><dd><span class="state ${status.state().label()}">${status.state().label()}</span></dd></div>
        <div><dt>Complete through</dt><dd class="${TablesView.completeThrough(status).style()}">@template.parts.value(TablesView.completeThrough(status))</dd></div>
        <div><dt>Lag</dt><dd class="${TablesView.lag(status).style()}">@template.parts.value(TablesView.lag(status))</dd></div>
        <div><dt>Last commit</dt><dd>@template.parts.value(TablesView.lastCommit(status))</dd></div>
        <div>
          <dt>Open rejects</dt>
          <dd>
            @if(exists && status.stored().openRejects() > 0)
              <a class="state parked" href="${Section.REJECTS.of(status.table()).href()}">${Words.count(status.stored().openRejects(), "reject")}</a>
            @else
              ${exists ? "0" : "–"}
            @endif
          </dd>
        </div>
      </dl>
      @for(String message : view.messages(status))
        <p>${message}</p>
      @endfor
      @if(TablesView.restatements(status) != null)
        <a href="${TablesView.restatements(status).href()}">See the restated versions</a>
      @endif
    </article>
  @endfor
`)
