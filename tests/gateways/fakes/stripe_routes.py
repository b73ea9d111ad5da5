"""The API routes of the fake of Stripe."""

import re
from datetime import timedelta

from aiohttp import web

from paystate.domain.core.enums import DisputeStatus, PaymentStatus
from tests.gateways.fakes.base import FakeApiError
from tests.gateways.fakes.stripe_serializer import get_unit_scale

AUTHORIZATION_LIFETIME = timedelta(days=7)
IDEMPOTENCY_KEY_LIFETIME = timedelta(hours=24)
CANCELABLE_STATUSES = ("requires_payment_method", "requires_action", "requires_capture")


class StripeApiError(FakeApiError):
    def __init__(self, status, code, message):
        super().__init__(status, message)
        self.code = code


def parse_nested_form(form):
    """Parse `a[b]=c` as {"a": {"b": "c"}}. A list becomes a dict keyed by index."""
    fields = {}
    for name, value in form.items():
        if match := re.fullmatch(r"(\w+)\[(\w+)\]", name):
            fields.setdefault(match[1], {})[match[2]] = value
        else:
            fields[name] = value
    return fields


class StripeRoutes:
    """The route handlers of FakeStripe, whose state they use."""

    def build_routes(self):
        state, link_filters = self.state, ("charge", "payment_intent")
        return [
            web.post("/v1/payment_intents", self._build_idempotent_route(self._create_intent)),
            web.get("/v1/payment_intents", self._build_list_route(state.orders)),
            web.get("/v1/payment_intents/{id}", self._build_retrieve_route(state.orders)),
            web.get("/v1/charges/{id}", self._build_retrieve_route(state.payments)),
            web.get("/v1/checkout/sessions/{id}", self._retrieve_session),
            web.post("/v1/payment_intents/{id}/capture", self._build_idempotent_route(self._capture)),
            web.post("/v1/payment_intents/{id}/cancel", self._build_idempotent_route(self._cancel)),
            web.post("/v1/refunds", self._build_idempotent_route(self._refund)),
            web.get("/v1/charges", self._build_list_route(state.payments, "payment_intent")),
            web.get("/v1/refunds", self._build_list_route(state.refunds, *link_filters)),
            web.get("/v1/disputes", self._build_list_route(state.disputes, *link_filters)),
            web.get("/v1/events", self._build_list_route(self.events, "types")),
            *self.build_payout_routes(),
        ]

    def _build_idempotent_route(self, action):
        async def handle(request):
            self.require(request.content_type == "application/x-www-form-urlencoded", "bodies are forms")
            key, fields = request.headers.get("idempotency-key", ""), parse_nested_form(await request.post())
            self.require(
                re.match("[0-9a-f]{32}", key) and len(key) <= 255,
                "an idempotency key starts with a Paystate id",
            )
            cached_request, status, body, cached_at = self.cached_responses.get(key, (None,) * 4)
            if cached_at and self.get_time() - cached_at < IDEMPOTENCY_KEY_LIFETIME:
                if cached_request != (request.path, fields):
                    self.violations.append("an idempotency key is not reused for a different request")
                    error = {"type": "idempotency_error", "message": "The key has other parameters."}
                    return web.json_response({"error": error}, status=400)
                return web.json_response(body, status=status, headers={"Idempotent-Replayed": "true"})
            try:
                if self._pending_crash_count:
                    self._pending_crash_count -= 1
                    raise FakeApiError(500, "Something went wrong.")
                entry = action(fields, *request.match_info.values())
                status, body = 200, self._serialize(entry, fields.get("expand", {}).values())
            except FakeApiError as error:
                status, body = error.status, self.build_error_body(error.status, error.message)
                body["error"]["code"] = getattr(error, "code", None)
            self.cached_responses[key] = (request.path, fields), status, body, self.get_time()
            return web.json_response(body, status=status)

        return handle

    def _get_entry(self, entries, id):
        if id not in entries:
            raise StripeApiError(404, "resource_missing", f"No such object: '{id}'")
        return entries[id]

    def _parse_amount(self, text, currency):
        self.require(re.fullmatch("[1-9][0-9]*", text), "an amount is a positive whole number")
        self.require(int(text) % get_unit_scale(currency) == 0, f"{currency} has no fractions")
        if len(text) > 8:
            raise StripeApiError(400, "amount_too_large", "The amount has more than eight digits.")
        if currency in ("BHD", "JOD", "KWD", "OMR", "TND") and text[-1] != "0":
            raise FakeApiError(400, "Invalid amount.")
        return int(text) // get_unit_scale(currency)

    def _create_intent(self, fields):
        self.require_fields(fields, ["amount", "currency"], ["capture_method", "description", "metadata"])
        description = fields.get("description", "-")
        self.require(0 < len(description) <= 500, "a description has 1 to 500 characters")
        self.require(re.fullmatch("[a-z]{3}", fields["currency"]), "a currency is in lower case")
        method = fields.get("capture_method", "automatic_async")
        self.require(method in ("automatic", "automatic_async", "manual"), "a known capture method")
        metadata = fields.get("metadata", {}).items()
        self.require(all(len(key) <= 40 and len(value) <= 500 for key, value in metadata), "short metadata")
        currency = fields["currency"].upper()
        amount = self._parse_amount(fields["amount"], currency)
        if amount * get_unit_scale(currency) < 50:
            raise StripeApiError(400, "amount_too_small", "The amount is below the minimum.")
        return self.state.orders[
            self.open_order(amount, currency, manual=method == "manual", request_body=fields)
        ]

    def _build_retrieve_route(self, entries):
        async def handle(request):
            self.require_fields(request.query)
            self._expire_authorizations()
            return web.json_response(self._serialize(self._get_entry(entries, request.match_info["id"])))

        return handle

    async def _retrieve_session(self, request):
        session_id = request.match_info["id"]
        intent_id = self._get_entry(self.details.session_intents, session_id)
        return web.json_response(
            {"id": session_id, "object": "checkout.session", "payment_intent": intent_id}
        )

    def _expire_authorizations(self):
        for payment in self.state.payments.values():
            if (
                payment.status is PaymentStatus.AUTHORIZED
                and self.get_time() - payment.created_at >= AUTHORIZATION_LIFETIME
            ):
                self.expire_authorization(payment.id)

    def _get_intent_in_status(self, id, *allowed):
        self._expire_authorizations()
        order = self._get_entry(self.state.orders, id)
        if (status := self._serialize(order)["status"]) not in allowed:
            raise StripeApiError(
                400, "payment_intent_unexpected_state", f"This PaymentIntent has a status of {status}."
            )
        return order, next(reversed(self.state.get_attempts(order)), None)

    def _capture(self, fields, id):
        self.require_fields(fields, optional=["amount_to_capture", "expand"])
        order, authorization = self._get_intent_in_status(id, "requires_capture")
        requested_amount = fields.get("amount_to_capture")
        amount = (
            self._parse_amount(requested_amount, order.currency) if requested_amount else authorization.amount
        )
        if amount > authorization.amount:
            raise FakeApiError(400, "The amount to capture is more than is capturable.")
        self.transition(authorization, PaymentStatus.CAPTURED, amount)
        return order

    def _cancel(self, fields, id):
        self.require_fields(fields, optional=["cancellation_reason", "expand"])
        order, last_attempt = self._get_intent_in_status(id, *CANCELABLE_STATUSES)
        is_authorized = last_attempt and last_attempt.status is PaymentStatus.AUTHORIZED
        if id in self.details.session_intents.values() and not is_authorized:
            raise FakeApiError(400, "The PaymentIntent belongs to a Checkout Session.")
        order.closed = True
        self.details.next_actions.pop(id, None)
        self.details.canceled_at[id] = self._get_unix_time()
        if is_authorized:
            self.transition(last_attempt, PaymentStatus.VOIDED)
        else:
            self._queue_event("payment_intent.canceled", order)
        return order

    def _refund(self, fields):
        self.require_fields(fields, ["amount"], ["charge", "payment_intent", "metadata"])
        self.require(("charge" in fields) != ("payment_intent" in fields), "a refund names one payment")
        if "charge" in fields:
            payment = self._get_entry(self.state.payments, fields["charge"])
        else:
            _, payment = self._get_intent_in_status(fields["payment_intent"], "succeeded")
        for dispute in self.state.disputes.values():
            if dispute.payment is payment and dispute.status is DisputeStatus.OPEN and not dispute.inquiry:
                raise StripeApiError(400, "charge_disputed", "The charge has been charged back.")
        reference = fields.get("metadata", {}).get("paystate_refund_id", "").removeprefix("ref_")
        amount = self._parse_amount(fields["amount"], payment.order.currency)
        return self.add_refund(payment, amount, request_body=fields, reference=reference or None)

    def _build_list_route(self, entries, *filters):
        async def handle(request):
            query = parse_nested_form(request.query)
            self.require_fields(query, optional=["created", "expand", "limit", "starting_after", *filters])
            limit, period = int(query.get("limit", 10)), query.get("created", {})
            self.require(1 <= limit <= 100, "a page has 1 to 100 objects")
            self.require_fields(period, optional=["gte", "lt"])
            self.require(len(query.get("types", ())) <= 20, "at most 20 event types")
            paths = query.get("expand", {}).values()
            self.require(all(path.startswith("data.") for path in paths), "a list expands inside data")
            ids = list(reversed(entries))
            if "starting_after" in query:
                ids = ids[ids.index(query["starting_after"]) + 1 :]
            matches = [
                entries[entry_id]
                for entry_id in ids
                if self._matches(self._serialize(entries[entry_id]), query, period)
            ]
            expand = [path.removeprefix("data.") for path in paths]
            page = [self._serialize(entry, expand) for entry in matches[:limit]]
            return web.json_response({"object": "list", "data": page, "has_more": len(matches) > limit})

        return handle

    def _matches(self, serialized, query, period):
        return (
            int(period.get("gte", 0)) <= serialized["created"] < int(period.get("lt", 2**63))
            and all(serialized[name] == query[name] for name in ("charge", "payment_intent") if name in query)
            and ("types" not in query or serialized["type"] in query["types"].values())
        )
