@import io.annals.job.text.SafeText
@import io.annals.ui.page.Field
@import io.annals.ui.view.Visit
@import java.util.List
@param Visit visit
@param Field field
@param List<String> choices = null
@param List<String> suggestions = java.util.List.of()
!{boolean wrong = field.error() != null;}
<div class="field${wrong ? " wrong" : ""}">
  <label for="${field.id}">${SafeText.line(field.label)}</label>
  @if(choices == null)
    <input id="${field.id}" name="${field.name}" value="${field.value}" list="${suggestions.isEmpty() ? null : field.id + "-list"}"
           autocomplete="off" autocapitalize="off" spellcheck="false" autofocus="${wrong}"
           aria-invalid="${wrong ? "true" : null}" aria-describedby="${field.id}-note">
    @if(!suggestions.isEmpty())
      <datalist id="${field.id}-list">
        @for(String each : suggestions)
          <option value="${each}"></option>
        @endfor
      </datalist>
    @endif
  @else
    <select id="${field.id}" name="${field.name}" autofocus="${wrong}" aria-invalid="${wrong ? "true" : null}" aria-describedby="${field.id}-note">
      <option value="">–</option>
      @for(String each : field.among(choices))
        <option value="${each}" selected="${each.equals(field.value)}">${SafeText.line(each)}</option>
      @endfor
    </select>
  @endif
  <small id="${field.id}-note" role="${wrong ? "alert" : null}">${wrong ? visit.worded(field.error()) : field.hint}</small>
</div>
