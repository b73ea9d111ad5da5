"""Error responses for rate limits, outages and internal errors."""

import asyncio

from paystate.engine.rate_limits import CHECKOUT_BURST
from paystate.resolvers.execution.limits import MAX_ROOT_FIELDS
from tests.support.api_client import ApiResponseError, expect_api_error


async def find_rate_limit_error(client, field, request_count):
    """Send requests until one fails, and return `(code, HTTP status, Retry-After)`, or None.

    Each root field counts as one request against the rate limit.
    """
    document = "{" + " ".join(f"f{index}: {field} {{ id }}" for index in range(MAX_ROOT_FIELDS)) + "}"
    for _ in range(request_count):
        try:
            await client.query(document)
        except ApiResponseError as error:
            return error.code, error.response.status_code, error.response.headers["Retry-After"]
    return None


async def test_database_outage_returns_503_until_recovery(open_api, proxy):
    api = await open_api(database_url=proxy.url)
    payment = await api.start_payment()
    proxy.refuse()
    for call in (api.report_payment(payment, eventId="e"), api.get_order(payment["order"]["id"])):
        error = await expect_api_error(call)
        assert (error.code, error.response.status_code) == ("UNAVAILABLE", 503)
        assert error.response.headers["Retry-After"] == "1"
        assert error.message == "The database cannot be reached. Try again shortly."
    proxy.restore()
    assert (await api.report_payment(payment, eventId="e"))["outcome"] == "APPLIED"
    assert (await api.get_order(payment["order"]["id"]))["status"] == "PAID"


async def test_internal_error_does_not_expose_sql(start_server, open_api, connection):
    api = await open_api(await asyncio.to_thread(start_server))
    payment = await api.start_payment()
    await connection.execute("alter table disputes rename to misplaced")
    for call in (api.report_payment(payment), api.get_order(payment["order"]["id"])):
        [error] = (await expect_api_error(call)).response.json()["errors"]
        assert error["message"] == "Internal server error."
        assert (set(error), error["extensions"]) == (
            {"message", "locations", "path", "extensions"},
            {"code": "INTERNAL"},
        )
    assert "UndefinedTableError" in api.server.log and api.token not in api.server.log


async def test_rate_limit_applies_per_api_key(open_api):
    api = await open_api(key_requests_per_second=2)
    assert await find_rate_limit_error(api, 'order(id: "none")', request_count=1) == (
        "RATE_LIMITED",
        429,
        "1",
    )
    assert await (await api.as_role("viewer")).get_order("none") is None


async def test_rate_limit_applies_per_checkout_token(api):
    busy, other = [api.with_token((await api.create_order())["checkoutToken"]) for _ in range(2)]
    burst = CHECKOUT_BURST // MAX_ROOT_FIELDS
    assert await find_rate_limit_error(busy, "checkout", request_count=burst) is None
    assert await find_rate_limit_error(busy, "checkout", request_count=50) == ("RATE_LIMITED", 429, "1")
    assert await find_rate_limit_error(other, "checkout", request_count=1) is None
    assert await find_rate_limit_error(api, 'order(id: "none")', request_count=burst * 2) is None


async def test_forbidden_error_lists_permitted_roles(api):
    partner = await api.as_role("partner")
    error = await expect_api_error(partner.query("{ webhooks { nodes { id } } }"))
    assert error.message.endswith("Allowed roles: viewer, support, backend, admin.")
