// Opens a gateway's checkout with `clientParams`. Each launcher resolves when the customer returns,
// regardless of the result: only server-side verification determines whether they paid.
//
// A launcher receives `client`, `returnUrl`, `showPanel(templateId)` and `signal`, which aborts when the order
// stops accepting payments. It may resolve to {skipVerification: true, note} if Paystate already has the status.

const SCRIPT_URLS = {
  razorpay: "https://checkout.razorpay.com/v1/checkout.js",
  cashfree: "https://sdk.cashfree.com/js/v3/cashfree.js",
  stripe: "https://js.stripe.com/v3/",
};
const SANDBOX_PAY_MUTATION = `mutation ($id: ID!, $status: PaymentStatus!, $webhook: Boolean!) {
  sandboxPay(paymentId: $id, status: $status, sendWebhook: $webhook) { outcome } }`;
const DELAYED_CAPTURE_NOTE = "The simulated bank captured the payment, but sent no webhook. " +
  "Paystate's next status check will detect it in about 15 seconds.";

const loadedKinds = new Set();

export async function loadGatewayScript({ kind }) {
  if (!SCRIPT_URLS[kind] || loadedKinds.has(kind)) return;
  await new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: SCRIPT_URLS[kind], onload, onerror }));
  });
  loadedKinds.add(kind);
}

const LAUNCHERS = { razorpay: openRazorpay, cashfree: openCashfree, stripe: openStripe, sandbox: openSandbox };

export const openGateway = ({ kind, ...params }, options) => LAUNCHERS[kind](params, options);

function openRazorpay(params, { client }) {
  const { returnUrl, reference } = client.state.checkout;
  // Razorpay displays a merchant name, and Paystate only has the merchant's return URL.
  const labels = { name: new URL(returnUrl ?? location.href).hostname, description: `Order ${reference}` };
  return new Promise((resolve) => {
    const onClose = () => resolve();
    new Razorpay({ ...labels, ...params, handler: onClose, modal: { ondismiss: onClose } }).open();
  });
}

async function openCashfree({ mode, paymentSessionId }, { returnUrl }) {
  await Cashfree({ mode }).checkout({ paymentSessionId, returnUrl, redirectTarget: "_modal" });
}

async function openStripe({ publishableKey, clientSecret }, { returnUrl, showPanel, signal }) {
  const stripe = Stripe(publishableKey);
  const theme = matchMedia("(prefers-color-scheme: dark)").matches ? "night" : "stripe";
  const elements = stripe.elements({ clientSecret, appearance: { theme } });
  const form = showPanel("stripe-panel").querySelector("form");
  const [confirmButton, backButton] = form.querySelectorAll("button");
  const errorNotice = form.querySelector("[role=alert]");
  // An Indian account refuses a foreign card without the customer's name and billing address.
  const fieldElements = [elements.create("payment"), elements.create("address", { mode: "billing" })];
  for (const element of fieldElements) {
    element.mount(form.querySelector(".fields").appendChild(document.createElement("div")));
  }
  try {
    await new Promise((resolve, reject) => {
      signal.onabort = backButton.onclick = resolve;
      for (const element of fieldElements) element.on("loaderror", reject);
      form.onsubmit = async (event) => {
        event.preventDefault();
        confirmButton.disabled = backButton.disabled = errorNotice.hidden = true;
        const options = { elements, confirmParams: { return_url: returnUrl }, redirect: "if_required" };
        const { error } = await stripe.confirmPayment(options).catch(() => ({}));
        // These two error types guarantee that no charge was made, so the customer can correct the input.
        if (!["validation_error", "card_error"].includes(error?.type)) return resolve();
        errorNotice.textContent = error.message;
        confirmButton.disabled = backButton.disabled = errorNotice.hidden = false;
        confirmButton.focus();
      };
    });
  } finally {
    for (const element of fieldElements) element.destroy();
  }
}

async function openSandbox({ paymentId }, { client, showPanel, signal }) {
  const buttons = showPanel("sandbox-panel").querySelectorAll("button");
  const choice = await new Promise((resolve) => {
    signal.onabort = () => resolve("back");
    for (const button of buttons) button.onclick = () => resolve(button.value);
  });
  for (const button of buttons) button.disabled = true;
  const simulatePayment = (status, webhook) => client.request(SANDBOX_PAY_MUTATION, { id: paymentId, status, webhook });
  if (choice === "approve") await simulatePayment("CAPTURED", false);
  if (choice === "decline") await simulatePayment("FAILED", false);
  if (choice === "delay") {
    await simulatePayment("PENDING", true);
    await simulatePayment("CAPTURED", false);
    return { skipVerification: true, note: DELAYED_CAPTURE_NOTE };
  }
}
