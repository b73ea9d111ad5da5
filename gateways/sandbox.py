"""A simulated gateway for test payments. Its state is a list of reports per gateway order."""

import hmac
import secrets
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Protocol

import msgspec
from msgspec.structs import replace

from paystate.domain.core.enums import PaymentStatus, RefundStatus
from paystate.domain.core.ids import strip_id_prefix
from paystate.domain.core.models import SANDBOX, GatewayOrder, Order, OrderAggregate, Payment, Refund
from paystate.domain.core.policy import GatewayCapabilities
from paystate.domain.core.state_machines import PAYMENT, TransitionTrigger
from paystate.domain.reports.models import PaymentReport, RefundReport, Report
from paystate.domain.settlements.reports import SettlementLineReport, SettlementReport
from paystate.gateways.base import (
    Account,
    AcquireRateLimit,
    CreateOrderResponse,
    Gateway,
    ParsedWebhook,
    RejectedError,
    RetryPolicy,
)
from paystate.gateways.parsing import decode_json
from paystate.gateways.sandbox_payouts import build_lines, build_payouts

_SIGNATURE_HEADER = "sandbox-signature"
_WEBHOOK_DECODER = msgspec.json.Decoder(ParsedWebhook)


class ReportStore(Protocol):
    """Persistent storage for the sandbox's reports and payouts."""

    async def load_reports(self, gateway_order_id: str) -> list[Report]: ...

    async def update_reports(
        self,
        gateway_order_id: str,
        change: Callable[[list[Report]], object],
        build_lines: Callable[[Sequence[Report]], list[SettlementLineReport]] | None = None,
    ) -> list[Report]:
        """Apply `change` under a lock, and add the result's new lines. Nothing is stored if it raises."""

    async def add_payouts(
        self,
        now: datetime,
        build_payouts: Callable[[list[tuple[str, datetime, int]]], Iterable[SettlementReport]],
    ) -> list[SettlementReport]:
        """Store and return the payouts built from the unsettled daily totals before `now`."""

    async def load_payout(self, id: str) -> SettlementReport | None: ...

    def list_payouts(self, since: datetime, before: datetime) -> AsyncIterator[SettlementReport]: ...

    def list_payout_lines(self, id: str) -> AsyncIterator[list[SettlementLineReport]]: ...

    def list_changed_reports(self, since: datetime, before: datetime) -> AsyncIterator[list[Report]]: ...


class Sandbox(Gateway):
    """The built-in gateway of test mode."""

    calls_per_second = 10_000
    # can_close is False, so that late payments can be simulated.
    capabilities = GatewayCapabilities(
        can_fetch=True,
        can_transact=True,
        can_void=True,
        can_capture_partially=True,
        can_list_settlements=True,
    )

    def __init__(self, store: ReportStore, acquire_rate_limit: AcquireRateLimit) -> None:
        super().__init__(Account(name=SANDBOX, live=False), acquire_rate_limit)
        self._store = store
        self._secret = secrets.token_bytes()  # Its webhooks never leave this process.

    async def simulate_payment(
        self, payment: Payment, status: PaymentStatus, now: datetime
    ) -> tuple[bool, PaymentReport]:
        """Simulate `payment` reaching `status`, and return `(is_changed, webhook_report)`.

        An illegal transition is reported but not stored, like a webhook that arrives out of order.
        """
        new_report = PaymentReport(
            gateway_order_id=payment.gateway_order_id,
            gateway_payment_id=_get_gateway_payment_id(payment),
            payment_id=payment.id,
            status=status,
            amount=payment.amount,
            currency=payment.currency,
            method="sandbox",
            occurred_at=now,
            reason="The sandbox bank declined the payment." if status is PaymentStatus.FAILED else None,
        )

        def apply_transition(reports: list[Report]) -> None:
            current = _find_payment_report(reports, payment)
            if current is None:
                reports.append(new_report)
            elif PAYMENT.allows(current.status, status, TransitionTrigger.REPORT):
                reports[reports.index(current)] = new_report

        stored = _find_payment_report(
            await self._store.update_reports(
                _get_gateway_order_id(payment), apply_transition, self._build_lines
            ),
            payment,
        )
        return stored is new_report, stored if stored and stored.status is status else new_report

    def build_webhook(self, report: PaymentReport) -> tuple[bytes, dict[str, str]]:
        """Build the body and headers of a signed webhook for `report`."""
        event_id, event_type = f"sbx_evt_{secrets.token_hex(12)}", f"payment.{report.status.lower()}"
        body = msgspec.json.encode(ParsedWebhook(event_id, event_type, False, [report]))
        return body, {_SIGNATURE_HEADER: self._sign(body)}

    def verify_signature(self, body: bytes, headers: Mapping[str, str]) -> bool:
        signature = headers.get(_SIGNATURE_HEADER, "")
        return signature.isascii() and hmac.compare_digest(signature, self._sign(body))

    def parse_webhook(self, body: bytes, headers: Mapping[str, str]) -> ParsedWebhook:
        return decode_json(_WEBHOOK_DECODER, body)

    async def create(self, order: Order, payment: Payment) -> CreateOrderResponse:
        params = {"kind": SANDBOX, "paymentId": payment.id}
        return CreateOrderResponse(f"sbx_order_{strip_id_prefix(payment.first_attempt_id)}", params)

    async def fetch(self, gateway_order: GatewayOrder, aggregate: OrderAggregate) -> list[Report]:
        return await self._store.load_reports(_get_gateway_order_id(gateway_order))

    async def capture(self, payment: Payment) -> list[Report]:
        return await self._finalize_authorization(payment, PaymentStatus.CAPTURED, payment.capture_requested)

    async def void(self, payment: Payment) -> list[Report]:
        return await self._finalize_authorization(payment, PaymentStatus.VOIDED, payment.amount)

    async def refund(self, payment: Payment, refund: Refund) -> list[Report]:
        reference = refund.gateway_reference

        def add_refund(reports: list[Report]) -> None:
            payment_report = _find_payment_report(reports, payment)
            existing_refunds = [
                report
                for report in reports
                if isinstance(report, RefundReport) and report.payment_id == payment.id
            ]
            if any(report.refund_id == reference for report in existing_refunds):
                return
            captured_amount = (
                payment_report.amount or 0
                if payment_report and payment_report.status is PaymentStatus.CAPTURED
                else 0
            )
            if refund.amount + sum(report.amount for report in existing_refunds) > captured_amount:
                raise RejectedError(
                    f"The sandbox rejected the refund: amount {refund.amount} exceeds the refundable amount."
                )
            refund_report = RefundReport(
                gateway_order_id=payment.gateway_order_id,
                gateway_payment_id=_get_gateway_payment_id(payment),
                payment_id=payment.id,
                gateway_refund_id=f"sbx_refund_{strip_id_prefix(reference)}",
                refund_id=reference,
                status=RefundStatus.SUCCEEDED,
                amount=refund.amount,
            )
            reports.append(refund_report)

        reports = await self._store.update_reports(
            _get_gateway_order_id(payment), add_refund, self._build_lines
        )
        return [
            report for report in reports if isinstance(report, RefundReport) and report.refund_id == reference
        ]

    def list_transactions(
        self, since: datetime, before: datetime, retry: RetryPolicy
    ) -> AsyncIterator[list[Report]]:
        return self._store.list_changed_reports(since, before)

    async def settle(
        self, now: datetime | None = None, *, includes_today: bool = True
    ) -> list[SettlementReport]:
        """Pay out each past UTC day at its end, and optionally today's balance now. Return the payouts."""
        now = now or self.get_time()
        return await self._store.add_payouts(
            now, partial(build_payouts, now=now, includes_today=includes_today)
        )

    async def list_settlements(
        self, since: datetime, before: datetime, retry: RetryPolicy
    ) -> AsyncIterator[SettlementReport]:
        await self.settle(includes_today=False)
        async for payout in self._store.list_payouts(since, before):
            yield payout

    async def fetch_settlement(self, gateway_settlement_id: str, retry: RetryPolicy) -> SettlementReport:
        if (payout := await self._store.load_payout(gateway_settlement_id)) is None:
            raise RejectedError(f"The sandbox has no payout with id {gateway_settlement_id!r:.80}.")
        return payout

    def list_settlement_lines(
        self, settlement: SettlementReport, retry: RetryPolicy
    ) -> AsyncIterator[list[SettlementLineReport]]:
        return self._store.list_payout_lines(settlement.gateway_settlement_id)

    async def aclose(self) -> None:
        """Do nothing: the sandbox has no connections."""

    async def _finalize_authorization(
        self, payment: Payment, status: PaymentStatus, amount: int | None
    ) -> list[Report]:
        def finalize(reports: list[Report]) -> None:
            authorization = _find_payment_report(reports, payment)
            if authorization is None or authorization.status is PaymentStatus.PENDING:
                raise RejectedError(f"The sandbox has no authorization for payment {payment.id}.")
            if authorization.status is PaymentStatus.AUTHORIZED:
                reports[reports.index(authorization)] = replace(
                    authorization, status=status, amount=amount, occurred_at=None
                )

        return await self._store.update_reports(_get_gateway_order_id(payment), finalize, self._build_lines)

    def _build_lines(self, reports: Sequence[Report]) -> list[SettlementLineReport]:
        return build_lines(reports, self.get_time())

    def _sign(self, body: bytes) -> str:
        return hmac.digest(self._secret, body, "sha256").hex()


def _get_gateway_payment_id(payment: Payment) -> str:
    return payment.gateway_payment_id or f"sbx_pay_{strip_id_prefix(payment.id)}"


def _get_gateway_order_id(subject: Payment | GatewayOrder) -> str:
    assert subject.gateway_order_id
    return subject.gateway_order_id


def _find_payment_report(reports: list[Report], payment: Payment) -> PaymentReport | None:
    payment_reports = (report for report in reports if isinstance(report, PaymentReport))
    return next((report for report in payment_reports if report.payment_id == payment.id), None)
