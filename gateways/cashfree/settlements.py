"""Reads Cashfree's settlements."""

from collections import Counter
from collections.abc import AsyncIterator
from datetime import datetime
from functools import partial

from paystate.domain.settlements.reports import SettlementLineReport, SettlementReport
from paystate.gateways.base import RetryPolicy
from paystate.gateways.cashfree.pagination import list_pages, list_period_rows
from paystate.gateways.cashfree.polling import DISPLAY_NAME
from paystate.gateways.cashfree.settlement_entities import parse_line, parse_settlement
from paystate.gateways.http import JsonClient, NotFoundError
from paystate.gateways.list_entries import convert_parse_errors
from paystate.gateways.settlements import parse_lines, parse_settlements

_LIST_HEADERS = {"x-api-version": "2026-01-01"}
"""Only this version documents the list's response, and that it includes pending and failed payouts."""


def list_settlements(
    api: JsonClient, since: datetime, before: datetime, retry: RetryPolicy
) -> AsyncIterator[SettlementReport]:
    rows = list_period_rows(api, "settlements", since, before, retry, headers=_LIST_HEADERS)
    return parse_settlements(DISPLAY_NAME, rows, lambda row: [parse_settlement(row)])


async def fetch_settlement(api: JsonClient, id: str, retry: RetryPolicy) -> SettlementReport:
    async for page in list_pages(api, "settlements", {"cf_settlement_ids": [id]}, retry, _LIST_HEADERS):
        with convert_parse_errors(DISPLAY_NAME):
            for report in map(parse_settlement, page):
                if report.gateway_settlement_id == id:
                    return report
    raise NotFoundError(f"Cashfree has no settlement with id {id!r:.80}.")


async def list_lines(
    api: JsonClient, id: str, retry: RetryPolicy
) -> AsyncIterator[list[SettlementLineReport]]:
    parse = partial(parse_line, key_counts=Counter[str]())
    async for page in list_pages(api, "settlement/recon", {"cf_settlement_ids": [id]}, retry):
        yield parse_lines(id, page, parse)
