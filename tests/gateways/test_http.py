import gzip
import zlib
from contextlib import aclosing

import httpx
import pytest

from paystate.gateways.base import GatewayError, GatewayUnavailableError, RejectedError
from paystate.gateways.http import MAX_RETRY_AFTER_SECONDS, ConflictError, JsonClient, parse_retry_after
from paystate.gateways.response_limit import MAX_RESPONSE_BYTES, ResponseTooLargeError, limit_response_size
from tests.gateways.adapter_driver import skip_rate_limit
from tests.gateways.fakes.cashfree import FakeCashfree


@pytest.fixture
def fake_gateway_class():
    return FakeCashfree


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("2.5", 2.5), ("inf", MAX_RETRY_AFTER_SECONDS), ("nan", None), ("-1", None), ("soon", None), ("", None)],
)
def test_parse_retry_after_accepts_seconds(text, seconds):
    assert parse_retry_after({"retry-after": text}) == seconds


def test_parse_retry_after_measures_http_date_from_response_date():
    headers = {"retry-after": "Mon, 01 Jan 2001 00:10:00 GMT"}
    assert parse_retry_after(headers | {"date": "Mon, 01 Jan 2001 00:00:00 GMT"}) == 600
    assert parse_retry_after(headers) is None


@pytest.mark.parametrize(
    ("status", "body", "error_type"),
    [
        (409, b"final", RejectedError),
        (409, b"busy", ConflictError),
        (400, b"busy", GatewayUnavailableError),
        (409, b"", ConflictError),
    ],
)
async def test_classify_error_overrides_default_error_type(fake_gateway, status, body, error_type):
    error_types = {
        (409, b"final"): RejectedError,
        (400, b"busy"): GatewayUnavailableError,
        (409, b""): RejectedError,
    }
    client = JsonClient(
        "Test",
        fake_gateway.account(),
        skip_rate_limit,
        host=fake_gateway.url,
        prefix="",
        headers={},
        parse_error=bytes.decode,
        classify_error=lambda *response: error_types.get(response),
    )
    fake_gateway.inject_response(status=status, body=body)
    async with aclosing(client):
        with pytest.raises(GatewayError) as exc_info:
            await client.call(dict, "POST", "orders", "o1", "refunds")
    assert (exc_info.type, exc_info.value.endpoint) == (error_type, "POST orders/{id}/refunds")


@pytest.mark.parametrize("attached_id", ["..", "a/refunds", "a?b", "a#", "", "é"])
async def test_attached_id_cannot_alter_request_path(driver, fake_gateway, attached_id):
    fixture = await driver.create_order()
    fixture.gateway_order.gateway_order_id = attached_id
    with pytest.raises(RejectedError, match="only letters"):
        await fixture.fetch()
    assert fake_gateway.requests == ["POST /pg/orders"]


@pytest.mark.parametrize(
    ("status", "body", "error_type", "expected_message"),
    [
        (400, {"message": f"bad\0 {FakeCashfree.key_secret}"}, RejectedError, "bad\ufffd [secret]"),
        (400, {"message": "Authentication failed."}, GatewayUnavailableError, "Authentication failed"),
        (400, {"message": "Another operation is in progress."}, GatewayUnavailableError, "in progress"),
        (404, "a proxy's page", GatewayUnavailableError, "returned HTTP 404"),
        (302, {"message": "elsewhere"}, GatewayUnavailableError, "returned HTTP 302"),
        (200, {"unexpected": True}, GatewayUnavailableError, "malformed response"),
    ],
)
async def test_only_definitive_gateway_errors_are_rejections(
    driver, fake_gateway, status, body, error_type, expected_message
):
    fake_gateway.build_error_body = lambda *_: body
    fake_gateway.inject_error(status=status)
    with pytest.raises(error_type) as exc_info:
        await driver.create_order()
    assert expected_message in str(exc_info.value)


@pytest.mark.parametrize("encoding", ["identity", "gzip", "deflate"])
async def test_response_is_accepted_up_to_size_limit(fake_gateway, encoding):
    compress = {"identity": bytes, "gzip": gzip.compress, "deflate": zlib.compress}[encoding]
    for size in (MAX_RESPONSE_BYTES, MAX_RESPONSE_BYTES + 1):
        fake_gateway.inject_response(body=compress(b"x" * size), headers={"content-encoding": encoding})
    async with limit_response_size(httpx.AsyncClient(trust_env=False)) as client:
        assert (await client.get(fake_gateway.url)).content == b"x" * MAX_RESPONSE_BYTES
        with pytest.raises(ResponseTooLargeError):
            await client.get(fake_gateway.url)
