"""Reads Cashfree's reconciliation lists, which are paginated by cursor."""

from collections.abc import AsyncIterator, Mapping
from datetime import datetime, timedelta
from functools import partial

from msgspec import Raw, Struct

from paystate.gateways.base import RetryPolicy
from paystate.gateways.cashfree.timestamps import format_timestamp
from paystate.gateways.http import JsonClient

PAGE_SIZE = 1000
MAX_LIST_PERIOD = timedelta(days=30)


class _Page(Struct):
    data: list[Raw] | None
    cursor: str | None = None


async def list_pages(
    api: JsonClient,
    path: str,
    filters: Mapping[str, object],
    retry: RetryPolicy,
    headers: Mapping[str, str] | None = None,
) -> AsyncIterator[list[Raw]]:
    request = partial(api.call, _Page, "POST", *path.split("/"), headers=headers, endpoint=f"POST {path}")
    cursor = None
    while True:
        body = {"filters": filters, "pagination": {"limit": PAGE_SIZE, "cursor": cursor}}
        page = await retry(partial(request, body=body))
        if page.data:
            yield page.data
        if not (page.data and page.cursor) or page.cursor == cursor:
            return
        cursor = page.cursor


async def list_period_rows(
    api: JsonClient,
    path: str,
    since: datetime,
    before: datetime,
    retry: RetryPolicy,
    *,
    headers: Mapping[str, str] | None = None,
) -> AsyncIterator[Raw]:
    while since < before:
        window_end = min(before, since + MAX_LIST_PERIOD)
        filters = {"start_date": format_timestamp(since), "end_date": format_timestamp(window_end)}
        async for page in list_pages(api, path, filters, retry, headers):
            for row in page:
                yield row
        since = window_end
