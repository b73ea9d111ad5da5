"""Measures captures with outbound webhooks enabled, and the mutations that manage endpoints."""

import asyncio
from datetime import UTC, datetime
from functools import partial
from typing import Any

from httptools import HttpRequestParser

from bench.load.calls import Batch, build_graphql_call, repeat_calls
from bench.load.http import TIMEOUT_SECONDS, connect_clients, execute_calls, validate_responses
from bench.report.result import Sample
from bench.run import Run
from bench.targets.paystate import Paystate, open_paystate
from bench.trials import LoadTrial, compute_percentiles, measure_block
from bench.workloads import PAYSTATE

LIFECYCLES_PER_SECOND = 25
ENDPOINT_LIFECYCLE = {
    "deliveryEndpointCreate": {},
    "deliveryEndpointUpdate": {"description": "Benchmark"},
    "deliveryEndpointRotateSecret": {},
    "deliveryEndpointRetry": {},
    "deliveryEndpointReplay": {"since": datetime.now(UTC)},
    "deliveryEndpointDelete": {},
}
REPLAY_MUTATION = "deliveryReplay"


class _Receiver(asyncio.Protocol):
    def __init__(self, bodies: set[bytes]) -> None:
        self._bodies, self._chunks = bodies, []
        self.on_body = self._chunks.append
        self.data_received = HttpRequestParser(self).feed_data

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def on_message_complete(self) -> None:
        self._bodies.add(b"".join(self._chunks))
        self._chunks.clear()
        self._transport.write(b"HTTP/1.1 204 No Content\r\n\r\n")


async def measure_deliveries(run: Run) -> None:
    bodies: set[bytes] = set()
    receiver = await asyncio.get_running_loop().create_server(partial(_Receiver, bodies), "127.0.0.1", 0)
    url = f"http://127.0.0.1:{receiver.sockets[0].getsockname()[1]}/"
    endpoint = {"url": url, "eventTypes": ["order.paid"]}
    async with open_paystate(run, env={"PAYSTATE_DELIVERY_NETWORKS": "127.0.0.1"}) as paystate:
        workload = "The six deliveryEndpoint mutations in sequence, one client"
        await run.measure({(workload, PAYSTATE): partial(_run_lifecycle_trial, paystate, endpoint)})
        await paystate.execute_mutations("deliveryEndpointCreate", [endpoint])
        for workload, prepare_batch in {
            "Capture by mutation, with an endpoint": partial(_prepare_captures, paystate, bodies),
            f"Mutation {REPLAY_MUTATION}": partial(_prepare_replays, paystate),
        }.items():
            await run.measure({(workload, PAYSTATE): LoadTrial(paystate, prepare_batch)})
    receiver.close()


async def _prepare_captures(paystate: Paystate, bodies: set[bytes], count: int) -> Batch:
    bodies.clear()
    batch = await paystate.prepare_captures(count)

    async def verify_delivered(payloads: list[Any]) -> None:
        await batch.verify(payloads)
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while len(bodies) < count:
                await asyncio.sleep(0.05)

    return Batch(batch.calls, verify_delivered)


async def _prepare_replays(paystate: Paystate, count: int) -> Batch:
    await paystate.create_paid_orders(100)
    list_call = build_graphql_call(
        paystate.admin_key, "{ deliveries(first: 100) { nodes { id } } }", {}, bool
    )
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not (deliveries := (await execute_calls(paystate.port, [list_call]))[0]["nodes"]):
            await asyncio.sleep(0.05)
    calls = [
        paystate.build_mutation(REPLAY_MUTATION, {"deliveryId": delivery["id"]}) for delivery in deliveries
    ]
    return repeat_calls(calls, count)


async def _run_lifecycle_trial(paystate: Paystate, endpoint: dict, seconds: float) -> Sample:
    lifecycle_count, responses = max(round(LIFECYCLES_PER_SECOND * seconds), 2), []
    outcomes = "APPLIED", "DUPLICATE"
    async with connect_clients(paystate.port, 1) as client:
        with measure_block(
            lifecycle_count * len(ENDPOINT_LIFECYCLE), paystate.pid, paystate.cluster.pid
        ) as sample:
            for _ in range(lifecycle_count):
                base_input = endpoint
                for name, fields in ENDPOINT_LIFECYCLE.items():
                    calls = [paystate.build_mutation(name, base_input | fields, "endpoint { id }", outcomes)]
                    responses += await client.send_calls(calls)
                    [payload] = validate_responses(calls, responses[-1:])
                    if base_input is endpoint:
                        base_input = {"endpointId": payload["endpoint"]["id"]}
    return sample | compute_percentiles([response.latency for response in responses])
