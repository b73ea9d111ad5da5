"""Measures the same workloads on a small and a large database."""

from datetime import timedelta
from functools import partial
from random import Random

from bench import workloads
from bench.fill import FREQUENT_CUSTOMER, PERIOD
from bench.load.calls import Batch, Call, repeat_calls
from bench.run import Run
from bench.targets.base import PAGE_SIZE
from bench.targets.paystate import ORDER_QUERY, PAGE_QUERY, Paystate, open_paystate
from bench.trials import LoadTrial

SEARCH_COLUMNS = ("reference", "id", "customer_email", "customer_phone")
# Excludes the frequent customer, so that a search returns a similar row count from both databases.
SAMPLE_SQL = "select * from orders where reference = any($1) and customer_id <> 'cus-' || $2"
TOTALS_QUERY = """query ($from: DateTime!, $before: DateTime!) {
  totals(from: $from, before: $before) { currency ordersPaid captured refunded net fees feeTax } }"""


async def measure_scale(run: Run) -> None:
    options = run.options
    async with open_paystate(run, order_count=options.large) as large:
        large_trials = _build_trials(large, options.large)
        order_reads = large_trials[workloads.SCALE_ORDER].prepare_batch
        batch_factories = {
            workloads.YEAR_TOTALS: partial(_prepare_totals, large),
            workloads.ONE_ORDER: order_reads,
        }
        await run.measure(
            {
                (workloads.SCALE_TOTALS, name): LoadTrial(large, factory, client_count=1)
                for name, factory in batch_factories.items()
            }
        )
        for workload, large_trial in large_trials.items():
            if not run.includes_workload(workload):
                continue
            # Each workload gets a new small database, because writes add orders.
            async with open_paystate(run, order_count=options.small) as small:
                await run.measure(
                    {
                        (workload, workloads.SMALL_DATABASE): _build_trials(small, options.small)[workload],
                        (workload, workloads.LARGE_DATABASE): large_trial,
                    }
                )


def _build_trials(paystate: Paystate, order_count: int) -> dict[str, LoadTrial]:
    sample_orders = partial(_sample_orders, paystate, order_count, Random(0))

    def build_read(id: str) -> Call:
        return paystate.build_call(ORDER_QUERY, lambda order: order["id"] == id and order["events"], id=id)

    def build_search(id: str, text: str) -> Call:
        return paystate.build_call(
            PAGE_QUERY,
            lambda page: any(order["id"] == id for order in page["nodes"]),
            filter={"search": text},
        )

    async def prepare_reads(count: int) -> Batch:
        return repeat_calls((build_read(row["id"]) for row in await sample_orders(count)), count)

    async def prepare_searches(count: int) -> Batch:
        calls = [
            build_search(row["id"], row[SEARCH_COLUMNS[index % len(SEARCH_COLUMNS)]])
            for index, row in enumerate(await sample_orders(count))
        ]
        return repeat_calls(calls, count)

    batch_factories = {
        workloads.SCALE_ORDER: prepare_reads,
        workloads.SCALE_LIST: partial(_prepare_lists, paystate, None),
        workloads.SCALE_FILTER: partial(_prepare_lists, paystate, ["EXPIRED"]),
        workloads.SCALE_SEARCH: prepare_searches,
        workloads.SCALE_CAPTURE: paystate.prepare_captures,
        workloads.SCALE_WEBHOOK: paystate.prepare_webhooks,
        workloads.SCALE_CREATE: paystate.prepare_creations,
    }
    return {workload: LoadTrial(paystate, factory) for workload, factory in batch_factories.items()}


async def _prepare_lists(paystate: Paystate, statuses: list[str] | None, count: int) -> Batch:
    def is_valid(page: dict) -> bool:
        return sum(not statuses or order["status"] in statuses for order in page["nodes"]) == PAGE_SIZE

    return Batch([paystate.build_call(PAGE_QUERY, is_valid, filter={"statuses": statuses})] * count)


async def _prepare_totals(paystate: Paystate, count: int) -> Batch:
    """Request almost the whole year. Both ends are random instants among the orders, so no bucket fits."""
    rng = Random(count)
    first_at = await paystate.database.fetchval("select created_at from orders order by id limit 1")
    paid_count = await paystate.database.fetchval(
        "select count(*) from orders where paid_at < $1", first_at + PERIOD
    )

    def build_totals() -> Call:
        start, end = first_at + timedelta(days=rng.random()), first_at + PERIOD - timedelta(days=rng.random())
        return paystate.build_call(
            TOTALS_QUERY,
            lambda rows: 0.98 < sum(row["ordersPaid"] for row in rows) / paid_count <= 1,
            **{"from": start, "before": end},
        )

    return Batch([build_totals() for _ in range(count)])


async def _sample_orders(paystate: Paystate, order_count: int, rng: Random, sample_size: int) -> list:
    """Return up to `sample_size` random orders from the whole database."""
    references = [f"SHOP-{rng.randint(1, order_count):08}" for _ in range(sample_size)]
    rows = await paystate.database.fetch(SAMPLE_SQL, references, FREQUENT_CUSTOMER)
    rng.shuffle(rows)
    return rows
