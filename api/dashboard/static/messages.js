// Error messages. Each belongs to a source, such as a form or the poll, and only that source or the user clears it.

const problem = document.getElementById("problem");
const errorsBySource = new Map();

function renderErrors() {
  const errors = [...errorsBySource.values()];
  const text = [...new Set(errors.map((error) => error.message))].join("\n");
  const output = document.getElementById("problem-text");
  // Writing the same text again would make a screen reader repeat the alert at every poll.
  if (output.textContent !== text) output.textContent = text;
  document.getElementById("problem-sign-in").hidden = !errors.some((error) => error.status === 401);
  problem.hidden = !errors.length;
}

// Show `error`, and remove any earlier success message, which would contradict it.
export function showError(source, error) {
  errorsBySource.set(source, error);
  document.getElementById("messages").replaceChildren();
  renderErrors();
}

export function clearError(source) {
  errorsBySource.delete(source);
  renderErrors();
}

document.getElementById("problem-close").addEventListener("click", () => {
  errorsBySource.clear();
  renderErrors();
});
