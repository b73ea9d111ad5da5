"""Audits each settlement against its lines, its bank lines and its postings."""

import asyncpg
from msgspec.structs import replace

from paystate.db.settlements.balances import sum_postings
from paystate.db.settlements.lines import sum_lines
from paystate.db.settlements.records import load_settlement
from paystate.domain.core.enums import PostingType
from paystate.domain.ledger import subtract_balances
from paystate.domain.settlements.models import apply_line_totals
from paystate.domain.settlements.postings import (
    add_balances,
    calculate_bank_balances,
    calculate_payout_balances,
    calculate_reversal_balances,
)

_SELECT_ORPHANS = """
select format('%s has lines or ledger entries, but is not stored', settlement_id)
from (select settlement_id from settlement_lines union select settlement_id from account_entries) e
where settlement_id is not null and not exists (select from settlements where id = settlement_id)
"""


async def audit_settlements(connection: asyncpg.Connection) -> list[str]:
    """Return a message for each inconsistency. It is safe to run while servers write."""
    messages = [row[0] for row in await connection.fetch(_SELECT_ORPHANS)]
    for row in await connection.fetch("select id from settlements order by id"):
        async with connection.transaction(isolation="repeatable_read", readonly=True):
            messages += await _audit_settlement(connection, row[0])
    return messages


async def _audit_settlement(connection: asyncpg.Connection, id: str) -> list[str]:
    stored, totals = await load_settlement(connection, id), await sum_lines(connection, id)
    derived = replace(stored)
    apply_line_totals(derived, totals)
    bank_amounts = await connection.fetch(
        "select currency, amount from bank_lines where settlement_id = $1", id
    )
    expected = add_balances(
        calculate_payout_balances(stored, totals),
        calculate_reversal_balances(stored),
        calculate_bank_balances((currency, amount) for currency, amount in bank_amounts),
    )
    posted = await sum_postings(connection, id, PostingType)
    return [
        f"{id} has {name} {getattr(stored, name)}, but its lines give {getattr(derived, name)}"
        for name in stored.__struct_fields__
        if getattr(stored, name) != getattr(derived, name)
    ] + [
        f"{id} has posted {posted.get(key, 0)} {key[1]} to {key[0]} instead of {expected.get(key, 0)}"
        for key in subtract_balances(posted, expected)
    ]
