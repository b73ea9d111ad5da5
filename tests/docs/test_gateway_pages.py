"""Follows each gateway's setup page from credentials to a paid order and a refund."""

import asyncio
import re
from textwrap import dedent

import httpx
import pytest

from tests.docs.blocks import ROOT, get_code_blocks
from tests.gateways.fakes import FAKE_GATEWAYS


def build_env_file(page, gateway):
    """Return the page's settings block, with the fake gateway's credentials for its placeholders."""
    values, base_url = gateway.build_env(), f"PAYSTATE_GATEWAYS__{gateway.kind.upper()}__BASE_URL"
    lines = dedent(get_code_blocks(page, "sh")[0].text)
    settings = re.sub(r"(\w+)=\w*\.\.\.", lambda match: f"{match[1]}={values[match[1]]}", lines)
    return f"{settings}{base_url}={gateway.url}\n"


@pytest.mark.parametrize("fake_gateway", FAKE_GATEWAYS, ids=lambda fake: fake.kind)
async def test_gateway_page_leads_to_paid_order_and_refund(
    fake_gateway, start_server, paystate, database_url, tmp_path
):
    page = ROOT / f"docs/gateways/{fake_gateway.kind}.md"
    create, start, verify, refund = (block.text for block in get_code_blocks(page, "graphql"))
    async with fake_gateway() as gateway, httpx.AsyncClient(trust_env=False, timeout=60) as http:
        (tmp_path / ".env").write_text(build_env_file(page, gateway))
        server = await asyncio.to_thread(start_server)
        env = {"PAYSTATE_DATABASE_URL": database_url}
        key = paystate("key", "create", "shop", "--role", "backend", env=env).stdout.strip()

        async def execute_operation(document, token=key):
            headers = {"Authorization": f"Bearer {token}"}
            response = await http.post(server.graphql_url, json={"query": document}, headers=headers)
            [payload] = response.json()["data"].values()
            assert not payload.get("userErrors")
            return payload

        order = (await execute_operation(create))["order"]
        started = await execute_operation(start.replace("ord_...", order["id"]))
        assert all(name in page.read_text() for name in started["clientParams"] if name != "kind")
        gateway.pay(*gateway.state.orders)
        assert (await execute_operation(verify, order["checkoutToken"]))["checkout"]["status"] == "PAID"
        refund_payload = await execute_operation(refund.replace("pay_...", started["payment"]["id"]))
        assert (refund_payload["refund"]["status"], gateway.state.refunded) == ("PENDING", 500)
        gateway.settle_refund(*gateway.state.refunds)
        assert set(await gateway.deliver(f"{server.url}/webhooks/{gateway.kind}")) == {200}
        assert (await execute_operation(f'{{ order(id: "{order["id"]}") {{ status }} }}'))[
            "status"
        ] == "PARTIALLY_REFUNDED"
