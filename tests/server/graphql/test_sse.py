import asyncio
import json

from paystate.server.graphql import sse
from tests.support.waiting import wait_until_async

SSE_HEADERS = {"accept": "text/event-stream"}
IDLE_SUBSCRIPTION = {"query": 'subscription { updates(then: "wait") { id } }'}


async def test_subscription_streams_results_then_completes(server, http):
    request = {"query": "subscription { updates(count: 2) { id } }"}
    post_response = await http.post(server.url, json=request, headers=SSE_HEADERS)
    get_response = await http.get(server.url, params=request, headers=SSE_HEADERS)
    assert post_response.headers["content-type"].startswith("text/event-stream")
    assert post_response.text == get_response.text
    assert post_response.text.split("\n\n") == [
        'event: next\ndata: {"data":{"updates":{"id":"0"}}}',
        'event: next\ndata: {"data":{"updates":{"id":"1"}}}',
        "event: complete\ndata:",
        "",
    ]


async def test_syntax_error_is_sent_as_event(server, http):
    response = await http.post(server.url, json={"query": "subscription {"}, headers=SSE_HEADERS)
    (error,) = json.loads(response.text.splitlines()[1].removeprefix("data: "))["errors"]
    assert error["extensions"]["code"] == "GRAPHQL_PARSE_FAILED"


async def test_client_disconnect_ends_subscription(server, http):
    async with http.stream("POST", server.url, json=IDLE_SUBSCRIPTION, headers=SSE_HEADERS):
        await wait_until_async(lambda: server.open_streams)
    await wait_until_async(lambda: not server.open_streams and not server.server_state.tasks)


async def test_idle_stream_sends_heartbeats_and_shutdown_omits_complete(server, http, monkeypatch):
    monkeypatch.setattr(sse, "HEARTBEAT_INTERVAL_SECONDS", 0.01)
    lines = []
    async with http.stream("POST", server.url, json=IDLE_SUBSCRIPTION, headers=SSE_HEADERS) as response:
        async for line in response.aiter_lines():
            lines.append(line)
            if line == ":":
                server.endpoint.begin_shutdown()
    assert [line for line in lines if line.startswith("event")] == ["event: next"]
    assert server.open_streams == []


async def test_send_timeout_ends_subscription(start_sample_server):
    server = await start_sample_server(send_timeout_seconds=0.1)
    _, writer = await asyncio.open_connection(*server.address)
    query = b"subscription%7Bupdates(count:2000,noteLength:100000)%7Bnote%7D%7D"
    writer.write(b"GET /?query=" + query + b" HTTP/1.1\r\nhost: a\r\naccept: text/event-stream\r\n\r\n")
    await wait_until_async(lambda: server.open_streams)
    await wait_until_async(lambda: not server.open_streams and not server.server_state.tasks)
    writer.transport.abort()
