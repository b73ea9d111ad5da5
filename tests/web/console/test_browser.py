import asyncio
from datetime import datetime
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest
from playwright.async_api import expect

from paystate.db.auth import revoke_keys
from paystate.domain.core.enums import PaymentStatus
from paystate.domain.reports.models import PaymentReport
from tests.support.gateway_driver import simulate_payment
from tests.web.console.client import sign_in

MARKUP = '"><img src=x onerror=alert(1)><b>{{7*7}}'


@pytest.fixture
async def api(open_api):
    return await open_api(sandbox=True)


async def test_order_page_updates_across_server_restart_without_reload(start_server, open_api, open_page):
    server = await asyncio.to_thread(start_server, "--sandbox", "--workers", 1)
    api = await open_api(server=server)
    payment = await api.start_payment(gateway="sandbox")
    page = await open_page(timezone_id="Asia/Tokyo")
    await sign_in(page, await api.as_role("support"), f"/orders/{payment['order']['id']}")
    await page.evaluate("window.reloadMarker = true")

    await simulate_payment(api, payment["id"], "PENDING")
    [attempt] = (await api.get_order(payment["order"]["id"], "payments { pendingSince }"))["payments"]
    pending_since = datetime.fromisoformat(attempt["pendingSince"]).astimezone(ZoneInfo("Asia/Tokyo"))
    await expect(page.locator("#summary")).to_contain_text(f"Pending since {pending_since:%-H:%M}")
    await page.locator("#webhooks summary").click()
    await page.get_by_role("link", name="Cancel order").click()
    await page.get_by_label("Reason").fill("Half a thou")

    assert await asyncio.to_thread(server.stop) == 0
    assert "graceful shutdown exceeded" not in server.log
    await expect(page.get_by_text("Connection lost")).to_be_visible()
    await asyncio.to_thread(server.start)
    await simulate_payment(api, payment["id"], "CAPTURED")

    await expect(page.locator("#status")).to_have_text("Paid")
    await expect(page.get_by_text("Connection lost")).to_be_hidden()
    await page.keyboard.type("ght")
    await expect(page.get_by_label("Reason")).to_have_value("Half a thought")
    await expect(page.locator("#webhooks details[open]")).to_contain_text("PENDING")
    assert await page.evaluate("window.reloadMarker")
    assert await page.evaluate("document.cookie") == "paystate_zone=Asia%2FTokyo"


async def test_keyboard_refund_is_idempotent_and_attributed_to_operator(api, page):
    payment = await api.start_payment(await api.create_order(250_000, reference="A-1042"), "sandbox")
    await simulate_payment(api, payment["id"], "CAPTURED")
    await sign_in(page, await api.as_role("support", "asha"))
    await page.keyboard.type("/a-1042\n")
    await expect(page.get_by_role("heading", name="Orders matching")).to_be_visible()
    await page.get_by_role("link", name="A-1042").press("Enter")
    await page.wait_for_url("**/orders/ord_*")
    await page.get_by_role("link", name="Refund", exact=True).press("Enter")
    await expect(page.get_by_label("Amount in INR")).to_be_focused()
    await page.keyboard.press("Control+A")
    await page.keyboard.type("1,000.50")
    await page.keyboard.press("Tab")
    await page.keyboard.type("Torn jacket\n")

    async def drop_response(route):
        await route.fetch()
        await route.abort()

    confirm_button = page.get_by_role("button", name="Refund ₹1,000.50")
    await expect(confirm_button).to_be_visible()
    await page.route("**/actions/**", drop_response, times=1)
    await confirm_button.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("No response was received")
    await confirm_button.dblclick()

    await expect(page.locator("#toast")).to_have_text("Refund requested.")
    timeline_entry = page.locator("#timeline li", has_text="Refund of ₹1,000.50 requested: Torn jacket")
    await expect(timeline_entry).to_contain_text("ops:asha")
    assert (await api.get_order(payment["order"]["id"], "refunds { amount }"))["refunds"] == [
        {"amount": 100_050}
    ]


async def test_viewer_receives_live_updates_without_actions(api, page, connection):
    await api.create_order(reference="FIRST")
    await sign_in(page, await api.as_role("viewer", "vik"))
    await page.get_by_label("Status").select_option("PAID")
    await page.get_by_role("link", name="FIRST").focus()
    payment = await api.pay(await api.create_order(reference="SECOND"))
    await expect(page.locator("tbody tr").first).to_contain_text("Paid")
    await expect(page.get_by_label("Status")).to_have_value("PAID")
    await expect(page.get_by_role("link", name="FIRST")).to_be_focused()

    await page.goto(f"{api.server.url}/console/actions/refund/{payment['id']}?order={payment['order']['id']}")
    await expect(page.get_by_role("heading")).to_have_text("Your key is read-only")
    await page.goto(f"{api.server.url}/console/orders/{payment['order']['id']}")
    await expect(page.locator("#status")).to_have_text("Paid")
    await expect(page.locator("main .button")).to_have_count(0)
    await revoke_keys(connection, "vik")
    await expect(page.get_by_text("You have been signed out")).to_be_visible()


async def test_pages_escape_markup_and_fit_mobile_viewport(api, open_page):
    long_text = MARKUP + "w" * 60
    order = await api.create_order(
        reference=long_text, metadata={long_text: [long_text]}, customer={"id": long_text}
    )
    failed_payment = await api.start_payment(order, "sandbox")
    report = PaymentReport(
        status=PaymentStatus.FAILED, gateway_order_id=failed_payment["gatewayOrderId"], reason=long_text
    )
    body, headers = api.server.app.services.gateways["sandbox"].build_webhook(report)
    await api.http.post(f"{api.server.url}/webhooks/sandbox", content=body, headers=headers)
    payment = await api.pay(order)
    page = await open_page(viewport={"width": 360, "height": 700})
    await sign_in(page, await api.as_role("support"), f"/orders/{order['id']}")
    await api.create_refund(payment, 100, reason=long_text)
    for selector in ("h1", "#refunds", "#timeline", "#metadata", "#attempts", "#webhooks pre"):
        await expect(page.locator(selector)).to_contain_text(MARKUP[1:])

    other_paths = [f"/orders?q={quote(long_text)}", "/overview", "/queues/refunds", "/queues/anomalies"]
    for path in [None, *other_paths, f"/actions/refund/{payment['id']}?order={order['id']}"]:
        if path:
            await page.goto(f"{api.server.url}/console{path}")
        assert await page.locator("main img, main b, .search img").count() == 0, path
        assert await page.evaluate("document.documentElement.scrollWidth") == 360, path
