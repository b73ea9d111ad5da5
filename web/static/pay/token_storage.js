// The token arrives in the URL fragment, which browsers do not send to servers. Gateway scripts do report the
// page URL, so the token is moved to storage before one is loaded. A banking app may return in a new tab,
// so sessionStorage alone is insufficient.

const KEY_PREFIX = "paystate.checkout.";
const TOKEN_TTL_MS = 14 * 24 * 3600 * 1000;

const query = new URLSearchParams(location.search);

export const isGatewayReturn = query.has("back");

/** Returns the token from the fragment or storage. Uses a pattern, as messaging apps add punctuation to links. */
export function findToken() {
  if (location.hash) return location.hash.match(/eyJ[\w-]+\.[\w-]+\.[\w-]+/)?.[0] ?? "";
  const key = KEY_PREFIX + query.get("order");
  return mapStorages((storage) => JSON.parse(storage.getItem(key))?.token).find(Boolean) ?? "";
}

export function moveTokenToStorage(orderId, token) {
  mapStorages((storage) => {
    for (const key of Object.keys(storage).filter((name) => name.startsWith(KEY_PREFIX))) {
      if (JSON.parse(storage.getItem(key)).at < Date.now() - TOKEN_TTL_MS) storage.removeItem(key);
    }
    storage.setItem(KEY_PREFIX + orderId, JSON.stringify({ token, at: Date.now() }));
  });
  history.replaceState(null, "", buildOrderUrl(orderId));
}

export const buildReturnUrl = (orderId) => `${buildOrderUrl(orderId)}&back=1`;

const buildOrderUrl = (orderId) => `${location.origin}/pay?order=${orderId}`;

/** Calls `callback` with each storage. If the browser blocks both, the page works until it is reloaded. */
function mapStorages(callback) {
  return ["localStorage", "sessionStorage"].map((name) => {
    try {
      return callback(window[name]);
    } catch {
      return null;
    }
  });
}
