import asyncio

from tests.support.api_client import get_user_error


async def test_refund_report_without_refund_id_completes_requested_refund(api):
    payment = await api.pay()
    await api.create_refund(payment, 300)
    report = {"gatewayRefundId": "utr-1", "status": "SUCCEEDED", "amount": 300, "eventId": "back"}
    await api.mutate("refundReport", paymentId=payment["id"], **report)
    order = await api.get_order(payment["order"]["id"], "refunds { status } anomalies { open }")
    assert order == {"refunds": [{"status": "SUCCEEDED"}], "anomalies": [{"open": False}]}


async def test_refund_is_reserved_once_and_completed_by_report(api):
    payment = await api.pay()
    first, retry = [
        await api.create_refund(payment, 400, idempotencyKey="k", reason=reason) for reason in (None, " ")
    ]
    refund = first["refund"]
    assert (refund["status"], refund["payment"]["amountRefundable"]) == ("REQUESTED", 600)
    assert (retry["outcome"], retry["refund"]) == ("DUPLICATE", refund)

    report = {"gatewayRefundId": "neft-1", "status": "SUCCEEDED", "amount": 400, "eventId": "e"}
    reported = await api.mutate(
        "refundReport", paymentId=payment["id"], refundId=refund["id"].upper(), **report
    )
    order = reported["refund"]["payment"]["order"]
    assert (order["status"], order["amountRefunded"], order["amountNet"]) == ("PARTIALLY_REFUNDED", 400, 600)
    data = await api.query(
        """query ($r: ID!, $p: ID!) {
            refund(id: $r) { status } payment(id: $p) { refunds { id } events { subjectId } }
        }""",
        r=refund["id"],
        p=payment["id"],
    )
    assert data["refund"] == {"status": "SUCCEEDED"}
    assert data["payment"]["refunds"] == [{"id": refund["id"]}]
    assert {event["subjectId"] for event in data["payment"]["events"]} == {payment["id"]}


async def test_invalid_refund_reserves_nothing(api):
    payment = await api.pay()
    reserved = (await api.create_refund(payment, 400, idempotencyKey="k"))["refund"]["payment"]
    for amount, fields, expected in [
        (0, {}, ("INVALID_INPUT", "amount")),
        (-5, {}, ("INVALID_INPUT", "amount")),
        (601, {}, ("AMOUNT_EXCEEDS_REFUNDABLE", "amount")),
        (100, {"idempotencyKey": "k"}, ("IDEMPOTENCY_CONFLICT", "idempotencyKey")),
        (100, {"idempotencyKey": " "}, ("INVALID_INPUT", "idempotencyKey")),
        (100, {"expectedVersion": 1}, ("VERSION_CONFLICT", "expectedVersion")),
        (100, {"paymentId": payment["order"]["id"]}, ("NOT_FOUND", "paymentId")),
        (100, {"paymentId": (await api.start_payment())["id"]}, ("ILLEGAL_TRANSITION", "paymentId")),
    ]:
        assert get_user_error(await api.create_refund(payment, amount, **fields)) == expected
    assert await api.get_order(payment["order"]["id"]) == reserved["order"]


async def test_only_one_concurrent_refund_fits_balance(api):
    payment = await api.pay()
    payloads = await asyncio.gather(*(api.create_refund(payment, 600) for _ in range(10)))
    assert sorted(payload["outcome"] for payload in payloads) == ["APPLIED"] + ["REFUSED"] * 9


async def test_unsent_external_refund_can_be_withdrawn_but_not_sent(api):
    target = {"refundId": (await api.create_refund(await api.pay(), 400))["refund"]["id"]}
    assert get_user_error(await api.mutate("refundSend", **target)) == ("GATEWAY_UNSUPPORTED", "refundId")
    first, retry = [await api.mutate("refundWithdraw", **target) for _ in range(2)]
    assert (first["refund"]["status"], first["refund"]["payment"]["amountRefundable"]) == ("WITHDRAWN", 1000)
    assert retry["outcome"] == "DUPLICATE"
    assert get_user_error(await api.mutate("refundSend", **target)) == ("ILLEGAL_TRANSITION", "refundId")
    for name in ("refundSend", "refundWithdraw"):
        assert get_user_error(await api.mutate(name, refundId="ref_none")) == ("NOT_FOUND", "refundId")


async def test_automatic_refund_caused_by_unverified_capture_requires_refund_send(open_api):
    api = await open_api(sandbox=True)
    order = await api.create_order()
    duplicate = await api.start_payment(order, "sandbox")
    await api.pay(order)
    await api.query(
        "mutation ($id: ID!) { sandboxPay(paymentId: $id, status: CAPTURED) { outcome } }", id=duplicate["id"]
    )
    [refund] = (await api.get_order(order["id"], "refunds { id status }"))["refunds"]
    assert refund["status"] == "REQUESTED"
    assert (
        get_user_error(await api.mutate("refundWithdraw", refundId=refund["id"]))[0] == "ILLEGAL_TRANSITION"
    )

    assert (await api.mutate("refundSend", refundId=refund["id"]))["outcome"] == "APPLIED"
    await api.query("mutation { sandboxAdvance(seconds: 60) }")
    after = await api.get_order(order["id"], "status amountNet refunds { status }")
    assert after == {"status": "PAID", "amountNet": 1000, "refunds": [{"status": "SUCCEEDED"}]}
