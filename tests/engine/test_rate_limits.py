import asyncio
from datetime import datetime, timedelta

import pytest

from paystate.db.core.usage import Usage, current_usage
from paystate.db.rate_limits import SlotRequest, reserve_request_slot
from paystate.engine.rate_limits import (
    BURST,
    MAX_BUCKETS,
    MAX_WAIT_SECONDS,
    GatewayRateLimiter,
    TokenBucket,
    set_call_priority,
)
from paystate.gateways.base import GatewayUnavailableError
from tests.support.gateway_driver import (
    advance_clock,
    call_checkout,
    parametrize_gateways,
)


@parametrize_gateways("razorpay")
async def test_retry_after_delays_next_poll_but_not_other_endpoints(open_driver, gateway):
    first, second = [await open_driver() for _ in range(2)]
    payment = await first.start()
    gateway.inject_rate_limit(retry_after=900)
    select = "payment { createdAt nextCheckAt }"
    timestamps = (await first.api.mutate("paymentCheck", select, paymentId=payment["id"]))["payment"]
    created_at, next_poll_at = map(datetime.fromisoformat, timestamps.values())
    assert next_poll_at - created_at >= timedelta(seconds=900)
    gateway.requests.clear()
    payload = await second.api.mutate(
        "paymentStart", orderId=(await second.create_order())["id"], gateway="razorpay"
    )
    assert (payload["userErrors"], gateway.requests[-1]) == ([], "POST /v1/orders")


async def test_long_retry_after_pauses_polls_on_all_servers_but_not_customers(open_driver, gateway):
    first, second = [await open_driver() for _ in range(2)]
    await first.start()
    gateway.inject_response(on="GET", status=503, text="<html>Down</html>", headers={"retry-after": "3600"})
    await advance_clock(first.api, 16)

    order = await second.create_order()
    payment = await second.api.start_payment(order, gateway.kind)
    gateway.pay(payment["gatewayOrderId"])
    gateway.requests.clear()
    await advance_clock(second.api, 16)
    assert gateway.requests == []

    verified = await call_checkout(second.api.with_token(order["checkoutToken"]), "checkoutVerify")
    assert verified["checkout"]["status"] == "PAID"


async def test_poll_keeps_payment_when_refund_list_fails_and_is_repeated(driver, gateway):
    payment = await driver.start()
    gateway.create_dashboard_refund(gateway.pay(payment["gatewayOrderId"]), 100)
    gateway.inject_rate_limit(on="/refunds", retry_after=1)
    await advance_clock(driver.api, 16)
    assert await driver.get_statuses(payment) == ("PAID", ["CAPTURED"], [])
    await advance_clock(driver.api, 16)
    assert (await driver.get_statuses(payment))[2] == ["PENDING"]


@parametrize_gateways("razorpay")
async def test_poll_keeps_payment_and_opens_anomaly_when_refund_list_is_rejected(driver, gateway):
    payment = await driver.start()
    gateway.create_dashboard_refund(gateway.pay(payment["gatewayOrderId"]), 100)
    gateway.inject_error(on="/refunds", status=400, times=100)
    await advance_clock(driver.api, 16)
    assert await driver.get_statuses(payment) == ("PAID", ["CAPTURED"], [])
    assert await driver.get_anomaly_kinds(payment) == ["GATEWAY_CALL_FAILED"]


async def test_endpoints_have_separate_limits(api):
    rate = 1 / (MAX_WAIT_SECONDS * 100)
    rate_limiter = GatewayRateLimiter(
        api.server.app.services.database, "slow", rate, {"GET a": rate, "GET b": rate}
    )
    for endpoints in (
        ["GET a"] * BURST,
        ["GET b"] * BURST,
        [f"GET unlisted{index}" for index in range(BURST)],
    ):
        for endpoint in endpoints:
            await rate_limiter.acquire(endpoint)
        with pytest.raises(GatewayUnavailableError, match=endpoints[0]):
            await rate_limiter.acquire(endpoints[0])


async def test_priority_request_precedes_queued_background_requests(api):
    database = api.server.app.services.database

    async def reserve_slot(has_priority):
        request = SlotRequest("slow", "GET a", "", 100, 0, 10_000, 2, has_priority)
        _, wait_seconds = await reserve_request_slot(database, request)
        return round(wait_seconds / 100)

    priorities = [False, False, False, True, True, False]
    assert [await reserve_slot(has_priority) for has_priority in priorities] == [0, 1, 2, 0, 1, 5]


async def test_retry_after_pauses_only_background_requests_to_its_endpoint(api):
    rate_limiter = GatewayRateLimiter(api.server.app.services.database, "busy", 1000)
    error = GatewayUnavailableError("HTTP 429", retry_after=900)
    error.endpoint = "GET a"
    await rate_limiter.apply_retry_after(error)
    await rate_limiter.acquire("GET a")
    with set_call_priority(is_background=True):
        await rate_limiter.acquire("GET b")
        with pytest.raises(GatewayUnavailableError) as exc_info:
            await rate_limiter.acquire("GET a")
    assert exc_info.value.retry_after == pytest.approx(900, abs=60)


async def test_gateway_rate_limit_is_shared_between_servers(api):
    database, rate = api.server.app.services.database, 1 / (MAX_WAIT_SECONDS * 100)
    rate_limiters = [GatewayRateLimiter(database, "slow", rate) for _ in range(2)]
    for index in range(BURST):
        await rate_limiters[index % 2].acquire("GET orders")
    for rate_limiter in rate_limiters:
        with pytest.raises(GatewayUnavailableError, match="rate limit of slow"):
            await rate_limiter.acquire("GET orders")
    await GatewayRateLimiter(database, "another", rate).acquire("GET orders")


def test_token_bucket_allows_burst_then_enforces_rate():
    now = 0
    bucket = TokenBucket(per_second=2, burst=3, clock=lambda: now)
    assert [bucket.acquire("a") for _ in range(5)] == [0, 0, 0, 0.5, 0.5]
    assert bucket.acquire("b") == 0
    now = 0.75
    assert [bucket.acquire("a") for _ in range(2)] == [0, pytest.approx(0.25)]
    now = 1000
    assert [bucket.acquire("a") for _ in range(4)] == [0, 0, 0, 0.5]


def test_token_bucket_evicts_least_recently_used_keys():
    bucket = TokenBucket(per_second=1, burst=1, clock=lambda: 0)
    bucket.acquire("busy")
    for number in range(MAX_BUCKETS + 100):
        bucket.acquire(number)
        assert bucket.acquire("busy") == 1
    assert len(bucket) == MAX_BUCKETS


async def test_callers_take_turns_at_a_saturated_account(engine_driver):
    limiter = GatewayRateLimiter(engine_driver.database, "razorpay", 100)
    greedy, other, served = Usage(), Usage(), []

    async def call_gateway(usage):
        with current_usage.set(usage):
            await limiter.acquire("orders")
        served.append(usage)

    await asyncio.gather(*map(call_gateway, [greedy] * 40 + [other]))
    assert served.index(other) < 30
