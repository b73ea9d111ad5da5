"""The settlement routes and webhooks of the fake of Cashfree."""

from datetime import datetime, timedelta

from paystate.domain.core.money import to_major_units
from tests.gateways.fakes.cashfree_serializer import KOLKATA, format_timestamp
from tests.gateways.fakes.payouts import LineKind

STATUSES = {"PENDING": "PENDING_WITH_BANK", "PAID": "SUCCESS", "FAILED": "FAILED", "REVERSED": "FAILED"}
EVENTS = {"PENDING": "INITIATED", "PAID": "SUCCESS", "FAILED": "FAILED", "REVERSED": "REVERSED"}
NULL = "null,"


class CashfreePayouts:
    """The settlement handlers of FakeCashfree, whose state they use."""

    itemizes_instant_payouts = True

    def queue_payout_webhooks(self, payout):
        settlement = {
            "settlement_id": int(payout.id),
            "status": EVENTS[payout.status],
            "amount_settled": to_major_units(payout.amount, payout.currency),
            "utr": int(payout.bank_reference),
        }
        self._queue_event(f"SETTLEMENT_{EVENTS[payout.status]}", settlement=settlement)

    async def list_payouts(self, request):
        payouts, pagination = await self._filter_payouts(request)
        return self._build_page(payouts, pagination, _serialize_payout)

    async def list_payout_lines(self, request):
        payouts, pagination = await self._filter_payouts(request)
        lines = [(line, payout) for payout in payouts for line in payout.lines]
        return self._build_page(lines, pagination, lambda item: _serialize_line(*item))

    async def _filter_payouts(self, request):
        body = await self._parse_body(request, ("pagination", "filters"))
        filters, payouts = body["filters"], self.payouts.values()
        if ids := filters.get("cf_settlement_ids"):
            self.require_fields(filters, ("cf_settlement_ids",))
            self.require(all(isinstance(value, str) for value in ids), "a settlement id is a string")
            return [payout for payout in payouts if payout.id in ids], body["pagination"]
        self.require_fields(filters, ("start_date", "end_date"))
        start, end = (datetime.fromisoformat(filters[name]) for name in ("start_date", "end_date"))
        self.require(end - start <= timedelta(days=30), "a period has at most 30 days")
        matches = [payout for payout in payouts if start <= payout.created_at.replace(microsecond=0) <= end]
        return matches, body["pagination"]

    def _build_page(self, items, pagination, serialize):
        self.require_fields(pagination, ("limit",), ("cursor",))
        self.require(pagination["limit"] <= 1000, "limit is at most 1000")
        start_index = int(pagination.get("cursor") or 0)
        end_index = start_index + min(pagination["limit"], self.recon_page_size)
        rows = [serialize(item) for item in items[start_index:end_index]]
        return {
            "data": rows,
            "limit": len(rows),
            "cursor": str(end_index) if end_index < len(items) else None,
        }


def _serialize_payout(payout):
    is_pending = payout.status == "PENDING"
    local_time = payout.created_at.astimezone(KOLKATA).strftime("%Y-%m-%d %H:%M:%S")
    return {
        "cf_settlement_id": payout.id,
        "status": payout.status_override or STATUSES[payout.status],
        "settlement_utr": NULL if is_pending else int(payout.bank_reference),
        "amount_settled": to_major_units(payout.amount, payout.currency),
        "settlement_charge": to_major_units(payout.fee, payout.currency),
        "settlement_tax": to_major_units(payout.tax, payout.currency),
        "settlement_type": "INSTANT_SETTLEMENT" if payout.is_instant else "NORMAL_SETTLEMENT",
        "settlement_initiated_on": format_timestamp(payout.created_at),
        "settlement_processed_on": None if is_pending else local_time,
    }


def _serialize_line(line, payout):
    payment, currency = line.payment, payout.currency
    order, is_refund = payment and payment.order, line.kind in (LineKind.REFUND, LineKind.REFUND_REVERSAL)
    event_type = "OTHER_ADJUSTMENT" if payment is None else line.kind.upper()
    return {
        "customer_details": {"customer_name": "Asha Rao", "customer_phone": "9000000000"},
        "event_details": {
            # The lines of one payment share an id, even two refunds of the same amount.
            "event_id": payment.id if payment else str(int(line.id, 16)),
            "event_type": line.type_override or event_type,
            "event_status": "SUCCESS",
            "sale_type": "CREDIT" if line.gross >= 0 else "DEBIT",
            "event_amount": to_major_units(abs(line.gross), currency),
            "event_settlement_amount": to_major_units(abs(line.net), currency),
            "event_service_charge": to_major_units(line.fee, currency) if payment else None,
            "event_service_tax": to_major_units(line.tax, currency) if payment else None,
            "event_currency": currency,
            "event_time": format_timestamp(line.created_at),
            "event_remarks": NULL,
        },
        "order_details": {
            "order_id": order and order.id,
            "order_amount": order and to_major_units(order.amount, order.currency),
            "order_currency": order and order.currency,
        },
        "payment_details": {
            "cf_payment_id": payment and payment.id,
            "payment_amount": payment and to_major_units(payment.amount, order.currency),
            "payment_currency": order and order.currency,
        },
        "refund_details": {"refund_id": (is_refund and line.entry.reference) or NULL},
        "settlement_details": {"cf_settlement_id": payout.id, "utr": int(payout.bank_reference)},
    }
