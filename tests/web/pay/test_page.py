"""The checkout page in a real browser, against the sandbox."""

import asyncio

from playwright.async_api import expect

from paystate.domain.core.enums import OrderStatus
from paystate.web.money import format_money
from tests.support.gateway_driver import DAY, advance_clock, get_statuses, simulate_payment
from tests.web.pay.checkout_page import click_buttons, expect_title, open_checkout, track_reloads


async def create_pending_order(api, **input):
    order = await api.create_order(**input)
    payment = await api.start_payment(order, "sandbox")
    await simulate_payment(api, payment["id"], "PENDING")
    return order, payment


async def test_pending_payment_becomes_paid_by_polling_without_reload(page, api):
    order = await api.create_order(149_900, returnUrl="https://shop.example/thanks?n=1")
    await open_checkout(page, api, order)
    has_reloaded = await track_reloads(page)
    await click_buttons(page, "Pay ₹1,499.00", "Stay pending")
    await expect(page.get_by_text("sent no webhook")).to_be_visible()
    await expect(page.get_by_text("Please do not pay again.")).to_be_visible()
    await expect(page.get_by_role("button")).to_have_count(0)
    await advance_clock(api, 15)
    await expect_title(page, "Payment received")
    await expect(page.get_by_role("link")).to_have_attribute("href", "https://shop.example/thanks?n=1")
    assert not await has_reloaded()


async def test_page_shows_payment_captured_during_server_restart(page, start_server, open_api):
    server = await asyncio.to_thread(start_server, "--sandbox")
    api, other_api = await open_api(server), await open_api(sandbox=True)
    order, payment = await create_pending_order(api)
    await open_checkout(page, api, order)
    await expect_title(page, "Waiting for your bank")
    has_reloaded = await track_reloads(page)
    await asyncio.to_thread(server.kill)
    await expect(page.get_by_text("Connection lost.")).to_be_visible()
    await simulate_payment(other_api, payment["id"], "CAPTURED")
    await asyncio.to_thread(server.start)
    await expect_title(page, "Payment received")
    await expect(page.get_by_text("Connection lost.")).to_be_hidden()
    assert not await has_reloaded()
    assert order["checkoutToken"] not in server.log


async def test_decline_and_retry_work_by_keyboard(page, api):
    order = await api.create_order()
    await open_checkout(page, api, order)

    async def activate_by_keyboard(name, tab_count=1):
        button = page.get_by_role("button", name=name)
        await expect(button).to_be_visible()
        for _ in range(tab_count):
            await page.keyboard.press("Tab")
        await expect(button).to_be_focused()
        await page.keyboard.press("Enter")

    await activate_by_keyboard("Pay")
    await activate_by_keyboard("Decline", tab_count=2)
    await expect_title(page, "Payment failed")
    await expect(page.get_by_text("The sandbox bank declined the payment.")).to_be_visible()
    await activate_by_keyboard("Try again")
    await activate_by_keyboard("Approve")
    await expect_title(page, "Payment received")
    assert await get_statuses(api, order) == ("PAID", ["FAILED", "CAPTURED"], [])


async def test_second_payment_while_pending_requires_acknowledgment(page, api):
    order, first_payment = await create_pending_order(api)
    await open_checkout(page, api, order)
    for button_name, expected_text in (
        ("Decline", "Your latest attempt failed"),
        ("Approve", "your order is paid"),
    ):
        await page.get_by_text("I need to pay again").click()
        await expect(page.get_by_role("button", name="again")).to_be_disabled()
        await page.get_by_label("I may be charged twice").check()
        await click_buttons(page, "again", button_name)
        await expect(page.get_by_text(expected_text)).to_be_visible()
        await expect(page.get_by_text("Simulated bank")).to_be_hidden()
    await simulate_payment(api, first_payment["id"], "CAPTURED")
    assert await get_statuses(api, order) == ("PAID", ["REFUNDED", "FAILED", "CAPTURED"], ["SUCCEEDED"])


async def test_gateway_panel_closes_when_order_is_paid_elsewhere(page, api):
    order = await api.create_order()
    await open_checkout(page, api, order)
    await page.get_by_role("button", name="Pay").dblclick()
    await expect(page.get_by_text("Simulated bank")).to_be_visible()
    await api.pay(order)
    await expect_title(page, "Payment received")
    await expect(page.get_by_role("button")).to_have_count(0)
    assert await get_statuses(api, order) == ("PAID", ["CREATED", "CAPTURED"], [])


async def test_capture_after_timeout_follows_late_payment_policy(page, api):
    expected_titles = {"ACCEPT": "Payment received", "REFUND": "Payment not applied"}
    for policy, expected_title in expected_titles.items():
        order, payment = await create_pending_order(api, latePayment=policy)
        await open_checkout(page, api, order)
        await expect_title(page, "Waiting for your bank")
        await advance_clock(api, DAY + 60)
        await expect_title(page, "Payment not confirmed by your bank")
        await simulate_payment(api, payment["id"], "CAPTURED")
        await expect_title(page, expected_title)


async def test_page_shows_order_expiry_then_token_expiry(page, api):
    await open_checkout(page, api, await api.create_order())
    await expect_title(page, "Ready to pay")
    await advance_clock(api, DAY + 60)
    await expect_title(page, "Order expired")
    await expect(page.get_by_role("button")).to_have_count(0)
    await advance_clock(api, 8 * DAY)
    await page.reload()
    await expect_title(page, "This link has expired")


async def test_invalid_links_are_rejected_and_trailing_punctuation_is_ignored(page, api):
    token = (await api.create_order())["checkoutToken"]
    invalid_suffixes = ["", "?order=ord_1", f"#{token[:-5]}", "#₹", f"#{api.token}"]
    valid_suffixes = [f"#{token}.", f"/#token={token}%20)"]
    for suffix in invalid_suffixes + valid_suffixes:
        await page.goto("about:blank")
        await page.goto(f"{api.server.url}/pay{suffix}")
        await expect_title(page, "Ready to pay" if suffix in valid_suffixes else "This link is invalid")


async def test_page_reports_unreachable_api_and_recovers(page, api):
    await page.route("**/graphql", lambda route: route.abort())
    await open_checkout(page, api, await api.create_order())
    await expect_title(page, "No connection")
    await page.unroute("**/graphql")
    await expect_title(page, "Ready to pay")
    await page.route("**/graphql", lambda route: route.abort())
    await click_buttons(page, "Pay")
    await expect(page.get_by_role("alert")).to_contain_text("Check your connection")


async def test_reference_is_escaped_and_fits_mobile_viewport(open_page, api):
    page = await open_page(viewport={"width": 320, "height": 640})
    reference = "<img src=x><b>" + "W" * 80
    await open_checkout(page, api, await api.create_order(reference=reference))
    await expect(page.locator("#reference")).to_have_text(reference)
    assert await page.evaluate("document.documentElement.scrollWidth") == 320


async def test_messages_cover_all_statuses_and_amount_format_matches_server(page, api):
    await page.goto(f"{api.server.url}/pay")
    amounts = [
        (12_345_678, "INR"),
        (500, "JPY"),
        (1234, "KWD"),
        (1500, "IQD"),
        (150, "HUF"),
        (2**53 - 1, "USD"),
    ]
    statuses, formatted_amounts = await page.evaluate(
        """async (amounts) => {
            const { STATUS_MESSAGES, formatMoney } = await import("/pay/static/pay/messages.js");
            const exponents = JSON.parse(document.body.dataset.exponents);
            return [Object.keys(STATUS_MESSAGES), amounts.map((pair) => formatMoney(...pair, exponents))];
        }""",
        [list(pair) for pair in amounts],
    )
    assert set(statuses) == {status.name for status in OrderStatus}
    assert formatted_amounts == [format_money(*pair) for pair in amounts]
