"""The actions of customers, partners, support agents and warehouses on one order."""

import asyncio
from contextlib import nullcontext, suppress

from paystate.domain.core.enums import DisputeStatus, PaymentStatus, RefundStatus
from tests.gateways.fakes.base import FakeApiError
from tests.simulation.client import UnexpectedResponseError
from tests.simulation.scenario import REFUND_ERRORS
from tests.simulation.subscribers import subscribe_to_order
from tests.simulation.tasks import wait_until

SUBSCRIPTION_PROBABILITY = 0.02
ILLEGAL_TRANSITION, GATEWAY_UNAVAILABLE = "ILLEGAL_TRANSITION", "GATEWAY_UNAVAILABLE"


async def run_scenario(scenario):
    """Create the scenario's order, and take it through a random lifecycle on its gateway."""
    environment = scenario.environment
    late_payment = "REFUND" if scenario.draw_boolean(0.2) else "ACCEPT"
    is_manual_capture = scenario.gateway is environment.api_gateway and scenario.draw_boolean(0.15)
    capture_mode = "MANUAL" if is_manual_capture else "AUTOMATIC"
    with scenario.record_errors():
        await create_order(scenario, latePayment=late_payment, captureMode=capture_mode)
        is_subscribed = scenario.draw_boolean(SUBSCRIPTION_PROBABILITY)
        async with subscribe_to_order(scenario) if is_subscribed else nullcontext():
            if scenario.gateway is environment.api_gateway:
                await _run_started_payment(scenario, is_manual_capture)
            elif scenario.gateway is environment.webhook_gateway:
                await _run_attached_payment(scenario)
            else:
                await _run_external_payment(scenario)


async def create_order(scenario, **terms):
    terms |= {"reference": scenario.reference, "amount": scenario.amount, "currency": "INR"}
    scenario.order_id = (await _run_with_random_duplicate(scenario, "orderCreate", **terms))["id"]


async def _run_with_random_duplicate(scenario, name, **fields):
    """Run a mutation, occasionally as two concurrent requests that must return the same id."""
    if not scenario.draw_boolean(0.03):
        return (await scenario.run_mutation(name, **fields))[0]
    (first, _), (second, _) = await asyncio.gather(*(scenario.run_mutation(name, **fields) for _ in range(2)))
    if first["id"] != second["id"]:
        raise UnexpectedResponseError(f"duplicate {name} requests returned {first['id']} and {second['id']}")
    return first


async def _start_payment(scenario, *allowed_errors):
    fields = {
        "orderId": scenario.order_id,
        "gateway": scenario.gateway.name,
        "idempotencyKey": scenario.reference,
    }
    return await scenario.run_mutation("paymentStart", (ILLEGAL_TRANSITION, *allowed_errors), **fields)


async def _run_started_payment(scenario, is_manual_capture):
    gateway = scenario.gateway

    async def try_start_payment():
        payment, error_code = await _start_payment(scenario, GATEWAY_UNAVAILABLE)
        return error_code != GATEWAY_UNAVAILABLE and (payment, error_code)

    payment, error_code = await wait_until(try_start_payment, "paymentStart to reach the gateway", 0.1)
    if error_code or not (gateway_order_id := payment["gatewayOrderId"]):
        return  # The clock has advanced past the order's expiry.
    if is_manual_capture:
        await _authorize_and_capture(scenario, gateway_order_id, payment["id"])
    elif scenario.draw_boolean(0.1):
        gateway_payment_id = gateway.start_payment(gateway_order_id)
        await scenario.sleep_randomly(2)
        scenario.rng.choice([gateway.pay, gateway.decline_payment, gateway.authorize])(
            gateway_order_id, gateway_payment_id
        )
        scenario.environment.actor_tasks.start_task(_expire_authorization(scenario, gateway_payment_id))
    else:
        await _attempt_payment(scenario, gateway_order_id)
    await scenario.wait_for_webhooks()
    if scenario.draw_boolean(0.3):
        await _request_poll(scenario, payment["id"])
    actions = [_fulfill_order(scenario)]
    if scenario.draw_boolean(0.4) and (paid_by := (await scenario.read_order("paidBy { id }"))["paidBy"]):
        actions += _build_refund_requests(scenario, paid_by["id"])
    await asyncio.gather(*actions, _apply_random_reversals(scenario))


async def _authorize_and_capture(scenario, gateway_order_id, payment_id):
    gateway_payment_id = scenario.gateway.authorize(gateway_order_id)
    await scenario.wait_for_webhooks()
    if scenario.draw_boolean(0.7):
        await _request_poll(scenario, payment_id)
        await scenario.run_mutation(
            "paymentCapture", (ILLEGAL_TRANSITION, GATEWAY_UNAVAILABLE), paymentId=payment_id
        )
    scenario.environment.actor_tasks.start_task(_expire_authorization(scenario, gateway_payment_id))


async def _expire_authorization(scenario, gateway_payment_id):
    await scenario.sleep_randomly(3)
    if scenario.gateway.state.payments[gateway_payment_id].status is PaymentStatus.AUTHORIZED:
        scenario.gateway.expire_authorization(gateway_payment_id)


async def _request_poll(scenario, payment_id):
    fields = {"paymentId": payment_id, "reason": "Customer inquiry."}
    await scenario.run_mutation("paymentCheck", (GATEWAY_UNAVAILABLE,), "support", **fields)


async def _run_attached_payment(scenario):
    """Create the gateway order outside Paystate, and attach it before or after the customer pays."""
    gateway_order_id = _create_gateway_order(scenario)
    fields = {
        "orderId": scenario.order_id,
        "gateway": scenario.gateway.name,
        "gatewayOrderId": gateway_order_id,
    }
    if scenario.draw_boolean(0.15):
        await asyncio.gather(
            _attempt_payment(scenario, gateway_order_id), _attach_after_delay(scenario, fields)
        )
    else:
        await _run_with_random_duplicate(scenario, "paymentAttach", **fields)
        await _attempt_payment(scenario, gateway_order_id)
    await scenario.wait_for_webhooks()
    await asyncio.gather(_fulfill_order(scenario), _apply_random_reversals(scenario))


def _create_gateway_order(scenario):
    return scenario.gateway.open_order(
        scenario.amount, request_body={"notes": {"reference": scenario.reference}}
    )


async def _attach_after_delay(scenario, fields):
    await scenario.sleep_randomly()
    await scenario.run_mutation("paymentAttach", **fields)


async def _attempt_payment(scenario, gateway_order_id):
    gateway, declined_id = scenario.gateway, None
    if scenario.draw_boolean(0.05):
        return
    if scenario.draw_boolean(0.15):
        declined_id = gateway.decline_payment(gateway_order_id)
        await scenario.sleep_randomly()
        if scenario.draw_boolean(0.3):
            return
    if scenario.draw_boolean(0.03):
        await _cancel_order(scenario)
    gateway.pay(gateway_order_id)
    if scenario.draw_boolean(0.25 if declined_id else 0.02):
        await scenario.sleep_randomly()
        # A late capture of the declined attempt, or a duplicate payment.
        gateway.pay(gateway_order_id, declined_id)


async def _apply_random_reversals(scenario):
    gateway, rng = scenario.gateway, scenario.rng
    if scenario.draw_boolean(0.02):
        await _cancel_order(scenario)
    attempts = gateway.state.get_attempts_by_reference(scenario.reference)
    captures = [payment for payment in attempts if payment.captured]
    if captures and scenario.draw_boolean(0.04):
        with suppress(FakeApiError):
            amount = rng.choice([scenario.amount, scenario.amount // 3])
            gateway.create_dashboard_refund(rng.choice(captures).id, amount)
    if captures and scenario.draw_boolean(0.015):
        scenario.environment.actor_tasks.start_task(_run_dispute(scenario, rng.choice(captures).id))


async def _run_dispute(scenario, gateway_payment_id):
    dispute_id = scenario.gateway.open_dispute(gateway_payment_id)
    # Gateway timestamps have whole seconds. With equal ones, the arrival order would decide the status.
    await asyncio.sleep(scenario.rng.uniform(1.1, 2))
    scenario.gateway.resolve_dispute(dispute_id, scenario.rng.choice([DisputeStatus.WON, DisputeStatus.LOST]))


async def _run_external_payment(scenario):
    processor = scenario.gateway
    payment, error_code = await _start_payment(scenario)
    if error_code:
        return
    is_captured = scenario.draw_boolean(0.93)
    gateway_payment_id = (processor.pay if is_captured else processor.decline_payment)(
        _create_gateway_order(scenario)
    )

    def report_payment(status):
        fields = {
            "paymentId": payment["id"],
            "gatewayPaymentId": gateway_payment_id,
            "amount": scenario.amount,
        }
        event_id = f"{gateway_payment_id}-{status}"
        return _run_with_random_duplicate(
            scenario, "paymentReport", status=status, eventId=event_id, **fields
        )

    async def report_refund(amount, max_delay_seconds):
        refund_id = processor.create_dashboard_refund(gateway_payment_id, amount)
        processor.transition(processor.state.refunds[refund_id], RefundStatus.SUCCEEDED)
        await scenario.sleep_randomly(max_delay_seconds)
        fields = {"paymentId": payment["id"], "gatewayRefundId": refund_id, "amount": amount}
        await scenario.run_mutation("refundReport", status="SUCCEEDED", eventId=refund_id, **fields)

    reports = [report_payment("CAPTURED" if is_captured else "FAILED")]
    if is_captured and scenario.draw_boolean(0.15):
        reports.append(report_payment(scenario.rng.choice(["PENDING", "FAILED"])))
    if is_captured and scenario.draw_boolean(0.1):
        reports.append(report_refund(scenario.amount // 2, 0))
    elif is_captured and scenario.draw_boolean(0.01):
        # Many partial refunds make both servers contend for one order.
        reports += [report_refund(scenario.amount // 50, index / 40) for index in range(40)]
    scenario.rng.shuffle(reports)
    await asyncio.gather(*reports)
    await _fulfill_order(scenario)


def _build_refund_requests(scenario, payment_id):
    """Return refund coroutines to run concurrently. Their total may exceed the refundable amount."""
    request_count = scenario.rng.choice([1, 1, 2, 6])
    divisors = [scenario.rng.choice([1, 3, 4, 5]) for _ in range(request_count)]
    # After a restore, only its amount identifies a partial refund at the gateway, so the amounts differ.
    amounts = [
        scenario.amount // divisor - (index + 1) * (divisor > 1) for index, divisor in enumerate(divisors)
    ]
    return [request_refund(scenario, payment_id, amount, index) for index, amount in enumerate(amounts)]


async def request_refund(scenario, payment_id, amount, key_suffix):
    fields = {"paymentId": payment_id, "amount": amount, "reason": "Damaged."}
    fields["idempotencyKey"] = f"{scenario.reference}-{key_suffix}"
    scenario.requested_refund_amounts.append(amount)
    await scenario.run_mutation("refundCreate", REFUND_ERRORS, "support", **fields)


async def _fulfill_order(scenario):
    """Call orderFulfill from several warehouses concurrently. Each ships unless it is refused."""

    async def ship_order(warehouse):
        fields = {"orderId": scenario.order_id, "idempotencyKey": f"{scenario.reference}-{warehouse}"}
        _, error_code = await scenario.run_mutation("orderFulfill", (ILLEGAL_TRANSITION,), **fields)
        if not error_code:
            scenario.shipments.append(warehouse)

    [warehouse_count] = scenario.rng.choices([0, 1, 2, 6], [50, 42, 6, 2])
    await asyncio.gather(*map(ship_order, range(warehouse_count)))


async def _cancel_order(scenario):
    fields = {"orderId": scenario.order_id, "reason": "Customer request."}
    _, error_code = await scenario.run_mutation("orderCancel", (ILLEGAL_TRANSITION,), "support", **fields)
    scenario.is_canceled |= not error_code
