@import io.annals.job.text.SafeText
@import io.annals.ui.page.TimeAxis
@import io.annals.ui.view.KeyView
@import io.annals.ui.view.Lane
@param KeyView view
<%-- The lists below say all that this draws, so screen readers and the tab key pass over it. --%>
<figure class="axis" aria-hidden="true">
  !{boolean crowded = false;}
  @for(Lane lane : view.lanes)
    <span>${SafeText.line(lane.label)}</span>
    <svg id="${lane.name}-axis" width="100%" height="34">
      @for(TimeAxis.Segment segment : view.axis().segments(lane.spans()))
        !{double width = segment.right() - segment.left(); crowded |= segment.count() > 1;}
        <a class="${segment.style()}" href="${view.link(lane, segment)}" tabindex="-1">
          <title>${segment.title()}</title>
          <rect x="${TimeAxis.percent(segment.left())}" width="${TimeAxis.percent(width)}" y="2" height="30" rx="${width > 1 ? 4 : 0}"></rect>
          @if(segment.count() == 1 && width > 2 + 2.5 * segment.span().label().length())
            <text x="${TimeAxis.percent(segment.left() + width / 2)}" y="22">${segment.span().label()}</text>
          @endif
        </a>
      @endfor
      @if(view.marker() != null)
        <line class="marker" x1="${view.marker()}" x2="${view.marker()}" y2="34"></line>
      @endif
    </svg>
  @endfor
  <svg class="ticks" width="100%" height="32">
    @for(TimeAxis.Tick tick : view.axis().ticks())
      <g>
        <line x1="${TimeAxis.percent(tick.place())}" x2="${TimeAxis.percent(tick.place())}" y2="18"></line>
        <text x="${TimeAxis.percent(tick.place())}" dx="5" y="16">${tick.date()}</text>
        <text x="${TimeAxis.percent(tick.place())}" dx="5" y="30">${tick.timeOfDay()}</text>
      </g>
    @endfor
  </svg>
  <figcaption>
    <span class="version">Version</span>
    @if(crowded)
      <span class="version many">Many short ones</span>
    @endif
    <span class="gap">No version</span>
    @if(view.lanes.size() > 1)
      <span class="differs">Differs between the two</span>
    @endif
    @if(view.marker() != null)
      <span class="asked">The time asked for</span>
    @endif
    Times are in UTC.
  </figcaption>
</figure>
