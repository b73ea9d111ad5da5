"""Tests of client.js, imported by a merchant's page on another origin."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as HttpServer
from playwright.async_api import Error, expect

from tests.docs.blocks import ROOT, get_code_blocks
from tests.support.gateway_driver import simulate_payment


@pytest.fixture
async def storefront_url():
    async def serve_page(_request):
        return web.Response(text='<p id="status"></p><button id="pay">Pay</button>', content_type="text/html")

    app = web.Application()
    app.router.add_get("/", serve_page)
    async with HttpServer(app, host="127.0.0.1") as server:
        yield str(server.make_url("")).rstrip("/")


@pytest.fixture
async def api(open_api, storefront_url):
    return await open_api(sandbox=True, allowed_origins=[storefront_url])


@pytest.fixture
async def order(page, api, storefront_url):
    """Create an order, and subscribe `page` to it with the example from docs/checkout.md."""
    order = await api.create_order()
    [example] = [
        block for block in get_code_blocks(ROOT / "docs/checkout.md", "js") if "CheckoutClient" in block.text
    ]
    await page.goto(storefront_url)
    await page.evaluate(
        "(token) => Object.assign(window, { token, openGateway: async (params) => capturePayment(params) })",
        order["checkoutToken"],
    )
    code = example.text.replace("https://pay.shop.example", api.server.url).replace('"razorpay"', '"sandbox"')
    await page.add_script_tag(type="module", content=f"{code}\nwindow.client = client;")
    await expect(page.locator("#status")).to_have_text("PENDING_PAYMENT")
    return order


async def test_documented_example_pays_order(page, api, order):
    async def capture_payment(params):
        await simulate_payment(api, params["paymentId"], "CAPTURED", webhook=False)

    await page.expose_function("capturePayment", capture_payment)
    await page.click("#pay")
    await expect(page.locator("#status")).to_have_text("PAID")


async def test_stale_response_does_not_overwrite_newer_state(page, api, order):
    async def delay_response(route):
        stale_response = await route.fetch()
        await api.pay(order)
        await expect(page.locator("#status")).to_have_text("PAID")
        await route.fulfill(response=stale_response)

    await page.route("**/graphql", delay_response, times=1)
    assert await page.evaluate("client.verify().then(() => client.state.checkout.status)") == "PAID"


async def test_lower_version_from_subscription_replaces_state(page, order):
    await page.evaluate("Object.assign(client.state.checkout, { version: 99, status: 'PAID' })")
    await page.evaluate("document.querySelector('#status').textContent = 'PAID'")
    await page.evaluate("dispatchEvent(new Event('online'))")
    await expect(page.locator("#status")).to_have_text("PENDING_PAYMENT")


async def test_client_resynchronizes_when_tab_becomes_visible(page, api, order):
    set_hidden_script = """(hidden) => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    async with page.expect_event("requestfailed"):
        await page.evaluate(set_hidden_script, True)
    await api.pay(order)
    await page.evaluate(set_hidden_script, False)
    await expect(page.locator("#status")).to_have_text("PAID")


async def test_user_error_is_thrown_with_its_code(page, order):
    assert await page.evaluate("client.pay('unknown').catch((error) => error.code)") == "GATEWAY_UNKNOWN"


async def test_disallowed_origin_cannot_import_client(page, api, storefront_url):
    await page.goto(storefront_url.replace("127.0.0.1", "localhost"))
    with pytest.raises(Error, match="Failed to fetch"):
        await page.evaluate("(url) => import(url)", f"{api.server.url}/pay/client.js")
