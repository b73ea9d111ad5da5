import pytest

from tests.support.api_client import expect_api_error, get_user_error
from tests.support.engine_driver import audit_database
from tests.support.gateway_driver import call_checkout, simulate_payment
from tests.support.lists import get_ids, read_ids

ALL_TIME = 'from: "2000-01-01T00:00:00Z", before: "2100-01-01T00:00:00Z"'
REFUNDS = "refund { id } refunds { id status amount payment { id } }"


@pytest.fixture
async def api(open_api):
    return await open_api(sandbox=True)


async def pay_part(api, order, amount):
    return (await api.report_payment(await api.start_payment(order, amount=amount)))["payment"]


def refund_order(api, order, amount, key="refund-1"):
    return api.mutate("refundCreate", REFUNDS, orderId=order["id"], amount=amount, idempotencyKey=key)


async def test_checkout_charges_amount_due_and_order_is_paid_once(api, database_url):
    order = await api.create_order(10_000, description="Sofa")
    browser = api.with_token(order["checkoutToken"])
    await pay_part(api, order, 3000)

    assert (
        await browser.query(
            "{ checkout { status canPay amount amountDue description payments { status amount } } }"
        )
    )["checkout"] == {
        "status": "PARTIALLY_PAID",
        "canPay": True,
        "amount": 10_000,
        "amountDue": 7000,
        "description": "Sofa",
        "payments": [{"status": "CAPTURED", "amount": 3000}],
    }
    assert await read_ids(api, "orders", "filter: { statuses: [PARTIALLY_PAID] }") == get_ids(order)
    assert (await api.query(f"{{ totals({ALL_TIME}) {{ ordersPaid captured }} }}"))["totals"] == [
        {"ordersPaid": 0, "captured": 3000}
    ]

    await call_checkout(browser, 'checkoutPay(gateway: "sandbox")')
    balance = (await api.get_order(order["id"], "payments { id amount }"))["payments"][-1]
    assert balance["amount"] == 7000
    await simulate_payment(api, balance["id"], "CAPTURED")

    paid = await api.get_order(order["id"], "status amountDue amountNet paidBy { id } events { type }")
    assert paid.pop("events").count({"type": "order.paid"}) == 1
    assert paid == {"status": "PAID", "amountDue": 0, "amountNet": 10_000, "paidBy": {"id": balance["id"]}}
    assert await api.query(f"""{{
        totals({ALL_TIME}) {{ ordersPaid net }}
        gatewayStats({ALL_TIME}) {{ gateway captured }}
        queueSizes {{ openAnomalies stuckRefunds }}
    }}""") == {
        "totals": [{"ordersPaid": 1, "net": 10_000}],
        "gatewayStats": [{"gateway": "external", "captured": 1}, {"gateway": "sandbox", "captured": 1}],
        "queueSizes": {"openAnomalies": 0, "stuckRefunds": 0},
    }
    assert await audit_database(database_url) == []


async def test_payment_start_validates_amount_and_includes_it_in_fingerprint(api):
    order = await api.create_order(10_000)
    await pay_part(api, order, 3000)
    request = {"orderId": order["id"], "gateway": "external", "idempotencyKey": "part-2"}

    for amount, expected_text in ((7001, "70.01"), (0, "0"), (-5, "-5")):
        payload = await api.mutate("paymentStart", **request, amount=amount)
        assert get_user_error(payload) == ("INVALID_INPUT", "amount")
        assert expected_text in payload["userErrors"][0]["message"]
    outcomes = [(await api.mutate("paymentStart", **request, amount=2000))["outcome"] for _ in range(2)]
    assert outcomes == ["APPLIED", "DUPLICATE"]
    for amount in (2001, None):
        payload = await api.mutate("paymentStart", **request, amount=amount)
        assert get_user_error(payload) == ("IDEMPOTENCY_CONFLICT", "idempotencyKey")


async def test_order_refund_is_spread_newest_first_and_replays_same_refunds(api, database_url):
    order = await api.create_order(10_000)
    deposit, balance = await pay_part(api, order, 3000), await pay_part(api, order, 7000)

    await api.report_payment(balance, gatewayPaymentId="first")
    await api.report_payment(balance, gatewayPaymentId="duplicate")
    payments = (await api.get_order(order["id"], "payments { paysOrder }"))["payments"]
    assert [payment["paysOrder"] for payment in payments] == [True, True, False]

    first = await refund_order(api, order, 8000)
    assert [(refund["payment"]["id"], refund["amount"]) for refund in first["refunds"]] == [
        (balance["id"], 7000),
        (deposit["id"], 1000),
    ]
    assert first["refund"]["id"] == first["refunds"][0]["id"]
    excess = await refund_order(api, order, 2001, "refund-2")
    assert (get_user_error(excess), excess["refunds"]) == (("AMOUNT_EXCEEDS_REFUNDABLE", "amount"), [])
    assert len((await refund_order(api, order, 500, "refund-2"))["refunds"]) == 1
    assert await refund_order(api, order, 8000) == first | {"outcome": "DUPLICATE"}
    assert get_user_error(await refund_order(api, order, 7999))[0] == "IDEMPOTENCY_CONFLICT"
    assert get_user_error(await refund_order(await api.as_role("partner"), order, 1)) == (
        "NOT_FOUND",
        "orderId",
    )
    for ids in ({}, {"orderId": order["id"], "paymentId": deposit["id"]}):
        payload = await api.mutate("refundCreate", REFUNDS, amount=1, idempotencyKey="refund-3", **ids)
        assert (get_user_error(payload), payload["refunds"]) == (("INVALID_INPUT", "paymentId"), [])
    assert await audit_database(database_url) == []


async def test_order_refund_waits_for_gateway_of_every_part(api):
    order = await api.create_order(10_000)
    await simulate_payment(api, (await api.start_payment(order, "sandbox", amount=3000))["id"], "CAPTURED")
    await pay_part(api, order, 7000)

    refunds = (await refund_order(api, order, 10_000))["refunds"]

    assert [refund["status"] for refund in refunds] == ["REQUESTED", "SUCCEEDED"]


async def test_order_refund_reserves_nothing_if_key_lacks_one_gateway(api):
    await api.as_role("partner", gateways=["sandbox"])  # The owner has the grant, but the next key lacks it.
    partner = await api.as_role("partner")
    order = await partner.create_order(10_000)
    await simulate_payment(api, (await api.start_payment(order, "sandbox", amount=3000))["id"], "CAPTURED")
    await pay_part(partner, order, 7000)

    error = await expect_api_error(refund_order(partner, order, 10_000))

    assert error.code == "FORBIDDEN"
    assert await api.get_order(order["id"], "refunds { id }") == {"refunds": []}


async def test_reported_discount_and_surcharge_explain_charged_amount(api, database_url):
    order = await api.create_order(10_000)
    payment = await api.start_payment(order)
    invalid_inputs = [
        ({"amountDiscount": 1000}, "amount"),
        ({"amount": 9000, "amountDiscount": -1}, "amountDiscount"),
        ({"amount": 9000, "amountSurcharge": 9001}, "amountSurcharge"),
    ]
    for fields, field in invalid_inputs:
        assert get_user_error(await api.report_payment(payment, **fields)) == ("INVALID_INPUT", field)

    await api.report_payment(payment, amount=9236, amountDiscount=1000, amountSurcharge=236)

    select = "status anomalies { kind } paidBy { amountDiscount amountSurcharge amountRefundable }"
    assert await api.get_order(order["id"], select) == {
        "status": "PAID",
        "anomalies": [],
        "paidBy": {"amountDiscount": 1000, "amountSurcharge": 236, "amountRefundable": 9236},
    }
    assert await audit_database(database_url) == []
