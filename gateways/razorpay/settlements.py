"""Reads Razorpay's settlements. Their lines can be listed only by date."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any

from paystate.domain.settlements.reports import SettlementLineReport, SettlementReport
from paystate.gateways.base import RejectedError, RetryPolicy
from paystate.gateways.http import JsonClient, NotFoundError
from paystate.gateways.list_entries import convert_parse_errors, get_field
from paystate.gateways.parsing import IST
from paystate.gateways.razorpay.entities import DISPLAY_NAME
from paystate.gateways.razorpay.line_cache import LineCache
from paystate.gateways.razorpay.pagination import build_time_filter, list_items, list_pages
from paystate.gateways.razorpay.settlement_entities import (
    INSTANT_ID_SEPARATOR,
    parse_instant_settlement,
    parse_line,
    parse_settlement,
)
from paystate.gateways.settlements import parse_lines, parse_settlements

LINE_PAGE_SIZE = 1000
_DAY_OFFSETS = (0, -1, 1, 2, 3)
"""The days to search for lines. The report's time zone is undocumented, and processing can take days."""
_EXPAND_PAYOUTS = {"expand[]": "ondemand_payouts"}


class SettlementReader:
    def __init__(self, api: JsonClient) -> None:
        self._api = api
        self._cache: LineCache | None = None

    async def list_settlements(
        self, since: datetime, before: datetime, retry: RetryPolicy
    ) -> AsyncIterator[SettlementReport]:
        self.replace_cache(None)
        items = self._list_items(build_time_filter(since, before), retry)
        async for report in parse_settlements(DISPLAY_NAME, items, _parse_payouts):
            yield report

    async def fetch_settlement(self, gateway_settlement_id: str, retry: RetryPolicy) -> SettlementReport:
        entity_id, is_instant, _ = gateway_settlement_id.partition(INSTANT_ID_SEPARATOR)
        read = partial(self._api.call, object, "GET", "settlements", entity_id)
        if is_instant:
            path, endpoint = ("settlements", "ondemand", entity_id), "GET settlements/ondemand/{id}"
            read = partial(self._api.call, object, "GET", *path, query=_EXPAND_PAYOUTS, endpoint=endpoint)
        item = await retry(read)
        with convert_parse_errors(DISPLAY_NAME):
            for report in _parse_payouts(item):
                if report.gateway_settlement_id == gateway_settlement_id:
                    return report
        raise NotFoundError(f"Razorpay has no settlement with id {gateway_settlement_id!r:.80}.")

    async def list_lines(
        self, settlement: SettlementReport, now: datetime, retry: RetryPolicy
    ) -> AsyncIterator[list[SettlementLineReport]]:
        payout_id = settlement.gateway_settlement_id
        # Take the cache, so that a concurrent call cannot close it.
        cache, self._cache = self._cache or LineCache(), None
        try:
            if cache.has_all_lines(settlement):
                for page in cache.pop_pages(payout_id):
                    yield page
                return
            for day in _get_candidate_days(settlement.created_at, now):
                cache.close()
                cache, has_lines = LineCache(), False
                async for page in self._read_day(day, payout_id, cache, retry):
                    has_lines = True
                    yield page
                if has_lines:
                    return
        finally:
            self.replace_cache(cache)

    def replace_cache(self, cache: LineCache | None) -> None:
        if self._cache:
            self._cache.close()
        self._cache = cache

    async def _list_items(self, period: dict[str, int], retry: RetryPolicy) -> AsyncIterator[object]:
        async for item in list_items(self._api, "settlements", query=period, retry=retry):
            yield item
        # Instant settlements are an optional feature, whose endpoint may reject other accounts.
        with suppress(RejectedError):
            query = period | _EXPAND_PAYOUTS
            async for item in list_items(self._api, "settlements", "ondemand", query=query, retry=retry):
                yield item

    async def _read_day(
        self, day: date, gateway_settlement_id: str, cache: LineCache, retry: RetryPolicy
    ) -> AsyncIterator[list[SettlementLineReport]]:
        """Yield one payout's lines from the report of `day`, and add those of other payouts to `cache`."""
        path, query = (
            ("settlements", "recon", "combined"),
            {"year": day.year, "month": day.month, "day": day.day},
        )
        async for page in list_pages(
            self._api,
            *path,
            query=query,
            retry=retry,
            page_size=LINE_PAGE_SIZE,
            endpoint=f"GET {'/'.join(path)}",
        ):
            items_by_id: defaultdict[str, list[Any]] = defaultdict(list)
            for item in page:
                if isinstance(payout_id := get_field(item, "settlement_id"), str):
                    items_by_id[payout_id].append(item)
            for payout_id, items in items_by_id.items():
                if payout_id == gateway_settlement_id:
                    yield parse_lines(payout_id, items, parse_line)
                else:
                    with suppress(RejectedError):  # Raised again when that payout is requested.
                        cache.add_page(payout_id, parse_lines(payout_id, items, parse_line))


def _parse_payouts(item: object) -> list[SettlementReport]:
    is_instant = get_field(item, "entity") == "settlement.ondemand"
    return parse_instant_settlement(item) if is_instant else [parse_settlement(item)]


def _get_candidate_days(created_at: datetime, now: datetime) -> list[date]:
    days = (created_at.astimezone(IST).date() + timedelta(offset) for offset in _DAY_OFFSETS)
    return [day for day in days if day <= max(now, created_at).astimezone(IST).date()]
