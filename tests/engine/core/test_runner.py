import asyncio
import itertools

import asyncpg
import pytest

from paystate.db.core.pool import OverloadedError, UnavailableError
from paystate.db.orders.aggregates import OrderLocator, load_batch_data
from paystate.domain.core.enums import ErrorCode, OrderStatus, Outcome
from paystate.domain.orders.commands import cancel_order, fulfill_order
from paystate.domain.payments.creation import attach_payment
from paystate.engine.core import runner, transaction
from paystate.engine.core.jobs import Command, Job, build_idempotency_record
from tests.support.engine_driver import audit_database, open_engine_driver


def get_outcomes(results):
    return [result.outcome for result in results]


async def create_attempts(engine_driver, count):
    return await asyncio.gather(*[engine_driver.create_attempt() for _ in range(count)])


async def lock_order(connection, payment):
    await connection.execute("begin")
    await connection.execute("select from orders where id = $1 for update", payment.order_id)


async def test_concurrent_jobs_share_one_transaction(engine_driver, connection):
    payments = await create_attempts(engine_driver, 20)

    results = await asyncio.gather(*map(engine_driver.capture_payment, payments))

    assert {result.aggregate.order.status for result in results} == {OrderStatus.PAID}
    assert await connection.fetchval("select count(distinct xmin::text) from orders") == 1


async def test_batch_larger_than_one_notification_is_split(engine_driver, database_url):
    results = await asyncio.gather(*[engine_driver.create_order() for _ in range(3 * runner.MAX_BATCH_SIZE)])

    assert set(get_outcomes(results)) == {Outcome.APPLIED}
    assert await audit_database(database_url) == []


async def test_jobs_on_one_order_run_in_sequence_with_separate_snapshots(engine_driver):
    payment = await engine_driver.create_attempt()

    results = await asyncio.gather(
        engine_driver.capture_payment(payment),
        *[engine_driver.create_refund(payment, 6_000) for _ in range(2)],
    )

    assert get_outcomes(results) == [Outcome.APPLIED, Outcome.APPLIED, Outcome.REFUSED]
    assert [len(result.aggregate.refunds) for result in results] == [0, 1, 1]


async def test_job_exception_rolls_back_only_that_job(engine_driver, connection):
    first, failing, last = await create_attempts(engine_driver, 3)

    def cancel_and_raise(change_set):
        cancel_order(change_set, None)
        raise ZeroDivisionError

    jobs = [
        engine_driver.capture_payment(first),
        engine_driver.run_command(failing.order_id, cancel_and_raise),
        engine_driver.capture_payment(last),
    ]
    results = await asyncio.gather(*jobs, return_exceptions=True)

    assert isinstance(results[1], ZeroDivisionError)
    rows = await connection.fetch("select status from orders order by id")
    assert [row["status"] for row in rows] == ["PAID", "PENDING_PAYMENT", "PAID"]


async def test_constraint_violation_fails_only_that_job(engine_driver, database_url):
    failing, *others = await create_attempts(engine_driver, 9)

    def change_status_without_event(change_set):
        result = cancel_order(change_set, None)
        change_set.events.clear()
        return result

    jobs = [
        *map(engine_driver.capture_payment, others[:3]),
        engine_driver.run_command(failing.order_id, change_status_without_event),
    ]
    results = await asyncio.gather(
        *jobs, *map(engine_driver.capture_payment, others[3:]), return_exceptions=True
    )

    assert isinstance(results.pop(3), asyncpg.CheckViolationError)
    assert get_outcomes(results) == [Outcome.APPLIED] * 8
    assert await audit_database(database_url) == []


async def test_locked_order_blocks_only_its_own_jobs_and_preserves_their_order(engine_driver, connection):
    locked, *others = await create_attempts(engine_driver, 5)
    await lock_order(connection, locked)

    blocked_jobs = [engine_driver.capture_payment(locked), engine_driver.create_refund(locked, 6_000)]
    assert (
        get_outcomes(await asyncio.gather(*map(engine_driver.capture_payment, others)))
        == [Outcome.APPLIED] * 4
    )
    assert not any(future.done() for future in blocked_jobs)
    await connection.execute("rollback")
    blocked_jobs += [engine_driver.create_refund(locked, 5_000), engine_driver.create_refund(locked, 4_000)]

    assert get_outcomes(await asyncio.gather(*blocked_jobs)) == ["APPLIED", "APPLIED", "REFUSED", "APPLIED"]


async def test_jobs_time_out_on_locked_order(engine_driver, connection, monkeypatch):
    payment = await engine_driver.create_attempt()
    monkeypatch.setattr(Job, "lock_timeout_seconds", 0.05)
    await lock_order(connection, payment)

    results = await asyncio.gather(
        *[engine_driver.capture_payment(payment) for _ in range(3)], return_exceptions=True
    )
    await connection.execute("rollback")

    assert [type(result) for result in results] == [runner.OrderLockedError] * 3
    assert (await engine_driver.capture_payment(payment)).outcome is Outcome.APPLIED


async def test_refused_transition_commits_its_anomaly(engine_driver, connection):
    payment = await engine_driver.create_attempt()

    result = await engine_driver.run_command(
        payment.order_id, lambda change_set: fulfill_order(change_set, None)
    )

    assert result.refusal.code is ErrorCode.ILLEGAL_TRANSITION
    anomaly = await connection.fetchrow("select kind, order_id from anomalies")
    assert tuple(anomaly) == ("ILLEGAL_TRANSITION", payment.order_id)


async def test_refused_command_does_not_consume_idempotency_key(engine_driver):
    payment = await engine_driver.create_captured_payment()

    def create_refund(amount):
        return engine_driver.create_refund(
            payment,
            amount,
            idempotency_record=build_idempotency_record("shop", "idempotencyKey", "k", amount),
        )

    excessive, first, concurrent_retry = await asyncio.gather(
        create_refund(20_000), create_refund(1_000), create_refund(1_000)
    )
    later_retry, conflicting = await create_refund(1_000), await create_refund(2_000)

    assert get_outcomes([excessive, first, concurrent_retry, later_retry]) == [
        "REFUSED",
        "APPLIED",
        "DUPLICATE",
        "DUPLICATE",
    ]
    assert first.subject_id == concurrent_retry.subject_id == later_retry.subject_id
    assert conflicting.refusal.code is ErrorCode.IDEMPOTENCY_CONFLICT
    assert len(conflicting.aggregate.refunds) == 1


async def test_two_runners_create_each_reference_once(engine_driver, database_url):
    references = [f"order {number}" for number in range(30)]
    async with open_engine_driver(database_url) as other:
        await asyncio.gather(engine_driver.create_order(), other.create_order())
        results = await asyncio.gather(
            *map(engine_driver.create_order, references), *map(other.create_order, references[::-1])
        )

    assert sorted(get_outcomes(results)) == ["APPLIED"] * 30 + ["DUPLICATE"] * 30
    assert len({result.aggregate.order.id for result in results}) == 30


async def test_gateway_order_attaches_to_only_one_order(engine_driver):
    orders = [
        result.aggregate.order
        for result in await asyncio.gather(engine_driver.create_order(), engine_driver.create_order())
    ]

    first, second = await asyncio.gather(
        *[
            engine_driver.run_command(order.id, lambda change_set: attach_payment(change_set, "bank", "g1"))
            for order in orders
        ]
    )

    assert first.outcome is Outcome.APPLIED
    assert (second.refusal.code, second.refusal.field) == ("IDEMPOTENCY_CONFLICT", "gateway_order_id")


async def test_jobs_fail_during_database_outage_and_succeed_after_it(proxy):
    async with open_engine_driver(proxy.url) as engine_driver:
        payment = await engine_driver.create_attempt()
        proxy.refuse()
        proxy.cut()
        with pytest.raises(UnavailableError):
            await engine_driver.capture_payment(payment)

        proxy.restore()
        assert (await engine_driver.capture_payment(payment)).outcome is Outcome.APPLIED
        proxy.cut()
        assert (await engine_driver.capture_payment(payment)).outcome is Outcome.DUPLICATE


async def test_full_queue_rejects_commands_before_webhooks(engine_driver, monkeypatch):
    payment = await engine_driver.create_attempt()
    monkeypatch.setattr(runner, "MAX_QUEUED_JOBS", 2)
    queued = [engine_driver.capture_payment(payment), engine_driver.capture_payment(payment)]

    with pytest.raises(OverloadedError):
        engine_driver.capture_payment(payment)
    job = Command(
        OrderLocator.by_order(payment.order_id), lambda change_set: fulfill_order(change_set, None), "webhook"
    )
    queued.append(engine_driver.runner.run(job, is_webhook=True))

    assert get_outcomes(await asyncio.gather(*queued)) == ["APPLIED", "DUPLICATE", "APPLIED"]


async def test_canceled_caller_does_not_roll_back_its_batch(engine_driver, connection):
    first, second = await create_attempts(engine_driver, 2)

    engine_driver.capture_payment(first).cancel()
    await engine_driver.capture_payment(second)

    assert await connection.fetchval("select count(*) from orders where status = 'PAID'") == 2


async def test_result_is_not_delayed_by_later_blocked_batch(engine_driver, connection, monkeypatch):
    monkeypatch.setattr(runner, "MAX_BATCH_SIZE", 1)
    first, second = await create_attempts(engine_driver, 2)
    unblocked, load_counter = asyncio.Event(), itertools.count()

    async def block_after_first_load(*arguments):
        if next(load_counter):
            await unblocked.wait()
        return await load_batch_data(*arguments)

    monkeypatch.setattr(transaction, "load_batch_data", block_after_first_load)
    earlier, later = engine_driver.capture_payment(first), engine_driver.capture_payment(second)

    assert get_outcomes([await earlier]) == [Outcome.APPLIED]
    assert await connection.fetchval("select status from orders where id = $1", first.order_id) == "PAID"
    assert not later.done()
    unblocked.set()
    assert get_outcomes([await later]) == [Outcome.APPLIED]
