"""The payout routes and webhooks of the fake of Stripe."""

from decimal import Decimal

from aiohttp import web

from tests.gateways.fakes.base import FakeApiError
from tests.gateways.fakes.payouts import FakeLine, LineKind
from tests.gateways.fakes.stripe_routes import parse_nested_form
from tests.gateways.fakes.stripe_serializer import get_unit_scale

STATUSES = {"PENDING": "in_transit", "PAID": "paid", "FAILED": "failed", "REVERSED": "failed"}
EVENTS = {"PENDING": "created", "PAID": "paid", "FAILED": "failed", "REVERSED": "failed"}
# The `type` and `reporting_category` of each kind of line.
LINE_TYPES = {
    LineKind.PAYMENT: ("charge", "charge"),
    LineKind.REFUND: ("refund", "refund"),
    LineKind.REFUND_REVERSAL: ("refund_failure", "refund_failure"),
    LineKind.CHARGEBACK: ("adjustment", "dispute"),
    LineKind.CHARGEBACK_REVERSAL: ("adjustment", "dispute_reversal"),
    LineKind.ADJUSTMENT: ("adjustment", "other_adjustment"),
    LineKind.FAILED_PAYOUT: ("payout_failure", "payout_reversal"),
}


class StripePayouts:
    """The payout handlers of FakeStripe, whose state they use."""

    repeats_failed_lines = False
    has_reconciled_payouts = True
    """False while Stripe is still assigning balance transactions to payouts."""

    @property
    def payout_currency(self):
        return self.settlement_currency or self.currency

    def get_exchange_rate(self, currency):
        if self.exchange_rate and currency != self.payout_currency:
            return Decimal(str(self.exchange_rate))
        return super().get_exchange_rate(currency)

    def build_payout_routes(self):
        return [
            web.get("/v1/payouts", self._list_payouts),
            web.get("/v1/payouts/{id}", self._retrieve_payout),
            web.get("/v1/balance_transactions", self._list_lines),
        ]

    def queue_payout_webhooks(self, payout):
        self._queue_event(f"payout.{EVENTS[payout.status]}", self._serialize_payout(payout))

    async def _list_payouts(self, request):
        query = self._parse_query(request, "created")
        period, is_expanded = query.get("created", {}), "data.balance_transaction" in query["expand"]
        payouts = [
            payout
            for payout in reversed(self.payouts.values())
            if int(period.get("gte", 0)) <= payout.created_at.timestamp() < int(period.get("lt", 2**63))
        ]
        return _build_page(payouts, query, lambda payout: self._serialize_payout(payout, is_expanded))

    async def _retrieve_payout(self, request):
        is_expanded = "balance_transaction" in self._parse_query(request)["expand"]
        payout = self._get_entry(self.payouts, request.match_info["id"])
        return web.json_response(self._serialize_payout(payout, is_expanded))

    async def _list_lines(self, request):
        query = self._parse_query(request, "payout")
        if not self.can_read_balance_transactions:
            raise FakeApiError(403, "The key has no permission to read balance transactions.")
        payout = self._get_entry(self.payouts, query["payout"])
        self.require(not payout.is_instant, "only an automatic payout has balance transactions")
        self.require(self.has_reconciled_payouts, "reconciliation_status is completed")
        lines, is_expanded = [_build_own_line(payout), *payout.lines[::-1]], "data.source" in query["expand"]
        return _build_page(lines, query, lambda line: self._serialize_line(line, payout, is_expanded))

    def _parse_query(self, request, *filters):
        query = parse_nested_form(request.query)
        self.require_fields(query, optional=["expand", "limit", "starting_after", *filters])
        self.require(1 <= int(query.get("limit", 10)) <= 100, "a page has 1 to 100 objects")
        return query | {"expand": list(query.get("expand", {}).values())}

    def _serialize_payout(self, payout, is_expanded=False):
        transaction = self._serialize_line(_build_own_line(payout), payout)
        reconciliation_status = "completed" if self.has_reconciled_payouts else "in_progress"
        is_pending = payout.status == "PENDING"
        return {
            "id": payout.id,
            "object": "payout",
            "amount": payout.amount * get_unit_scale(payout.currency),
            "currency": payout.currency.lower(),
            "created": int(payout.created_at.timestamp()),
            "arrival_date": int(payout.created_at.timestamp()) // 86_400 * 86_400,
            "automatic": not payout.is_instant,
            "method": "instant" if payout.is_instant else "standard",
            "livemode": self.live,
            "status": payout.status_override or STATUSES[payout.status],
            "reconciliation_status": "not_applicable" if payout.is_instant else reconciliation_status,
            "balance_transaction": transaction if is_expanded else transaction["id"],
            "trace_id": {
                "status": "pending" if is_pending else "supported",
                "value": None if is_pending else payout.bank_reference,
            },
        }

    def _serialize_line(self, line, payout, is_expanded=False):
        scale, payment = get_unit_scale(payout.currency), line.payment
        line_type, category = LINE_TYPES[line.kind]
        source = line.entry and line.entry.id
        if is_expanded and source:
            source = self._serialize(line.entry) if payment else self._serialize_payout(line.entry)
        is_converted = payment and payment.order.currency != payout.currency
        fees = {"stripe_fee": line.fee, "tax": line.tax}
        return {
            "id": f"txn_{line.id}",
            "object": "balance_transaction",
            "type": line.type_override or line_type,
            "reporting_category": line.type_override or category,
            "amount": line.gross * scale,
            "fee": (line.fee + line.tax) * scale,
            "fee_details": [{"type": name, "amount": fee * scale} for name, fee in fees.items() if fee],
            "net": (line.gross - line.fee - line.tax) * scale,
            "currency": payout.currency.lower(),
            "exchange_rate": float(self.get_exchange_rate(payment.order.currency)) if is_converted else None,
            "created": int(line.created_at.timestamp()),
            "description": "Payment of Asha Rao, 9000000000",
            "source": source,
        }

    def _build_line(self, *arguments):
        line = super()._build_line(*arguments)
        line.is_fee_deducted = True
        return line


def _build_own_line(payout):
    """Build the negative balance transaction that funds `payout`."""
    return FakeLine(
        id=payout.id.removeprefix("po_"),
        kind=LineKind.ADJUSTMENT,
        type_override="payout",
        entry=payout,
        gross=-payout.amount,
        fee=payout.fee,
        tax=payout.tax,
        created_at=payout.created_at,
    )


def _build_page(items, query, serialize):
    start_index, limit = 0, int(query.get("limit", 10))
    if last_id := query.get("starting_after"):
        start_index = [item.id for item in items].index(last_id.removeprefix("txn_")) + 1
    page = [serialize(item) for item in items[start_index : start_index + limit]]
    return web.json_response({"object": "list", "data": page, "has_more": len(items) > start_index + limit})
