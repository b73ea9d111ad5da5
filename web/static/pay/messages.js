// Customer-facing messages. Each states only what its status guarantees.

const DO_NOT_PAY_WARNING = "Please do not pay again.";
const AUTO_UPDATE_NOTE = "This page updates automatically, and is safe to close.";
const REFUND_DELAY_NOTE = "A refund can take several business days to reach you.";

const createMessage = (variant, icon, title, text, warning = "") => ({ variant, icon, title, text, warning });

export const STATUS_MESSAGES = {
  PENDING_PAYMENT: createMessage("neutral", "card", "Ready to pay", "No payment has been received for this order yet."),
  PAYMENT_PENDING: createMessage("warning", "clock", "Waiting for your bank",
    `Your bank has not confirmed the payment yet. ${AUTO_UPDATE_NOTE}`, DO_NOT_PAY_WARNING),
  PAYMENT_FAILED: createMessage("error", "cross", "Payment failed",
    "You can try again. If you were charged, the amount will be applied to this order or refunded."),
  AUTHORIZED: createMessage("success", "check", "Payment authorized",
    "Your bank has reserved the amount until the merchant collects it. No further payment is needed."),
  PARTIALLY_PAID: createMessage("warning", "card", "Partially paid",
    "Part of this order is paid. Pay the amount due to complete it."),
  FAILED_FINAL: createMessage("error", "alert", "Payment not confirmed by your bank",
    "If you were charged, contact the merchant with this order number before you order again."),
  EXPIRED: createMessage("neutral", "clock", "Order expired",
    "Return to the merchant to order again. If you were charged, contact the merchant first."),
  CANCELLED: createMessage("neutral", "cross", "Order canceled",
    "There is nothing to pay. Any payment for this order will be refunded."),
  PAID: createMessage("success", "check", "Payment received", "Thank you. Your order is paid."),
  PARTIALLY_REFUNDED: createMessage("success", "undo", "Partially refunded",
    `Part of your payment has been refunded. ${REFUND_DELAY_NOTE}`),
  REFUNDED: createMessage("neutral", "undo", "Payment refunded",
    `Your payment has been refunded. ${REFUND_DELAY_NOTE}`),
  DISPUTED: createMessage("warning", "alert", "Payment disputed",
    "Your bank is reviewing this payment, and will notify you of the result. There is nothing to pay."),
  DISPUTE_LOST: createMessage("neutral", "undo", "Payment reversed by your bank",
    "Your bank has reversed the disputed amount. Contact your bank for details."),
  FULFILLED: createMessage("success", "check", "Paid and fulfilled",
    "Your order was paid, and the merchant has fulfilled it."),
  RETURNED: createMessage("neutral", "undo", "Order returned",
    "The merchant has recorded the return. Ask the merchant about a refund."),
  CANCELLED_AFTER_PAYMENT: createMessage("neutral", "undo", "Order canceled",
    `You are due a refund. ${REFUND_DELAY_NOTE} Contact the merchant if it does not arrive.`),
};

export const CONNECTION_MESSAGES = {
  connecting: createMessage("neutral", "clock", "Loading your order", ""),
  offline: createMessage("warning", "alert", "No connection",
    "Your order could not be loaded. Retrying automatically. If you have paid, do not pay again."),
  expired: createMessage("neutral", "clock", "This link has expired",
    "Ask the merchant for a new link, or for your order status. Any payment you already made is unaffected."),
  invalid: createMessage("error", "alert", "This link is invalid",
    "Part of it may be missing. Open the link that the merchant gave you again, or ask the merchant for a new one."),
};

export const VERIFYING = createMessage("warning", "clock", "Checking your payment",
  `We are confirming the result with the payment provider. ${AUTO_UPDATE_NOTE}`, DO_NOT_PAY_WARNING);

const PAID_LATE = { ...STATUS_MESSAGES.PAID, text: "Your bank has now confirmed it. Thank you, your order is paid." };
const STILL_PENDING = {
  ...STATUS_MESSAGES.PAYMENT_PENDING,
  detail: "Your latest attempt failed. An earlier one may still succeed.",
};
const ZERO_AMOUNT = createMessage("success", "check", "Nothing to pay", "This order is free of charge.");
const AMOUNT_MISMATCH = createMessage("warning", "alert", "The merchant is reviewing your payment",
  "A payment was received, but not for the amount of this order. The merchant will accept it or refund it.",
  DO_NOT_PAY_WARNING);
const UNAPPLIED_PAYMENT = createMessage("neutral", "undo", "Payment not applied",
  `Your payment could not be applied to this order, so you are due a refund. ${REFUND_DELAY_NOTE}`);
const BALANCE_FAILED = createMessage("error", "cross", "Payment failed",
  "Your earlier payment still counts. If you were charged again, the amount will be applied to this order or refunded.");
const BALANCE_OVERDUE = createMessage("warning", "alert", "This order can no longer be paid here",
  "Part of it is paid. Contact the merchant to pay the rest, or to request a refund.");
const PAYMENT_REVERSED = {
  ...STATUS_MESSAGES.PENDING_PAYMENT,
  text: "Your earlier payment does not count toward this order. Contact the merchant if you have not received a refund.",
};
const PART_AUTHORIZED = createMessage("warning", "clock", "Part payment authorized",
  "Your bank has reserved part of the amount until the merchant collects it. You can pay the rest after that.");
const NO_GATEWAY = createMessage("neutral", "alert", "This order cannot be paid here",
  "Contact the merchant to arrange payment.");

const PAYABLE_STATUSES = ["PENDING_PAYMENT", "PAYMENT_FAILED", "PARTIALLY_PAID"];
const CLOSED_UNPAID_STATUSES = ["FAILED_FINAL", "EXPIRED", "CANCELLED"];
const CAPTURED_STATUSES = ["CAPTURED", "PARTIALLY_REFUNDED", "REFUNDED", "DISPUTE_WON"];

export const isPayable = ({ status }) => PAYABLE_STATUSES.includes(status);
export const isOpen = (checkout) => checkout.canPay || checkout.status === "PAYMENT_PENDING";

export const hasParts = ({ amount, amountDue }) => amountDue > 0 && amountDue < amount;
export const isFullyAuthorized = ({ status, amountDue, payments }) => status === "AUTHORIZED" &&
  payments.reduce((sum, payment) => sum + (payment.status === "AUTHORIZED" ? payment.amount : 0), 0) >= amountDue;
const hasPayment = ({ payments }, statuses) => payments.some(({ status }) => statuses.includes(status));

export function getStatusMessage(checkout, { wasDelayed }) {
  const { status } = checkout;
  if (status === "PAID" && checkout.amount === 0) return ZERO_AMOUNT;
  if (status === "PAID" && wasDelayed) return PAID_LATE;
  if (status === "AUTHORIZED" && !isFullyAuthorized(checkout)) return PART_AUTHORIZED;
  if (status === "PAYMENT_PENDING") return getPendingMessage(checkout);
  if (isPayable(checkout) && checkout.canPay) return getPayableMessage(checkout);
  if (isPayable(checkout) || CLOSED_UNPAID_STATUSES.includes(status)) return getClosedMessage(checkout);
  return STATUS_MESSAGES[status];
}

function getPendingMessage(checkout) {
  const isAtBank = hasPayment(checkout, ["PENDING", "AUTHORIZED"]);
  if (!isAtBank && hasPayment(checkout, CAPTURED_STATUSES)) return AMOUNT_MISMATCH;
  return checkout.payment?.status === "FAILED" ? STILL_PENDING : STATUS_MESSAGES.PAYMENT_PENDING;
}

function getPayableMessage(checkout) {
  const { status, payment } = checkout;
  if (!checkout.gateways.length) return NO_GATEWAY;
  const hasFailed = ["FAILED", "VOIDED"].includes(payment?.status);
  const detail = hasFailed ? payment.failureReason : "";
  if (hasParts(checkout)) return hasFailed ? { ...BALANCE_FAILED, detail } : STATUS_MESSAGES.PARTIALLY_PAID;
  if (status === "PAYMENT_FAILED" && hasFailed) return { ...STATUS_MESSAGES.PAYMENT_FAILED, detail };
  if (hasPayment(checkout, [...CAPTURED_STATUSES, "DISPUTED", "DISPUTE_LOST"])) return PAYMENT_REVERSED;
  return STATUS_MESSAGES[status];
}

/** Returns the message for an unpaid order that is canceled or past its deadline. */
function getClosedMessage(checkout) {
  if (hasParts(checkout)) return BALANCE_OVERDUE;
  if (hasPayment(checkout, CAPTURED_STATUSES)) return UNAPPLIED_PAYMENT;
  return STATUS_MESSAGES[isPayable(checkout) ? "EXPIRED" : checkout.status];
}

/** Returns the message for a failed payment start, or "" if the status message already explains it. */
export function getErrorMessage({ code, message }) {
  if (["PAYMENT_IN_PROGRESS", "UNAUTHENTICATED"].includes(code)) return "";
  if (code === "ILLEGAL_TRANSITION") return "This order no longer accepts payments.";
  if (code === "OFFLINE") return "The payment could not be started. Check your connection, then try again.";
  if (code === "GATEWAY_REJECTED") return `The payment could not be started. ${message}`;
  return "The payment provider could not be reached. Try again shortly, or contact the merchant.";
}

export function formatMoney(amount, currency, exponentOverrides) {
  const digits = exponentOverrides[currency] ?? 2;
  const style = { style: "currency", currency, minimumFractionDigits: digits, maximumFractionDigits: digits };
  // A decimal string avoids floating-point rounding.
  return new Intl.NumberFormat(currency === "INR" ? "en-IN" : "en", style).format(`${amount}e-${digits}`);
}
