"""The fees and payouts of the sandbox gateway."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from paystate.domain.core.enums import PaymentStatus
from paystate.domain.reports.models import PaymentReport, RefundReport, Report
from paystate.domain.settlements.reports import (
    SettlementLineReport,
    SettlementLineType,
    SettlementReport,
    SettlementStatus,
)

FEE_PERCENT = 2
TAX_PERCENT = 18


def build_lines(reports: Sequence[Report], now: datetime) -> list[SettlementLineReport]:
    """Build the lines of one gateway order's captures and refunds."""
    payments = {report.payment_id: report for report in reports if isinstance(report, PaymentReport)}
    lines = []
    for report in reports:
        if isinstance(report, RefundReport):
            line_type, gross, refund_id = SettlementLineType.REFUND, -report.amount, report.gateway_refund_id
        elif report.status is PaymentStatus.CAPTURED:
            line_type, gross, refund_id = SettlementLineType.PAYMENT, report.amount or 0, None
        else:
            continue
        fee = max(gross, 0) * FEE_PERCENT // 100
        tax = fee * TAX_PERCENT // 100
        line = SettlementLineReport(
            key=refund_id or report.gateway_payment_id or "",
            type=line_type,
            gateway_type=line_type.lower(),
            gross=gross,
            fee=fee,
            fee_tax=tax,
            net=gross - fee - tax,
            currency=payments[report.payment_id].currency or "",
            gateway_order_id=report.gateway_order_id,
            gateway_payment_id=report.gateway_payment_id,
            gateway_refund_id=refund_id,
            occurred_at=report.occurred_at or now,
        )
        lines.append(line)
    return lines


def build_payouts(
    daily_totals: Iterable[tuple[str, datetime, int]], now: datetime, *, includes_today: bool
) -> Iterator[SettlementReport]:
    """Build a payout at the end of each day, from unsettled `(currency, start_of_day, net)`, oldest first.

    A balance that is not positive is carried to the next day.
    """
    balances: dict[str, int] = {}
    for currency, day, net in daily_totals:
        paid_at = day + timedelta(days=1)
        balances[currency] = balances.get(currency, 0) + net
        if balances[currency] > 0 and (includes_today or paid_at <= now):
            yield SettlementReport(
                gateway_settlement_id=f"sbx_payout_{secrets.token_hex(8)}",
                status=SettlementStatus.PAID,
                currency=currency,
                net=balances.pop(currency),
                bank_reference=f"SBX{secrets.randbelow(10**12):012}",
                created_at=min(paid_at, now),
                settled_at=min(paid_at, now),
            )
