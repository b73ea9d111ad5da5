"""The adapter for Cashfree's Payment Gateway API.

Paystate's order and refund ids make requests idempotent. Cashfree's idempotency header is not used,
because it would also replay a cached 500.
"""

import re
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from datetime import datetime
from functools import partial
from typing import Any, ClassVar

from paystate.domain.core.enums import PaymentStatus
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
    MalformedResponseError,
    ParsedWebhook,
    RejectedError,
    RetryPolicy,
    UnreadableEntry,
)
from paystate.gateways.cashfree import settlements
from paystate.gateways.cashfree.amounts import to_cashfree_amount
from paystate.gateways.cashfree.entities import OrderEntity, PaymentEntity, RefundEntity
from paystate.gateways.cashfree.errors import classify_error, parse_error
from paystate.gateways.cashfree.order_requests import build_order_request, remove_rejected_field
from paystate.gateways.cashfree.pagination import list_period_rows
from paystate.gateways.cashfree.polling import DISPLAY_NAME, OrderPoller
from paystate.gateways.cashfree.reconciliation import ReconRow, parse_row
from paystate.gateways.cashfree.timestamps import parse_timestamp
from paystate.gateways.cashfree.webhooks import parse_event
from paystate.gateways.http import ConflictError, JsonClient, NotFoundError, has_api_keys, validate_key_mode
from paystate.gateways.list_entries import convert_parse_errors, parse_entry
from paystate.gateways.parsing import sanitize_text, verify_hmac

API_VERSION = "2025-01-01"
REQUESTS_PER_MINUTE = {
    "POST orders": 200,
    "GET orders/{id}": 400,
    "GET orders/{id}/payments": 100,
    "GET orders/{id}/payments/{id}": 130,
    "POST orders/{id}/refunds": 100,
    "GET orders/{id}/refunds": 30,
    "GET orders/{id}/refunds/{id}": 30,
    "GET orders/{id}/disputes": 30,
    "POST settlements": 30,
    "POST settlement/recon": 30,
}
"""Cashfree's default production limits."""
_BURST_MARGIN = 6
_ORDER_ID = re.compile("[A-Za-z0-9_-]{3,50}")
_ORDER_ID_HINT = "Pass the order_id, not a cf_order_id, cf_payment_id, link_id or payment_session_id."


class Cashfree(Gateway):
    """The adapter for one Cashfree account."""

    calls_per_second = 1.5
    endpoint_limits: ClassVar[Mapping[str, float]] = {
        endpoint: (limit - _BURST_MARGIN) / 60 for endpoint, limit in REQUESTS_PER_MINUTE.items()
    }

    def __init__(self, account: Account, acquire_rate_limit: AcquireRateLimit) -> None:
        super().__init__(account, acquire_rate_limit)
        # Cashfree signs its webhooks with the API secret.
        self._secrets = [secret for secret in (account.key_secret, *account.webhook_secrets) if secret]
        validate_key_mode(account, [*self._secrets], live="cfsk_ma_prod_", test="cfsk_ma_test_")
        has_credentials = has_api_keys(account)
        can_transact = has_credentials and not account.observe_only
        self.capabilities = GatewayCapabilities(
            can_fetch=has_credentials,
            can_transact=can_transact,
            can_void=can_transact,
            can_close=can_transact,
            can_capture_partially=can_transact,
            can_list_settlements=has_credentials,
            refunds_by_order=True,
        )
        self.api = JsonClient(
            DISPLAY_NAME,
            account,
            acquire_rate_limit,
            host="https://api.cashfree.com" if account.live else "https://sandbox.cashfree.com",
            prefix="/pg",
            headers={
                "x-client-id": account.key_id or "",
                "x-client-secret": account.key_secret or "",
                "x-api-version": API_VERSION,
            },
            parse_error=parse_error,
            classify_error=classify_error,
        )
        self._poller = OrderPoller(self.api)

    def verify_signature(self, body: bytes, headers: Mapping[str, str]) -> bool:
        """Verify the signature. There is no age limit: retries may keep their timestamp.

        A replayed webhook has no effect.
        """
        sent_at, signature = headers.get("x-webhook-timestamp", ""), headers.get("x-webhook-signature", "")
        if not (sent_at.isascii() and sent_at.isdigit()):
            return False
        return verify_hmac(
            sent_at.encode() + body, signature, self._secrets, lambda raw: b64encode(raw).decode()
        )

    def parse_webhook(self, body: bytes, headers: Mapping[str, str]) -> ParsedWebhook:
        event_id = sanitize_text(headers.get("x-idempotency-key"))
        return parse_event(body, event_id, can_fetch=self.capabilities.can_fetch)

    async def create(self, order: Order, payment: Payment) -> CreateOrderResponse:
        order_entity = await self._create_order(build_order_request(order, payment, self.get_time()))
        if order_entity.order_status in ("EXPIRED", "TERMINATED"):
            raise RejectedError(
                f"Cashfree order {order_entity.order_id} is {order_entity.order_status}. Start a new payment."
            )
        if not (session := sanitize_text(order_entity.payment_session_id)):
            raise GatewayUnavailableError("Cashfree's response has no payment_session_id.")
        mode = "production" if self.account.live else "sandbox"
        return CreateOrderResponse(
            order_entity.order_id,
            {"kind": "cashfree", "mode": mode, "paymentSessionId": session},
            parse_timestamp(order_entity.order_expiry_time),
        )

    async def resolve_order_id(self, id: str) -> str:
        if not _ORDER_ID.fullmatch(id):
            raise RejectedError(
                f"Cashfree order id {id!r:.60} must have 3 to 50 letters, digits, '-' or '_'. "
                + _ORDER_ID_HINT
            )
        if not self.capabilities.can_fetch:
            return id
        try:
            return (await self.api.call(OrderEntity, "GET", "orders", id)).order_id
        except NotFoundError:
            raise RejectedError(f"Cashfree has no order with id {id!r}. {_ORDER_ID_HINT}") from None

    async def fetch(self, gateway_order: GatewayOrder, aggregate: OrderAggregate) -> list[Report]:
        return await self._poller.fetch_reports(gateway_order.gateway_order_id, self.get_time(), aggregate)

    async def capture(self, payment: Payment) -> list[Report]:
        return await self._finalize_authorization(payment, "CAPTURE")

    async def void(self, payment: Payment) -> list[Report]:
        return await self._finalize_authorization(payment, "VOID")

    async def refund(self, payment: Payment, refund: Refund) -> list[Report]:
        path, refund_id = (
            ("orders", payment.gateway_order_id, "refunds"),
            strip_id_prefix(refund.gateway_reference),
        )
        body = {"refund_id": refund_id, "refund_amount": to_cashfree_amount(refund.amount, payment.currency)}
        try:
            refund_entity = await self._request_refund(refund_id, "POST", *path, body=body)
        except (RejectedError, ConflictError) as rejection:
            # A retry may be rejected for its duplicate id, or because the first request used the balance.
            try:
                refund_entity = await self._request_refund(refund_id, "GET", *path, refund_id)
            except NotFoundError:
                raise rejection from None
            except RejectedError as lookup_error:
                raise GatewayUnavailableError(f"The refund's outcome is unknown. {lookup_error}") from None
        refund_entity.refund_id = refund_id
        with convert_parse_errors(DISPLAY_NAME):
            return [*refund_entity.to_reports()]

    async def close(self, gateway_order: GatewayOrder) -> list[Report]:
        order_id = gateway_order.gateway_order_id
        try:
            order = await self.api.call(
                OrderEntity, "PATCH", "orders", order_id, body={"order_status": "TERMINATED"}
            )
        except RejectedError, ConflictError:
            order = await self.api.call(OrderEntity, "GET", "orders", order_id)
            if order.order_status == "ACTIVE":
                raise
        if order.order_status == "TERMINATED":
            return []
        # A concurrent payment may have completed before the order was terminated.
        return await self._poller.fetch_reports(order_id, self.get_time())

    async def list_transactions(
        self, since: datetime, before: datetime, retry: RetryPolicy
    ) -> AsyncIterator[list[Report] | UnreadableEntry]:
        fetched_order_ids: set[str] = set()
        async for raw in list_period_rows(self.api, "recon", since, before, retry):
            try:
                row = parse_row(raw)
            except ValueError as error:
                yield UnreadableEntry(None, None, str(error))
                continue
            if row.gateway_order_id and row.gateway_order_id not in fetched_order_ids:
                reports = retry(
                    partial(self._build_row_reports, row, row.gateway_order_id, fetched_order_ids)
                )
                yield await parse_entry(DISPLAY_NAME, reports, row.gateway_order_id, None)

    async def _build_row_reports(
        self, row: ReconRow, order_id: str, fetched_order_ids: set[str]
    ) -> list[Report]:
        if payment := row.to_payment():
            return payment.to_reports(order_id)
        # Refund and dispute rows have no ids, so fetch the whole order.
        fetched_order_ids.add(order_id)
        try:
            return await self._poller.fetch_reports(order_id, self.get_time())
        except NotFoundError:
            return []  # An adjustment or a settlement belongs to no order.

    def list_settlements(
        self, since: datetime, before: datetime, retry: RetryPolicy
    ) -> AsyncIterator[SettlementReport]:
        return settlements.list_settlements(self.api, since, before, retry)

    async def fetch_settlement(self, gateway_settlement_id: str, retry: RetryPolicy) -> SettlementReport:
        return await settlements.fetch_settlement(self.api, gateway_settlement_id, retry)

    def list_settlement_lines(
        self, settlement: SettlementReport, retry: RetryPolicy
    ) -> AsyncIterator[list[SettlementLineReport]]:
        return settlements.list_lines(self.api, settlement.gateway_settlement_id, retry)

    async def aclose(self) -> None:
        await self.api.aclose()

    async def _create_order(self, body: dict[str, Any]) -> OrderEntity:
        while True:
            try:
                return await self.api.call(OrderEntity, "POST", "orders", body=body)
            except ConflictError:
                return await self.api.call(OrderEntity, "GET", "orders", body["order_id"])
            except RejectedError as error:
                if not remove_rejected_field(body, str(error)):
                    raise

    async def _request_refund(
        self, refund_id: str, method: str, *path: str | None, body: Mapping[str, Any] | None = None
    ) -> RefundEntity:
        """Return refund `refund_id`. Cashfree's specification shows both an object and an array."""
        response_type: Any = RefundEntity | list[RefundEntity]
        response: RefundEntity | list[RefundEntity] = await self.api.call(
            response_type, method, *path, body=body
        )
        if isinstance(response, RefundEntity):
            return response
        for entity in response:
            if entity.refund_id == refund_id:
                return entity
        raise MalformedResponseError(f"Cashfree's response has no refund with refund_id {refund_id}.")

    async def _finalize_authorization(self, payment: Payment, action: str) -> list[Report]:
        """Capture or void. The endpoint takes only an order id and is not idempotent, so fetch first."""
        order_id = payment.gateway_order_id
        entity = await self.api.call(
            PaymentEntity, "GET", "orders", order_id, "payments", payment.gateway_payment_id
        )
        if entity.status is PaymentStatus.AUTHORIZED and not entity.action:
            body: dict[str, Any] = {"action": action}
            if action == "CAPTURE":
                requested_amount = payment.capture_requested or payment.amount
                is_full_capture = requested_amount >= (payment.amount_authorized or payment.amount)
                body["amount"] = (is_full_capture and entity.payment_amount) or to_cashfree_amount(
                    requested_amount, payment.currency
                )
            entity = await self.api.call(
                PaymentEntity, "POST", "orders", order_id, "authorization", body=body
            )
        with convert_parse_errors(DISPLAY_NAME):
            return entity.to_reports(order_id)
