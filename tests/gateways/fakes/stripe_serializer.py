"""Serializes the fake's entries as Stripe objects."""

from collections import defaultdict
from dataclasses import dataclass, field

from paystate.domain.core.enums import DisputeStatus, PaymentStatus, RefundStatus
from tests.gateways.fakes.state import FakeDispute, FakeOrder, FakePayment, FakeRefund

STRIPE_UNITS_PER_MINOR_UNIT = {"ISK": 100, "UGX": 100}
INTENT_STATUSES = {
    PaymentStatus.PENDING: "processing",
    PaymentStatus.AUTHORIZED: "requires_capture",
    PaymentStatus.CAPTURED: "succeeded",
    PaymentStatus.VOIDED: "canceled",
}
CHARGE_STATUSES = {PaymentStatus.PENDING: "pending", PaymentStatus.FAILED: "failed"}
DISPUTE_STATUSES = {
    DisputeStatus.OPEN: "needs_response",
    DisputeStatus.WON: "won",
    DisputeStatus.LOST: "lost",
    DisputeStatus.CLOSED: "warning_closed",
}


def get_unit_scale(currency):
    return STRIPE_UNITS_PER_MINOR_UNIT.get(currency, 1)


@dataclass
class StripeDetails:
    """The state that only Stripe has, by the id of the entry that it belongs to."""

    balance_transactions: dict[str, list[dict]] = field(default_factory=lambda: defaultdict(list))
    next_actions: dict[str, str] = field(default_factory=dict)
    errors: dict[str, dict] = field(default_factory=dict)
    """The `last_payment_error` of an attempt that has no charge."""
    canceled_at: dict[str, int] = field(default_factory=dict)
    session_intents: dict[str, str | None] = field(default_factory=dict)


class StripeSerializer:
    def __init__(self, state, details, live):
        self.state, self.details, self.live = state, details, live

    def serialize(self, entry, expand=()):
        if isinstance(entry, dict):
            return entry
        serializers = {
            FakeOrder: self._serialize_intent,
            FakePayment: self._serialize_charge,
            FakeRefund: self._serialize_refund,
            FakeDispute: self._serialize_dispute,
        }
        serialized = serializers[type(entry)](entry)
        for path in expand:
            name, *nested_paths = path.split(".", 1)
            if serialized[name] and name.endswith("balance_transaction"):
                serialized[name] = self.details.balance_transactions[entry.id][-1]
            elif serialized[name]:
                linked = self.state.orders if name == "payment_intent" else self.state.payments
                serialized[name] = self.serialize(linked[serialized[name]], nested_paths)
        return serialized

    def _get_transaction_id(self, entry):
        return next((item["id"] for item in self.details.balance_transactions[entry.id]), None)

    def _serialize_common(self, entry, name, order):
        return {
            "id": entry.id,
            "object": name,
            "amount": entry.amount * get_unit_scale(order.currency),
            "currency": order.currency.lower(),
            "created": int(entry.created_at.timestamp()),
            "metadata": entry.request_body.get("metadata", {}),
        }

    def _serialize_intent(self, order):
        attempts = self.state.get_attempts(order)
        last_attempt = attempts[-1] if attempts else FakePayment(id=None, order=order, amount=0)
        status = (
            "canceled"
            if order.closed
            else INTENT_STATUSES.get(last_attempt.status, "requires_payment_method")
        )
        action = self.details.next_actions.get(order.id)
        if action:
            status = "requires_action"
        is_declined = last_attempt.status is PaymentStatus.FAILED and not (order.closed or action)
        error = {"type": "card_error", "charge": last_attempt.id, "message": "Your card was declined."}
        return self._serialize_common(order, "payment_intent", order) | {
            "status": last_attempt.status_override or status,
            "amount_capturable": last_attempt.amount * get_unit_scale(order.currency)
            if status == "requires_capture"
            else 0,
            "amount_received": last_attempt.captured * get_unit_scale(order.currency),
            "capture_method": "manual" if order.manual or last_attempt.was_authorized else "automatic",
            "client_secret": f"{order.id}_secret_fake",
            "canceled_at": self.details.canceled_at.get(order.id),
            "description": order.request_body.get("description"),
            "next_action": action and {"type": action, action: {}},
            "last_payment_error": self.details.errors.get(order.id) or (error if is_declined else None),
            "latest_charge": last_attempt.id,
            "livemode": self.live,
            "payment_method_types": ["card"],
        }

    def _serialize_charge(self, payment):
        order, refunded = payment.order, self.state.get_refunded_amount(payment)
        return self._serialize_common(payment, "charge", order) | {
            "status": payment.status_override or CHARGE_STATUSES.get(payment.status, "succeeded"),
            "amount_captured": payment.captured * get_unit_scale(order.currency),
            "amount_refunded": refunded * get_unit_scale(order.currency),
            "balance_transaction": self._get_transaction_id(payment),
            "captured": payment.status is PaymentStatus.CAPTURED,
            "paid": payment.status not in CHARGE_STATUSES,
            "refunded": 0 < refunded == payment.captured,
            "disputed": any(dispute.payment is payment for dispute in self.state.disputes.values()),
            "failure_message": "Your card was declined." if payment.status is PaymentStatus.FAILED else None,
            "livemode": self.live,
            "payment_intent": order.id,
            "payment_method_details": {"type": "card"},
        }

    def _serialize_refund(self, refund):
        return self._serialize_common(refund, "refund", refund.payment.order) | {
            "status": refund.status_override or refund.status.lower(),
            "charge": refund.payment.id,
            "payment_intent": refund.payment.order.id,
            "failure_reason": "declined" if refund.status is RefundStatus.FAILED else None,
            "failure_balance_transaction": self._get_transaction_id(refund),
            "reason": None,
        }

    def _serialize_dispute(self, dispute):
        is_open_inquiry = dispute.inquiry and dispute.status is DisputeStatus.OPEN
        serialized = self._serialize_common(dispute, "dispute", dispute.payment.order)
        return serialized | {
            "status": dispute.status_override
            or ("warning_needs_response" if is_open_inquiry else DISPUTE_STATUSES[dispute.status]),
            "balance_transactions": list(self.details.balance_transactions[dispute.id]),
            "charge": dispute.payment.id,
            "payment_intent": dispute.payment.order.id,
            "evidence_details": {"due_by": serialized["created"] + 7 * 86_400},
            "livemode": self.live,
            "reason": "fraudulent",
        }
