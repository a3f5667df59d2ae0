@import io.annals.core.Words
@import io.annals.job.query.DiffSummary
@import io.annals.job.text.SafeText
@import io.annals.ui.page.TimeAxis
@import io.annals.ui.view.ChangesView
@param ChangesView view
@param DiffSummary.Section chart
!{boolean overTime = ChangesView.isOverTime(chart);}
<figure id="by-${chart.name()}" class="${overTime ? "periods" : "bars"}${overTime && chart.counts().size() > 12 ? " dense" : ""}">
  <figcaption>${chart.heading()} <small>${overTime ? "UTC" : ""}</small></figcaption>
  <ol>
    @for(var bar : chart.counts().entrySet())
      !{String label = SafeText.line(bar.getKey());}
      !{String count = Words.number(bar.getValue());}
      !{double share = ChangesView.share(chart, bar.getValue());}
      <li>
        <a href="${share == 0 ? null : view.link(chart.name() + "=" + bar.getKey()).href()}" title="${label}: ${count}">
          <span>${label}</span>
          <svg aria-hidden="true">
            @if(overTime)
              <rect y="${TimeAxis.percent(100 - share)}" width="100%" height="${TimeAxis.percent(share)}" rx="2"></rect>
            @else
              <rect width="${TimeAxis.percent(share)}" height="100%" rx="2"></rect>
            @endif
          </svg>
          <b>${count}</b>
        </a>
      </li>
    @endfor
  </ol>
</figure>
