// Links and forms with data-swap, which update only the elements that they name, and guards against unintended submits.

import { getFieldValue, getFormKey, replaceFragment } from "./fragments.js";
import { clearError, showError } from "./messages.js";
import { fetchPage } from "./requests.js";

const SLIDER_DEBOUNCE_MS = 60;
const NAVIGATION_TIMEOUT_MS = 10_000;

const latestRequestByIds = new Map();
const formsToResubmit = new WeakSet();
let sliderTimer;

// The number of updates applied so far. A poll that overlaps one discards its response, which may be older.
export let updateCount = 0;

const hasUnsavedText = () => Boolean(document.querySelector("[data-guard] [data-unsaved]"));

// Fetch `url` and replace the elements in `ids`, a space-separated list. A slow response never replaces a later one.
async function updateFragments(ids, url, { source, body, onSuccess }) {
  const request = fetchPage(url, { body });
  latestRequestByIds.set(ids, request);
  try {
    const page = await request;
    onSuccess?.();
    clearError(source);
    if (latestRequestByIds.get(ids) !== request) return;
    updateCount += 1;
    [...ids.split(" "), "messages"].forEach((id) => replaceFragment(page, id));
    if (ids === "main-content") document.title = page.title;
  } catch (error) {
    showError(source, error);
  }
}

// A field that changes while the request is in flight stays marked as unsaved, so the response does not overwrite it.
function postForm(form, submitter) {
  const submittedValues = [...form.elements].map((field) => [field, getFieldValue(field)]);
  const markSaved = () => {
    for (const [field, value] of submittedValues) field.toggleAttribute("data-unsaved", getFieldValue(field) !== value);
  };
  const url = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new FormData(form, submitter);
  return updateFragments(form.dataset.swap, url, { source: getFormKey(form), body, onSuccess: markSaved });
}

async function submitInBackground(form, submitter) {
  if (form.ariaBusy) return formsToResubmit.add(form);
  form.ariaBusy = "true";
  await postForm(form, submitter);
  form.ariaBusy = null;
  const currentForm = form.isConnected ? form : document.getElementById(form.getAttribute("id"));
  if (formsToResubmit.delete(form) && currentForm?.querySelector("[data-unsaved]")) currentForm.requestSubmit();
}

// The page handles shortcuts until the next one loads, and a second verdict would overwrite the first.
function submitOnce(event, form) {
  if (form.ariaBusy) return event.preventDefault();
  if (hasUnsavedText()) return; // the user may still cancel the navigation
  form.ariaBusy = "true";
  const unlock = () => (form.ariaBusy = null);
  setTimeout(unlock, NAVIGATION_TIMEOUT_MS);
  addEventListener("pageshow", (pageEvent) => pageEvent.persisted && unlock());
}

addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (event.defaultPrevented) return;
  if (submitter?.dataset.confirm && !confirm(submitter.dataset.confirm)) return event.preventDefault();
  if ("submitOnce" in form.dataset) return submitOnce(event, form);
  if (!form.dataset.swap) return;
  event.preventDefault();
  submitInBackground(form, submitter);
});

addEventListener("click", (event) => {
  // By the second click of a double click, the button under the pointer may act on another term.
  if (event.detail > 1 && event.target.closest("form[method=post] button")) return event.preventDefault();
  const link = event.target.closest("a[data-swap]");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  history.replaceState(null, "", link.href);
  updateFragments(link.dataset.swap, link.href, { source: link.dataset.swap });
});

// Enter on a checkbox would submit its form with the first button, and a held Enter would submit it repeatedly.
addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.target.matches("textarea")) return;
  if (event.repeat || event.target.matches("form[method=post] [type=checkbox]")) event.preventDefault();
});

addEventListener("input", ({ target }) => {
  if (target.type !== "range") return;
  document.querySelector(`output[for="${target.id}"]`).value = Number(target.value).toFixed(2);
  if (!target.form.dataset.swap) return;
  clearTimeout(sliderTimer);
  sliderTimer = setTimeout(postForm, SLIDER_DEBOUNCE_MS, target.form);
});

addEventListener("beforeunload", (event) => hasUnsavedText() && event.preventDefault());
