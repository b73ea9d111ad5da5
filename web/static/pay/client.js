// @ts-check
// Subscribes to and pays one order using its checkout token. It has no imports, so it can be copied.

/**
 * @typedef {"PENDING_PAYMENT" | "PAYMENT_PENDING" | "PAYMENT_FAILED" | "AUTHORIZED" | "PARTIALLY_PAID"
 *   | "FAILED_FINAL" | "EXPIRED" | "CANCELLED" | "PAID" | "PARTIALLY_REFUNDED" | "REFUNDED" | "DISPUTED"
 *   | "DISPUTE_LOST" | "FULFILLED" | "RETURNED" | "CANCELLED_AFTER_PAYMENT"} OrderStatus
 *
 * @typedef {object} Checkout
 * @property {string} id
 * @property {string} reference
 * @property {string | null} description
 * @property {OrderStatus} status
 * @property {number} version
 * @property {number} amount In the currency's minor units.
 * @property {number} amountDue The part of `amount` that is not paid yet, which `pay` charges.
 * @property {string} currency
 * @property {string | null} returnUrl
 * @property {string} expiresAt
 * @property {boolean} canPay
 * @property {string[]} gateways
 * @property {{status: string, failureReason: string | null} | null} payment
 * @property {{status: string, amount: number}[]} payments All attempts, oldest first.
 *
 * @typedef {"connecting" | "live" | "offline" | "expired" | "invalid"} Connection The last two are terminal.
 * @typedef {{checkout: Checkout | null, connection: Connection}} State
 * @typedef {{kind: string} & Record<string, any>} ClientParams
 */

const CHECKOUT_FIELDS = `id reference description status version amount amountDue currency returnUrl expiresAt
  canPay gateways payment { status failureReason } payments { status amount }`;
const PAYLOAD_FIELDS = `checkout { ${CHECKOUT_FIELDS} } clientParams userErrors { code message }`;
const UPDATES_SUBSCRIPTION = `subscription { checkoutUpdates { ${CHECKOUT_FIELDS} } }`;
const PAY_MUTATION = `mutation ($gateway: String!, $force: Boolean!) {
  payload: checkoutPay(gateway: $gateway, force: $force) { ${PAYLOAD_FIELDS} } }`;
const VERIFY_MUTATION = `mutation { payload: checkoutVerify { ${PAYLOAD_FIELDS} } }`;

// An API key has no dots, so one passed by mistake is never sent.
const TOKEN_PATTERN = /^[\w-]+\.[\w-]+\.[\w-]+$/;
// The server sends a heartbeat every 15 seconds, and waits for a gateway for up to 25.
const TIMEOUT_MS = 40_000;
const MIN_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 5_000;

/** A failed request. `code` is the API error code, or OFFLINE if no response was received. */
export class CheckoutError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.name = "CheckoutError";
    this.code = code;
  }
}

/** Keeps `state` synchronized with one order, and reconnects automatically. */
export class CheckoutClient {
  /** @type {State} */
  state = { checkout: null, connection: "connecting" };

  #token;
  #url;
  #onChange;
  #clientController = new AbortController();
  #streamController = new AbortController();

  /**
   * @param {object} options
   * @param {string} options.token The order's checkout token.
   * @param {(state: State) => void} options.onChange
   * @param {string | URL} [options.url] Defaults to /graphql on this module's origin.
   */
  constructor({ token, onChange, url = new URL("/graphql", import.meta.url) }) {
    this.#token = token;
    this.#url = url;
    this.#onChange = onChange;
    // After device sleep or a network change, a dead connection can still appear open.
    const { signal } = this.#clientController;
    for (const event of ["online", "pageshow"]) addEventListener(event, () => this.#reconnect(), { signal });
    document.addEventListener("visibilitychange", () => this.#reconnect(), { signal });
    queueMicrotask(() => this.#reconnect());
  }

  /**
   * Starts a payment attempt, or reuses the open one. `force` allows a new attempt while one is pending.
   * @param {string} gateway
   * @returns {Promise<ClientParams | null>} Null if the order has just been paid or canceled.
   */
  async pay(gateway, { force = false } = {}) {
    return this.#mutate(PAY_MUTATION, { gateway, force });
  }

  /** Makes Paystate poll the gateway. Call it when the customer returns from the gateway. */
  async verify() {
    await this.#mutate(VERIFY_MUTATION, {});
  }

  /**
   * Runs any operation that the token allows, and returns its data.
   * @param {string} query @param {object} [variables] @returns {Promise<any>}
   */
  async request(query, variables = {}) {
    try {
      const response = await this.#sendRequest(query, variables, "application/json", AbortSignal.timeout(TIMEOUT_MS));
      return this.#extractData(await response.json());
    } catch (error) {
      throw error instanceof CheckoutError ? error : new CheckoutError("OFFLINE", "Paystate did not respond.");
    }
  }

  close() {
    this.#clientController.abort();
    this.#streamController.abort();
  }

  /** @param {string} query @param {object} variables */
  async #mutate(query, variables) {
    const { payload } = await this.request(query, variables);
    this.#updateState({ checkout: this.#selectLatest(payload.checkout) });
    const [userError] = payload.userErrors;
    if (userError) throw new CheckoutError(userError.code, userError.message);
    return payload.clientParams;
  }

  #reconnect() {
    this.#streamController.abort();
    // Browsers limit connections per host, so a hidden tab disconnects.
    if (this.#clientController.signal.aborted || document.hidden) return;
    if (!TOKEN_PATTERN.test(this.#token)) return this.#terminate("invalid");
    this.#streamController = new AbortController();
    void this.#subscribe(this.#streamController.signal);
  }

  /** @param {AbortSignal} signal */
  async #subscribe(signal) {
    let backoffMs = MIN_BACKOFF_MS;
    while (!signal.aborted) {
      try {
        let previousVersion = Infinity;
        for await (const result of this.#readResults(signal)) {
          const next = this.#extractData(result).checkoutUpdates;
          // A database restore can lower the version, so a stream's first or repeated version always applies.
          const checkout = next.version > previousVersion ? this.#selectLatest(next) : next;
          previousVersion = next.version;
          this.#updateState({ checkout, connection: "live" });
          backoffMs = MIN_BACKOFF_MS;
        }
      } catch {
        // Reconnect after any error. A rejected token has already aborted `signal`.
      }
      if (signal.aborted) return;
      // Report "offline" only after the first reconnection attempt has failed.
      if (backoffMs > MIN_BACKOFF_MS) this.#updateState({ connection: "offline" });
      await new Promise((resolve) => setTimeout(resolve, backoffMs * (0.5 + Math.random() / 2)));
      backoffMs = Math.min(backoffMs * 2, MAX_BACKOFF_MS);
    }
  }

  /** Yields the subscription's results from server-sent events. @param {AbortSignal} signal */
  async *#readResults(signal) {
    const requestController = new AbortController();
    const abort = () => requestController.abort();
    signal.addEventListener("abort", abort, { signal: requestController.signal });
    let heartbeatTimer = setTimeout(abort, TIMEOUT_MS);
    try {
      const { body } = await this.#sendRequest(UPDATES_SUBSCRIPTION, {}, "text/event-stream", requestController.signal);
      const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
      let partialLine = "";
      for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
        clearTimeout(heartbeatTimer);
        heartbeatTimer = setTimeout(abort, TIMEOUT_MS);
        const lines = (partialLine + chunk.value).split("\n");
        partialLine = lines.pop() ?? "";
        for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice("data: ".length));
      }
    } finally {
      clearTimeout(heartbeatTimer);
      abort();
    }
  }

  /** @param {string} query @param {object} variables @param {string} accept @param {AbortSignal} signal */
  #sendRequest(query, variables, accept, signal) {
    const headers = { accept, authorization: `Bearer ${this.#token}`, "content-type": "application/json" };
    const body = JSON.stringify({ query, variables });
    return fetch(this.#url, { method: "POST", headers, body, signal, credentials: "omit" });
  }

  /** @param {{data?: any, errors?: {message: string, extensions: {code: string}}[]}} result */
  #extractData({ data, errors }) {
    if (!errors) return data;
    const [{ message, extensions }] = errors;
    if (extensions.code === "UNAUTHENTICATED") this.#terminate(message.includes("has expired") ? "expired" : "invalid");
    throw new CheckoutError(extensions.code, message);
  }

  /**
   * Returns the newer of `next` and the current checkout: responses and updates can arrive out of order.
   * Within one version, only `canPay` can change, when a deadline passes.
   * @param {Checkout} next
   */
  #selectLatest(next) {
    const current = this.state.checkout;
    if (!current || next.version > current.version) return next;
    return next.version === current.version && current.canPay && !next.canPay ? next : current;
  }

  /** @param {Connection} connection */
  #terminate(connection) {
    this.#updateState({ connection });
    this.close();
  }

  /** @param {Partial<State>} changes */
  #updateState(changes) {
    const next = { ...this.state, ...changes };
    const isUnchanged = JSON.stringify(next) === JSON.stringify(this.state);
    if (isUnchanged || this.#clientController.signal.aborted) return;
    this.state = next;
    try {
      this.#onChange(next);
    } catch (error) {
      reportError(error); // An error in `onChange` must not be treated as a connection failure.
    }
  }
}
