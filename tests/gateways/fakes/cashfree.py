"""A fake of Cashfree's Payment Gateway, based on the specification of 2025-01-01."""

import hmac
import json
import re
import secrets
import time
from base64 import b64encode
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import count
from typing import ClassVar

from aiohttp import web
from iso4217 import Currency
from msgspec.json import Encoder

from paystate.domain.core.enums import DisputeStatus, PaymentStatus, RefundStatus
from paystate.gateways.cashfree.adapter import Cashfree
from tests.gateways.fakes.base import FakeApiError, FakeGateway, Webhook
from tests.gateways.fakes.cashfree_payouts import CashfreePayouts
from tests.gateways.fakes.cashfree_serializer import (
    KOLKATA,
    MAX_LIFETIME,
    MIN_LIFETIME,
    PAYMENT_STATUSES,
    AutomaticRefund,
    build_recon_row,
    format_timestamp,
    get_expiry,
    get_parent_order,
    serialize_entry,
)
from tests.gateways.fakes.state import FakeDispute, FakeOrder, FakeRefund

TEXT_LENGTHS = {"customer_name": (3, 100), "customer_email": (3, 100), "order_note": (3, 200)}
REFUND_WINDOW = timedelta(days=180)

encode = Encoder(decimal_format="number").encode
id_sequence = count(5_114_910_000_000)


class FakeCashfree(CashfreePayouts, FakeGateway):
    kind = "cashfree"
    adapter = Cashfree
    key_id = "cashfree-app-id"
    key_secret = webhook_secret = "cashfree-secret"
    retry_header = "x-ratelimit-retry"
    groups_recon_rows = True
    recon_page_size = 100
    extra_recon_rows = ()
    returns_404_for_empty_list = False
    returns_refund_in_array = False
    rate_limits: ClassVar = {
        "POST /pg/orders": 200,
        "GET /pg/orders/{order}": 400,
        "GET /pg/orders/{order}/payments": 100,
        "GET /pg/orders/{order}/payments/{id}": 130,
        "POST /pg/orders/{order}/refunds": 100,
        "GET /pg/orders/{order}/refunds": 30,
        "GET /pg/orders/{order}/refunds/{id}": 30,
        "GET /pg/orders/{order}/disputes": 30,
        "POST /pg/settlements": 30,
        "POST /pg/settlement/recon": 30,
    }

    def create_automatic_refund(self, payment_id, reason):
        """Return a payment's whole debit, as Cashfree does on its own, even if it was never captured."""
        payment = self.state.payments[payment_id]
        refund = AutomaticRefund(
            id=self.generate_id(FakeRefund), payment=payment, amount=payment.amount, reason=reason
        )
        self.state.refunds[refund.id] = refund
        self.transition(refund, RefundStatus.SUCCEEDED)
        return refund.id

    def build_routes(self):
        order_path = "/pg/orders/{order}"
        return [
            web.post("/pg/orders", self._create_order),
            web.get(order_path, self._get_order),
            web.patch(order_path, self._terminate),
            web.get(f"{order_path}/payments", self._build_list_route(self.state.payments)),
            web.get(f"{order_path}/payments/{{id}}", self._get_payment),
            web.post(f"{order_path}/authorization", self._finalize_authorization),
            web.post(f"{order_path}/refunds", self._refund),
            web.get(f"{order_path}/refunds", self._build_list_route(self.state.refunds)),
            web.get(f"{order_path}/refunds/{{id}}", self._get_refund),
            web.get(f"{order_path}/disputes", self._build_list_route(self.state.disputes)),
            web.post("/pg/recon", self._list_recon_rows),
            web.post("/pg/settlements", _build_json_route(self.list_payouts)),
            web.post("/pg/settlement/recon", _build_json_route(self.list_payout_lines)),
        ]

    def is_authenticated(self, request):
        headers = request.headers
        version = "2026-01-01" if request.path == "/pg/settlements" else "2025-01-01"
        self.require(headers.get("x-api-version") == version, f"x-api-version is {version}")
        return (headers.get("x-client-id"), headers.get("x-client-secret")) == (self.key_id, self.key_secret)

    def build_error_body(self, status, message):
        """Build an error. `message` is a string, or a `(code, message)` pair."""
        code, message = message if isinstance(message, tuple) else ("request_failed", message)
        kinds = {401: "authentication_error", 429: "rate_limit_error", 500: "api_error"}
        return {
            "message": message,
            "code": code,
            "type": kinds.get(status, "invalid_request_error"),
        }

    def generate_id(self, kind):
        return f"order_{next(id_sequence)}" if kind is FakeOrder else str(next(id_sequence))

    def sign(self, body, secret=None):
        now = str(int(time.time() * 1000))
        digest = hmac.new((secret or self.webhook_secret).encode(), now.encode() + body, "sha256").digest()
        headers = {
            "content-type": "application/json",
            "x-webhook-timestamp": now,
            "x-webhook-signature": b64encode(digest).decode(),
            "x-webhook-version": "2025-01-01",
            "x-idempotency-key": secrets.token_urlsafe(24),
        }
        return Webhook(body, headers)

    def queue_webhooks(self, entry):
        entity = self._serialize(entry)
        if isinstance(entry, AutomaticRefund):
            self._queue_event(
                "AUTO_REFUND_STATUS_WEBHOOK", auto_refund=entity | {"refund_reason": entry.reason}
            )
        elif isinstance(entry, FakeRefund):
            numbers = {name: int(entity[name]) for name in ("cf_refund_id", "cf_payment_id")}
            if entry.status is not RefundStatus.PENDING:
                self._queue_event("REFUND_STATUS_WEBHOOK", refund=entity | numbers)
        elif isinstance(entry, FakeDispute):
            name = "DISPUTE_CREATED" if entry.status is DisputeStatus.OPEN else "DISPUTE_CLOSED"
            self._queue_event(name, order_details=entity.pop("order_details"), dispute=entity)
        elif PAYMENT_STATUSES[entry.status] in ("SUCCESS", "FAILED") and not (
            entry.was_authorized and entry.captured
        ):
            order_fields = {name: entity.pop(name) for name in ("order_id", "order_amount", "order_currency")}
            del entity["is_captured"], entity["authorization"]
            name = f"PAYMENT_{PAYMENT_STATUSES[entry.status]}_WEBHOOK"
            self._queue_event(
                name, order=order_fields, error_details=entity.pop("error_details"), payment=entity
            )

    def _queue_event(self, name, **data):
        self.outbox.append(
            self.sign(
                encode({"data": data, "event_time": format_timestamp(datetime.now(KOLKATA)), "type": name})
            )
        )

    def _serialize(self, entry):
        return serialize_entry(entry, self._get_order_status(get_parent_order(entry)))

    def _simulate_attempt(self, order_id, payment_id, status, **details):
        is_expired = self._get_order_status(self.state.orders[order_id]) == "EXPIRED"
        assert payment_id or not is_expired, f"Order {order_id} has expired, and accepts no new attempt."
        return super()._simulate_attempt(order_id, payment_id, status, **details)

    def _get_order_status(self, order):
        if self._is_paid(order):
            return "PAID"
        return (
            "TERMINATED" if order.closed else "EXPIRED" if self.get_time() >= get_expiry(order) else "ACTIVE"
        )

    def _is_paid(self, order):
        return any(
            PAYMENT_STATUSES[attempt.status] == "SUCCESS" for attempt in self.state.get_attempts(order)
        )

    def _find_order(self, request):
        return _get_first(filter(None, [self.state.orders.get(request.match_info["order"])]), "order")

    def _filter_by_order(self, entries, request):
        order = self._find_order(request)
        return [attempt for attempt in entries.values() if get_parent_order(attempt) is order]

    def _build_list_route(self, entries):
        async def route(request):
            entities = [self._serialize(entry) for entry in self._filter_by_order(entries, request)[::-1]]
            if not entities and self.returns_404_for_empty_list:
                raise FakeApiError(404, "The order has no such entries.")
            return _build_response(entities)

        return route

    async def _parse_body(self, request, required, optional=()):
        self.require(request.content_type == "application/json", "the body is JSON")
        body = json.loads(await request.read(), parse_float=Decimal)
        self.require_fields(body, required, optional)
        return body

    def _parse_amount(self, amount, currency):
        self.require(isinstance(amount, int | Decimal), "an amount is a number")
        self.require(amount == round(amount, 2), "an amount has at most two decimals")
        return int(amount * 10 ** Currency(currency).exponent)

    async def _create_order(self, request):
        required = ("order_amount", "order_currency", "customer_details")
        body = await self._parse_body(
            request, required, ("order_id", "order_meta", "order_tags", "order_expiry_time", "order_note")
        )
        customer, currency = body["customer_details"], body["order_currency"]
        self.require_fields(customer, ("customer_id", "customer_phone"), ("customer_email", "customer_name"))
        self.require(
            re.fullmatch("[A-Za-z0-9]{3,50}", customer["customer_id"]), "customer_id is alphanumeric"
        )
        self.require(re.fullmatch("[A-Za-z0-9_-]{3,45}", body["order_id"]), "order_id has 3 to 45 characters")
        self.require(len(body.get("order_meta", {}).get("return_url", "")) <= 250, "return_url is too long")
        amount = self._parse_amount(body["order_amount"], currency)
        if body["order_amount"] < 1:
            raise FakeApiError(400, "The minimum order_amount is 1.")
        if not re.fullmatch(r"[0-9]{10}|\+[0-9]{8,15}", customer["customer_phone"]):
            raise FakeApiError(400, "customer_phone is not a phone number.")
        self._validate_text(body | customer)
        expires_at = self._parse_expiry(body.get("order_expiry_time"))
        if body["order_id"] in self.state.orders:
            raise FakeApiError(409, ("order_already_exists", "An order has this id already."))
        order_id = self.open_order(
            amount, currency, id=body["order_id"], request_body=body, expires_at=expires_at
        )
        return _build_response(self._serialize(self.state.orders[order_id]))

    def _validate_text(self, fields):
        for name, (min_length, max_length) in TEXT_LENGTHS.items():
            if name in fields:
                text = fields[name]
                self.require(
                    min_length <= len(text) <= max_length,
                    f"{name} has {min_length} to {max_length} characters",
                )
                self.require(
                    not re.search("[\x00-\x1f\u202a-\u202e]", text), f"{name} has no control characters"
                )
        # The specification omits this rule, so a request that breaks it is not a violation.
        if not re.fullmatch("[A-Za-z .]*", fields.get("customer_name", "")):
            raise FakeApiError(400, ("customer_details.customer_name_invalid", "It is not a person's name."))

    def _parse_expiry(self, text):
        if text is None:
            return None
        expires_at = datetime.fromisoformat(text)
        self.require(
            MIN_LIFETIME < expires_at - self.get_time() < MAX_LIFETIME,
            "order_expiry_time is more than 15 minutes and less than 30 days ahead",
        )
        return expires_at

    async def _get_order(self, request):
        return _build_response(self._serialize(self._find_order(request)))

    async def _terminate(self, request):
        order, body = self._find_order(request), await self._parse_body(request, ("order_status",))
        self.require(body["order_status"] == "TERMINATED", "order_status is TERMINATED")
        if self._get_order_status(order) != "ACTIVE":
            raise FakeApiError(400, "The order is not active.")
        order.closed = True
        return _build_response(self._serialize(order))

    async def _get_payment(self, request):
        attempts = self._filter_by_order(self.state.payments, request)
        return _build_response(
            self._serialize(
                _get_first(
                    (attempt for attempt in attempts if attempt.id == request.match_info["id"]), "payment"
                )
            )
        )

    async def _finalize_authorization(self, request):
        body = await self._parse_body(request, ("action",), ("amount",))
        self.require(
            (body["action"], "amount" in body) in (("CAPTURE", True), ("VOID", False)),
            "CAPTURE requires an amount, and VOID takes none",
        )
        attempts = self._filter_by_order(self.state.payments, request)
        authorization = _get_first(
            (attempt for attempt in attempts if attempt.status is PaymentStatus.AUTHORIZED),
            "authorization",
            400,
        )
        if body["action"] == "VOID":
            self.transition(authorization, PaymentStatus.VOIDED)
        elif (
            amount := self._parse_amount(body["amount"], authorization.order.currency)
        ) <= authorization.amount:
            self.transition(authorization, PaymentStatus.CAPTURED, amount)
        else:
            raise FakeApiError(400, "The amount is more than the authorized amount.")
        return _build_response(self._serialize(authorization))

    async def _refund(self, request):
        body = await self._parse_body(
            request, ("refund_id", "refund_amount"), ("refund_note", "refund_speed")
        )
        self.require(re.fullmatch("[A-Za-z0-9]{3,40}", body["refund_id"]), "refund_id is alphanumeric")
        if any(refund.reference == body["refund_id"] for refund in self.state.refunds.values()):
            raise FakeApiError(409, "A refund has this id already.")
        attempts = self._filter_by_order(self.state.payments, request)
        payment = next((attempt for attempt in attempts if attempt.captured), None)
        if (
            payment is None
            or self.get_time() - payment.created_at > REFUND_WINDOW
            or self.state.get_refunded_amount(payment) >= payment.captured
        ):
            raise FakeApiError(409, ("refund_not_allowed", "The order cannot be refunded."))
        amount = self._parse_amount(body["refund_amount"], payment.order.currency)
        entity = self._serialize(
            self.add_refund(payment, amount, reference=body["refund_id"], request_body=body)
        )
        return _build_response([entity] if self.returns_refund_in_array else entity)

    async def _get_refund(self, request):
        refunds, refund_id = self._filter_by_order(self.state.refunds, request), request.match_info["id"]
        return _build_response(
            self._serialize(
                _get_first((refund for refund in refunds if refund.reference == refund_id), "refund")
            )
        )

    async def _list_recon_rows(self, request):
        body = await self._parse_body(request, ("pagination", "filters"))
        pagination, state = body["pagination"], self.state
        self.require_fields(pagination, ("limit",), ("cursor",))
        self.require_fields(body["filters"], ("start_date", "end_date"))
        self.require(pagination["limit"] <= 1000, "limit is at most 1000")
        start, end = (datetime.fromisoformat(body["filters"][name]) for name in ("start_date", "end_date"))
        entries = [*state.payments.values(), *state.refunds.values(), *state.disputes.values()]
        entries = [
            attempt for attempt in entries if start <= attempt.created_at.replace(microsecond=0) <= end
        ]
        start_index = int(pagination.get("cursor") or 0)
        end_index = start_index + min(pagination["limit"], self.recon_page_size)
        rows = [
            *self.extra_recon_rows,
            *(build_recon_row(entry, self.groups_recon_rows) for entry in entries[start_index:end_index]),
        ]
        return _build_response(
            {"data": rows, "limit": len(rows), "cursor": str(end_index) if end_index < len(entries) else None}
        )


def _get_first(entries, resource_name, status=404):
    for entry in entries:
        return entry
    raise FakeApiError(status, f"There is no such {resource_name}.")


def _build_json_route(build_body):
    async def route(request):
        return _build_response(await build_body(request))

    return route


def _build_response(value):
    return web.Response(body=encode(value), content_type="application/json")
