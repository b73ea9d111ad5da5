import { CheckoutClient } from "/pay/client.js";
import { loadGatewayScript, openGateway } from "./gateways.js";
import { buildReturnUrl, findToken, isGatewayReturn, moveTokenToStorage } from "./token_storage.js";
import {
  CONNECTION_MESSAGES, VERIFYING, formatMoney, getErrorMessage, getStatusMessage, hasParts, isFullyAuthorized, isOpen,
  isPayable,
} from "./messages.js";

const MAX_VERIFY_BACKOFF_MS = 30_000;
const DELAYED_STATUSES = ["PAYMENT_PENDING", "FAILED_FINAL", "EXPIRED"];

const getElement = (id) => document.getElementById(id);
const exponents = JSON.parse(document.body.dataset.exponents);
const token = findToken();
const client = new CheckoutClient({ token, onChange });

/** The payment attempt in progress, if any: {amountDue, force, controller}. */
let activeAttempt = null;
/** The verification in progress, if any. Until it completes, the customer may already have paid. */
let activeVerification = null;
let isFirstUpdate = true;
let wasDelayed = false;
let errorMessage = "";
let note = "";

// Opening another order's link in this tab changes only the fragment, so reload explicitly.
addEventListener("hashchange", () => location.reload());
getElement("acknowledgment").onchange = renderPage;

function onChange({ checkout }) {
  if (checkout) {
    wasDelayed ||= DELAYED_STATUSES.includes(checkout.status);
    if (!isOpen(checkout) || checkout.amountDue !== activeAttempt?.amountDue) activeAttempt?.controller.abort();
    if (isFirstUpdate) {
      isFirstUpdate = false;
      moveTokenToStorage(checkout.id, token);
      if (isGatewayReturn) void verifyPayment();
    }
  }
  renderPage();
}

async function startPayment(gateway, force) {
  if (activeAttempt) return;
  const { id, amountDue } = client.state.checkout;
  const controller = new AbortController();
  activeAttempt = { amountDue, force, controller };
  errorMessage = note = "";
  renderPage();
  let mayHavePaid = false;
  try {
    const params = await client.pay(gateway, { force });
    if (params) await loadGatewayScript(params);
    if (params && !controller.signal.aborted) {
      mayHavePaid = true;
      const options = { client, showPanel, returnUrl: buildReturnUrl(id), signal: controller.signal };
      const result = await openGateway(params, options);
      mayHavePaid = !result?.skipVerification;
      note = result?.note ?? "";
    }
  } catch (error) {
    errorMessage = getErrorMessage(error);
  }
  activeAttempt = null;
  getElement("panel").replaceChildren();
  getElement("pay-again").open = getElement("acknowledgment").checked = false;
  if (mayHavePaid) void verifyPayment();
  renderPage();
  getElement("title").focus();
}

async function verifyPayment() {
  const verification = (activeVerification = {});
  let backoffMs = 1000;
  while (activeVerification === verification) {
    const isComplete = await client.verify().then(() => true, (error) => error.code === "UNAUTHENTICATED");
    if (activeVerification !== verification) return;
    if (isComplete || !isPayable(client.state.checkout)) activeVerification = null;
    else verification.hasFailed = true;
    renderPage();
    if (activeVerification) await new Promise((resolve) => setTimeout(resolve, backoffMs));
    backoffMs = Math.min(backoffMs * 2, MAX_VERIFY_BACKOFF_MS);
  }
}

function showPanel(templateId) {
  getElement("panel").replaceChildren(getElement(templateId).content.cloneNode(true));
  renderPage();
  getElement("panel").querySelector("h2").focus();
  return getElement("panel");
}

function renderPage() {
  const { connection } = client.state;
  const checkout = ["expired", "invalid"].includes(connection) ? null : client.state.checkout;
  const isVerifying = Boolean(checkout && activeVerification && isPayable(checkout));
  const isPending = checkout?.status === "PAYMENT_PENDING";
  const isPanelOpen = Boolean(checkout) && getElement("panel").hasChildNodes();
  let message = CONNECTION_MESSAGES[connection];
  if (checkout) message = isVerifying ? VERIFYING : getStatusMessage(checkout, { wasDelayed });

  document.title = checkout ? `${message.title} · Order ${checkout.reference}` : message.title;
  getElement("state").className = message.variant;
  for (const icon of document.querySelectorAll("[data-icon]")) {
    icon.toggleAttribute("hidden", icon.dataset.icon !== message.icon);
  }
  setText("title", message.title);
  setText("warning", message.warning);
  setText("text", message.text);
  setText("detail", (isPending && note) || message.detail);
  setText("error", checkout && isOpen(checkout) && errorMessage !== message.detail ? errorMessage : "");

  getElement("offline").hidden = !checkout || connection !== "offline";
  getElement("order").hidden = !checkout;
  getElement("state").hidden = isPanelOpen && (!isPending || activeAttempt.force);
  getElement("panel").hidden = !isPanelOpen;
  getElement("gateways").hidden = isPanelOpen || isVerifying || !checkout?.canPay || !checkout.gateways.length;
  const canPayAgain = isPending || (isVerifying && activeVerification.hasFailed);
  getElement("pay-again").hidden = isPanelOpen || !canPayAgain || !checkout.gateways.length;
  getElement("return").hidden = isPanelOpen || !checkout?.returnUrl;
  if (checkout) renderOrder(checkout);
}

function renderOrder(checkout) {
  const formatAmount = (amount) => formatMoney(amount, checkout.currency, exponents);
  const amountDue = formatAmount(checkout.amountDue);
  setText("reference", checkout.reference);
  setText("description", checkout.description);
  setText("amount", formatAmount(checkout.amount));
  getElement("balance").hidden = !hasParts(checkout) || isFullyAuthorized(checkout);
  setText("amount-paid", formatAmount(checkout.amount - checkout.amountDue));
  setText("amount-due", amountDue);
  getElement("return").href = checkout.returnUrl ?? "";
  getElement("return").className = `button ${isOpen(checkout) ? "secondary" : "primary"}`;
  const label = checkout.status === "PAYMENT_FAILED" ? "Try again" : `Pay ${amountDue}`;
  renderButtons(getElement("gateways"), checkout, label, false);
  renderButtons(getElement("pay-again-gateways"), checkout, `Pay ${amountDue} again`, true);
}

/** Renders one button per gateway. Existing buttons are reused, which preserves keyboard focus. */
function renderButtons(container, { gateways }, label, force) {
  if (container.children.length !== gateways.length) {
    container.replaceChildren(...gateways.map(() => document.createElement("button")));
  }
  container.ariaBusy = String(Boolean(activeAttempt));
  gateways.forEach((gateway, index) => {
    const name = gateway.replace(/[_-]/g, " ").replace(/^./, (letter) => letter.toUpperCase());
    Object.assign(container.children[index], {
      className: force || index ? "button" : "button primary",
      textContent: gateways.length > 1 ? `${label} with ${name}` : label,
      disabled: force && !getElement("acknowledgment").checked,
      onclick: () => startPayment(gateway, force),
    });
  });
}

/** Sets an element's text only if it changed, because a screen reader would announce it again. */
function setText(id, text) {
  if (getElement(id).textContent !== (text || "")) getElement(id).textContent = text || "";
  getElement(id).hidden = !text;
}
