from datetime import UTC, datetime, timedelta

from paystate.domain.settlements.models import Settlement
from paystate.domain.settlements.reports import SettlementStatus

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


def get_date(day):
    return START.date() + timedelta(days=day)


def build_payout(id="a", net=9_764, day=0, status=SettlementStatus.PAID, **fields):
    created_at = START + timedelta(days=day)
    common = {"gateway": "shop", "gateway_settlement_id": id, "currency": "INR", "fetched_at": created_at}
    return Settlement(id=id, net=net, status=status, created_at=created_at, **common | fields)
