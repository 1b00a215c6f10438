// Verdicts and undo in a queue. The page updates at once, and the server's response then confirms each row.

import { invalidateEvidence } from "./evidence.js";
import { replaceFragment } from "./fragments.js";
import { clearError, showError } from "./messages.js";
import { fetchPage } from "./requests.js";
import { advanceCursor, clearSelection, enqueueRequest, getRows, getTargetRows, list, moveCursor } from "./term_list.js";

const form = document.getElementById("verdicts");
const exportForm = document.getElementById("export-form");
const correctionInput = form.elements.correction;
const decisions = []; // made since the page loaded: { rows, previousStates, changeId, hasFailed, isUndone }
const pendingRequests = new Set(); // { rows }
let correctionRow; // the row whose correction is in correctionInput
let isUndoTargetUnknown = false;

const getTermId = (row) => row.dataset.termId;
const isPending = (row) => [...pendingRequests].some((request) => request.rows.includes(row));

function updateControls() {
  const rows = isUndoTargetUnknown ? [] : getTargetRows();
  const row = rows.length === 1 ? rows[0] : undefined;
  const label = row?.querySelector(".word").textContent ?? (rows.length ? `${rows.length} ✓` : "");
  document.querySelector("#chosen bdi").textContent = label;
  form.querySelectorAll("[name=verdict]").forEach((button) => (button.disabled = !rows.length));
  correctionInput.disabled = !row;
  if (row !== correctionRow) correctionInput.value = row?.dataset.correction ?? "";
  correctionRow = row;
}

function setRowState(row, { isDecided, correction }) {
  const isInputUnedited = row === correctionRow && correctionInput.value === row.dataset.correction;
  if (isInputUnedited) correctionInput.value = correction;
  row.dataset.correction = correction;
  row.classList.toggle("decided", isDecided);
}

function clearFailure(row) {
  row.classList.remove("failed");
  clearError(row);
}

// Copy the server's state of each row from `page`, unless a later request will change that row again.
function applyResponse(page) {
  for (const serverRow of page.querySelectorAll("#changed-rows > li")) {
    const row = document.getElementById(serverRow.id);
    if (!row || isPending(row)) continue;
    replaceFragment(page, `state-${getTermId(row)}`);
    setRowState(row, { isDecided: row.classList.contains("decided"), correction: serverRow.dataset.correction });
    invalidateEvidence(row);
  }
  for (const fragment of [...page.getElementById("changed-fragments").children]) replaceFragment(page, fragment.id);
}

// Queue `sendRequest`, and pass its page to `onSuccess` or its error to `onFailure`.
function enqueueChange(rows, sendRequest, onSuccess, onFailure) {
  const request = { rows };
  pendingRequests.add(request);
  enqueueRequest(() =>
    sendRequest()
      .finally(() => pendingRequests.delete(request))
      .then(onSuccess)
      .catch(onFailure),
  );
}

function createRequestBody(fields) {
  return new URLSearchParams([["csrf_token", form.elements.csrf_token.value], ["list", ""], ...fields]);
}

function castVerdict(verdict) {
  const rows = getTargetRows();
  if (!rows.length || isUndoTargetUnknown) return;
  const previousStates = rows.map((row) => ({
    isDecided: row.classList.contains("decided"),
    correction: row.dataset.correctionBeforeFailure ?? row.dataset.correction,
  }));
  const decision = { rows, previousStates };
  const fields = [["verdict", verdict]];
  for (const row of rows) {
    const isTyped = verdict === "misspelled" && row === correctionRow;
    const correction = isTyped ? correctionInput.value : row.dataset.correction;
    fields.push(["term", getTermId(row)], [`correction-${getTermId(row)}`, correction]);
    delete row.dataset.correctionBeforeFailure;
    setRowState(row, { isDecided: true, correction });
    clearFailure(row);
  }
  decisions.push(decision);
  const onSuccess = (page) => {
    decision.changeId = page.body.dataset.changeId;
    clearError("undo");
    applyResponse(page);
  };
  // The cursor does not return to a failed row, or the user's next key would decide the wrong term.
  const onFailure = (error) => {
    decision.hasFailed = true;
    rows.forEach((row, index) => {
      if (isPending(row)) return;
      row.dataset.correctionBeforeFailure = previousStates[index].correction;
      row.classList.toggle("decided", previousStates[index].isDecided);
      row.classList.add("failed");
      showError(row, error);
    });
  };
  enqueueChange(rows, () => fetchPage(form.action, { body: createRequestBody(fields) }), onSuccess, onFailure);
  clearSelection();
  advanceCursor(rows.at(-1));
}

// A failed decision is only discarded. Its rows are read again, since the failure may have been only the response's.
function sendUndo(decision, undoUrl) {
  if (!decision.hasFailed) return fetchPage(undoUrl, { body: createRequestBody([["change", decision.changeId]]) });
  const fields = decision.rows.map((row) => ["term", getTermId(row)]);
  return fetchPage(list.dataset.rowsUrl, { body: createRequestBody(fields) });
}

function undoDecision(decision, undoUrl) {
  const { rows, previousStates } = decision;
  decision.isUndone = true;
  rows.forEach((row, index) => {
    delete row.dataset.correctionBeforeFailure;
    setRowState(row, previousStates[index]);
    clearFailure(row);
  });
  clearSelection();
  moveCursor(rows[0]);
  const onSuccess = (page) => {
    clearError("undo");
    applyResponse(page);
  };
  const onFailure = (error) => {
    showError("undo", error);
    if (decision.hasFailed || error.status === 404) return; // nothing of it is left to undo
    decision.isUndone = false;
    rows.forEach((row) => row.classList.add("decided"));
  };
  enqueueChange(rows, () => sendUndo(decision, undoUrl), onSuccess, onFailure);
}

// Insert the rows in `page` that the list lacks, in the server's order. Return all the list's rows that `page` has.
function insertMissingRows(page) {
  const orderedIds = page.body.dataset.orderedIds.split(" ");
  const serverRows = [...page.querySelectorAll("#changed-rows > li")];
  for (const serverRow of serverRows) {
    if (document.getElementById(serverRow.id) || !("inQueue" in serverRow.dataset)) continue;
    const laterIds = orderedIds.slice(orderedIds.indexOf(getTermId(serverRow)) + 1);
    list.insertBefore(serverRow.cloneNode(true), getRows().find((row) => laterIds.includes(getTermId(row))) ?? null);
  }
  return getRows().filter((row) => serverRows.some((serverRow) => serverRow.id === row.id));
}

// Undo a decision from before the page loaded. Only the server knows its terms, so verdicts are disabled meanwhile.
function undoEarlierDecision(undoUrl) {
  const setTargetUnknown = (isUnknown) => {
    isUndoTargetUnknown = isUnknown;
    updateControls();
  };
  const onSuccess = (page) => {
    clearError("undo");
    const rows = insertMissingRows(page);
    applyResponse(page);
    clearSelection();
    moveCursor(rows[0]);
    setTargetUnknown(pendingRequests.size > 0);
  };
  const onFailure = (error) => {
    showError("undo", error);
    setTargetUnknown(pendingRequests.size > 0);
  };
  setTargetUnknown(true);
  enqueueChange([], () => fetchPage(undoUrl, { body: createRequestBody([]) }), onSuccess, onFailure);
}

function undoLastDecision(undoUrl) {
  const isSuperseded = ({ hasFailed, rows }) => hasFailed && !rows.some((row) => row.classList.contains("failed"));
  const decision = decisions.findLast((candidate) => !candidate.isUndone && !isSuperseded(candidate));
  if (decision) undoDecision(decision, undoUrl);
  else undoEarlierDecision(undoUrl);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.submitter?.id === "undo") undoLastDecision(event.submitter.formAction);
  else if (event.submitter) castVerdict(event.submitter.value);
});

// An export waits for the votes in flight, and names the rows on the page, which may no longer match the filters.
exportForm.addEventListener("submit", (event) => {
  exportForm.elements.term_ids.value = getRows().map(getTermId).join(" ");
  if (!pendingRequests.size) return;
  event.preventDefault();
  enqueueRequest(() => exportForm.requestSubmit(event.submitter));
});

addEventListener("beforeunload", (event) => {
  if (pendingRequests.size || list.querySelector(".failed")) event.preventDefault();
});

list.addEventListener("targetchange", updateControls);
updateControls();
