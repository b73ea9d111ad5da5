"""The constraints and triggers that reject invalid SQL from outside the engine."""

import asyncpg

from paystate.domain.core.state_machines import STATE_MACHINES
from tests.support.engine_driver import audit_database


def build_transition_sql(type, from_status, to_status, step=1):
    """Return a statement that inserts an order event and updates the order to match."""
    return f"""
        with updated as (update orders set version = version + {step}, status = '{to_status}' returning *)
        insert into events select 99, id, version, owner, reference, '{type}', 'ORDER', id,
            '{from_status}', '{to_status}', 'manual', null, null, now() from updated
    """


INVALID_STATEMENTS = {
    "order status without an event": "update orders set status = 'FULFILLED'",
    "order version decreased": "update orders set status = 'PENDING_PAYMENT', version = 1",
    "payment status without an event": "update payments set status = 'REFUNDED'",
    "refund status without an event": "update refunds set status = 'SUCCEEDED'",
    "an edited event": "update events set source = 'edited'",
    "a deleted event": "delete from events where version = 2",
    "a truncated history": "truncate events",
    "an edited entry": "update ledger_entries set amount = -amount",
    "deleted entries": "delete from ledger_entries",
    "a truncated ledger": "truncate ledger_entries",
    "a deleted refund": "delete from refunds",
    "truncated orders": "truncate orders cascade",
    "a transition that is not accepted": build_transition_sql("order.returned", "PAID", "RETURNED"),
    "a gap in the versions": build_transition_sql("order.fulfilled", "PAID", "FULFILLED", step=2),
    "a second order.paid": build_transition_sql("order.paid", "EXPIRED", "PAID"),
    "an event beyond the order's version": """
        insert into events select 99, id, version + 1, owner, reference, 'order.amended', 'ORDER', id,
            null, null, 'manual', null, null, now() from orders
    """,
    "a refund above the capture": "update refunds set amount = 10001",
    "a sum above the capture": "update payments set amount_refunded = 10001, amount_reserved = 10001",
    "a capture below its refunds": "update payments set amount_captured = 5999",
    "an unbalanced posting": "insert into ledger_entries select * from ledger_entries limit 1",
    "a posting balanced across currencies": """
        insert into ledger_entries select order_id, 9, payment_id, owner, account, amount,
            case when amount > 0 then 'USD' else 'INR' end, now() from ledger_entries
    """,
}


async def test_database_rejects_invalid_statements(engine_driver, connection, database_url):
    await engine_driver.create_refund(await engine_driver.create_captured_payment(), 6_000)

    accepted = []
    for name, statement in INVALID_STATEMENTS.items():
        try:
            await connection.execute(statement)
        except asyncpg.IntegrityConstraintViolationError:
            continue
        accepted.append(name)

    assert accepted == []
    assert await audit_database(database_url) == []
    await connection.execute(build_transition_sql("order.fulfilled", "PAID", "FULFILLED"))


async def test_allowed_transitions_match_state_machines(connection):
    stored = {
        tuple(row)
        for row in await connection.fetch("select subject, from_status, to_status from allowed_transitions")
    }

    assert stored == {
        (machine.subject, from_status or "", to_status)
        for machine in STATE_MACHINES
        for from_status, to_status in machine.transitions
    }
