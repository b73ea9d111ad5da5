"""The admission rules, with a manual clock and given costs."""

import asyncio
from types import SimpleNamespace

import pytest

from paystate.db.core.pool import OverloadedError
from paystate.db.core.usage import Usage
from paystate.engine.core import admission
from paystate.engine.core.admission import AdmissionController, ThrottledError

SHOP, PARTNER, CHECKOUT = ("key", "shop"), ("key", "partner"), ("checkout", "ord_1", "shop")


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(admission, "monotonic", lambda: clock.now)
    return clock


@pytest.fixture
def controller(clock):
    return AdmissionController()


async def run_operation(controller, caller_id, cpu_seconds=0):
    ticket = await controller.admit_operation(caller_id)
    ticket.cpu_seconds += cpu_seconds
    await ticket.run(asyncio.sleep(0))


async def start_waiting(admit):
    task = asyncio.create_task(admit)
    await asyncio.sleep(0)
    assert not task.done()
    return task


def add_competitor(controller, clock):
    clock.now += 0.001
    controller.record_request(("gateway", "razorpay"))


async def fill_contended_window(controller, clock):
    tickets = [await controller.admit_operation(PARTNER) for _ in range(2)]
    add_competitor(controller, clock)
    return tickets


async def test_expensive_operations_pause_only_a_contended_caller(controller, clock):
    for _ in range(10):
        await run_operation(controller, PARTNER, 1)
    add_competitor(controller, clock)
    await run_operation(controller, PARTNER, 1)
    operation = await start_waiting(controller.admit_operation(PARTNER))
    event = await start_waiting(controller.admit_event(PARTNER))
    await run_operation(controller, SHOP)

    clock.now += admission.CONTENDED_QUEUE_TIMEOUT_SECONDS + 0.5
    with pytest.raises(ThrottledError) as refusal:
        await operation
    assert not event.done()
    clock.now += refusal.value.retry_after + 0.001
    assert (await event).caller.id == PARTNER


async def test_anonymous_requests_do_not_shrink_a_window(controller, clock):
    await controller.admit_operation(SHOP)
    clock.now += 0.001
    await run_operation(controller, None)
    assert len({await controller.admit_operation(SHOP) for _ in range(32)}) == 32


@pytest.mark.parametrize("reason", ["gateway call", "slot timeout"])
async def test_operation_that_waits_elsewhere_releases_its_slot(controller, clock, reason):
    tickets = await fill_contended_window(controller, clock)
    operation = await start_waiting(controller.admit_operation(PARTNER))
    if reason == "gateway call":
        tickets[0].record_gateway_call(10)
    else:
        clock.now += admission.SLOT_TIMEOUT_SECONDS + 0.001
    assert (await operation).caller.id == PARTNER


async def test_short_queue_is_not_refused(controller, clock, monkeypatch):
    monkeypatch.setattr(admission, "SLOT_TIMEOUT_SECONDS", 60)
    monkeypatch.setattr(admission, "SHORT_QUEUE_LENGTH", 1)
    tickets = await fill_contended_window(controller, clock)
    oldest, newest = [await start_waiting(controller.admit_operation(PARTNER)) for _ in range(2)]
    clock.now += admission.CONTENDED_QUEUE_TIMEOUT_SECONDS + 0.5
    with pytest.raises(ThrottledError):
        await oldest
    for ticket in tickets:
        await ticket.run(asyncio.sleep(0))
    assert (await newest).caller.id == PARTNER


async def test_slow_operations_are_throttled_while_others_complete(controller, clock, monkeypatch):
    monkeypatch.setattr(admission, "SHORT_QUEUE_LENGTH", 0)
    await fill_contended_window(controller, clock)
    *admitted, last = [await start_waiting(controller.admit_operation(PARTNER)) for _ in range(3)]
    clock.now += admission.SLOT_TIMEOUT_SECONDS - 0.001
    monkeypatch.setattr(admission, "SLOT_TIMEOUT_SECONDS", admission.SLOT_TIMEOUT_SECONDS - 0.002)
    monkeypatch.setattr(admission, "CONTENDED_QUEUE_TIMEOUT_SECONDS", 0.5)
    other = await controller.admit_operation(("key", "other"))
    other.connection_seconds = 0.001
    await other.run(asyncio.sleep(0))
    with pytest.raises(ThrottledError):
        await last
    await asyncio.gather(*admitted)


async def test_database_stall_is_overload_and_leaves_no_debt(controller, clock, monkeypatch):
    monkeypatch.setattr(admission, "SHORT_QUEUE_LENGTH", 0)
    tickets = await fill_contended_window(controller, clock)
    *admitted, last = [await start_waiting(controller.admit_operation(PARTNER)) for _ in range(3)]
    clock.now += admission.CONTENDED_QUEUE_TIMEOUT_SECONDS + 0.5
    with pytest.raises(OverloadedError):
        await last
    for ticket in tickets + await asyncio.gather(*admitted):
        ticket.connection_seconds = 30
        await ticket.run(asyncio.sleep(0))
    assert ticket.caller.get_pause_seconds(clock.now) == 0


async def test_checkout_is_charged_for_gateway_calls(controller, clock):
    ticket = await controller.admit_operation(CHECKOUT)
    add_competitor(controller, clock)
    ticket.record_gateway_call(2)
    operation = await start_waiting(controller.admit_operation(CHECKOUT))
    clock.now += admission.CONTENDED_QUEUE_TIMEOUT_SECONDS + 0.5
    with pytest.raises(ThrottledError):
        await operation


async def test_checkouts_of_one_owner_share_a_window(controller, clock):
    checkouts = [("checkout", f"ord_{index}", "partner") for index in range(22)]
    tickets = [await controller.admit_operation(checkout) for checkout in checkouts[:20]]
    add_competitor(controller, clock)
    canceled, waiting = [
        await start_waiting(controller.admit_operation(checkout)) for checkout in checkouts[20:]
    ]
    await run_operation(controller, CHECKOUT)
    assert len({ticket.get_semaphore("pool", 1) for ticket in tickets}) == 1

    canceled.cancel()
    for ticket in tickets:
        ticket.release_slots()
    assert (await waiting).caller.id == checkouts[-1]


async def test_only_many_expensive_checkouts_pause_their_owner(controller, clock):
    await run_operation(controller, CHECKOUT)
    for _ in range(50):
        add_competitor(controller, clock)
        await run_operation(controller, CHECKOUT, 0.04)
        clock.now += 0.04 / admission.REPAYMENT_RATE
    for index in range(2):
        await run_operation(controller, ("checkout", f"ord_other_{index}", "shop"), 0.3)
    event = await start_waiting(controller.admit_event(CHECKOUT))
    operation = await start_waiting(controller.admit_operation(("checkout", "ord_new", "shop")))
    await run_operation(controller, SHOP)
    clock.now += 1
    (await event).release_slots()
    assert (await operation).caller.id[1] == "ord_new"


async def test_canceled_waiter_passes_its_slot_on(controller, clock):
    tickets = await fill_contended_window(controller, clock)
    first, second = [await start_waiting(controller.admit_operation(PARTNER)) for _ in range(2)]
    tickets[0].caller.release_slot(tickets[0])
    first.cancel()
    assert (await second).caller.id == PARTNER


async def test_measured_coroutine_receives_cancellation():
    task = await start_waiting(asyncio.wait_for(Usage().measure_cpu(asyncio.Event().wait()), 0.001))
    with pytest.raises(TimeoutError):
        await task
