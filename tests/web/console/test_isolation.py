"""A fake gateway's script runs on the console's origin while an operator is signed in."""

from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LoopbackServer
from playwright.async_api import expect

from paystate.web.headers import DEFAULT_CSP
from tests.web.console.client import sign_in
from tests.web.pay.checkout_page import expect_title, open_checkout

PROBE_SCRIPT = Path(__file__).with_name("probe_console.js")
CHALLENGE_PAGE = "<script>(opener ?? parent).postMessage(opener ? 'popup' : 'frame', '*')</script>"
REFUSAL = "The X-CSRF-Token header is missing or invalid."
EXPECTED_READS = {
    **dict.fromkeys(("fetch", "forgedHeaders", "cache", "signInPage", "errorPage", "stream", "xhr"), REFUSAL),
    **dict.fromkeys(("iframe", "object", "popup", "serviceWorker", "storage", "cookie")),
}


@pytest.fixture
async def gateway_url(monkeypatch):
    """Serve the fake gateway, and allow its host in the checkout page's Content Security Policy."""

    async def serve_file(request):
        if request.path == "/sdk.js":
            return web.FileResponse(PROBE_SCRIPT)
        return web.Response(text=CHALLENGE_PAGE, content_type="text/html")

    app = web.Application()
    app.router.add_get("/{name}", serve_file)
    async with LoopbackServer(app) as server:
        url = f"http://127.0.0.1:{server.port}"
        monkeypatch.setitem(DEFAULT_CSP, "script-src", f"'self' {url}")
        monkeypatch.setitem(DEFAULT_CSP, "frame-src", url)
        yield url


async def test_gateway_script_can_neither_read_nor_act_in_console(gateway_url, open_api, page):
    api = await open_api(sandbox=True)
    order = await api.create_order()
    await sign_in(page, await api.as_role("support"), f"/orders/{order['id']}")
    checkout = await page.context.new_page()
    await open_checkout(checkout, api, order)
    await expect_title(checkout, "Ready to pay")
    await checkout.add_script_tag(url=f"{gateway_url}/sdk.js")

    assert await checkout.evaluate("url => runChallenge(url)", f"{gateway_url}/3ds") == ["frame", "popup"]
    assert await checkout.evaluate("url => readConsole(url)", page.url) == EXPECTED_READS
    fields = {"reason": "Forged", "step": "confirm", "version": order["version"], "idempotency_key": "k"}
    for path in (f"/console/actions/cancel/{order['id']}?order={order['id']}", "/console/sign-out"):
        async with page.context.expect_page(lambda popup, path=path: popup.url.endswith(path)) as opened:
            await checkout.evaluate("args => submitForm(...args)", [path, fields])
        await expect((await opened.value).get_by_role("heading")).to_have_text("Form expired")
    assert (await api.get_order(order["id"]))["status"] == "PENDING_PAYMENT"

    await page.bring_to_front()
    await page.get_by_role("link", name="Cancel order").click()
    await page.get_by_label("Reason").fill("Customer request")
    await page.keyboard.press("Enter")
    await expect(page.locator("#status")).to_have_text("Canceled")


async def test_script_on_graphiql_page_cannot_read_console(gateway_url, open_api, page):
    api = await open_api(sandbox=True)
    await sign_in(page, await api.as_role("support"))
    console_url = page.url
    graphiql = await page.context.new_page()
    await page.context.route("https://**/*", lambda route: route.abort())
    await graphiql.goto(f"{api.server.url}/graphql")
    await graphiql.add_script_tag(url=f"{gateway_url}/sdk.js")
    assert await graphiql.evaluate("url => readConsole(url)", console_url) == EXPECTED_READS
