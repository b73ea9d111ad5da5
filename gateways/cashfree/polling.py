"""Fetches the payments, refunds and disputes of a Cashfree order."""

from collections import deque
from datetime import datetime, timedelta

from paystate.domain.core.enums import CAPTURED_PAYMENT, DisputeKind, DisputeStatus, PaymentStatus
from paystate.domain.core.models import OrderAggregate
from paystate.domain.reports.models import DisputeReport, Report
from paystate.gateways.base import keep_partial_reports
from paystate.gateways.cashfree.entities import DisputeEntity, OrderEntity, PaymentEntity, RefundEntity
from paystate.gateways.cashfree.timestamps import parse_timestamp
from paystate.gateways.http import JsonClient, NotFoundError
from paystate.gateways.list_entries import convert_parse_errors

DISPLAY_NAME = "Cashfree"
OPTIONAL_READS_PER_MINUTE = 6
"""The refund list reads per process above which the poll of a new capture skips refunds and disputes."""
NEW_CAPTURE_AGE = timedelta(minutes=10)
_UNPAID_STATUSES = (PaymentStatus.FAILED, PaymentStatus.VOIDED)


class OrderPoller:
    """Polls orders without making Cashfree's 30 refund reads per minute a limit on paid orders."""

    def __init__(self, api: JsonClient) -> None:
        self._api = api
        self._refund_read_times: deque[datetime] = deque(maxlen=OPTIONAL_READS_PER_MINUTE)

    async def fetch_reports(
        self, order_id: str | None, now: datetime, aggregate: OrderAggregate | None = None
    ) -> list[Report]:
        """Fetch the reports of `order_id`. Without `aggregate`, refunds and disputes are never skipped."""
        payments = await self._fetch_list(list[PaymentEntity], order_id, "payments")
        if payments is None:
            await self._api.call(OrderEntity, "GET", "orders", order_id)  # Raises if the order is unknown.
            return []
        payments.sort(key=_get_sort_key)
        with convert_parse_errors(DISPLAY_NAME):
            reports = [report for payment in payments for report in payment.to_reports(order_id)]
        captures = [payment for payment in payments if payment.status is PaymentStatus.CAPTURED]
        if not captures or (aggregate and self._can_skip_reversals(captures, aggregate, now)):
            return reports
        self._refund_read_times.append(now)
        with keep_partial_reports(reports):
            return reports + await self._fetch_reversals(order_id, payments)

    def _can_skip_reversals(
        self, captures: list[PaymentEntity], aggregate: OrderAggregate, now: datetime
    ) -> bool:
        """Return whether refund reads are scarce, and this poll only finds or confirms a new capture."""
        read_times = self._refund_read_times
        is_busy = len(read_times) == read_times.maxlen and now - read_times[0] < timedelta(minutes=1)
        captured_at = captures[0].get_occurred_at()
        is_new = len(captures) == 1 and captured_at is not None and now - captured_at < NEW_CAPTURE_AGE
        is_confirmed = any(
            payment.gateway_payment_id == str(captures[0].cf_payment_id)
            and payment.status in CAPTURED_PAYMENT
            and not payment.is_capture_unconfirmed
            for payment in aggregate.payments
        )
        has_reversals = aggregate.refunds or aggregate.disputes or aggregate.parked
        return is_busy and is_new and not (is_confirmed or has_reversals)

    async def _fetch_reversals(self, order_id: str | None, payments: list[PaymentEntity]) -> list[Report]:
        refund_entities = await self._fetch_list(list[RefundEntity], order_id, "refunds") or []
        # Cashfree also reports the reversal of a failed attempt's debit as a refund. It was never captured.
        unpaid_ids = {
            str(payment.cf_payment_id) for payment in payments if payment.status in _UNPAID_STATUSES
        }
        with convert_parse_errors(DISPLAY_NAME):
            refunds = [
                report
                for entity in refund_entities
                if str(entity.cf_payment_id) not in unpaid_ids
                for report in entity.to_reports()
            ]
        with keep_partial_reports([refund for refund in refunds if not refund.may_be_reversal]):
            dispute_entities = await self._fetch_list(list[DisputeEntity], order_id, "disputes") or []
            with convert_parse_errors(DISPLAY_NAME):
                disputes = [report for entity in dispute_entities for report in entity.to_reports()]
        # A chargeback's payout is deducted as the dispute, so reconciliation must not expect a refund.
        chargebacks = {
            (dispute.gateway_payment_id, dispute.amount) for dispute in disputes if _is_deducted(dispute)
        }
        return [
            *(
                refund
                for refund in refunds
                if not (refund.may_be_reversal and (refund.gateway_payment_id, refund.amount) in chargebacks)
            ),
            *(dispute for dispute in disputes if dispute.gateway_payment_id not in unpaid_ids),
        ]

    async def _fetch_list[T](self, list_type: type[T], order_id: str | None, name: str) -> T | None:
        """Fetch the list `name` of an order, or return None for HTTP 404, which can mean an empty list."""
        try:
            return await self._api.call(list_type, "GET", "orders", order_id, name)
        except NotFoundError:
            return None


def _is_deducted(dispute: DisputeReport) -> bool:
    return dispute.kind is DisputeKind.CHARGEBACK and dispute.status is not DisputeStatus.WON


def _get_sort_key(payment: PaymentEntity) -> tuple[float, str]:
    started_at = parse_timestamp(payment.payment_time)
    return started_at.timestamp() if started_at else 0, str(payment.cf_payment_id).zfill(20)
