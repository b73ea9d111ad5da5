"""Reads settlements and their lines for the API."""

from datetime import datetime

import msgspec
from msgspec import Struct

from paystate.db.core.pagination import Page, PageRequest, SortKey, read_page
from paystate.db.core.pool import Database
from paystate.db.core.query_builder import Where
from paystate.db.settlements.mismatches import IS_OPEN_MISMATCH_OF_SETTLEMENT
from paystate.domain.settlements.models import SettlementLine, SettlementSummary
from paystate.domain.settlements.reports import SettlementStatus

_SUMMARIES = f"""(
    select r.*, (select count(*) from anomalies where {IS_OPEN_MISMATCH_OF_SETTLEMENT}) as open_mismatch_count
    from settlements r
) r"""

SELECT_PAYMENT_SETTLEMENTS = f"""
select payment_id, fee, fee_tax, currency,
    (select r from {_SUMMARIES} where r.id = f.settlement_id) as settlement
from (
    select distinct on (payment_id) payment_id, settlement_id, currency,
        sum(case when match = 'MATCHED' then fee else 0 end) over by_payment as fee,
        sum(case when match = 'MATCHED' then fee_tax else 0 end) over by_payment as fee_tax
    from settlement_lines l where order_id = o.id and type = 'PAYMENT' and match <> 'UNMATCHED'
    window by_payment as (partition by payment_id, currency)
    order by payment_id, gross < 0, (select created_at from settlements where id = l.settlement_id) desc
) f
"""
"""The fee and the latest payout of each settled payment of the order `o`."""


class SettlementFilter(Struct, frozen=True, kw_only=True):
    search: str | None = None
    gateway: str | None = None
    status: SettlementStatus | None = None
    currency: str | None = None
    created_from: datetime | None = None
    created_before: datetime | None = None
    has_mismatch: bool | None = None
    is_bank_credited: bool | None = None


async def list_settlements(database: Database, filter: SettlementFilter, request: PageRequest) -> Page:
    where = Where()
    where.add_optional(
        "lower({}) in (r.id, lower(r.gateway_settlement_id), lower(r.bank_reference))", filter.search
    )
    where.add_optional("r.gateway = {}", filter.gateway)
    where.add_optional("r.status = {}", filter.status)
    where.add_optional("r.currency = {}", filter.currency)
    where.add_optional("r.created_at >= {}", filter.created_from)
    where.add_optional("r.created_at < {}", filter.created_before)
    where.add_optional("(r.open_mismatch_count > 0) = {}", filter.has_mismatch)
    where.add_optional("(r.bank_credited_at is not null) = {}", filter.is_bank_credited)
    sort_key = SortKey("r.id", "r.created_at", descending=True)
    return await read_page(
        database, _SUMMARIES, where, sort_key, request, order_id_column="null", record_type=SettlementSummary
    )


async def load_summaries(database: Database, ids: list[str]) -> dict[str, SettlementSummary]:
    if not ids:
        return {}
    rows = await database.fetch(f"select r.id, to_json(r) from {_SUMMARIES} where r.id = any($1)", ids)
    return {row[0]: msgspec.json.decode(row[1], type=SettlementSummary) for row in rows}


async def list_lines(database: Database, settlement_id: str, request: PageRequest) -> Page:
    where = Where()
    where.add("r.settlement_id = {}", settlement_id)
    return await read_page(
        database, "settlement_lines r", where, SortKey("r.key"), request, record_type=SettlementLine
    )
