"""The checkout page of an order that is paid in parts."""

from playwright.async_api import expect

from tests.support.gateway_driver import simulate_payment
from tests.web.pay.checkout_page import click_buttons, expect_title, open_checkout


async def pay_part(api, order, amount):
    await simulate_payment(api, (await api.start_payment(order, "sandbox", amount=amount))["id"], "CAPTURED")


async def test_button_charges_current_amount_due(page, api):
    order = await api.create_order(description="<b>Table</b>")
    await pay_part(api, order, 300)
    await open_checkout(page, api, order)
    await expect_title(page, "Partially paid")
    await expect(page.locator("#description")).to_have_text("<b>Table</b>")
    await expect(page.locator("#balance dd")).to_have_text(["₹3.00", "₹7.00"])
    await click_buttons(page, "Pay ₹7.00", "Decline")
    await expect(page.get_by_text("Your earlier payment still counts.")).to_be_visible()

    await click_buttons(page, "Pay ₹7.00")
    await expect(page.get_by_text("Simulated bank")).to_be_visible()
    await pay_part(api, order, 200)
    await expect(page.get_by_text("Simulated bank")).to_be_hidden()
    await api.start_payment(order, "sandbox", amount=100)
    await click_buttons(page, "Pay ₹5.00", "Approve")
    await expect_title(page, "Payment received")
    await expect(page.locator("#balance")).to_be_hidden()
    assert await api.get_order(order["id"], "status amountCaptured") == {
        "status": "PAID",
        "amountCaptured": 1000,
    }


async def test_message_accounts_for_every_attempt(page, api):
    cases = [
        ("PAYMENT_PENDING", 700, False, ["PENDING", "CAPTURED"], "Waiting for your bank"),
        ("PAYMENT_PENDING", 700, False, ["CAPTURED", "FAILED"], "The merchant is reviewing your payment"),
        ("PARTIALLY_PAID", 700, False, ["CAPTURED"], "Part of it is paid. Contact the merchant"),
        ("AUTHORIZED", 1000, False, ["AUTHORIZED"], "You can pay the rest after that"),
        ("AUTHORIZED", 300, False, ["CAPTURED", "AUTHORIZED"], "No further payment is needed"),
        ("EXPIRED", 700, False, ["CAPTURED"], "Part of it is paid. Contact the merchant"),
        ("CANCELLED", 0, False, ["CAPTURED", "FAILED"], "you are due a refund"),
        ("PENDING_PAYMENT", 1000, True, ["REFUNDED", "CREATED"], "Your earlier payment does not count"),
        ("PAYMENT_FAILED", 1000, True, ["REFUNDED"], "Your earlier payment does not count"),
    ]
    await page.goto(f"{api.server.url}/pay")
    for status, amount_due, can_pay, payment_statuses, expected_text in cases:
        payments = [{"status": payment_status, "amount": 300} for payment_status in payment_statuses]
        checkout = {"status": status, "amount": 1000, "amountDue": amount_due, "canPay": can_pay}
        message = await page.evaluate(
            """async (checkout) => {
                const { getStatusMessage } = await import("/pay/static/pay/messages.js");
                return getStatusMessage(checkout, {});
            }""",
            checkout | {"gateways": ["sandbox"], "payments": payments, "payment": payments[-1]},
        )
        assert expected_text in f"{message['title']} {message['text']}", checkout
