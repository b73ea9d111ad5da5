"""A fake of Razorpay, based on its API reference and webhook documentation."""

import hmac
import json
import re
import secrets
from base64 import b64encode
from datetime import timedelta

from aiohttp import web

from paystate.domain.core.enums import DisputeStatus, PaymentStatus, RefundStatus
from paystate.gateways.razorpay.adapter import Razorpay
from tests.gateways.fakes.base import FakeApiError, FakeGateway, Webhook
from tests.gateways.fakes.payouts import FakePayout
from tests.gateways.fakes.razorpay_payouts import RazorpayPayouts, serialize_payout
from tests.gateways.fakes.state import FakeDispute, FakeOrder, FakePayment, FakeRefund

ID_PREFIXES = {
    FakeOrder: "order",
    FakePayment: "pay",
    FakeRefund: "rfnd",
    FakeDispute: "disp",
    FakePayout: "setl",
}
PAYMENT_STATUSES = {
    PaymentStatus.PENDING: "created",
    PaymentStatus.AUTHORIZED: "authorized",
    PaymentStatus.CAPTURED: "captured",
    PaymentStatus.FAILED: "failed",
    PaymentStatus.VOIDED: "refunded",
}
REFUND_STATUSES = {
    RefundStatus.PENDING: "pending",
    RefundStatus.SUCCEEDED: "processed",
    RefundStatus.FAILED: "failed",
}
OFFER_ID = "offer_fake"
AUTHORIZATION_LIFETIME = timedelta(days=5)
REFUND_WINDOW = timedelta(days=183)


class FakeRazorpay(RazorpayPayouts, FakeGateway):
    kind = "razorpay"
    adapter = Razorpay
    key_id = "rzp_fake"
    key_secret = "razorpay-key-secret"
    webhook_secret = "razorpay-webhook-secret"
    fetch_finds_disputes = False

    def __init__(self, **options):
        super().__init__(**options)
        self.refund_keys = {}
        self.requires_authorized_amount = False
        """Whether a capture after an offer takes the authorized amount. The reference names both amounts."""
        self._releases = {}

    def build_routes(self):
        state = self.state
        return [
            web.post("/v1/orders", self._create_order),
            web.get("/v1/orders", self._find_orders),
            web.get("/v1/orders/{id}", self._build_get_route(state.orders)),
            web.get("/v1/orders/{id}/payments", self._list_attempts),
            web.get("/v1/payments", self._build_list_route(lambda _: state.payments.values())),
            web.get("/v1/payments/{id}", self._get_payment),
            web.post("/v1/payments/{id}/capture", self._capture),
            web.post("/v1/payments/{id}/refund", self._refund),
            web.get("/v1/payments/{id}/refunds", self._build_list_route(self._get_payment_refunds)),
            web.get("/v1/refunds", self._build_list_route(lambda _: self._get_all_refunds())),
            web.get("/v1/disputes", self._build_list_route(lambda _: state.disputes.values(), filters=())),
            web.get("/v1/disputes/{id}", self._build_get_route(state.disputes)),
            *self.build_payout_routes(),
        ]

    def is_authenticated(self, request):
        credentials = b64encode(f"{self.key_id}:{self.key_secret}".encode()).decode()
        return request.headers.get("authorization") == f"Basic {credentials}"

    def build_error_body(self, status, message):
        return {
            "error": {
                "code": "SERVER_ERROR" if status >= 500 else "BAD_REQUEST_ERROR",
                "description": message,
            }
        }

    def generate_id(self, kind):
        return f"{ID_PREFIXES[kind]}_{secrets.token_hex(7)}"

    def sign(self, body, secret=None):
        signature = hmac.new((secret or self.webhook_secret).encode(), body, "sha256").hexdigest()
        headers = {"x-razorpay-signature": signature, "x-razorpay-event-id": secrets.token_hex(7)}
        return Webhook(body, {"content-type": "application/json", **headers})

    def validate_checkout_options(self, options):
        """Apply the rules of the browser script to `options`."""
        order = self.state.orders[options["order_id"]]
        description = options.get("description", "Order")
        self.require(options["amount"] == order.amount, "amount is the order's amount")
        self.require(len(description.encode()) <= 255, "description has at most 255 bytes")
        self.require(description[0].isalnum(), "description starts with a letter or a digit")

    def queue_webhooks(self, entry):
        if isinstance(entry, FakeRefund):
            name = "created" if entry.status is RefundStatus.PENDING else REFUND_STATUSES[entry.status]
            self._queue_event(f"refund.{name}", refund=entry, payment=entry.payment)
        elif isinstance(entry, FakeDispute):
            name = "created" if entry.status is DisputeStatus.OPEN else entry.status.lower()
            self._queue_event(f"payment.dispute.{name}", payment=entry.payment, dispute=entry)
        elif entry.status is PaymentStatus.VOIDED:
            release = FakeRefund(
                id=self.generate_id(FakeRefund),
                payment=entry,
                amount=entry.amount,
                status=RefundStatus.SUCCEEDED,
            )
            self._releases[entry.id] = release
            self.queue_webhooks(release)
        elif entry.status is PaymentStatus.CAPTURED:
            if not entry.was_authorized:
                entry.status = PaymentStatus.AUTHORIZED
                self._queue_event("payment.authorized", payment=entry)
                entry.status = PaymentStatus.CAPTURED
            self._queue_event("payment.captured", payment=entry)
            self._queue_event("order.paid", payment=entry, order=entry.order)
        elif entry.status is not PaymentStatus.PENDING:
            self._queue_event(f"payment.{PAYMENT_STATUSES[entry.status]}", payment=entry)

    def _queue_event(self, name, **entries):
        event = {
            "entity": "event",
            "account_id": "acc_fake",
            "event": name,
            "contains": list(entries),
            "payload": {key: {"entity": self._serialize(payment)} for key, payment in entries.items()},
            "created_at": int(self.get_time().timestamp()),
        }
        self.outbox.append(self.sign(json.dumps(event).encode()))

    def _serialize(self, entry):
        if isinstance(entry, FakePayout):
            return serialize_payout(entry)
        if isinstance(entry, FakeOrder):
            attempts = self.state.get_attempts(entry)
            status = (
                "paid"
                if any(payment.captured for payment in attempts)
                else "attempted"
                if attempts
                else "created"
            )
            fields = {
                "entity": "order",
                "currency": entry.currency,
                "receipt": entry.request_body.get("receipt"),
                "offer_id": OFFER_ID if any(payment.discount for payment in attempts) else None,
            }
        elif isinstance(entry, FakePayment):
            status, fields = self._serialize_payment(entry)
        else:
            fields = {"payment_id": entry.payment.id, "currency": entry.payment.order.currency}
            if isinstance(entry, FakeRefund):
                status = REFUND_STATUSES[entry.status]
                fields |= {"entity": "refund", "receipt": entry.reference, "acquirer_data": {"arn": None}}
            else:
                status = entry.status.lower()
                fields |= {
                    "entity": "dispute",
                    "phase": "retrieval" if entry.inquiry else "chargeback",
                    "amount_deducted": entry.amount if entry.status is DisputeStatus.LOST else 0,
                    "reason_code": "goods_not_received",
                    "respond_by": int(entry.created_at.timestamp()) + 86_400,
                }
        return {
            "id": entry.id,
            "amount": entry.amount,
            "status": entry.status_override or status,
            "notes": entry.request_body.get("notes", []),
            "created_at": int(entry.created_at.timestamp()),
            **fields,
        }

    def _serialize_payment(self, payment):
        refunded = (
            payment.amount
            if payment.status is PaymentStatus.VOIDED
            else self.state.get_refunded_amount(payment)
        )
        # The merchant's fee is set at capture, and the customer's before authorization.
        fee = payment.surcharge or (payment.captured * 236 // 10_000 if payment.captured else None)
        return "refunded" if refunded == payment.amount else PAYMENT_STATUSES[payment.status], {
            "entity": "payment",
            "order_id": payment.order.id,
            "currency": payment.order.currency,
            "method": "upi",
            "captured": payment.status is PaymentStatus.CAPTURED,
            "amount_refunded": refunded,
            "fee": fee,
            "error_description": "The bank declined it." if payment.status is PaymentStatus.FAILED else None,
            "acquirer_data": {"rrn": "412345678901"},
        }

    def _build_collection(self, oldest_first, skip=0, count=None):
        items = [self._serialize(entry) for entry in list(oldest_first)[::-1][skip:][:count]]
        return web.json_response({"entity": "collection", "count": len(items), "items": items})

    def _build_list_route(self, entries, filters=("from", "to")):
        async def route(request):
            self.require_fields(request.query, optional=(*filters, "count", "skip"))
            query = {"from": 0, "to": 2**40, "count": 10, "skip": 0}
            query |= {name: int(value) for name, value in request.query.items()}
            self.require(1 <= query["count"] <= 100, "count is at most 100")
            matches = [
                payment
                for payment in entries(request)
                if query["from"] <= int(payment.created_at.timestamp()) <= query["to"]
            ]
            return self._build_collection(matches, query["skip"], query["count"])

        return route

    def _build_get_route(self, entries):
        async def route(request):
            return web.json_response(self._serialize(_get_entry(entries, request)))

        return route

    async def _get_payment(self, request):
        self.require_fields(request.query, optional=("expand[]",))
        payment = _get_entry(self.state.payments, request)
        fields = self._serialize(payment)
        if request.query.get("expand[]") == "offers":
            offers = [{"id": OFFER_ID}] if payment.discount else []
            fields["offers"] = {"entity": "collection", "count": len(offers), "items": offers}
        return web.json_response(fields)

    def _get_all_refunds(self):
        return [*self.state.refunds.values(), *self._releases.values()]

    def _get_payment_refunds(self, request):
        payment = _get_entry(self.state.payments, request)
        return [refund for refund in self._get_all_refunds() if refund.payment is payment]

    async def _parse_body(self, request, required, optional=()):
        self.require(request.content_type == "application/json", "the body is JSON")
        body = await request.json()
        self.require_fields(body, required, optional)
        self.require(type(body["amount"]) is int, "amount is an integer")
        self.require(len(body.get("receipt", "")) <= 40, "receipt has at most 40 characters")
        return body

    async def _create_order(self, request):
        body = await self._parse_body(request, ("amount", "currency"), ("receipt", "notes", "payment"))
        notes = body.get("notes", {}).values()
        self.require(len(notes) <= 15, "there are at most 15 notes")
        self.require(all(len(note.encode()) <= 256 for note in notes), "a note has at most 256 bytes")
        capture = body.get("payment", {"capture": "automatic"})
        self.require(capture["capture"] in ("automatic", "manual"), "capture is automatic or manual")
        if options := capture.get("capture_options"):
            required = ["refund_speed"] + ["automatic_expiry_period"] * (capture["capture"] == "automatic")
            self.require_fields(options, required, ("manual_expiry_period",))
            periods = options.get("automatic_expiry_period", 12), options.get("manual_expiry_period", 7200)
            self.require(12 <= periods[0] <= periods[1] <= 7200, "the periods run from 12 to 7200 minutes")
        _validate_amount(body["amount"], body["currency"])
        # Receipts should be unique, but Razorpay does not guarantee that it rejects a duplicate.
        order_id = self.open_order(
            body["amount"], body["currency"], manual=capture["capture"] == "manual", request_body=body
        )
        return web.json_response(self._serialize(self.state.orders[order_id]))

    async def _find_orders(self, request):
        self.require_fields(request.query, ("receipt",))
        orders = self.state.orders.values()
        matches = [
            order for order in orders if request.query["receipt"] in order.request_body.get("receipt", "")
        ]
        return self._build_collection(matches, count=10)

    async def _list_attempts(self, request):
        return self._build_collection(self.state.get_attempts(_get_entry(self.state.orders, request)))

    async def _capture(self, request):
        payment, body = (
            _get_entry(self.state.payments, request),
            await self._parse_body(request, ("amount", "currency")),
        )
        is_expired = self.get_time() - payment.created_at > AUTHORIZATION_LIFETIME
        if payment.status is PaymentStatus.AUTHORIZED and is_expired:
            self.expire_authorization(payment.id)
        if payment.status is not PaymentStatus.AUTHORIZED:
            raise FakeApiError(400, "Only an authorized payment can be captured.")
        discount = 0 if self.requires_authorized_amount else payment.discount
        expected_amount = payment.amount + discount - payment.surcharge
        if (body["amount"], body["currency"]) != (expected_amount, payment.order.currency):
            raise FakeApiError(400, "The capture must be for the authorized amount.")
        self.transition(payment, PaymentStatus.CAPTURED)
        return web.json_response(self._serialize(payment))

    async def _refund(self, request):
        payment = _get_entry(self.state.payments, request)
        body = await self._parse_body(request, ("amount",), ("speed", "receipt", "notes"))
        key = request.headers.get("x-refund-idempotency", "")
        self.require(
            re.fullmatch(r"[\w-]{10,}", key), "a refund has an idempotency key of 10 characters or more"
        )
        _validate_amount(body["amount"], payment.order.currency)
        if key not in self.refund_keys:
            if self.get_time() - payment.created_at > REFUND_WINDOW:
                raise FakeApiError(400, "The bank does not refund a payment older than 6 months.")
            self.refund_keys[key] = self.add_refund(
                payment, body["amount"], reference=body.get("receipt"), request_body=body
            )
        elif self.refund_keys[key].request_body != body:
            raise FakeApiError(409, "The idempotency key was used for another request.")
        return web.json_response(self._serialize(self.refund_keys[key]))

    def expire_idempotency_keys(self):
        self.refund_keys.clear()


def _validate_amount(amount, currency):
    if currency == "INR" and amount < 100:
        raise FakeApiError(400, "The minimum amount is INR 1.00.")
    if currency in ("KWD", "BHD", "OMR") and amount % 10:
        raise FakeApiError(400, "The last digit of the amount must be 0.")


def _get_entry(entries, request):
    if request.match_info["id"] not in entries:
        raise FakeApiError(400, "No such id exists.")
    return entries[request.match_info["id"]]
