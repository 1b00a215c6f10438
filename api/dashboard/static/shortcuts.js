// Keyboard shortcuts. A control lists its keys in data-key by `event.code`, so they work on an Arabic layout too.

const TEXT_FIELD_SELECTOR = "textarea, select, input:not([type=checkbox], [type=radio], [type=range])";
const enabledCheckbox = document.getElementById("keys-on");

function handleKeyInField(event) {
  const { target: field } = event;
  if (event.code === "Escape") field.blur();
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (!event.repeat) field.form?.requestSubmit(field.form.querySelector("button:not([type=button])"));
}

addEventListener("keydown", (event) => {
  if (event.target.matches(TEXT_FIELD_SELECTOR)) return handleKeyInField(event);
  if (event.ctrlKey || event.metaKey || event.altKey || !enabledCheckbox?.checked) return;
  const key = (event.shiftKey ? "Shift+" : "") + event.code.replace(/^Numpad(?=\d)/, "Digit");
  const scope = document.querySelector(":popover-open") ?? document;
  const control = scope.querySelector(`[data-key~="${key}"]`);
  // Key repeat may move through a list, but must not decide its terms.
  if (!control || (event.repeat && !("repeats" in control.dataset))) return;
  event.preventDefault();
  if (!control.matches(TEXT_FIELD_SELECTOR)) return control.click();
  control.focus();
  if (control.matches("input")) control.select();
});

if (enabledCheckbox) {
  enabledCheckbox.checked = !localStorage.getItem("keys-off");
  enabledCheckbox.addEventListener("change", () => {
    localStorage.setItem("keys-off", enabledCheckbox.checked ? "" : "off");
  });
}
