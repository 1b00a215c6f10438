// HTTP requests for pages and fragments. The server renders all HTML, so no script builds markup.

const errorMessages = document.getElementById("problem").dataset;

class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function sendRequest(url, options) {
  // A background request leaves flashed messages in the session for the request that they answer.
  const headers = { "X-Requested-With": "fetch", ...(options.isBackground && { "Kelma-Background": "1" }) };
  try {
    const response = await fetch(url, { method: options.body ? "POST" : "GET", body: options.body, headers });
    return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
  } catch {
    throw new RequestError(errorMessages.offline);
  }
}

// Signing in again in another tab replaces the CSRF token. Copy the new one from `page`, if the account is the same.
function renewCsrfToken(page, body) {
  const token = page.querySelector("[name=csrf_token]")?.value;
  if (!token || page.body.dataset.account !== document.body.dataset.account) return false;
  document.querySelectorAll("[name=csrf_token]").forEach((input) => (input.value = token));
  body.set("csrf_token", token);
  return true;
}

// Return the response as a Document, or throw a RequestError. With `options.body` the request is a POST.
export async function fetchPage(url, options = {}) {
  let { response, page } = await sendRequest(url, options);
  if (response.status === 403 && options.body && renewCsrfToken(page, options.body)) {
    ({ response, page } = await sendRequest(url, options));
  }
  if (response.ok) return page;
  const cause = response.status === 401 ? errorMessages.signedOut : page.getElementById("cause")?.textContent;
  throw new RequestError(cause ?? errorMessages.offline, response.status);
}
