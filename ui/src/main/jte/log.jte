@import io.annals.ui.view.LogView
@param LogView view
@template.parts.main(view = view, heading = @`Log`, answer = @`
  <p class="lead">Each load, retraction, erasure, migration, expiry and tag, the oldest first.</p>
  @template.parts.grid(grid = view.grid(), label = "Log", cards = true, empty = @`The log is empty.`)
`)
