import asyncio
import json
import re

import pytest

from paystate.server.graphql.requests import MAX_BODY_BYTES
from tests.server.graphql.conftest import ALLOWED_ORIGIN
from tests.support.node import run_node
from tests.support.waiting import wait_until_async

JSON_HEADERS = {"content-type": "application/json"}
PAY_MUTATION = "mutation ($input: PayInput!) { pay(input: $input) { received } }"


def get_status_and_code(response):
    (error,) = response.json()["errors"]
    return response.status_code, error["extensions"]["code"]


async def test_post_passes_variables_and_authorization(server, http):
    request = {"query": "query ($n: Int!) { caller orders(first: $n) { id } }", "variables": {"n": 1}}
    response = await http.post(server.url, json=request, headers={"authorization": "Bearer good"})
    assert response.json() == {"data": {"caller": "Bearer good", "orders": [{"id": "0"}]}}
    assert response.headers["cache-control"] == "no-store"


async def test_get_allows_queries_and_rejects_mutations(server, http):
    query_params = {"query": "query ($n: Int!) { orders(first: $n) { id } }", "variables": '{"n": 1}'}
    assert (await http.get(server.url, params=query_params)).json() == {"data": {"orders": [{"id": "0"}]}}
    mutation_params = {"query": "mutation { pay(input: {orderId: 1}) { received } }"}
    assert get_status_and_code(await http.get(server.url, params=mutation_params)) == (405, "BAD_REQUEST")
    streamed = await http.get(server.url, params=mutation_params, headers={"accept": "text/event-stream"})
    assert "BAD_REQUEST" in streamed.text and "received" not in streamed.text


async def test_unsupported_method_and_content_type_are_rejected(server, http):
    body = b'{"query": "{ caller }"}'
    assert get_status_and_code(await http.put(server.url, content=body, headers=JSON_HEADERS)) == (
        405,
        "BAD_REQUEST",
    )
    text_response = await http.post(server.url, content=body, headers={"content-type": "text/plain"})
    assert get_status_and_code(text_response) == (415, "BAD_REQUEST")


async def test_body_over_size_limit_returns_413(server, http):
    def post_body(size):
        return http.post(server.url, content=b'{"query": "{ caller }"}'.ljust(size), headers=JSON_HEADERS)

    assert (await post_body(MAX_BODY_BYTES)).json() == {"data": {"caller": None}}
    for size in (MAX_BODY_BYTES + 1, MAX_BODY_BYTES * 40):
        assert get_status_and_code(await post_body(size)) == (413, "REQUEST_TOO_LARGE")


async def test_malformed_body_returns_400(server, http):
    variables = b'{"query": "{ caller }", "variables": {"a": %b}}'
    bad_values = [b'"\\ud800"', b'"\xed\xa0\x80"', b'"\xff"', b"NaN", b"1e999", b"9" * 9000, b"[" * 100_000]
    bodies = [b"", b"{", b"[]", b"null", b"{}", b'{"query": 1}', b'{"query": "\\udc00"}', b"\0"]
    for body in [*bodies, *(variables % value for value in bad_values)]:
        assert get_status_and_code(await http.post(server.url, content=body, headers=JSON_HEADERS)) == (
            400,
            "BAD_REQUEST",
        ), body


async def test_malformed_query_string_returns_400(server, http):
    for query_string in ("", "query=%ff", "query=%ed%a0%80", "query=a&variables=%7B", "query=a&variables=1"):
        assert get_status_and_code(await http.get(f"{server.url}?{query_string}")) == (400, "BAD_REQUEST"), (
            query_string
        )


@pytest.mark.parametrize("field", [{"note": "a\0"}, {"metadata": {"\0": 1}}, {"metadata": [["\0"]]}])
async def test_nul_character_error_names_the_field(server, http, field):
    response = await http.post(
        server.url, json={"query": PAY_MUTATION, "variables": {"input": {"orderId": 1} | field}}
    )
    assert get_status_and_code(response) == (200, "INVALID_INPUT")
    assert f"$input.{next(iter(field))}" in response.json()["errors"][0]["message"]


@pytest.mark.parametrize(
    ("failure", "expected", "retry_after"),
    [
        ("outage", (503, "UNAVAILABLE"), "3"),
        ("throttled", (429, "RATE_LIMITED"), "2"),
        ("bug", (200, "INTERNAL"), None),
    ],
)
async def test_error_sets_status_and_retry_after(server, http, failure, expected, retry_after):
    response = await http.post(server.url, json={"query": f'{{ fail(how: "{failure}") }}'})
    assert (get_status_and_code(response), response.headers.get("retry-after")) == (expected, retry_after)
    assert "SELECT" not in response.text
    assert ("data" in response.json()) == (response.status_code == 200)


async def test_disconnect_during_body_ends_request_task(server):
    _, writer = await asyncio.open_connection(*server.address)
    writer.write(
        b"POST / HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\ncontent-length: 9\r\n\r\n{"
    )
    await wait_until_async(lambda: server.server_state.tasks)
    writer.transport.abort()
    await wait_until_async(lambda: not server.server_state.tasks)


@pytest.mark.parametrize(
    ("origin", "expected_origin"), [(ALLOWED_ORIGIN, ALLOWED_ORIGIN), ("https://other.example", None)]
)
async def test_cors_allows_only_configured_origins(server, http, origin, expected_origin):
    preflight_headers = {
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization,content-type",
    }
    preflight = await http.options(server.url, headers={"origin": origin} | preflight_headers)
    post_response = await http.post(server.url, json={"query": "{ caller }"}, headers={"origin": origin})
    assert preflight.is_success == bool(expected_origin)
    for response in (preflight, post_response):
        assert response.headers.get("access-control-allow-origin") == expected_origin
        assert "access-control-allow-credentials" not in response.headers


async def test_graphiql_pins_assets_and_does_not_persist_headers(start_app, http):
    sandbox = await start_app(sandbox=True)
    page = (await http.get(sandbox.graphql_url, headers={"accept": "text/html"})).text
    asset_tags = re.findall(r'<(?:script|link)[^>]*(?:src|href)="http[^>]*>', page)
    assert asset_tags and all(
        'integrity="sha' in tag and re.search(r"@\d+\.\d+\.\d+/", tag) for tag in asset_tags
    )
    assert "shouldPersistHeaders: false" in page


async def test_graphiql_is_disabled_in_live_mode(start_app, http):
    response = await http.get((await start_app()).graphql_url, headers={"accept": "text/html"})
    assert response.status_code == 406
    assert "requires sandbox mode" in response.text


async def test_endpoint_passes_graphql_over_http_audit(server):
    results = json.loads(await run_node("audit_http.mjs", server.url))
    assert {result["name"].split()[0] for result in results} == {"MUST", "SHOULD", "MAY"}
    assert [result for result in results if result["status"] != "ok"] == []
