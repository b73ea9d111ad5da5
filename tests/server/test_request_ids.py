import json

from websockets.asyncio.client import connect

from tests.gateways.fakes.razorpay import FakeRazorpay
from tests.support.api_client import build_mutation
from tests.support.gateway_driver import GatewayDriver
from tests.support.waiting import wait_until_async


async def test_every_response_has_unique_request_id(api):
    paths = ["/graphql", "/graphql", "/webhooks/none", "/healthz", "/metrics", "/console", "/nowhere"]
    ids = [(await api.http.get(api.server.url + path)).headers["x-request-id"] for path in paths]
    async with connect(api.server.websocket_url, subprotocols=["graphql-transport-ws"], proxy=None) as socket:
        ids.append(socket.response.headers["x-request-id"])
    assert len(set(ids)) == len(paths) + 1


async def test_client_request_id_is_used_only_if_valid(api):
    async def get_response_id(id):
        response = await api.http.get(f"{api.server.url}/healthz", headers={"X-Request-Id": id})
        return response.headers["x-request-id"]

    assert await get_response_id("Root=1-5759e988.a_b") == "Root=1-5759e988.a_b"
    for invalid_id in ("", 'a" "level": "error', "x" * 101, "é".encode()):
        assert (await get_response_id(invalid_id)).replace("-", "").isalnum() and len(
            await get_response_id(invalid_id)
        ) < 20


async def test_every_log_line_has_request_id_or_work_id(start_server, open_api, proxy):
    async with FakeRazorpay() as gateway:
        server = start_server("--sandbox", env=gateway.build_env(), database_url=proxy.url)
        api = await open_api(server)
        unsigned = await api.http.post(f"{server.url}/webhooks/razorpay", content=b"{}")
        start = {"orderId": (await GatewayDriver(api, gateway).create_order())["id"], "gateway": "razorpay"}
        gateway.inject_error(on="POST")
        started = await api.post(build_mutation("paymentStart"), input=start)
        proxy.cut()
        await wait_until_async(lambda: "listener_reconnected" in server.log)

    lines = [json.loads(line) for line in server.log.splitlines()]
    assert all(("request_id" in line) != ("work_id" in line) for line in lines)
    first_line_by_event = {line["event"]: line for line in reversed(lines)}
    assert first_line_by_event["webhook_signature_invalid"]["request_id"] == unsigned.headers["x-request-id"]
    assert first_line_by_event["gateway_unavailable"]["request_id"] == started.headers["x-request-id"]
    assert first_line_by_event["listener_reconnected"]["work_id"] != first_line_by_event["serving"]["work_id"]
