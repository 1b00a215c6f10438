// An element with data-poll is fetched again from that URL until it comes back without the attribute.
// With data-reload too, the page reloads once the response no longer has the element.

import { updateCount } from "./forms.js";
import { replaceFragment } from "./fragments.js";
import { clearError, showError } from "./messages.js";
import { fetchPage } from "./requests.js";

const POLL_INTERVAL_MS = 2000;
const IN_USE_SELECTOR = ":focus, a:hover, button:hover, details[open]:not([id]), form[aria-busy]";

function isPaused(element) {
  return element.querySelector(IN_USE_SELECTOR) || getSelection().toString() || document.getElementById("pause")?.checked;
}

async function pollOnce() {
  const elements = [...document.querySelectorAll("[data-poll]")].filter((element) => !isPaused(element));
  if (!elements.length || document.hidden) return;
  const initialUpdateCount = updateCount;
  const page = await fetchPage(elements[0].dataset.poll, { isBackground: true });
  clearError("poll");
  if (updateCount !== initialUpdateCount) return;
  for (const element of elements.filter((candidate) => !isPaused(candidate))) {
    const id = element.getAttribute("id"); // in a form, a field named "id" shadows the property
    if ("reload" in element.dataset && !page.getElementById(id)) location.reload();
    replaceFragment(page, id);
  }
}

async function runPollLoop() {
  await pollOnce().catch((error) => showError("poll", error));
  setTimeout(runPollLoop, POLL_INTERVAL_MS);
}

setTimeout(runPollLoop, POLL_INTERVAL_MS);
