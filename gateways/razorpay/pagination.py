"""Reads Razorpay's collections, which are paginated by offset."""

from collections.abc import AsyncIterator, Mapping
from datetime import datetime
from functools import partial
from itertools import count
from math import ceil
from typing import Any

from msgspec import Struct

from paystate.gateways.base import GatewayUnavailableError, RetryPolicy, call_once
from paystate.gateways.http import JsonClient

PAGE_SIZE = 100


class Collection[T](Struct):
    items: list[T]


async def list_pages(
    api: JsonClient,
    *path: str,
    query: Mapping[str, int | str],
    retry: RetryPolicy,
    page_size: int = PAGE_SIZE,
    endpoint: str | None = None,
) -> AsyncIterator[list[Any]]:
    items = None
    for skip in count(0, page_size):
        page_query = {**query, "count": page_size, "skip": skip}
        read = partial(api.call, Collection[Any], "GET", *path, query=page_query, endpoint=endpoint)
        previous_items, items = items, (await retry(read)).items
        if items == previous_items:
            raise GatewayUnavailableError("Razorpay returned the same page twice.")
        yield items
        if len(items) < page_size:
            return


async def list_items(
    api: JsonClient, *path: str, query: Mapping[str, int | str], retry: RetryPolicy = call_once
) -> AsyncIterator[object]:
    async for page in list_pages(api, *path, query=query, retry=retry):
        for item in page:
            yield item


def build_time_filter(since: datetime, before: datetime) -> dict[str, int]:
    """Build the time filter. Razorpay's bounds are inclusive, and must not precede the year 2000."""
    return {"from": max(int(since.timestamp()), 946_684_800), "to": ceil(before.timestamp()) - 1}
