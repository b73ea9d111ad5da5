"""Test helpers that drive the checkout page."""

from playwright.async_api import expect


async def open_checkout(page, api, order):
    await page.goto(f"{api.server.url}/pay#{order['checkoutToken']}")


async def click_buttons(page, *names):
    for name in names:
        await page.get_by_role("button", name=name).click()


async def expect_title(page, title):
    await expect(page.get_by_role("heading", level=1)).to_have_text(title)


async def track_reloads(page):
    """Return an async function that tells whether the page has reloaded since this call."""
    await page.evaluate("window.reloadMarker = true")
    return lambda: page.evaluate("window.reloadMarker !== true")
