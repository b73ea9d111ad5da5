const REQUEST_TIMEOUT_MS = 30_000;

/** Fetches a console URL with the CSRF token, which distinguishes this page from other scripts on the origin. */
export function fetchWithToken(url, options) {
  return fetch(url, { ...options, headers: { "x-csrf-token": document.querySelector("[name=csrf_token]").value } });
}

/** Fetches and parses a console page. Throws for any other response, such as a proxy's error page. */
export async function fetchPage(url, options) {
  const response = await fetchWithToken(url, { ...options, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
  if (response.status === 401 || new URL(response.url).pathname === "/console/sign-in") return { isSignedOut: true };
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.querySelector("#main")) throw new Error(`Response is not a console page: HTTP status ${response.status}`);
  return { page, response, isSignedOut: false };
}
