"""Measures every mutation. Each call has its own order, set up in the required state before the round."""

from collections.abc import Awaitable, Callable
from functools import partial

from bench.load.calls import Batch, Call, build_graphql_call
from bench.load.http import execute_calls
from bench.run import Run
from bench.suites.deliveries import ENDPOINT_LIFECYCLE, REPLAY_MUTATION
from bench.targets.base import AMOUNT, Order
from bench.targets.documents import MUTATIONS
from bench.targets.paystate import Paystate, open_paystate
from bench.trials import LoadTrial
from bench.workloads import PAYSTATE

type Setup = Callable[[Paystate, int], Awaitable[list[Order]]]
type InputBuilder = Callable[[Order], dict]

REASON = "Benchmark"


def _define_input(id_field: str, **fields: object) -> InputBuilder:
    return lambda order: {id_field: order.id, **fields}


def _define_payment_input(*unique_fields: str, **fields: object) -> InputBuilder:
    """Return a builder of payment inputs. Each of `unique_fields` gets a different value per order."""
    return lambda order: (
        {"paymentId": order.payment_id} | fields | {name: f"{name}-{order.id}" for name in unique_fields}
    )


def _append_mutation(setup: Setup, mutation: str, build_input: InputBuilder) -> Setup:
    async def run_setup(paystate: Paystate, count: int) -> list[Order]:
        orders = await setup(paystate, count)
        await paystate.execute_mutations(mutation, map(build_input, orders))
        return orders

    return run_setup


def _select_children(setup: Setup, table: str, condition: str = "true") -> Setup:
    """Return a setup whose results have the id of each order's first row in `table`."""

    async def run_setup(paystate: Paystate, count: int) -> list[Order]:
        order_ids = [order.id for order in await setup(paystate, count)]
        sql = f"select min(id) from {table} where order_id = any($1) and {condition} group by order_id"
        return [Order(child_id) for (child_id,) in await paystate.database.fetch(sql, order_ids)]

    return run_setup


def _define_reported_setup(status: str, **fields: object) -> Setup:
    setup = partial(Paystate.create_unpaid_orders, captureMode="MANUAL")
    return _append_mutation(setup, "paymentReport", _define_payment_input("eventId", status=status, **fields))


async def _create_overpaid_orders(paystate: Paystate, count: int) -> list[Order]:
    """Pay each order by an external report and then in the sandbox, which leaves an unsent refund."""
    orders = await SANDBOX(paystate, count)
    inputs = map(_define_input("orderId", gateway="external", force=True), orders)
    payloads = await paystate.execute_mutations("paymentStart", inputs, "payment { id }")
    external_captures = [
        paystate.build_capture(Order(order.id, payload["payment"]["id"]))
        for order, payload in zip(orders, payloads, strict=True)
    ]
    await execute_calls(paystate.port, external_captures)
    await execute_calls(paystate.port, [_build_sandbox_capture(paystate, order) for order in orders])
    return orders


def _build_sandbox_capture(paystate: Paystate, order: Order) -> Call:
    document = "mutation ($id: ID!) { sandboxPay(paymentId: $id, status: CAPTURED) { payment { status } } }"
    expected = {"payment": {"status": "CAPTURED"}}
    return paystate.build_call(document, lambda payload: payload == expected, id=order.payment_id)


ORDER_ACTION = _define_input("orderId", reason=REASON)
PAYMENT_ACTION = _define_payment_input(reason=REASON)
REFUND_ACTION = _define_input("refundId", reason=REASON)
REFUND_REQUEST = _define_payment_input("idempotencyKey", amount=100, reason=REASON)
REFUND_REPORT = _define_payment_input("eventId", "gatewayRefundId", status="SUCCEEDED", amount=100)
DISPUTE_REPORT = _define_payment_input("eventId", "gatewayDisputeId", status="OPEN", amount=AMOUNT)

CREATED, UNPAID, PAID = Paystate.create_orders, Paystate.create_unpaid_orders, Paystate.create_paid_orders
SANDBOX = partial(UNPAID, gateway="sandbox")
REFUNDING = _append_mutation(PAID, "refundCreate", REFUND_REQUEST)
OVERDISPUTED = _append_mutation(
    PAID, "disputeReport", lambda order: DISPUTE_REPORT(order) | {"amount": 2 * AMOUNT}
)

INPUT_MUTATIONS: dict[str, tuple[Setup, InputBuilder]] = {
    "orderAmend": (CREATED, _define_input("orderId", amount=AMOUNT + 1)),
    "orderCancel": (CREATED, ORDER_ACTION),
    "orderFulfill": (PAID, ORDER_ACTION),
    "orderReturn": (_append_mutation(PAID, "orderFulfill", ORDER_ACTION), ORDER_ACTION),
    "customerErase": (PAID, ORDER_ACTION),
    "paymentStart": (CREATED, _define_input("orderId", gateway="sandbox")),
    "paymentAttach": (
        CREATED,
        lambda order: {"orderId": order.id, "gateway": "razorpay", "gatewayOrderId": order.id},
    ),
    "paymentCapture": (_define_reported_setup("AUTHORIZED"), _define_payment_input()),
    "paymentVoid": (_define_reported_setup("AUTHORIZED"), PAYMENT_ACTION),
    "paymentCheck": (SANDBOX, PAYMENT_ACTION),
    "paymentAccept": (_define_reported_setup("CAPTURED", amount=AMOUNT - 1), PAYMENT_ACTION),
    "paymentCorrect": (PAID, _define_payment_input(status="FAILED", reason=REASON)),
    "paymentReport": (UNPAID, _define_payment_input("eventId", status="FAILED")),
    "refundCreate": (PAID, REFUND_REQUEST),
    "refundWithdraw": (_select_children(REFUNDING, "refunds"), REFUND_ACTION),
    "refundSend": (_select_children(_create_overpaid_orders, "refunds"), REFUND_ACTION),
    "refundReport": (PAID, REFUND_REPORT),
    "disputeReport": (PAID, DISPUTE_REPORT),
    "anomalyResolve": (
        _select_children(OVERDISPUTED, "anomalies", "open"),
        _define_input("anomalyId", reason=REASON),
    ),
}


async def _prepare_input_mutations(name: str, paystate: Paystate, count: int) -> Batch:
    setup, build_input = INPUT_MUTATIONS[name]
    # A poll that finds no change returns DUPLICATE.
    outcomes = ("APPLIED", "DUPLICATE") if name == "paymentCheck" else ("APPLIED",)
    orders = await setup(paystate, count)
    return Batch([paystate.build_mutation(name, build_input(order), "", outcomes) for order in orders])


async def _prepare_checkout_mutations(setup: Setup, field: str, paystate: Paystate, count: int) -> Batch:
    document = f"mutation {{ {field} {{ checkout {{ id }} userErrors {{ code message }} }} }}"

    def build_call(order: Order) -> Call:
        expected = {"checkout": {"id": order.id}, "userErrors": []}
        return build_graphql_call(order.checkout_token, document, {}, lambda payload: payload == expected)

    return Batch(list(map(build_call, await setup(paystate, count))))


async def _prepare_sandbox_payments(paystate: Paystate, count: int) -> Batch:
    return Batch([_build_sandbox_capture(paystate, order) for order in await SANDBOX(paystate, count)])


async def _prepare_clock_advances(paystate: Paystate, count: int) -> Batch:
    call = build_graphql_call(paystate.admin_key, "mutation { sandboxAdvance(seconds: 1) }", {}, bool)
    return Batch([call] * count)


BATCH_FACTORIES = {
    # Runs first, while there are no orders whose polls it would make due.
    "sandboxAdvance": _prepare_clock_advances,
    "orderCreate": Paystate.prepare_creations,
    **{name: partial(_prepare_input_mutations, name) for name in INPUT_MUTATIONS},
    "checkoutPay": partial(_prepare_checkout_mutations, CREATED, 'checkoutPay(gateway: "sandbox")'),
    "checkoutVerify": partial(_prepare_checkout_mutations, SANDBOX, "checkoutVerify"),
    "sandboxPay": _prepare_sandbox_payments,
}


async def measure_mutations(run: Run) -> None:
    measured_fields = {*BATCH_FACTORIES, *ENDPOINT_LIFECYCLE, REPLAY_MUTATION}
    run.result.unmeasured_fields += [name for name in MUTATIONS if name not in measured_fields]
    async with open_paystate(run, "--sandbox") as paystate:
        for name, prepare_batch in BATCH_FACTORIES.items():
            trial = LoadTrial(paystate, partial(prepare_batch, paystate))
            with run.record_failure(name):
                await run.measure({(f"Mutation {name}", PAYSTATE): trial})
