"""The adapter for Razorpay's Orders, Payments, Refunds, Disputes and Settlements APIs, version 1."""

import re
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from datetime import datetime, timedelta
from functools import partial

from msgspec import Struct, convert
from msgspec.json import Decoder
from msgspec.structs import replace

from paystate.domain.core.enums import CaptureMode
from paystate.domain.core.ids import strip_id_prefix
from paystate.domain.core.models import GatewayOrder, Order, OrderAggregate, Payment, Refund
from paystate.domain.core.policy import GatewayCapabilities
from paystate.domain.reports.models import Report
from paystate.domain.settlements.reports import SettlementLineReport, SettlementReport
from paystate.gateways.base import (
    Account,
    AcquireRateLimit,
    CreateOrderResponse,
    Gateway,
    GatewayUnavailableError,
    ParsedWebhook,
    RejectedError,
    RetryPolicy,
    UnreadableEntry,
    keep_partial_reports,
)
from paystate.gateways.http import JsonClient, has_api_keys, validate_key_mode
from paystate.gateways.list_entries import convert_parse_errors, get_field, parse_entry
from paystate.gateways.parsing import decode_json, sanitize_text, verify_hmac
from paystate.gateways.razorpay.amounts import get_capture_amounts, validate_amount
from paystate.gateways.razorpay.checkout import build_display_options
from paystate.gateways.razorpay.entities import (
    DISPLAY_NAME,
    DisputeEntity,
    OrderEntity,
    PaymentEntity,
    RefundEntity,
    build_reports_with_payment,
    parse_amount,
    parse_time,
)
from paystate.gateways.razorpay.pagination import Collection, build_time_filter, list_items
from paystate.gateways.razorpay.settlements import SettlementReader
from paystate.gateways.razorpay.webhooks import parse_event
from paystate.gateways.text import fit_text

DISPUTE_LOOKBACK = timedelta(days=180)
"""How far back to list disputes: they are listed by creation time, but resolved much later."""

_MAX_NOTE_BYTES = 256
_ID = re.compile("(order|pay)_[A-Za-z0-9_-]{1,200}")
_CAPTURE_OPTIONS = {"manual_expiry_period": 7200, "refund_speed": "normal"}
# Periods are in minutes. With the minimum automatic period, Paystate decides on late authorizations.
_CAPTURE_SETTINGS = {
    CaptureMode.AUTOMATIC: {
        "capture": "automatic",
        "capture_options": {**_CAPTURE_OPTIONS, "automatic_expiry_period": 12},
    },
    CaptureMode.MANUAL: {"capture": "manual", "capture_options": _CAPTURE_OPTIONS},
}


class _Error(Struct):
    description: str | None = None


class _ErrorResponse(Struct):
    error: _Error


_ERROR_DECODER = Decoder(_ErrorResponse)


class Razorpay(Gateway):
    """The adapter for one Razorpay account."""

    calls_per_second = 10

    def __init__(self, account: Account, acquire_rate_limit: AcquireRateLimit) -> None:
        super().__init__(account, acquire_rate_limit)
        validate_key_mode(account, [account.key_id], live="rzp_live_", test="rzp_test_")
        has_credentials = has_api_keys(account)
        self.capabilities = GatewayCapabilities(
            can_fetch=has_credentials,
            can_transact=has_credentials and not account.observe_only,
            can_list_settlements=has_credentials,
            pushes_omit_adjustments=True,
        )
        credentials = b64encode(f"{account.key_id}:{account.key_secret}".encode()).decode()
        self.api = JsonClient(
            DISPLAY_NAME,
            account,
            acquire_rate_limit,
            host="https://api.razorpay.com",
            prefix="/v1",
            headers={"authorization": f"Basic {credentials}"},
            parse_error=lambda body: decode_json(_ERROR_DECODER, body).error.description,
        )
        self._settlements = SettlementReader(self.api)

    def verify_signature(self, body: bytes, headers: Mapping[str, str]) -> bool:
        return verify_hmac(body, headers.get("x-razorpay-signature", ""), self.account.webhook_secrets)

    def parse_webhook(self, body: bytes, headers: Mapping[str, str]) -> ParsedWebhook:
        return parse_event(body, sanitize_text(headers.get("x-razorpay-event-id")))

    async def create(self, order: Order, payment: Payment) -> CreateOrderResponse:
        validate_amount(payment.amount, payment.currency)
        receipt = strip_id_prefix(payment.first_attempt_id)
        amount_fields = {"amount": payment.amount, "currency": payment.currency}
        order_entity = await self._find_order(receipt)
        if order_entity is None:
            notes = {
                "paystate_order": order.id,
                "reference": fit_text(order.reference, _MAX_NOTE_BYTES) or "",
            }
            body = {
                **amount_fields,
                "receipt": receipt,
                "notes": notes,
                "payment": _CAPTURE_SETTINGS[order.capture_mode],
            }
            try:
                order_entity = await self.api.call(OrderEntity, "POST", "orders", body=body)
            except RejectedError:
                # A concurrent request may have created an order with the same receipt.
                if (order_entity := await self._find_order(receipt)) is None:
                    raise
        options = {"key": self.account.key_id, "order_id": order_entity.id, **amount_fields}
        return CreateOrderResponse(
            order_entity.id, {"kind": "razorpay", **options, **build_display_options(order)}
        )

    async def resolve_order_id(self, id: str) -> str:
        if not _ID.fullmatch(id):
            raise RejectedError(f"{id!r:.80} is not a Razorpay order id (order_...) or payment id (pay_...).")
        if id.startswith("order_"):
            return id
        if not self.capabilities.can_fetch:
            raise RejectedError(
                f"{id!r} is a payment id, which cannot be looked up without API keys. Pass its order_id."
            )
        if (order_id := (await self._fetch_payment(id)).order_id) is None:
            raise RejectedError(f"Razorpay payment {id!r} was made without a Razorpay order.")
        return order_id

    async def fetch(self, gateway_order: GatewayOrder, aggregate: OrderAggregate) -> list[Report]:
        order_id, attempts = gateway_order.gateway_order_id, aggregate.get_attempts(gateway_order.id)
        payments = await self.api.call(Collection[PaymentEntity], "GET", "orders", order_id, "payments")
        nonzero = [payment for payment in payments.items if payment.amount]
        oldest_first = sorted(nonzero, key=_get_creation_timestamp, reverse=True)[::-1]
        reports = [report for payment in oldest_first for report in self._convert_polled(payment, attempts)]
        with keep_partial_reports(reports):
            for index, payment in enumerate(oldest_first):
                if payment.is_funded and payment.amount != attempts[0].amount:
                    expanded, order = await self._fetch_offers_and_order(payment)
                    [reports[index]] = self._convert_polled(expanded, attempts, order)
            for payment in oldest_first:
                reports += await self._fetch_refund_reports(payment)
            # No endpoint lists a payment's disputes, so new ones come from webhooks or `list_transactions`.
            attempt_ids = {attempt.id for attempt in attempts}
            for stored in aggregate.disputes:
                if stored.payment_id in attempt_ids:
                    dispute = await self.api.call(DisputeEntity, "GET", "disputes", stored.gateway_dispute_id)
                    reports += self._fill_missing_dates(dispute.to_reports(order_id))
        return reports

    async def _fetch_offers_and_order(self, payment: PaymentEntity) -> tuple[PaymentEntity, OrderEntity]:
        """Fetch what can explain `payment.amount`. An attached order's amount may not be the attempt's."""
        order = await self.api.call(OrderEntity, "GET", "orders", payment.order_id)
        if payment.amount < (parse_amount(order.amount) or 0) and not order.was_paid_with_offer:
            expanded = await self._fetch_payment(payment.id, {"expand[]": "offers"})
            payment = replace(payment, offers=expanded.offers)
        return payment, order

    def _convert_polled(
        self, payment: PaymentEntity, attempts: list[Payment], order: OrderEntity | None = None
    ) -> list[Report]:
        # A payment has only its creation time, and a requested capture can come days later.
        was_capture_requested = payment.was_captured and any(
            attempt.capture_requested and attempt.gateway_payment_id == payment.id for attempt in attempts
        )
        return payment.to_reports(self.get_time() if was_capture_requested else None, order=order)

    async def capture(self, payment: Payment) -> list[Report]:
        path = ("payments", payment.gateway_payment_id, "capture")
        rejections = []
        for amount in get_capture_amounts(payment):
            body = {"amount": amount, "currency": payment.currency}
            try:
                entity = await self.api.call(PaymentEntity, "POST", *path, body=body)
            except RejectedError as rejection:
                # Razorpay also rejects a repeated capture.
                entity = await self._fetch_payment(payment.gateway_payment_id)
                if entity.status == "authorized":
                    rejections.append(rejection)
                    continue
            return entity.to_reports(self.get_time())
        raise rejections[0]

    async def refund(self, payment: Payment, refund: Refund) -> list[Report]:
        validate_amount(refund.amount, payment.currency)
        payment_id, receipt = payment.gateway_payment_id, strip_id_prefix(refund.gateway_reference)
        if payment_id is None:
            raise GatewayUnavailableError(f"Payment {payment.id} has no Razorpay payment id yet.")
        # Look up by receipt first: Razorpay does not document the lifetime of idempotency keys.
        try:
            refund_entity = next(
                (entity for entity in await self._fetch_refunds(payment_id) if entity.receipt == receipt),
                None,
            )
        except RejectedError as rejection:
            raise GatewayUnavailableError(f"The refund's outcome is unknown. {rejection}") from None
        if refund_entity is None:
            body, headers = {"amount": refund.amount, "receipt": receipt}, {"x-refund-idempotency": receipt}
            refund_entity = await self.api.call(
                RefundEntity, "POST", "payments", payment_id, "refund", body=body, headers=headers
            )
        refund_entity.receipt = receipt
        return self._fill_missing_dates(refund_entity.to_reports(payment.gateway_order_id))

    async def list_transactions(
        self, since: datetime, before: datetime, retry: RetryPolicy
    ) -> AsyncIterator[list[Report] | UnreadableEntry]:
        period = build_time_filter(since, before)
        async for item in list_items(self.api, "payments", query=period, retry=retry):
            reports = retry(partial(self._convert_listed_payment, item))
            yield await parse_entry(DISPLAY_NAME, reports, get_field(item, "order_id"), get_field(item, "id"))
        async for item in list_items(self.api, "refunds", query=period, retry=retry):
            reports = retry(partial(self._convert_with_payment, item, RefundEntity))
            yield await parse_entry(DISPLAY_NAME, reports, None, get_field(item, "payment_id"))
        period = build_time_filter(since - DISPUTE_LOOKBACK, before)
        # This endpoint has no documented time filter, so the filter is applied here.
        async for item in list_items(self.api, "disputes", query={}, retry=retry):
            created_at = get_field(item, "created_at")
            if not isinstance(created_at, int) or period["from"] <= created_at <= period["to"]:
                reports = retry(partial(self._convert_with_payment, item, DisputeEntity))
                yield await parse_entry(DISPLAY_NAME, reports, None, get_field(item, "payment_id"))

    async def _convert_listed_payment(self, item: object) -> list[Report]:
        payment = convert(item, PaymentEntity)
        # Include the refunds, so that a refunded capture is never counted as paid.
        return payment.to_reports() + (
            await self._fetch_refund_reports(payment) if payment.amount_refunded else []
        )

    async def _convert_with_payment(
        self, item: object, entity_type: type[RefundEntity | DisputeEntity]
    ) -> list[Report]:
        entity: RefundEntity | DisputeEntity = convert(item, entity_type)
        payment = await self._fetch_payment(entity.payment_id)
        return self._fill_missing_dates(build_reports_with_payment(entity, payment))

    def _fill_missing_dates(self, reports: list[Report]) -> list[Report]:
        """Date the changes that the API does not date, such as a dispute's outcome, by when they are read."""
        return [replace(report, occurred_at=report.occurred_at or self.get_time()) for report in reports]

    def list_settlements(
        self, since: datetime, before: datetime, retry: RetryPolicy
    ) -> AsyncIterator[SettlementReport]:
        return self._settlements.list_settlements(since, before, retry)

    async def fetch_settlement(self, gateway_settlement_id: str, retry: RetryPolicy) -> SettlementReport:
        return await self._settlements.fetch_settlement(gateway_settlement_id, retry)

    def list_settlement_lines(
        self, settlement: SettlementReport, retry: RetryPolicy
    ) -> AsyncIterator[list[SettlementLineReport]]:
        return self._settlements.list_lines(settlement, self.get_time(), retry)

    async def aclose(self) -> None:
        self._settlements.replace_cache(None)
        await self.api.aclose()

    async def _find_order(self, receipt: str) -> OrderEntity | None:
        candidates = await self.api.call(Collection[OrderEntity], "GET", "orders", query={"receipt": receipt})
        return next((order for order in reversed(candidates.items) if order.receipt == receipt), None)

    async def _fetch_payment(
        self, payment_id: str | None, query: dict[str, str] | None = None
    ) -> PaymentEntity:
        return await self.api.call(PaymentEntity, "GET", "payments", payment_id, query=query)

    async def _fetch_refunds(self, payment_id: str) -> list[RefundEntity]:
        newest_first = [
            item async for item in list_items(self.api, "payments", payment_id, "refunds", query={})
        ]
        with convert_parse_errors(DISPLAY_NAME):
            return convert(newest_first[::-1], list[RefundEntity])

    async def _fetch_refund_reports(self, payment: PaymentEntity) -> list[Report]:
        refunds = await self._fetch_refunds(payment.id) if payment.was_captured else []
        reports = [report for entity in refunds for report in entity.to_reports(payment.order_id)]
        return self._fill_missing_dates(reports)


def _get_creation_timestamp(payment: PaymentEntity) -> float:
    created_at = parse_time(payment.created_at)
    return created_at.timestamp() if created_at else 0
