"""Measures every query in the schema, with its default arguments, on the small seeded database."""

from datetime import UTC, datetime, timedelta
from functools import partial

from bench.load.calls import Batch, build_graphql_call, repeat_calls
from bench.run import Run
from bench.targets.documents import QUERIES, build_query_document, list_required_arguments
from bench.targets.paystate import Paystate, open_paystate
from bench.trials import LoadTrial
from bench.workloads import PAYSTATE

LOOKUP_TABLES = {
    "order": "orders",
    "payment": "payments",
    "refund": "refunds",
    "anomaly": "anomalies",
    "dispute": "disputes",
    "webhook": "webhooks",
}
TOTALS_PERIOD = timedelta(days=30)


async def measure_queries(run: Run) -> None:
    now = datetime.now(UTC)
    argument_values = {"from": now - TOTALS_PERIOD, "before": now, "step": "DAY"}
    async with open_paystate(run, order_count=run.options.small) as paystate:
        for name in QUERIES:
            required_arguments = list_required_arguments(name)
            if name in LOOKUP_TABLES:
                prepare_batch = partial(_prepare_lookups, paystate, name)
            elif name == "checkout":
                prepare_batch = partial(_prepare_checkout_queries, paystate)
            elif argument_values.keys() >= set(required_arguments):
                variables = {argument: argument_values[argument] for argument in required_arguments}
                prepare_batch = partial(_prepare_repeated_query, paystate, name, variables)
            else:
                run.result.unmeasured_fields.append(name)
                continue
            with run.record_failure(name):
                await run.measure({(f"Query {name}", PAYSTATE): LoadTrial(paystate, prepare_batch)})


def _has_id(expected_id: str, node: dict) -> bool:
    return node["id"] == expected_id


async def _prepare_lookups(paystate: Paystate, name: str, count: int) -> Batch:
    document = build_query_document(name, ["id"])
    rows = await paystate.database.fetch(f"select id from {LOOKUP_TABLES[name]} limit $1", count)
    return repeat_calls(
        (paystate.build_call(document, partial(_has_id, row_id), id=row_id) for (row_id,) in rows), count
    )


async def _prepare_checkout_queries(paystate: Paystate, count: int) -> Batch:
    """Use each checkout token once, because tokens are rate limited."""
    document = build_query_document("checkout", [])
    orders = await paystate.create_orders(count)
    return Batch(
        [
            build_graphql_call(order.checkout_token, document, {}, partial(_has_id, order.id))
            for order in orders
        ]
    )


async def _prepare_repeated_query(paystate: Paystate, name: str, variables: dict, count: int) -> Batch:
    document = build_query_document(name, list(variables))
    call = build_graphql_call(paystate.admin_key, document, variables, lambda value: value is not None)
    return Batch([call] * count)
