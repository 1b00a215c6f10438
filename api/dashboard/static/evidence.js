// The panel beside a queue, which shows the evidence for the current row.

import { clearError, showError } from "./messages.js";
import { fetchPage } from "./requests.js";

const SCROLL_FRACTION = 0.6;

const panel = document.getElementById("panel");
const requestsByRow = new Map();
let displayedRow;

function fetchEvidence(row) {
  if (!requestsByRow.has(row)) {
    const request = fetchPage(row.dataset.panel, { isBackground: true });
    request.catch(() => requestsByRow.delete(row));
    requestsByRow.set(row, request);
  }
  return requestsByRow.get(row);
}

// Show the evidence for `row`, and prefetch that of the next row.
export async function showEvidence(row) {
  displayedRow = row;
  if (!panel.checkVisibility()) return;
  panel.ariaBusy = "true";
  const request = fetchEvidence(row);
  try {
    const page = await request;
    if (requestsByRow.get(displayedRow) !== request) return;
    panel.replaceChildren(page.getElementById("evidence").cloneNode(true));
    panel.scrollTop = 0;
    panel.ariaBusy = null;
    clearError("evidence");
    if (row.nextElementSibling) fetchEvidence(row.nextElementSibling);
  } catch (error) {
    if (row !== displayedRow) return;
    panel.replaceChildren(); // otherwise the previous term's evidence would remain visible
    showError("evidence", error);
  }
}

export function invalidateEvidence(row) {
  requestsByRow.delete(row);
  if (row === displayedRow) showEvidence(row);
}

// `direction` is 1 for down and -1 for up.
export function scrollEvidence(direction) {
  panel.scrollBy(0, direction * panel.clientHeight * SCROLL_FRACTION);
}
