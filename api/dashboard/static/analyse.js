// Keeps a report's evidence in its history entry, so that Back and reload restore it. The server stores nothing.

import { replaceFragment } from "./fragments.js";
import { showError } from "./messages.js";
import { fetchPage } from "./requests.js";

const form = document.getElementById("analyse-form");

function saveReport() {
  const sliders = document.querySelector("#analysis form");
  const fields = sliders && Object.fromEntries(new FormData(sliders));
  delete fields?.csrf_token;
  history.replaceState({ fields }, "");
}

async function restoreReport(fields) {
  const body = new URLSearchParams({ ...fields, csrf_token: form.elements.csrf_token.value });
  const page = await fetchPage(form.dataset.restore, { body });
  form.elements.text.value ||= page.querySelector("#analyse-form textarea").value;
  replaceFragment(page, "analysis");
}

new MutationObserver((mutations) => {
  const addedNodes = mutations.flatMap((mutation) => [...mutation.addedNodes]);
  if (addedNodes.some((node) => ["analysis", "labels"].includes(node.id))) saveReport();
}).observe(document.getElementById("main"), { childList: true, subtree: true });

if (history.state?.fields) restoreReport(history.state.fields).catch((error) => showError("analysis", error));
