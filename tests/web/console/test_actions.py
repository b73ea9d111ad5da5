import asyncio

from tests.support.gateway_driver import advance_clock, get_anomaly_kinds, get_statuses, simulate_payment
from tests.web.console.client import extract_form_fields, extract_text


def build_refund_path(payment):
    return f"/actions/refund/{payment['id']}?order={payment['order']['id']}"


async def test_refund_requires_review_and_is_idempotent(api, open_console):
    console = await open_console(api, "support")
    payment = await api.pay(await api.create_order(250_000))
    path = build_refund_path(payment)
    for overrides, expected_error in [
        ({"amount": "ten"}, "Enter an amount in INR"),
        ({"amount": "2,500.01"}, "Only ₹2,500.00 can be refunded"),
        ({"reason": "  "}, "Enter a reason"),
    ]:
        response = await console.submit_form(path, **{"reason": "Torn", "step": "review"} | overrides)
        assert expected_error in extract_text(response)
        assert extract_form_fields(response)["amount"] == overrides.get("amount", "2500.00")

    review = await console.submit_form(path, amount="Rs. 1,500.5", reason="Torn", step="review")
    assert "Refund ₹1,500.50?" in extract_text(review) and "you must issue it manually" in extract_text(
        review
    )
    assert (await api.get_order(payment["order"]["id"], "refunds { id }"))["refunds"] == []

    confirmation_fields = extract_form_fields(review) | {"step": "confirm"}
    responses = await asyncio.gather(*(console.post(path, confirmation_fields) for _ in range(3)))
    responses.append(await console.post(path, confirmation_fields))
    assert {response.status_code for response in responses} == {303}
    order = await api.get_order(payment["order"]["id"], "refunds { amount reason }")
    assert order["refunds"] == [{"amount": 150_050, "reason": "Torn"}]


async def test_stale_form_requires_new_confirmation(api, open_console):
    console, payment = await open_console(api, "support"), await api.start_payment()
    order = payment["order"]
    path = f"/actions/cancel/{order['id']}?order={order['id']}"
    cancel_fields = extract_form_fields(await console.get(path)) | {"reason": "Never paid", "step": "confirm"}
    await api.report_payment(payment)
    page_text = extract_text(await console.post(path, cancel_fields))
    assert (
        "The order changed" in page_text and "₹10.00 captured through external will be refunded" in page_text
    )

    refund_fields = extract_form_fields(await console.get(build_refund_path(payment))) | {
        "amount": "2",
        "reason": "Late",
    }
    await api.create_refund(payment, 200)
    for step in ("review", "confirm"):
        assert "The order changed" in extract_text(
            await console.post(build_refund_path(payment), refund_fields | {"step": step})
        )
    assert await get_statuses(api, order) == ("PAID", ["CAPTURED"], ["REQUESTED"])


async def test_check_action_detects_capture_without_webhook(open_api, open_console):
    api = await open_api(sandbox=True)
    console, payment = await open_console(api, "support", "asha"), await api.start_payment(gateway="sandbox")
    await simulate_payment(api, payment["id"], "CAPTURED", webhook=False)
    assert (await console.run_action("check", payment, payment["order"])).status_code == 303
    await advance_clock(api, 0)
    page = await console.get_text(f"/orders/{payment['order']['id']}")
    assert "Paid ₹10.00 through sandbox" in page and "check requested: Ticket 7" in page


async def test_accept_withdraw_and_resolve_actions_update_order(api, open_console):
    console, payment = await open_console(api, "support"), await api.pay(amount=900)
    order = payment["order"]
    assert "must be accepted or refunded" in await console.get_text(f"/orders/{order['id']}")
    await console.run_action("accept", payment, order)
    refund = (await api.create_refund(payment, 100))["refund"]
    await console.run_action("withdraw", refund, order)
    assert await get_statuses(api, order) == ("PAID", ["CAPTURED"], ["WITHDRAWN"])

    await api.report_payment(payment, amount=800)
    [conflict] = [
        anomaly
        for anomaly in (await api.get_order(order["id"], "anomalies { id open }"))["anomalies"]
        if anomaly["open"]
    ]
    await console.run_action("resolve", conflict, order, "The bank confirms 9.00")
    assert await get_anomaly_kinds(api, order) == []
    assert "Conflicting report resolved: The bank confirms 9.00" in await console.get_text(
        f"/orders/{order['id']}"
    )


async def test_cancel_form_describes_refund_and_dispute_effects(api, open_console):
    console, payment = await open_console(api, "support"), await api.pay()
    path = "/actions/cancel/{id}?order={id}".format(**payment["order"])
    assert "you must refund ₹10.00 manually" in await console.get_text(path)
    await api.mutate(
        "disputeReport",
        paymentId=payment["id"],
        gatewayDisputeId="d",
        status="OPEN",
        amount=1000,
        eventId="d",
    )
    assert "The dispute stays open" in await console.get_text(path)


async def test_send_action_approves_unsent_automatic_refund(open_api, open_console):
    api = await open_api(sandbox=True)
    console, duplicate = await open_console(api, "support"), await api.start_payment(gateway="sandbox")
    order = duplicate["order"]
    await api.pay(order)
    await simulate_payment(api, duplicate["id"], "CAPTURED")
    page = await console.get_text(f"/orders/{order['id']}")
    assert "an extra ₹10.00 is waiting to be refunded" in page
    assert "A refund of ₹10.00 is owed." in page and "then send the refund. Send Timeline" in page
    [refund] = (await api.get_order(order["id"], "refunds { id }"))["refunds"]
    await console.run_action("send", refund, order)
    await advance_clock(api, 60)
    assert "an extra ₹10.00 has been refunded" in await console.get_text(f"/orders/{order['id']}")
