from tests.support.api_client import get_user_error
from tests.support.webhook_only import WebhookOnlyRazorpay

ANOMALIES = "anomalies { id kind open }"


async def test_external_payment_start_is_idempotent_and_validated(api):
    order = await api.create_order()
    fields = {"orderId": order["id"], "gateway": " External ", "idempotencyKey": "k"}
    first, retry = [await api.mutate("paymentStart", **fields) for _ in range(2)]
    assert (first["outcome"], first["payment"]["gateway"]) == ("APPLIED", "external")
    assert (retry["outcome"], retry["payment"]) == ("DUPLICATE", first["payment"])
    unknown = await api.mutate("paymentStart", orderId=order["id"], gateway="paypal")
    assert get_user_error(unknown) == ("GATEWAY_UNKNOWN", "gateway")
    assert get_user_error(await api.mutate("paymentStart", orderId="", gateway="external")) == (
        "NOT_FOUND",
        "orderId",
    )

    await api.report_payment(first["payment"])
    paid = await api.mutate("paymentStart", orderId=order["id"], gateway="external")
    assert get_user_error(paid) == ("ILLEGAL_TRANSITION", "orderId")
    assert (await api.start_payment(order, force=True))["status"] == "CREATED"


async def test_payment_attach_applies_parked_webhooks(open_api):
    razorpay = WebhookOnlyRazorpay()
    api = await open_api(**razorpay.settings)
    order, gateway_order_id = await api.create_order(), razorpay.open_order(1000)
    razorpay.pay(gateway_order_id)
    bodies = [webhook.body.decode() for webhook in razorpay.outbox]
    await razorpay.send(api)

    async def attach_payment(order, gateway="RazorPay", gateway_order_id=f" {gateway_order_id} "):
        return await api.mutate(
            "paymentAttach", orderId=order["id"], gateway=gateway, gatewayOrderId=gateway_order_id
        )

    first, retry = await attach_payment(order), await attach_payment(order)
    assert (first["outcome"], first["payment"]["order"]["status"]) == ("APPLIED", "PAID")
    assert (retry["outcome"], retry["payment"]) == ("DUPLICATE", first["payment"])
    webhooks = (await api.get_order(order["id"], "webhooks { body }"))["webhooks"]
    assert [webhook["body"] for webhook in webhooks] == bodies

    other = await api.create_order()
    assert get_user_error(await attach_payment(other)) == ("IDEMPOTENCY_CONFLICT", "gatewayOrderId")
    assert get_user_error(await attach_payment(other, gateway_order_id=" ")) == (
        "INVALID_INPUT",
        "gatewayOrderId",
    )
    assert get_user_error(await attach_payment(other, "external")) == ("GATEWAY_UNSUPPORTED", "gateway")
    assert get_user_error(await attach_payment(other, "stripe")) == ("GATEWAY_UNKNOWN", "gateway")


async def test_external_capture_and_void_are_completed_by_report(api):
    payment = await api.start_payment(await api.create_order(captureMode="MANUAL"))
    target = {"paymentId": payment["id"]}
    for name in ("paymentCapture", "paymentVoid"):
        assert get_user_error(await api.mutate(name, **target)) == ("ILLEGAL_TRANSITION", "paymentId")
        assert get_user_error(await api.mutate(name, paymentId="pay_none")) == ("NOT_FOUND", "paymentId")
    await api.report_payment(payment, "AUTHORIZED")
    for amount in (0, -1, 1001):
        assert get_user_error(await api.mutate("paymentCapture", **target, amount=amount)) == (
            "INVALID_INPUT",
            "amount",
        )
    assert (await api.mutate("paymentCapture", **target, amount=600))["outcome"] == "APPLIED"
    assert get_user_error(await api.mutate("paymentVoid", **target))[0] == "PAYMENT_IN_PROGRESS"
    order = (await api.report_payment(payment))["payment"]["order"]
    assert (order["status"], order["amountCaptured"]) == ("PAID", 600)

    authorized = await api.start_payment(await api.create_order(captureMode="MANUAL"))
    await api.report_payment(authorized, "AUTHORIZED")
    assert (await api.mutate("paymentVoid", paymentId=authorized["id"]))["outcome"] == "APPLIED"
    assert (await api.report_payment(authorized, "VOIDED"))["payment"]["status"] == "VOIDED"


async def test_underpayment_can_be_accepted_but_not_dismissed(api):
    payment = await api.pay(amount=900)
    assert payment["order"]["status"] == "PAYMENT_PENDING"
    [anomaly] = (await api.get_order(payment["order"]["id"], ANOMALIES))["anomalies"]
    dismissal = await api.mutate("anomalyResolve", anomalyId=anomaly["id"], reason="Close enough")
    assert (get_user_error(dismissal), dismissal["anomaly"]["open"]) == (
        ("ILLEGAL_TRANSITION", "anomalyId"),
        True,
    )

    accepted = await api.mutate("paymentAccept", paymentId=payment["id"])
    assert accepted["payment"]["order"]["status"] == "PAID"
    assert (await api.get_order(payment["order"]["id"], ANOMALIES))["anomalies"] == [
        anomaly | {"open": False}
    ]
    exact = await api.pay()
    assert get_user_error(await api.mutate("paymentAccept", paymentId=exact["id"]))[0] == "ILLEGAL_TRANSITION"


async def test_correction_reverts_order_status_and_ledger_posting(api):
    payment, admin = await api.pay(), await api.as_role("admin")

    async def correct_payment(status, reason):
        return await admin.mutate("paymentCorrect", paymentId=payment["id"], status=status, reason=reason)

    assert get_user_error(await correct_payment("FAILED", " ")) == ("INVALID_INPUT", "reason")
    assert get_user_error(await correct_payment("REFUNDED", "Typo")) == ("ILLEGAL_TRANSITION", "status")
    assert (await correct_payment("FAILED", "The check bounced"))["payment"]["order"][
        "status"
    ] == "PAYMENT_FAILED"
    order = await api.get_order(payment["order"]["id"], "paidBy { id } ledgerEntries { account amount }")
    assert order["paidBy"] is None
    assert [tuple(entry.values()) for entry in order["ledgerEntries"]] == [
        ("gateway:external", 1000),
        ("sales", -1000),
        ("sales", 1000),
        ("gateway:external", -1000),
    ]


async def test_attach_refuses_id_of_wrong_kind_and_names_it(open_api):
    api = await open_api(**WebhookOnlyRazorpay().settings)
    order = await api.create_order()

    for gateway_order_id in ("pay_Ab12", "rfnd_Ab12"):
        fields = {"orderId": order["id"], "gateway": "razorpay", "gatewayOrderId": gateway_order_id}
        payload = await api.mutate("paymentAttach", **fields)
        assert get_user_error(payload) == ("INVALID_INPUT", "gatewayOrderId")
        assert payload["userErrors"][0]["message"].startswith(f"gatewayOrderId '{gateway_order_id}'")
    assert await api.get_order(order["id"], "payments { id }") == {"payments": []}
