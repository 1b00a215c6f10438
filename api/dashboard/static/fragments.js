// Replace parts of the page with newer HTML, and keep the user's state: unsaved input, open sections and the focus.

const isToggle = (field) => field.type === "checkbox" || field.type === "radio";

export const getFieldValue = (field) => (isToggle(field) ? field.checked : field.value);

// Attributes are read because a field named "id" or "action" shadows the form's property of that name.
export const getFormKey = (form) => form.getAttribute("id") ?? form.getAttribute("action");

// Return the field under `root` that corresponds to `field`, or undefined.
function findMatchingField(root, field) {
  if (!field.form || !field.name) return undefined;
  return [...root.querySelectorAll(`[name="${CSS.escape(field.name)}"]`)].find(
    (candidate) =>
      candidate.form &&
      candidate.type === field.type &&
      getFormKey(candidate.form) === getFormKey(field.form) &&
      (!isToggle(field) || candidate.value === field.value),
  );
}

function copyUserState(oldElement, newElement) {
  for (const field of oldElement.querySelectorAll("[data-unsaved]:not([type=file])")) {
    const newField = findMatchingField(newElement, field);
    if (!newField) continue;
    newField[isToggle(field) ? "checked" : "value"] = getFieldValue(field);
    newField.toggleAttribute("data-unsaved", true);
  }
  for (const details of oldElement.querySelectorAll("details[id][open]")) {
    newElement.querySelector(`#${CSS.escape(details.id)}`)?.toggleAttribute("open", true);
  }
}

// Replace the element that has this id with the one in `page`, if both exist.
export function replaceFragment(page, id) {
  const oldElement = document.getElementById(id);
  const newElement = page.getElementById(id);
  if (!oldElement || !newElement) return;
  const focused = document.activeElement;
  const { selectionStart, selectionEnd } = focused;
  copyUserState(oldElement, newElement);
  const newFocused = focused.id ? page.getElementById(focused.id) : findMatchingField(newElement, focused);
  oldElement.replaceWith(newElement);
  if (focused.isConnected || !newFocused) return;
  newFocused.focus({ preventScroll: true });
  if (Number.isInteger(selectionStart)) newFocused.setSelectionRange(selectionStart, selectionEnd);
}

addEventListener("input", ({ target }) => target.toggleAttribute("data-unsaved", true));
