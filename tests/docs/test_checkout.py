"""Runs the urql example of docs/checkout.md unmodified. tests/web/pay runs the other example."""

import asyncio

import pytest

from tests.docs.blocks import ROOT, get_code_blocks
from tests.support.gateway_driver import simulate_payment
from tests.support.node import CLIENTS, run_node, start_node_process


@pytest.fixture
def example_module(tmp_path):
    [code] = [
        block.text for block in get_code_blocks(ROOT / "docs/checkout.md", "js") if "@urql/core" in block.text
    ]
    (tmp_path / "node_modules").symlink_to(CLIENTS / "node_modules")
    (tmp_path / "checkout.mjs").write_text(code)
    return tmp_path / "checkout.mjs"


async def test_urql_example_follows_payment_across_server_restart(example_module, start_server, open_api):
    server = await asyncio.to_thread(start_server, "--sandbox")
    api = await open_api(server)
    token = (await api.create_order())["checkoutToken"]
    async with (
        start_node_process("urql_checkout.mjs", example_module, server.graphql_url, token) as node,
        asyncio.timeout(60),
    ):

        async def read_line():
            return (await node.stdout.readline()).decode().strip()

        assert await read_line() == "PENDING_PAYMENT"
        payment_id = await read_line()
        await simulate_payment(api, payment_id, "PENDING")
        assert await read_line() == "PAYMENT_PENDING"
        await asyncio.to_thread(server.restart)
        await simulate_payment(api, payment_id, "CAPTURED")
        assert await read_line() == "PAID"
        assert await node.wait() == 0


async def test_urql_example_stops_on_invalid_token(example_module, api):
    output = await run_node("urql_checkout.mjs", example_module, api.server.graphql_url, "not.a.token")
    assert sorted(output.split()) == ["UNAUTHENTICATED", "refused"]
