@import gg.jte.Content
@import io.annals.job.text.SafeText
@import io.annals.ui.page.Grid
@param Grid grid
@param String label
@param Content empty
@param boolean cards = false
@if(grid != null && grid.isEmpty())
  <p class="nothing-found">${empty}</p>
@elseif(grid != null)
  @if(!grid.rows().isEmpty())
    !{var numbers = grid.numberColumns();}
    !{boolean stacked = cards && grid.rows().get(0).size() <= Grid.FEW_COLUMNS;}
    <div class="scroll" tabindex="0" role="region" aria-label="${label}">
      <table class="grid${stacked ? " stacked" : ""}">
        <thead>
          <tr>
            @for(String name : grid.rows().get(0).keySet())
              <th scope="col" class="${numbers.contains(name) ? "numbers" : null}">${SafeText.line(name)}</th>
            @endfor
          </tr>
        </thead>
        <tbody>
          @for(var row : grid.rows())
            <tr>
              @for(var cell : row.entrySet())
                @template.parts.cell(cell.getValue(), stacked ? SafeText.line(cell.getKey()) : null, numbers.contains(cell.getKey()))
              @endfor
            </tr>
          @endfor
        </tbody>
      </table>
    </div>
  @endif
  <nav class="pager" aria-label="Pages">
    <span>${grid.range()}</span>
    @if(grid.pager.number() > 1)
      <a href="${grid.pager.page(1).href()}">First</a>
      <a rel="prev" href="${grid.pager.page(grid.pager.number() - 1).href()}">Previous</a>
    @endif
    @if(grid.hasMore())
      <a rel="next" href="${grid.pager.page(grid.pager.number() + 1).href()}">Next</a>
    @endif
  </nav>
@endif
