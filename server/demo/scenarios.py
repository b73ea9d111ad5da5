"""The demo's scenarios: one week of sample orders."""

import random
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from paystate.domain.auth import Role
from paystate.domain.core.models import EXTERNAL
from paystate.server.demo.runner import ScenarioRunner, ScenarioSteps

SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=seconds) for seconds in (1, 60, 3600, 86_400))
ORDERS_BY_DAY = (5, 7, 6, 9, 8, 11, 10)
HISTORY_DURATION = len(ORDERS_BY_DAY) * DAY

_PRICES = (29_900, 49_900, 79_900, 129_900, 189_900, 249_900, 399_900)


async def run_late_success(runner: ScenarioRunner, reference: str) -> ScenarioSteps:
    payment_id = await runner.start_payment(await runner.create_order(249_900, reference))
    yield 20 * SECOND
    await runner.simulate_payment(payment_id, "PENDING")
    for delay in (MINUTE, 4 * MINUTE, 10 * MINUTE):
        yield delay
    await runner.simulate_payment(payment_id, "CAPTURED", send_webhook=False)
    yield 10 * MINUTE


async def run_double_payment(runner: ScenarioRunner, reference: str) -> ScenarioSteps:
    order = await runner.create_order(129_900, reference)
    first_payment_id = await runner.start_payment(order)
    yield 15 * SECOND
    await runner.simulate_payment(first_payment_id, "PENDING")
    yield 3 * MINUTE
    second_payment_id = await runner.start_payment(order, force=True)
    yield 25 * SECOND
    await runner.simulate_payment(second_payment_id, "CAPTURED")
    yield 12 * MINUTE
    await runner.simulate_payment(first_payment_id, "CAPTURED")


async def run_partial_refund(runner: ScenarioRunner, reference: str) -> ScenarioSteps:
    payment_id = await runner.start_payment(await runner.create_order(399_900, reference))
    yield 30 * SECOND
    await runner.simulate_payment(payment_id, "CAPTURED")
    yield 20 * HOUR
    refund = {"paymentId": payment_id, "amount": 79_900, "idempotencyKey": reference}
    refund["reason"] = "One of the items was out of stock."
    await runner.run_mutation("refundCreate", "RefundCreateInput", refund, role=Role.SUPPORT)


async def run_dispute(runner: ScenarioRunner, reference: str) -> ScenarioSteps:
    payment_id = await runner.start_payment(await runner.create_order(189_900, reference))
    yield 40 * SECOND
    await runner.simulate_payment(payment_id, "CAPTURED")
    yield 3 * DAY
    report = {
        "paymentId": payment_id,
        "gatewayDisputeId": "sbx_dispute_1",
        "eventId": reference,
        "status": "OPEN",
        "amount": 189_900,
        "reason": "The cardholder does not recognize the payment.",
        "respondBy": (runner.clock.now() + 7 * DAY).isoformat(),
    }
    await runner.run_mutation("disputeReport", "DisputeReportInput", report, role=Role.ADMIN)


async def run_out_of_order(runner: ScenarioRunner, reference: str) -> ScenarioSteps:
    payment_id = await runner.start_payment(await runner.create_order(79_900, reference))
    for status in ("CAPTURED", "PENDING", "AUTHORIZED", "CAPTURED"):
        yield 8 * SECOND
        await runner.simulate_payment(payment_id, status)


async def run_still_pending(runner: ScenarioRunner, reference: str) -> ScenarioSteps:
    payment_id = await runner.start_payment(await runner.create_order(49_900, reference))
    yield 20 * SECOND
    await runner.simulate_payment(payment_id, "PENDING")


async def run_deposit_and_balance(runner: ScenarioRunner, reference: str) -> ScenarioSteps:
    deadline = (runner.clock.now() + 7 * DAY).isoformat()
    order = await runner.create_order(
        1_200_000,
        reference,
        description="Teak dining table, made to order",
        holdUntil=deadline,
        expiresAt=deadline,
    )
    deposit_id = await runner.start_payment(order, amount=300_000)
    yield 30 * SECOND
    await runner.simulate_payment(deposit_id, "CAPTURED")
    yield 2 * DAY
    balance_id = await runner.start_payment(order)
    yield 20 * SECOND
    await runner.simulate_payment(balance_id, "PENDING")
    yield 2 * MINUTE
    await runner.simulate_payment(balance_id, "CAPTURED")


async def run_discounted(runner: ScenarioRunner, reference: str) -> ScenarioSteps:
    order = await runner.create_order(249_900, reference, description="Wireless headphones")
    # The sandbox gateway has no offers, so the capture is reported as an external one.
    payment_id = await runner.start_payment(order, gateway=EXTERNAL)
    yield 25 * SECOND
    report = {"paymentId": payment_id, "status": "CAPTURED", "eventId": reference, "method": "card"}
    amounts = {"amount": 224_900, "amountDiscount": 25_000}
    await runner.run_mutation("paymentReport", "PaymentReportInput", report | amounts)


class Scenario(NamedTuple):
    """A named order that the welcome message lists."""

    reference: str
    summary: str
    age: timedelta
    run: Callable[[ScenarioRunner, str], ScenarioSteps]


SCENARIOS = (
    Scenario("late-success", "No webhook; polling found the capture", 70 * MINUTE, run_late_success),
    Scenario("double-payment", "Paid twice; the duplicate was refunded", 2 * HOUR, run_double_payment),
    Scenario("partial-refund", "Support refunded one item", 23 * HOUR, run_partial_refund),
    Scenario("deposit-balance", "A deposit, then the balance", 51 * HOUR, run_deposit_and_balance),
    Scenario("discounted", "A card offer reduced the charge", 5 * HOUR, run_discounted),
    Scenario("dispute", "A chargeback needs a response", 4 * DAY, run_dispute),
    Scenario("out-of-order", "Reordered and duplicate webhooks", 40 * MINUTE, run_out_of_order),
    Scenario("still-pending", "The payment is pending at the bank", 12 * MINUTE, run_still_pending),
)


async def run_random_order(runner: ScenarioRunner, rng: random.Random) -> ScenarioSteps:
    amount, is_declined, is_abandoned = rng.choice(_PRICES), rng.random() < 0.25, rng.random() < 0.3
    order = await runner.create_order(amount)
    payment_id = await runner.start_payment(order)
    yield rng.randint(6, 14) * SECOND
    if is_declined:
        await runner.simulate_payment(payment_id, "FAILED")
        if is_abandoned:
            return
        payment_id = await runner.start_payment(order)
        yield rng.randint(6, 14) * SECOND
    await runner.simulate_payment(payment_id, "CAPTURED")


def schedule_scenarios(runner: ScenarioRunner, now: datetime) -> Iterator[tuple[datetime, ScenarioSteps]]:
    """Yield the start time and the steps of each scenario."""
    rng = random.Random(7)
    for scenario in SCENARIOS:
        yield now - scenario.age, scenario.run(runner, scenario.reference)
    for day, order_count in enumerate(ORDERS_BY_DAY):
        for _ in range(order_count):
            start = now - HISTORY_DURATION + day * DAY + rng.uniform(0.01, 0.99) * DAY
            yield start, run_random_order(runner, random.Random(rng.random()))
