"""A trial runs one timed round of a workload on a target, and returns a sample."""

import gc
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from time import perf_counter, process_time

from bench.load.calls import Batch
from bench.load.http import CLIENT_COUNT, connect_clients, validate_responses
from bench.report.result import Sample
from bench.targets.base import Target
from bench.usage import get_cpu_seconds, get_resident_bytes

type Trial = Callable[[float], Awaitable[Sample]]
"""The argument is the requested duration in seconds."""

MIN_CALLS_PER_CLIENT = 4


def compute_percentiles(latencies_seconds: list[float]) -> Sample:
    latencies = sorted(latencies_seconds)
    return {f"p{rank}_ms": latencies[len(latencies) * rank // 100] * 1e3 for rank in (50, 99)}


@contextmanager
def measure_block(operation_count: int, server_pid: int | None, postgres_pid: int) -> Iterator[Sample]:
    """Yield a sample that receives the block's rate, CPU time and memory usage on exit."""
    sample: Sample = {}
    pids = {"postgres_cpu_us": postgres_pid} | ({"server_cpu_us": server_pid} if server_pid else {})
    initial_cpu_seconds = {metric: get_cpu_seconds(pid) for metric, pid in pids.items()}
    gc.disable()
    started_at, initial_client_seconds = perf_counter(), process_time()
    try:
        yield sample
        sample["rate"] = operation_count / (perf_counter() - started_at)
        sample["client_cpu_us"] = (process_time() - initial_client_seconds) / operation_count * 1e6
    finally:
        gc.enable()
    for metric, pid in pids.items():
        sample[metric] = (get_cpu_seconds(pid) - initial_cpu_seconds[metric]) / operation_count * 1e6
    sample["operation_count"] = operation_count
    if server_pid:
        sample["memory_mib"] = get_resident_bytes(server_pid) / 2**20


@dataclass
class LoadTrial:
    """Closed-loop HTTP load. Each round's call count is calibrated from the previous round's rate."""

    target: Target
    prepare_batch: Callable[[int], Awaitable[Batch]]
    client_count: int = CLIENT_COUNT
    apply_conditions: Callable[[], AbstractAsyncContextManager] = nullcontext
    _rate: float = 0

    async def __call__(self, seconds: float) -> Sample:
        target = self.target
        call_count = max(round(self._rate * seconds), MIN_CALLS_PER_CLIENT * self.client_count)
        batch = await self.prepare_batch(call_count)
        await target.prepare_round()
        async with self.apply_conditions(), connect_clients(target.port, self.client_count) as clients:
            with measure_block(len(batch.calls), target.pid, target.cluster.pid) as sample:
                responses = await clients.send_calls(batch.calls)
        payloads = validate_responses(batch.calls, responses)
        if batch.verify:
            await batch.verify(payloads)
        self._rate = sample["rate"]
        return sample | compute_percentiles([response.latency for response in responses])
