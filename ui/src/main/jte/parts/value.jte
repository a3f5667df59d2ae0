@import io.annals.job.text.SafeText
@import io.annals.ui.page.Cell
@param Cell cell
@if(cell.kind() == Cell.Kind.NULL)
  <i class="none">null</i>
@elseif(cell.kind() == Cell.Kind.EMPTY)
  <i class="nothing">empty text</i>
@elseif(cell.kind() == Cell.Kind.MASKED)
  <i class="mask" title="${cell.text()}">masked <span>${cell.text()}</span></i>
@elseif(cell.kind() == Cell.Kind.INSTANT)
  <time datetime="${cell.text()}">${cell.clock()} <small>UTC</small></time>
@elseif(cell.kind() == Cell.Kind.PARTS)
  @for(var part : cell.parts().entrySet())
    <span class="pair"><b>${SafeText.line(part.getKey())}</b> @template.parts.value(part.getValue())</span>
  @endfor
@elseif(cell.isFolded())
  <details><summary>${cell.start()}</summary><bdi>${cell.text()}</bdi> <small>${cell.remark()}</small></details>
@else
  <bdi class="${cell.isPadded() ? "padded" : null}" title="${cell.isPadded() ? "This text starts or ends with a space" : null}">${cell.text()}</bdi>
  @if(cell.cut() > 0)
    <small>${cell.remark()}</small>
  @endif
@endif
