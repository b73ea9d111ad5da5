"""Lists a period's charges, refunds and disputes, and the older intents that changed in it."""

from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime
from functools import partial
from math import ceil

from msgspec import convert

from paystate.domain.reports.models import Report
from paystate.gateways.base import RetryPolicy, UnreadableEntry
from paystate.gateways.list_entries import get_field, parse_entry
from paystate.gateways.stripe.disputes import build_dispute_report, is_estimated
from paystate.gateways.stripe.entities import DISPLAY_NAME, Charge, Dispute, Refund, get_id, validate_mode
from paystate.gateways.stripe.intent_ids import build_path
from paystate.gateways.stripe.reports import build_charge_report, build_refund_report
lazy from paystate.gateways.stripe.client import StripeClient

_CHARGE_EXPANSIONS = ["data.payment_intent", "data.balance_transaction"]
_REFUND_EXPANSIONS = ["data.charge", "data.failure_balance_transaction"]
# Stripe lists objects by creation time, and these events can occur weeks after it.
_DELAYED_EVENT_TYPES = [
    "payment_intent.succeeded",
    "payment_intent.payment_failed",
    "payment_intent.canceled",
    "refund.updated",
    "refund.failed",
    "charge.dispute.updated",
    "charge.dispute.closed",
    "charge.dispute.funds_withdrawn",
    "charge.dispute.funds_reinstated",
]


class TransactionLister:
    def __init__(
        self,
        api: StripeClient,
        retry: RetryPolicy,
        fetch_reports: Callable[[str], Awaitable[list[Report]]],
        *,
        live: bool,
    ) -> None:
        self.api, self.retry, self.fetch_reports, self.live = api, retry, fetch_reports, live

    async def list_transactions(
        self, since: datetime, before: datetime
    ) -> AsyncIterator[list[Report] | UnreadableEntry]:
        period = {"gte": int(since.timestamp()), "lt": ceil(before.timestamp())}
        for path, convert_item, params, charge_field in (
            ("charges", self._convert_charge, {"expand": _CHARGE_EXPANSIONS}, "id"),
            ("refunds", self._convert_refund, {"expand": _REFUND_EXPANSIONS}, "charge"),
            ("disputes", self._convert_dispute, {}, "charge"),
        ):
            async for item in self.api.paginate(object, path, self.retry, created=period, **params):
                yield await parse_entry(
                    DISPLAY_NAME,
                    convert_item(item),
                    get_field(item, "payment_intent"),
                    get_field(item, charge_field),
                )
        async for intent_id in self._list_updated_intent_ids(period):
            yield await parse_entry(
                DISPLAY_NAME, self.retry(partial(self.fetch_reports, intent_id)), intent_id, None
            )

    async def _convert_charge(self, item: object) -> list[Report]:
        charge = convert(item, Charge)
        validate_mode(charge, live=self.live)
        return [build_charge_report(charge)]

    async def _convert_refund(self, item: object) -> list[Report]:
        refund = convert(item, Refund)
        if not (isinstance(charge := refund.charge, Charge) and charge.captured):
            return []
        validate_mode(charge, live=self.live)
        is_partial_capture = charge.amount_captured != charge.amount
        return [
            build_refund_report(
                refund, intent_id=get_id(charge.payment_intent), may_be_release=is_partial_capture
            )
        ]

    async def _convert_dispute(self, item: object) -> list[Report]:
        dispute, charge = convert(item, Dispute), None
        if is_estimated(dispute):
            charge = await self.retry(partial(self.api.get, Charge, build_path("charges", dispute.charge)))
        return [build_dispute_report(dispute, charge=charge)]

    async def _list_updated_intent_ids(self, period: dict[str, int]) -> AsyncIterator[str]:
        seen_ids = set()
        async for event in self.api.paginate(
            object, "events", self.retry, created=period, types=_DELAYED_EVENT_TYPES
        ):
            entity = get_field(get_field(event, "data"), "object")
            is_intent = str(get_field(event, "type")).startswith("payment_intent.")
            intent_id = get_field(entity, "id" if is_intent else "payment_intent")
            created_at = get_field(entity, "created")
            is_in_period = isinstance(created_at, int) and created_at >= period["gte"]
            if isinstance(intent_id, str) and intent_id not in seen_ids and not is_in_period:
                seen_ids.add(intent_id)
                yield intent_id
