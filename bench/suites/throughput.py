"""Measures the throughput of the hot paths, for Paystate and its baselines."""

from contextlib import AsyncExitStack
from functools import partial

from bench import workloads
from bench.run import Run
from bench.targets.base import PAGE_SIZE
from bench.targets.baseline import open_baseline, open_baseline_database
from bench.targets.paystate import open_paystate_versions
from bench.targets.pgbench import LOW_CLIENT_COUNT, PgbenchTrial
from bench.targets.vendure import open_vendure
from bench.trials import LoadTrial
from bench.workloads import BASELINE, PGBENCH, VENDURE

READ_ORDER_COUNT = 4 * PAGE_SIZE


async def measure_captures(run: Run) -> None:
    async with (
        open_paystate_versions(run) as versions,
        open_baseline(run) as baseline,
        open_baseline_database(run) as store,
        AsyncExitStack() as stack,
    ):
        trials = {}
        for name, target in (versions | {BASELINE: baseline}).items():
            trials[workloads.CAPTURE, name] = LoadTrial(target, target.prepare_captures)
            trials[workloads.WEBHOOK, name] = LoadTrial(target, target.prepare_webhooks)
        trials[workloads.CAPTURE, PGBENCH] = PgbenchTrial(store)
        trials[workloads.WEBHOOK, PGBENCH] = PgbenchTrial(store)
        trials[workloads.WEBHOOK, f"{PGBENCH}, {LOW_CLIENT_COUNT}"] = PgbenchTrial(store, LOW_CLIENT_COUNT)
        if run.options.vendure:
            vendure = await stack.enter_async_context(open_vendure(run))
            trials[workloads.CAPTURE, VENDURE] = LoadTrial(vendure, vendure.prepare_captures)
        await run.measure(trials)


async def measure_reads(run: Run) -> None:
    async with open_paystate_versions(run) as targets, AsyncExitStack() as stack:
        if run.options.vendure:
            targets[VENDURE] = await stack.enter_async_context(open_vendure(run))
        trials = {}
        for name, target in targets.items():
            orders = await target.create_paid_orders(READ_ORDER_COUNT)
            trials[workloads.READ_ORDER, name] = LoadTrial(
                target, partial(target.prepare_order_reads, orders)
            )
            trials[workloads.READ_PAGE, name] = LoadTrial(target, target.prepare_page_reads)
        await run.measure(trials)


async def measure_single_client(run: Run) -> None:
    async with open_paystate_versions(run) as versions, open_baseline(run) as baseline:
        trials = {}
        for name, target in (versions | {BASELINE: baseline}).items():
            build_trial = partial(LoadTrial, target, client_count=1)
            trials[workloads.SINGLE_CLIENT_CAPTURE, name] = build_trial(target.prepare_captures)
            trials[workloads.SINGLE_CLIENT_WEBHOOK, name] = build_trial(target.prepare_webhooks)
        await run.measure(trials)


async def measure_slow_disk(run: Run) -> None:
    delay_flushes = partial(run.cluster.override_settings, commit_delay=2_000, commit_siblings=0)
    async with open_paystate_versions(run) as versions:
        trials = {}
        for name, paystate in versions.items():
            build_trial = partial(LoadTrial, paystate, paystate.prepare_webhooks)
            trials[workloads.NORMAL_DISK, name] = build_trial()
            trials[workloads.SLOW_DISK, name] = build_trial(apply_conditions=delay_flushes)
        await run.measure(trials)
