@import io.annals.core.Words
@import io.annals.job.text.SafeText
@import io.annals.ui.page.Grid
@import io.annals.ui.view.KeyView
@import io.annals.ui.view.Lane
@param KeyView view
@param Lane lane
!{var lines = view.lines(lane);}
!{var columns = lane.columns(lines);}
<section id="${lane.name}">
  <div class="title">
    <h2>${SafeText.line(lane.label)}</h2>
    <span>${Words.count(lane.count(), "version")}${lane.count() > 1 ? ", the newest first" : ""}</span>
    <a href="${lane.records().href()}">All records</a>
  </div>
  @if(lane.count() == 0)
    <p class="nothing-found">${view.whyNone(lane)}</p>
  @elseif(lines.isEmpty())
    <p class="nothing-found">No version starts in the time of this page.</p>
  @else
    <div class="scroll" tabindex="0" role="region" aria-label="${SafeText.line(lane.label)}">
      <table class="grid versions${columns.size() <= Grid.FEW_COLUMNS ? " stacked" : ""}">
        <thead>
          <tr>
            <th scope="col" class="own">Version</th>
            @if(view.at != null)
              <th scope="col" class="own">From</th>
              <th scope="col" class="own">To</th>
              <th scope="col" class="own">Changed</th>
            @endif
            @for(String name : columns)
              <th scope="col">${SafeText.line(name)}</th>
            @endfor
          </tr>
        </thead>
        <tbody>
          @for(Lane.Line line : lines)
            @if(line instanceof Lane.VersionLine version)
              <tr id="${lane.name}-${version.number()}" class="${view.isWanted(version) ? "wanted" : null}">
                <td>
                  <b>${Words.number(version.number())}</b>
                  <%-- The focus scrolls a long list to the version that was asked for. --%>
                  <a href="${version.records().href()}" aria-label="See records of version ${version.number()}"
                     autofocus="${view.isWanted(version) && lines.indexOf(line) > 5}">see records</a>
                  @if(version.differs())
                    <span class="state parked">differs</span>
                  @endif
                </td>
                @if(view.at != null)
                  @template.parts.cell(version.from(), "From")
                  @template.parts.cell(version.to(), "To")
                  @template.parts.cell(version.changed(), "Changed")
                @endif
                @for(String name : columns)
                  @template.parts.cell(version.values().get(name), SafeText.line(name))
                @endfor
              </tr>
            @elseif(line instanceof Lane.GapLine gap)
              <tr class="gap">
                <td>No version</td>
                @template.parts.cell(gap.from(), "From")
                @template.parts.cell(gap.to(), "To")
                <td colspan="${columns.size() + 1}"></td>
              </tr>
            @endif
          @endfor
        </tbody>
      </table>
    </div>
  @endif
</section>
