"""Runs seeded sequences of part payments and revisions on PostgreSQL, and compares them with the model."""

import asyncio
from functools import partial
from random import Random

import msgspec

from paystate.db.orders.aggregates import AGGREGATE_COLUMNS
from paystate.domain.core.models import OrderAggregate
from paystate.domain.ledger import LedgerEntry
from paystate.domain.orders.creation import OrderTerms
from paystate.engine.core.runner import JobRunner
from paystate.engine.orders import CreateOrderJob
from tests.domain.harness import POLICY, START
from tests.domain.model.assertions import check_order_matches_model
from tests.domain.model.cases import CASES
from tests.domain.model.order import ORDER_AMOUNT
from tests.domain.model.steps import start_attempts
from tests.support.engine_driver import SOURCE, audit_database

SEQUENCES_PER_CASE = 5
SELECT_ORDER = f"""
select row_to_json(stored)::text from orders o, lateral (
    select {AGGREGATE_COLUMNS},
        array(select e from ledger_entries e where e.order_id = o.id) as entries,
        (select count(*) from events e where e.order_id = o.id and type = 'order.paid') as paid_event_count
) stored
where o.id = $1
"""


class StoredOrder(OrderAggregate):
    entries: list[LedgerEntry] = []  # noqa: RUF012 - msgspec copies it.
    paid_event_count: int = 0


async def run_sequence(engine_driver, name, seed):
    case, random = CASES[name], Random(f"{name} {seed}")
    clock, model = engine_driver.clock, case.create_model()
    initial_offset = clock.offset
    terms = OrderTerms(
        owner="shop",
        reference=f"{name}-{seed}",
        amount=ORDER_AMOUNT,
        currency="INR",
        late_payment=case.late_payment,
    )
    order_id = (await engine_driver.runner.run(CreateOrderJob(terms, SOURCE))).aggregate.order.id
    for amount in dict.fromkeys(case.requested_amounts.values()):
        await engine_driver.run_command(order_id, partial(start_attempts, requested_amount=amount))
    sequence = random.sample(case.steps, len(case.steps)) + random.sample(case.steps, 2)
    for index, step in enumerate(sequence):
        clock.offset = max(clock.offset, initial_offset + step.order_age)
        for command in step.build_commands(model):
            copies = range(random.choice([1, 2]))
            await asyncio.gather(*(engine_driver.run_command(order_id, command) for _ in copies))
        step.update_model(model)
        encoded = await engine_driver.database.fetch_value(SELECT_ORDER, order_id)
        stored = msgspec.json.decode(encoded, type=StoredOrder)
        try:
            check_order_matches_model(stored, stored.entries, stored.paid_event_count, model)
        except AssertionError as error:
            error.add_note(f"Case {name}, sequence: {sequence[: index + 1]}")
            raise


async def test_stored_amounts_match_model(engine_driver, database_url):
    engine_driver.clock.offset = START - engine_driver.clock.now()
    await engine_driver.runner.close()
    engine_driver.runner = JobRunner(engine_driver.database, engine_driver.clock, POLICY)

    for name in CASES:
        for seed in range(SEQUENCES_PER_CASE):
            await run_sequence(engine_driver, name, seed)

    assert await audit_database(database_url) == []
