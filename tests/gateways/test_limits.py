"""Every adapter respects its gateway's limits on amounts, text and rates, and bounds the response size."""

import gzip
import json
import tracemalloc
import unicodedata
from functools import cache

import pytest

from paystate.gateways.base import GatewayUnavailableError, RejectedError
from paystate.gateways.response_limit import MAX_RESPONSE_BYTES
from tests.gateways.adapter_driver import AMOUNT, OrderFixture, index_payments
from tests.gateways.fakes import FAKE_GATEWAYS

HOSTILE_TEXTS = [
    "x",
    " \t\r\n",
    "a" * 2000,
    "😀" * 500,
    "आशा " * 300,
    "\u202aAsha\u202c\u202e\x1b[0m\r\nX-Header: 1",
    "</script><img src=x onerror=alert(1)>\"'&${x}{{x}}%s",
]
TEXT_FORMATS = {
    "description": "{}",
    "customer_name": "{}",
    "customer_email": "{}@example.com",
    "customer_phone": "\u202a+91 90000 12345\u202c",
    "return_url": "https://shop.example/{}",
}


@pytest.fixture(params=FAKE_GATEWAYS, ids=lambda fake: fake.kind)
def fake_gateway_class(request):
    return request.param


def list_strings(value):
    if isinstance(value, dict):
        return [text for part in value.values() for text in list_strings(part)]
    return [value] if isinstance(value, str) else []


async def test_create_bills_amount_of_attempt(driver, fake_gateway):
    fixture = OrderFixture(driver)
    fixture.payment.amount = part_amount = AMOUNT // 5
    await fixture.create()
    payment_id = fake_gateway.pay(fixture.id)
    assert fake_gateway.state.orders[fixture.id].amount == part_amount
    assert fixture.create_response.client_params.get("amount", part_amount) == part_amount
    assert index_payments(await fixture.fetch())[payment_id].amount == part_amount


async def test_hostile_text_fits_request_and_browser_parameters(driver, fake_gateway):
    """The fake also rejects text that exceeds its gateway's documented limits."""
    for text in HOSTILE_TEXTS:
        fields = {name: text_format.format(text) for name, text_format in TEXT_FORMATS.items()}
        fixture = await driver.create_order(**fields)
        fake_gateway.validate_checkout_options(fixture.create_response.client_params)
        request_body = fake_gateway.state.orders[fixture.id].request_body
        for value in list_strings(request_body) + list_strings(fixture.create_response.client_params):
            assert len(value) <= 1000
            assert not [character for character in value if unicodedata.category(character) in ("Cc", "Cf")]


async def test_unparsable_phone_is_never_sent(driver, fake_gateway):
    for text in HOSTILE_TEXTS[2:]:
        fixture = OrderFixture(driver, customer_phone=text)
        try:
            sent = [
                (await fixture.create()).create_response.client_params,
                fake_gateway.state.orders[fixture.id].request_body,
            ]
        except RejectedError as error:
            assert "phone" in str(error).lower()  # noqa: PT017 - only a gateway that requires a phone refuses.
        else:
            assert json.dumps(text[:10])[1:-1] not in json.dumps(sent)


async def test_rate_limit_error_names_endpoint_without_ids(driver, fake_gateway):
    fixture = await driver.create_order()
    fake_gateway.inject_rate_limit(retry_after=7)
    with pytest.raises(GatewayUnavailableError) as exc_info:
        await fixture.fetch()
    assert exc_info.value.endpoint == driver.endpoints[-1]
    assert exc_info.value.endpoint not in driver.endpoints[:-1]
    assert fixture.id not in exc_info.value.endpoint


async def test_failed_fetch_keeps_payments_that_were_read(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    fake_gateway.create_dashboard_refund(fixture.payment.gateway_payment_id, 100)
    expected_payments = index_payments(await fixture.fetch())
    fake_gateway.inject_rate_limit(on="/refunds")
    with pytest.raises(GatewayUnavailableError) as exc_info:
        await fixture.fetch()
    assert index_payments(exc_info.value.reports) == expected_payments != {}


@cache
def build_gzip_bomb():
    return gzip.compress(b" " * (8 * MAX_RESPONSE_BYTES))


@pytest.mark.parametrize("status", [200, 400])
async def test_oversized_compressed_response_fails_with_bounded_memory(driver, fake_gateway, status):
    fixture = await driver.create_order()
    fake_gateway.inject_response(status=status, body=build_gzip_bomb(), headers={"content-encoding": "gzip"})
    tracemalloc.start()
    try:
        with pytest.raises(GatewayUnavailableError):
            await fixture.fetch()
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 2 * MAX_RESPONSE_BYTES
