@import gg.jte.Content
@import io.annals.ui.view.Visit
@param Visit visit
@param String button
@param Content fields
<form action="${visit.address.path()}">
  <input type="hidden" name="table" value="${visit.table().name()}">
  ${fields}
  <button>${button}</button>
</form>
