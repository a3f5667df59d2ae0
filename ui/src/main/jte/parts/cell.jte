@import io.annals.ui.page.Cell
@param Cell cell
@param String name
@param boolean amongNumbers = false
<td class="${cell.style()}${amongNumbers ? " numbers" : ""}" data-name="${name}">
@if(cell.link() != null)
  <a href="${cell.link().href()}">@template.parts.value(cell)</a>
@elseif(cell.changed())
  <mark>@template.parts.value(cell)</mark>
@else
  @template.parts.value(cell)
@endif
</td>
