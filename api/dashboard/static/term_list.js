// A queue's list of terms: the cursor, the selection and pagination. It dispatches "targetchange" on the list
// whenever the rows that a verdict would apply to may have changed.

import { scrollEvidence, showEvidence } from "./evidence.js";
import { replaceFragment } from "./fragments.js";
import { clearError, showError } from "./messages.js";
import { fetchPage } from "./requests.js";

const PREFETCH_ROW_COUNT = 5;

export const list = document.getElementById("terms");
const selectAllCheckbox = document.getElementById("all");
let currentRow; // undefined once the last row is decided, so that a further key decides nothing
let requestQueue = Promise.resolve();

export const getRows = () => [...list.children];
const getCheckbox = (row) => row.querySelector("[type=checkbox]");
const getSelectedRows = () => getRows().filter((row) => getCheckbox(row)?.checked);
const isUndecided = (row) => !row.classList.contains("decided");

// Return the rows that a verdict would apply to.
export function getTargetRows() {
  const selectedRows = getSelectedRows();
  return selectedRows.length || !currentRow ? selectedRows : [currentRow];
}

// Run `task` after all earlier ones, so that votes, undos and pages reach the server in order. It must not throw.
export function enqueueRequest(task) {
  requestQueue = requestQueue.then(task);
}

function notifyTargetChange() {
  if (selectAllCheckbox) {
    const isComplete = getRows().filter(isUndecided).every((row) => getCheckbox(row).checked);
    selectAllCheckbox.checked = isComplete && getSelectedRows().length > 0;
  }
  list.dispatchEvent(new Event("targetchange"));
}

function setCurrentRow(row) {
  currentRow?.removeAttribute("aria-current");
  currentRow = row;
  row?.setAttribute("aria-current", "true");
  notifyTargetChange();
}

export function moveCursor(row, { focus = true } = {}) {
  if (!row) return;
  setCurrentRow(row);
  if (focus) {
    history.replaceState(null, "", `#${row.id}`);
    row.querySelector(".word").focus({ preventScroll: true });
  }
  row.scrollIntoView({ block: "nearest" });
  if (getRows().slice(-PREFETCH_ROW_COUNT).includes(row)) enqueueRequest(loadNextPage);
  showEvidence(row);
}

// Move to the first undecided row after `row`, or past the end of the list.
export function advanceCursor(row) {
  const rows = getRows();
  const nextRow = rows.slice(rows.indexOf(row) + 1).find(isUndecided);
  if (nextRow) return moveCursor(nextRow);
  document.activeElement.blur();
  setCurrentRow(undefined);
  enqueueRequest(loadNextPage);
}

export function clearSelection() {
  getSelectedRows().forEach((row) => (getCheckbox(row).checked = false));
  notifyTargetChange();
}

const getPageRows = (page) => [...(page.getElementById("terms")?.children ?? [])];

// Terms that any reviewer decides leave the server's list, which lowers the later terms' offsets. So the offset is
// lowered until the page starts with a row that is already shown, and no term is skipped.
async function fetchOverlappingPage(url, overlap = 1) {
  const offset = Math.max(0, url.searchParams.get("offset") - overlap);
  const pageUrl = new URL(url);
  pageUrl.searchParams.set("offset", offset);
  const page = await fetchPage(pageUrl, { isBackground: true });
  const rows = getPageRows(page);
  if (!offset || (rows.length && document.getElementById(rows[0].id))) return page;
  return fetchOverlappingPage(url, overlap + Math.max(rows.length, overlap));
}

// Decisions reorder the new words, so an unseen term can move to any offset. That list is read again from its start.
function fetchNextPage(url, isFirstAttempt) {
  if (url.searchParams.get("queue") !== "novel" || !isFirstAttempt) return fetchOverlappingPage(url);
  url.searchParams.delete("offset");
  return fetchPage(url, { isBackground: true });
}

async function appendNextPage(isFirstAttempt = true) {
  const link = document.getElementById("more");
  if (!link.href) return;
  const page = await fetchNextPage(new URL(link.href), isFirstAttempt);
  const newRows = getPageRows(page).filter((row) => !document.getElementById(row.id));
  list.append(...newRows);
  if (page.getElementById("more")) replaceFragment(page, "more");
  else link.removeAttribute("href");
  if (!newRows.length) await appendNextPage(false);
  else if (currentRow) notifyTargetChange();
  else moveCursor(newRows[0]);
}

function loadNextPage() {
  return appendNextPage().then(
    () => clearError("pagination"),
    (error) => showError("pagination", error),
  );
}

const commands = {
  next: () => moveCursor(currentRow?.nextElementSibling),
  previous: () => moveCursor(currentRow ? currentRow.previousElementSibling : list.lastElementChild),
  down: () => scrollEvidence(1),
  up: () => scrollEvidence(-1),
  open: () => currentRow?.querySelector(".word").click(),
  editEntry: () => currentRow && location.assign(`${currentRow.querySelector(".word").href}#entry`),
  select: () => currentRow && getCheckbox(currentRow)?.click(),
};

addEventListener("click", (event) => {
  const { target } = event;
  commands[target.closest("[data-command]")?.dataset.command]?.();
  if (target === selectAllCheckbox) {
    getRows().forEach((row) => (getCheckbox(row).checked = target.checked && isUndecided(row)));
  }
  if (target.type === "checkbox") notifyTargetChange();
  else if (list.contains(target) && !target.closest("a")) moveCursor(target.closest("#terms > li"));
  if (target.id === "more") {
    event.preventDefault();
    enqueueRequest(loadNextPage);
  }
});

list.addEventListener("focusin", ({ target }) => {
  const row = target.closest("#terms > li");
  if (row !== currentRow && target.matches(":focus-visible")) moveCursor(row, { focus: false });
});

const linkedRow = getRows().find((row) => `#${row.id}` === location.hash);
moveCursor(linkedRow ?? list.firstElementChild, { focus: Boolean(location.hash) });
