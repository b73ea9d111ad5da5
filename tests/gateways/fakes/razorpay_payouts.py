"""The settlement routes and webhooks of the fake of Razorpay."""

from zoneinfo import ZoneInfo

from aiohttp import web

from tests.gateways.fakes.base import FakeApiError
from tests.gateways.fakes.payouts import LineKind

STATUSES = {"PENDING": "created", "PAID": "processed", "FAILED": "failed", "REVERSED": "failed"}
LINE_TYPES = {LineKind.PAYMENT: "payment", LineKind.REFUND: "refund"}


class RazorpayPayouts:
    """The settlement handlers of FakeRazorpay, whose state they use."""

    debits_open_chargebacks = False
    recon_time_zone = ZoneInfo("Asia/Kolkata")
    """The time zone of a report's `day`, which Razorpay does not document."""
    has_instant_settlements = True

    def build_payout_routes(self):
        return [
            web.get("/v1/settlements", self._list_settlements),
            web.get("/v1/settlements/ondemand", self._list_instant_settlements),
            web.get("/v1/settlements/ondemand/{id}", self._get_instant_settlement),
            web.get("/v1/settlements/recon/combined", self._list_lines),
            web.get("/v1/settlements/{id}", self._get_settlement),
        ]

    def settle_instantly(self, *arguments, **options):
        """Return the payout, which has the id that Paystate gives it: its request's id, then its own."""
        payout = super().settle_instantly(*arguments, **options)
        suffix = self.payouts.pop(payout.id).id.removeprefix("setl_")
        payout.id = f"setlod_{suffix}:setlodp_{suffix}"
        self.payouts[payout.id] = payout
        return payout

    def queue_payout_webhooks(self, payout):
        if payout.status == "PAID" and not payout.is_instant:
            self._queue_event("settlement.processed", settlement=payout)

    async def _list_settlements(self, request):
        self.require_fields(request.query, optional=("from", "to", "count", "skip"))
        return self._build_page(request, map(serialize_payout, self._filter_payouts(request, False)), 100)

    async def _list_instant_settlements(self, request):
        self.require_fields(request.query, ("expand[]",), ("from", "to", "count", "skip"))
        if not self.has_instant_settlements:
            raise FakeApiError(400, "The requested URL was not found on the server.")
        return self._build_page(request, map(_serialize_instant, self._filter_payouts(request, True)), 100)

    async def _get_settlement(self, request):
        if (payout := self.payouts.get(request.match_info["id"])) is None:
            raise FakeApiError(400, "No such id exists.")
        return web.json_response(serialize_payout(payout))

    async def _get_instant_settlement(self, request):
        self.require(request.query.get("expand[]") == "ondemand_payouts", "payouts are expanded")
        for payout in self.payouts.values():
            if payout.id.startswith(f"{request.match_info['id']}:"):
                return web.json_response(_serialize_instant(payout))
        raise FakeApiError(400, "No such id exists.")

    async def _list_lines(self, request):
        self.require_fields(request.query, ("year", "month", "day"), ("count", "skip"))
        day = tuple(int(request.query[name]) for name in ("year", "month", "day"))
        lines = [
            (line, payout)
            for payout in self.payouts.values()
            if payout.status != "PENDING"
            and payout.created_at.astimezone(self.recon_time_zone).timetuple()[:3] == day
            for line in payout.lines
        ]
        return self._build_page(request, lines, 1000, lambda item: _serialize_line(*item))

    def _filter_payouts(self, request, is_instant):
        start, end = int(request.query.get("from", 0)), int(request.query.get("to", 2**40))
        return [
            payout
            for payout in reversed(self.payouts.values())
            if payout.is_instant == is_instant and start <= int(payout.created_at.timestamp()) <= end
        ]

    def _build_page(self, request, items, max_count, serialize=dict):
        count, skip = int(request.query.get("count", 10)), int(request.query.get("skip", 0))
        self.require(1 <= count <= max_count, f"count is at most {max_count}")
        page = [serialize(item) for item in list(items)[skip : skip + count]]
        return web.json_response({"entity": "collection", "count": len(page), "items": page})


def serialize_payout(payout):
    return {
        "id": payout.id,
        "entity": "settlement",
        "amount": payout.amount,
        "status": payout.status_override or STATUSES[payout.status],
        "fees": 0,
        "tax": 0,
        "utr": None if payout.status == "PENDING" else payout.bank_reference,
        "created_at": int(payout.created_at.timestamp()),
    }


def _serialize_instant(payout):
    request_id, payout_id = payout.id.split(":")
    created_at, is_paid = int(payout.created_at.timestamp()), payout.status == "PAID"
    common = {
        "status": "processed" if is_paid else "reversed",
        "amount_settled": payout.amount if is_paid else 0,
        "fees": payout.fee + payout.tax,
        "tax": payout.tax,
        "created_at": created_at,
    }
    item = common | {
        "id": payout_id,
        "entity": "settlement.ondemand_payout",
        "amount": payout.amount + payout.fee + payout.tax,
        "utr": payout.bank_reference,
        "processed_at": created_at,
    }
    return common | {
        "id": request_id,
        "entity": "settlement.ondemand",
        "amount_requested": item["amount"],
        "currency": payout.currency,
        "ondemand_payouts": {"entity": "collection", "count": 1, "items": [item]},
    }


def _serialize_line(line, payout):
    payment, is_adjustment = line.payment, line.kind not in LINE_TYPES
    return {
        "entity_id": f"adj_{line.id}" if is_adjustment else line.entry.id,
        "type": line.type_override or LINE_TYPES.get(line.kind, "adjustment"),
        "credit": max(line.net, 0),
        "debit": max(-line.net, 0),
        "amount": abs(line.gross),
        "currency": payout.currency,
        "fee": line.fee + line.tax,
        "tax": line.tax,
        "on_hold": False,
        "settled": True,
        "created_at": int(line.created_at.timestamp()),
        "settled_at": int(payout.created_at.timestamp()),
        "settlement_id": payout.id,
        "settlement_utr": None if is_adjustment else payout.bank_reference,
        "notes": "Call Asha Rao on 9000000000",
        "payment_id": payment.id if payment and line.kind is not LineKind.PAYMENT else None,
        "order_id": payment and payment.order.id,
        "dispute_id": line.entry.id if line.kind is LineKind.CHARGEBACK else None,
    }
