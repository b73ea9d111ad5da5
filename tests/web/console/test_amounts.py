"""Parts, discounts, surcharges and effective dates on the order page and in its forms."""

from datetime import UTC, datetime, timedelta

from tests.support.gateway_driver import get_statuses, simulate_payment
from tests.web.console.client import extract_form_fields, extract_text


async def pay_part(api, order, amount):
    return (await api.report_payment(await api.start_payment(order, amount=amount)))["payment"]


def build_action_path(name, subject, order):
    return f"/actions/{name}/{subject['id']}?order={order['id']}"


async def test_partially_paid_order_shows_amount_due(api, open_console):
    console = await open_console(api, "support")
    order = await api.create_order(description="<b>Table</b>", customer={"name": "<i>Asha</i>"})
    await pay_part(api, order, 300)
    part = await pay_part(api, order, 200)
    page = await console.get_text(f"/orders/{order['id']}")
    assert "Partially paid: ₹5.00 is paid, and ₹5.00 is due." in page
    assert "<b>Table</b>" in page and "Name <i>Asha</i>" in page
    assert "Partially paid ₹5.00 due <i>Asha</i>" in await console.get_text(
        "/orders", status="PARTIALLY_PAID"
    )

    accept_form = await console.get_text(build_action_path("accept", part, order))
    assert "Accept ₹5.00?" in accept_form and "the remaining ₹5.00 is not collected" in accept_form
    cancel_form = await console.get_text(build_action_path("cancel", order, order))
    assert "₹3.00 captured through external will be refunded. ₹2.00 captured through" in cancel_form


async def test_order_refund_is_spread_over_parts_once(open_api, open_console):
    api = await open_api(sandbox=True)
    console, order = await open_console(api, "support"), await api.create_order()
    await pay_part(api, order, 300)
    await simulate_payment(api, (await api.start_payment(order, "sandbox"))["id"], "CAPTURED")
    page = await console.get_text(f"/orders/{order['id']}")
    assert "in 2 parts: ₹3.00 through external and ₹7.00 through sandbox" in page
    assert "Refund order Cancel order" in page

    path = build_action_path("refund-order", order, order)
    assert "₹10.00 can be refunded: ₹3.00 through external and ₹7.00" in await console.get_text(path)
    rejected = await console.submit_form(path, amount="10.01", reason="Torn", step="review")
    assert "Only ₹10.00 can be refunded" in extract_text(rejected)
    review = await console.submit_form(path, amount="8", reason="Torn", step="review")
    assert "Paystate cannot send refunds through external" in extract_text(review)
    for _ in range(2):
        response = await console.post(path, extract_form_fields(review) | {"step": "confirm"})
        assert response.status_code == 303
    refunds = (await api.get_order(order["id"], "refunds { amount }"))["refunds"]
    assert sorted(refund["amount"] for refund in refunds) == [100, 700]
    page = await console.get_text(f"/orders/{order['id']}")
    assert "₹1.00 is waiting to be refunded" in page and "an extra" not in page


async def test_capture_shows_adjustments_and_surcharge_is_not_an_excess(api, open_console):
    console = await open_console(api, "support")
    payment = await api.pay(amount=1050, amountDiscount=100, amountSurcharge=150)
    order = payment["order"]
    assert await get_statuses(api, order) == ("PAID", ["CAPTURED"], [])
    page = await console.get_text(f"/orders/{order['id']}")
    charge = "₹10.50 (after a discount of ₹1.00, including a surcharge of ₹1.50)"
    assert f"Paid {charge} through external" in page and f"Attempt 1 captured {charge}" in page
    assert "Charged ₹10.50 Discount ₹1.00 Surcharge ₹1.50 Covers ₹10.00" in page
    form = await console.get(build_action_path("refund", payment, order))
    assert extract_form_fields(form)["amount"] == "10.50"

    overpayment = await api.pay(amount=1350, amountSurcharge=150)
    form = await console.get(build_action_path("refund", overpayment, overpayment["order"]))
    assert extract_form_fields(form)["amount"] == "2.00"


async def test_refund_and_postings_show_effective_dates(api, open_console):
    console, now = await open_console(api, "viewer"), datetime.now(UTC)
    captured_at, refunded_at = now - timedelta(days=3), now - timedelta(days=2)
    payment = await api.pay(occurredAt=captured_at.isoformat())
    report = {"gatewayRefundId": "r", "eventId": "r", "status": "SUCCEEDED", "amount": 200}
    await api.mutate("refundReport", paymentId=payment["id"], occurredAt=refunded_at.isoformat(), **report)
    page = await console.get_text(f"/orders/{payment['order']['id']}")
    ledger = page.partition("Ledger")[2]
    assert f"Refunded {refunded_at:%-d %b}" in page
    assert f"Capture {captured_at:%-d %b}" in ledger and f"Refund {refunded_at:%-d %b}" in ledger
    assert ledger.count("· posted") == 2
