"""A fake of Stripe, based on its API reference since version 2025-03-31.basil."""

import hmac
import json
import secrets
from typing import ClassVar

from paystate.domain.core.enums import DisputeStatus, PaymentStatus, RefundStatus
from paystate.gateways.stripe.adapter import Stripe
from tests.gateways.fakes.base import FakeApiError, FakeGateway, Webhook
from tests.gateways.fakes.payouts import FakePayout
from tests.gateways.fakes.state import FakeDispute, FakeOrder, FakePayment, FakeRefund
from tests.gateways.fakes.stripe_payouts import StripePayouts
from tests.gateways.fakes.stripe_routes import StripeRoutes
from tests.gateways.fakes.stripe_serializer import StripeDetails, StripeSerializer, get_unit_scale

VERSION = "2026-12-16.endive"
ID_PREFIXES = {FakeOrder: "pi", FakePayment: "ch", FakeRefund: "re", FakeDispute: "du", FakePayout: "po"}
PAYMENT_EVENTS = {
    PaymentStatus.PENDING: ("pending", "processing"),
    PaymentStatus.AUTHORIZED: ("succeeded", "amount_capturable_updated"),
    PaymentStatus.CAPTURED: ("succeeded", "succeeded"),
    PaymentStatus.FAILED: ("failed", "payment_failed"),
    PaymentStatus.VOIDED: (None, "canceled"),
}


class FakeStripe(StripeRoutes, StripePayouts, FakeGateway):
    kind = "stripe"
    adapter = Stripe
    key_id = "pk_fake"
    key_secret = "sk_fake"
    webhook_secret = "whsec_fake"
    currency = "USD"
    rate_window_seconds = 1
    rate_limits: ClassVar = dict.fromkeys(
        [f"POST /v1/{path}" for path in ("payment_intents", "refunds")]
        + [f"GET /v1/{path}" for path in ("payment_intents/{id}", "charges", "refunds", "disputes")],
        25,
    )

    def __init__(self, **options):
        super().__init__(**options)
        self.cached_responses = {}
        """Cached responses by idempotency key."""
        self.details = StripeDetails()
        self.country = "US"
        self.settlement_currency, self.exchange_rate = None, None
        self.can_read_balance_transactions = True
        """False for a restricted key without that permission."""
        self.events = {}
        self.headers = {}
        """The headers of the latest request."""
        self._pending_crash_count = 0

    def expire_idempotency_keys(self):
        self.cached_responses.clear()

    def inject_cached_failure(self):
        """Make the next POST have no effect, and cache a 500 under its idempotency key."""
        self._pending_crash_count += 1

    def confirm_card(self, intent_id, card_country, billing_details):
        """Pay by card, as Stripe.js does. An Indian account requires further details for an export."""
        description = self.state.orders[intent_id].request_body.get("description")
        has_details = description and billing_details.get("name") and billing_details.get("address")
        if self.country == "IN" and card_country != "IN" and not has_details:
            raise FakeApiError(400, "An export requires a description, a name and a billing address.")
        return self.pay(intent_id)

    def require_action(self, intent_id, action, event="requires_action"):
        """Make the intent wait for the customer, without a charge."""
        self.details.errors.pop(intent_id, None)
        self.details.next_actions[intent_id] = action
        self._queue_event(f"payment_intent.{event}", self.state.orders[intent_id])

    def expire_action(self, intent_id, code="payment_intent_payment_attempt_expired"):
        del self.details.next_actions[intent_id]
        self.details.errors[intent_id] = {
            "code": code,
            "payment_method": {"id": f"pm_{secrets.token_hex(12)}"},
        }
        self._queue_event("payment_intent.payment_failed", self.state.orders[intent_id])

    def open_checkout_session(self, intent_id=None):
        """Create a Checkout Session. It has an intent only after the customer confirms it."""
        session_id = f"cs_test_{secrets.token_hex(29)}"
        self.details.session_intents[session_id] = intent_id
        return session_id

    def reinstate_funds(self, dispute_id, amount):
        dispute = self.state.disputes[dispute_id]
        self._add_balance_transaction(dispute, dispute.payment.order, amount)
        self._queue_event("charge.dispute.funds_reinstated", dispute)

    def _add_balance_transaction(self, entry, order, amount):
        self.details.balance_transactions[entry.id].append(
            {
                "id": f"txn_{secrets.token_hex(12)}",
                "amount": round(amount * get_unit_scale(order.currency) * (self.exchange_rate or 1)),
                "currency": (self.settlement_currency or order.currency).lower(),
                "exchange_rate": self.exchange_rate,
                "created": self._get_unix_time(),
            }
        )

    def _record_status(self, entry):
        """Update the details that follow from the status of `entry`."""
        transaction_count = len(self.details.balance_transactions[entry.id])
        if isinstance(entry, FakePayment):
            self.details.next_actions.pop(entry.order.id, None)
            self.details.errors.pop(entry.order.id, None)
            if entry.status is PaymentStatus.CAPTURED:
                self._add_balance_transaction(entry, entry.order, entry.captured)
            elif entry.status is PaymentStatus.VOIDED:
                self.details.canceled_at[entry.order.id] = self._get_unix_time()
        elif isinstance(entry, FakeRefund):
            if entry.status is RefundStatus.FAILED:
                self._add_balance_transaction(entry, entry.payment.order, entry.amount)
        elif not entry.inquiry:
            if transaction_count == 0:
                self._add_balance_transaction(entry, entry.payment.order, -entry.amount)
            if entry.status is DisputeStatus.WON:
                self._add_balance_transaction(entry, entry.payment.order, entry.amount)
            elif transaction_count:
                # A won dispute that is reopened or lost is debited again.
                transactions = self.details.balance_transactions[entry.id]
                if sum(item["amount"] for item in transactions) == 0:
                    self._add_balance_transaction(entry, entry.payment.order, -entry.amount)

    def _get_unix_time(self):
        return int(self.get_time().timestamp())

    def is_authenticated(self, request):
        self.headers = request.headers
        self.require(request.headers.get("stripe-version") == VERSION, "the API version is pinned")
        return request.headers.get("authorization") == f"Bearer {self.key_secret}"

    def build_error_body(self, status, message):
        return {
            "error": {"type": "api_error" if status >= 500 else "invalid_request_error", "message": message}
        }

    def generate_id(self, kind):
        return f"{ID_PREFIXES[kind]}_{secrets.token_hex(12)}"

    def sign(self, body, secret=None):
        now = self._get_unix_time()
        mac = hmac.new((secret or self.webhook_secret).encode(), b"%d.%s" % (now, body), "sha256")
        header = f"t={now},v1={mac.hexdigest()},v0={'0' * 64}"
        return Webhook(body, {"content-type": "application/json; charset=utf-8", "stripe-signature": header})

    def queue_webhooks(self, entry):
        self._record_status(entry)
        if isinstance(entry, FakeRefund):
            is_new = not any(event["data"]["object"]["id"] == entry.id for event in self.events.values())
            update_event = "failed" if entry.status is RefundStatus.FAILED else "updated"
            self._queue_event(f"refund.{'created' if is_new else update_event}", entry)
            if is_new:
                self._queue_event("charge.refunded", entry.payment)
        elif isinstance(entry, FakeDispute):
            self._queue_event(
                f"charge.dispute.{'created' if entry.status is DisputeStatus.OPEN else 'closed'}", entry
            )
        else:
            charge_event, intent_event = PAYMENT_EVENTS[entry.status]
            if entry.was_authorized and entry.captured:
                charge_event = "captured"
            if charge_event:
                self._queue_event(f"charge.{charge_event}", entry)
            if entry is self.state.get_attempts(entry.order)[-1]:
                self._queue_event(f"payment_intent.{intent_event}", entry.order)

    def _queue_event(self, name, entry):
        event = {
            "id": f"evt_{secrets.token_hex(12)}",
            "object": "event",
            "api_version": VERSION,
            "created": self._get_unix_time(),
            "livemode": self.live,
            "type": name,
            "data": {"object": self._serialize(entry)},
        }
        self.events[event["id"]] = event
        self.outbox.append(self.sign(json.dumps(event, indent=2).encode()))

    def _serialize(self, entry, expand=()):
        if not self.can_read_balance_transactions and any("balance_transaction" in path for path in expand):
            raise FakeApiError(403, "The key has no permission to read balance transactions.")
        return StripeSerializer(self.state, self.details, self.live).serialize(entry, expand)
