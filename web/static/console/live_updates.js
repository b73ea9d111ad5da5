import { morphNode } from "./morph.js";
import { fetchPage, fetchWithToken } from "./fetch_page.js";

const RETRY_DELAYS_MS = [300, 1000, 2000, 3000];
// The server sends an event at least every 15 seconds, so this timeout detects a dead connection.
const HEARTBEAT_TIMEOUT_MS = 40_000;

let isConnected = false;
let isFetching = false;
let isRefreshRequested = false;

/** Shows the notices for `state`: live, disconnected, unavailable or signed-out. */
function showConnectionState(state) {
  for (const notice of document.querySelectorAll("[data-connection]")) {
    notice.hidden = notice.dataset.connection !== state;
  }
}

/** Refetches the page. Fetches are serialized, so a stale response never overwrites a newer one. */
export async function refreshPage() {
  isRefreshRequested = true;
  if (isFetching) return;
  isFetching = true;
  while (isRefreshRequested) {
    isRefreshRequested = false;
    showConnectionState(await fetchAndMorph().catch(() => "disconnected"));
  }
  isFetching = false;
}

async function fetchAndMorph() {
  const { page, response, isSignedOut } = await fetchPage(location.href);
  if (isSignedOut) return "signed-out";
  if (!response.ok) return "unavailable";
  document.title = page.title;
  for (const selector of ["#main", "#navigation"]) {
    morphNode(document.querySelector(selector), page.querySelector(selector));
  }
  return isConnected ? "live" : "disconnected";
}

export function startLiveUpdates(url) {
  let controller, timer;
  let failureCount = 0;

  function connect() {
    disconnect();
    // Browsers allow six connections per host across all tabs, so only visible tabs connect.
    if (document.hidden) return;
    controller = new AbortController();
    const { signal } = controller;
    const reconnect = () => signal.aborted || scheduleReconnect();
    timer = setTimeout(scheduleReconnect, HEARTBEAT_TIMEOUT_MS);
    readStream(signal).then(reconnect, reconnect);
  }

  // EventSource cannot send the CSRF token as a header. All events mean "refresh", so none is parsed.
  async function readStream(signal) {
    const response = await fetchWithToken(url, { signal });
    if (!response.headers.get("content-type")?.startsWith("text/event-stream")) return;
    const reader = response.body.getReader();
    while (!(await reader.read()).done) {
      isConnected = true;
      failureCount = 0;
      clearTimeout(timer);
      timer = setTimeout(scheduleReconnect, HEARTBEAT_TIMEOUT_MS);
      refreshPage();
    }
  }

  function disconnect() {
    isConnected = false;
    clearTimeout(timer);
    controller?.abort();
  }

  function scheduleReconnect() {
    disconnect();
    if (failureCount > 0) refreshPage();
    timer = setTimeout(connect, RETRY_DELAYS_MS[failureCount++] ?? RETRY_DELAYS_MS.at(-1));
  }

  document.addEventListener("visibilitychange", connect);
  window.addEventListener("online", connect);
  connect();
}
