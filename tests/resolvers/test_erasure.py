import base64
import hashlib
import hmac
from urllib.parse import quote

import asyncpg
import pytest

from tests.support.api_client import get_user_error
from tests.support.dumps import dump_database, find_leaks
from tests.support.engine_driver import audit_database
from tests.support.lists import (
    WEBHOOK_ONLY_SETTINGS,
    WEBHOOK_SECRET,
    attach_payment,
    get_ids,
    read_all,
    search_orders,
    send_webhook,
)
from tests.support.waiting import wait_until_async

CUSTOMER = {"id": "cus-asha", "email": "Asha@Example.com", "phone": "+91 98765 43210"}
REASON = "Request 17"
EMAIL, NUMBER = "asha@example.com", "9876543210"
PAYER = {"email": "Asha@Example.com", "contact": "+919876543210"}


@pytest.fixture
async def api(open_api):
    return await (await open_api(**WEBHOOK_ONLY_SETTINGS)).as_role("admin", "maya")


def erase_customer(api, **input):
    select = "orderIds unmatchedWebhooks waitingWebhooks retainedFields { orderId name }"
    return api.mutate("customerErase", select, **{"reason": REASON} | input)


async def send_raw_webhook(api, text):
    signature = hmac.new(WEBHOOK_SECRET.encode(), text.encode(), hashlib.sha256).hexdigest()
    url = f"{api.server.url}/webhooks/razorpay"
    response = await api.http.post(url, content=text, headers={"X-Razorpay-Signature": signature})
    assert response.status_code == 200


@pytest.mark.parametrize("field", ["orderId", "customerId", "email", "phone"])
async def test_erasure_removes_all_personal_data(api, connection, database_url, field):
    personal_data = {
        "customer": CUSTOMER,
        "metadata": {"name": "Asha"},
        "returnUrl": "https://shop.example/asha",
    }
    order = await attach_payment(api, "order_1", reference="R-1", **personal_data)
    await connection.execute("""update gateway_orders set client_params = '{"prefill": "asha"}'""")
    fingerprint = await connection.fetchval("select fingerprint from orders")
    await send_webhook(api, "order_1", notes={"name": "Asha"})
    await send_webhook(api, "order_2", email="ASHA@example.com")
    await send_webhook(api, "order_3", "invoice.expired", contact="9876543210")
    await send_webhook(api, "order_4", email="ravi@example.com")
    other = await api.create_order(customer={"email": "ravi@example.com"})
    financial_fields = "status amountNet events { id details } ledgerEntries { account amount }"
    before = await api.get_order(order["id"], financial_fields)

    identifiers = {
        "orderId": order["id"],
        "customerId": " cus-asha",
        "email": "ASHA@example.com ",
        "phone": "09876543210",
    }
    erased = await erase_customer(api, **{field: identifiers[field]})
    assert (erased["outcome"], erased["orderIds"], erased["unmatchedWebhooks"]) == (
        "APPLIED",
        get_ids(order),
        2,
    )
    await send_webhook(api, "order_1", "payment.failed", email="asha@example.com")

    assert find_leaks(dump_database(database_url), texts=["asha", fingerprint], numbers=["76543210"]) == []
    after = await api.get_order(order["id"], financial_fields)
    assert after["events"].pop()["details"] == {"reason": REASON}
    assert after == before
    event = (await api.get_order(order["id"], "events { type source }"))["events"][-1]
    assert event == {"type": "order.customer_erased", "source": "ops:maya"}
    assert [await search_orders(api, text) for text in ("r1", "ravi@example.com")] == [
        get_ids(order),
        get_ids(other),
    ]
    bodies = [webhook["body"] for webhook in await read_all(api, "webhooks", select="body")]
    assert ["ravi" in body for body in bodies if body] == [True]
    assert (await erase_customer(api, orderId=order["id"]))["outcome"] == "DUPLICATE"
    assert await audit_database(database_url) == []


async def test_parked_report_applies_to_erased_order(api):
    order = await api.create_order(reference="1001", customer={"id": "1001", "email": "asha@example.com"})
    await send_webhook(api, "order_1", notes={"name": "Asha"})
    await erase_customer(api, customerId="1001")
    await api.mutate("paymentAttach", orderId=order["id"], gateway="razorpay", gatewayOrderId="order_1")
    assert await api.get_order(order["id"], "status webhooks { body }") == {
        "status": "PAID",
        "webhooks": [{"body": ""}],
    }
    assert await search_orders(api, "1001") == get_ids(order)


async def test_unprocessed_webhook_body_is_redacted_and_counted(api):
    await send_webhook(api, "order_1", email="asha@example.com", amount="unreadable")
    erased = await erase_customer(api, email="asha@example.com")
    assert (erased["unmatchedWebhooks"], erased["waitingWebhooks"]) == (0, 1)
    [webhook] = await read_all(api, "webhooks", select="body")
    assert "unreadable" in webhook["body"]
    assert "asha" not in webhook["body"]


async def test_erasure_rejects_ambiguous_input_and_spares_other_customers(api):
    partner = await api.as_role("partner", "Acme")
    own = await api.create_order(customer=CUSTOMER)
    foreign = await partner.create_order(customer={"id": "cus-asha", "phone": "+1 987 654 3210"})
    await api.create_order(reference="asha@example.com", customer={"id": "CUSASHA"})
    invalid_inputs = [
        ({}, "INVALID_INPUT", "orderId"),
        ({"email": CUSTOMER["email"], "phone": CUSTOMER["phone"]}, "INVALID_INPUT", "orderId"),
        ({"email": "asha"}, "INVALID_INPUT", "email"),
        ({"phone": "none"}, "INVALID_INPUT", "phone"),
        ({"phone": "9876543210"}, "INVALID_INPUT", "phone"),
        ({"customerId": "cus-asha"}, "INVALID_INPUT", "owner"),
        ({"orderId": own["id"], "reason": " "}, "INVALID_INPUT", "reason"),
        ({"orderId": own["id"], "reason": "asha@example.com asked."}, "INVALID_INPUT", "reason"),
        ({"orderId": "ord_none"}, "NOT_FOUND", "orderId"),
        ({"email": "sha@example.com"}, "NOT_FOUND", "email"),
    ]
    for fields, *expected in invalid_inputs:
        assert list(get_user_error(await erase_customer(api, **fields))) == expected, fields
    assert (await erase_customer(api, customerId="cus-asha", owner="acme"))["orderIds"] == get_ids(foreign)
    assert (await erase_customer(api, email="asha@example.com"))["orderIds"] == get_ids(own)


async def test_erasure_removes_name_and_only_descriptions_with_customer_data(api, connection):
    customer = {"name": "Asha Rao", "phone": "९८७६५ ४३२१०"}
    descriptions = ["Gift for ASHA", "Call +91 98765-43210", "Two Sasha lamps"]
    orders = [await api.create_order(customer=customer, description=text) for text in descriptions]
    await send_webhook(api, "order_1", contact="+919876543210")
    await send_webhook(api, "order_2", notes={"name": "Asha Rao"})
    phone = "\u202a+91 98765 43210\u202c"

    refusal = await erase_customer(api, phone=phone, reason="Asha Rao asked")
    erased = await erase_customer(api, phone=phone)

    assert get_user_error(refusal) == ("INVALID_INPUT", "reason")
    assert (erased["orderIds"], erased["unmatchedWebhooks"]) == (get_ids(*orders), 1)
    assert [await api.get_order(order["id"], "description customer { name }") for order in orders] == [
        {"description": text, "customer": None} for text in (None, None, "Two Sasha lamps")
    ]
    terms = await connection.fetch("select term from search_terms where term ~ 'asha|tel:'")
    assert terms == []


async def add_free_text(api, payment, suffix):
    """Store the contacts in the reasons of a refund, a dispute, a parked report and an anomaly."""
    reason = f"{EMAIL.upper()} called from 098765-43210"
    payloads = [await api.create_refund(payment, 100, reason=reason, idempotencyKey=f"refund-{suffix}")]
    report = {"paymentId": payment["id"], "reason": reason}
    dispute = {"gatewayDisputeId": f"d-{suffix}", "kind": "INQUIRY", "status": "OPEN", "amount": 100}
    payloads.append(await api.mutate("disputeReport", **report, **dispute, eventId=f"dispute-{suffix}"))
    refund = {"gatewayRefundId": f"r-{suffix}", "status": "SUCCEEDED", "amount": 5000}
    payloads += [
        await api.mutate("refundReport", **report, **refund, eventId=f"r-{suffix}-{copy}")
        for copy in range(2)
    ]
    assert [payload["outcome"] for payload in payloads[:3]] == ["APPLIED", "APPLIED", "PARKED"]


@pytest.mark.parametrize("identifier", [{"email": EMAIL}, {"phone": NUMBER}], ids=["email", "phone"])
async def test_dump_holds_no_contact_of_payer_without_customer(api, connection, database_url, identifier):
    order = await attach_payment(api, "order_1", description=quote(EMAIL), metadata={"tel": NUMBER})
    await send_webhook(api, "order_1", "payment.failed", id="pay_0", error_description=EMAIL, **PAYER)
    for _ in range(2):
        await send_webhook(api, "order_1", **PAYER)
    await send_webhook(api, "order_2", "payment.failed", error_description=f"Call {NUMBER}")
    await send_webhook(api, "order_3", "invoice.expired", token=base64.b64encode(EMAIL.encode()).decode())
    await send_raw_webhook(api, r'{"truncated": "\u0061sha\u0040example.com", "x": "+91 (98765) 43210')
    await send_raw_webhook(api, "email=asha%40example.com&tel=%2B91+98765+43210&raw=98765 43210")
    payment = (await api.get_order(order["id"], "payments { id }"))["payments"][-1]
    await add_free_text(api, payment, "before")
    for [anomaly_id] in await connection.fetch("select id from anomalies where open"):
        await api.mutate("anomalyResolve", anomalyId=anomaly_id, reason=f"Wrote to {EMAIL}")
    hashes = "select fingerprint from idempotency_keys union select digest from webhooks where digest > ''"
    secrets = [EMAIL, *(row[0] for row in await connection.fetch(hashes))]
    assert find_leaks(dump_database(database_url), texts=secrets, numbers=[NUMBER]) == [*secrets, NUMBER]
    assert [await search_orders(api, text) for text in (EMAIL, NUMBER)] == [get_ids(order)] * 2

    assert (await erase_customer(api, **identifier))["orderIds"] == get_ids(order)
    await connection.execute("update gateway_orders set client_params = $1", f'{{"description": "{NUMBER}"}}')
    await send_webhook(api, "order_1", "payment.failed", id="pay_9", error_description=EMAIL, **PAYER)
    await send_webhook(api, "order_1", "invoice.expired", **PAYER)
    await send_webhook(api, "order_1", amount="unreadable", **PAYER)
    await add_free_text(api, payment, "after")

    assert find_leaks(dump_database(database_url), texts=secrets, numbers=[NUMBER[2:]]) == []
    assert await connection.fetchval("select count(*) from parked_reports where order_id is not null") == 2
    assert await connection.fetchval("select count(*) from idempotency_keys where fingerprint <> ''") == 0
    retry = await api.create_refund(payment, 100, reason=EMAIL, idempotencyKey="refund-before")
    assert retry["outcome"] == "DUPLICATE"
    assert await audit_database(database_url) == []


async def test_redacted_webhook_is_applied_by_its_retry(api, connection, database_url):
    order = await attach_payment(api, "order_1")
    await send_webhook(api, "order_1", amount="unreadable", **PAYER)
    await erase_customer(api, email=EMAIL)
    await connection.execute("""
        update webhooks set retry_at = received_at,
            body = convert_to(replace(convert_from(body, 'utf8'), '"unreadable"', '1000'), 'utf8')
    """)

    await wait_until_async(lambda: connection.fetchval("select status = 'PAID' from orders"))
    assert (await api.get_order(order["id"]))["amountCaptured"] == 1000
    assert find_leaks(dump_database(database_url), texts=[EMAIL], numbers=[NUMBER[2:]]) == []


async def test_order_of_other_customer_loses_only_payer_data(api, database_url):
    order = await attach_payment(api, "order_1", customer={"email": "ravi@example.com"}, metadata={"a": 1})
    await send_webhook(api, "order_1", "payment.failed", id="pay_0", error_description=EMAIL, **PAYER)
    await send_webhook(api, "order_1", email="ravi@example.com")
    await api.as_role("partner", "Acme")
    assert get_user_error(await erase_customer(api, email=EMAIL, owner="acme")) == ("NOT_FOUND", "email")

    erased = await erase_customer(api, email=EMAIL)

    assert (erased["outcome"], erased["orderIds"]) == ("APPLIED", [])
    assert find_leaks(dump_database(database_url), texts=[EMAIL], numbers=[NUMBER[2:]]) == []
    stored = await api.get_order(order["id"], "customer { email } metadata webhooks { body }")
    assert (stored["customer"], stored["metadata"]) == ({"email": "ravi@example.com"}, {"a": 1})
    assert sorted("ravi" in webhook["body"] for webhook in stored["webhooks"]) == [False, True]


async def test_webhooks_of_earlier_release_are_indexed(api, connection):
    orders = [await attach_payment(api, f"order_{number}") for number in range(2)]
    await send_webhook(api, "order_0", email="ravi@example.com", contact="+1 987 654 3210")
    await send_webhook(api, "order_1", **PAYER)
    reset_index = "update webhooks set contacts = null; update privacy_jobs set last_id = '', due_at = "
    await connection.execute(reset_index + "now()")
    await wait_until_async(lambda: search_orders(api, "ravi@example.com"))
    assert await search_orders(api, "+91 98765 43210") == get_ids(orders[1])

    await connection.execute(reset_index + "'2100-01-01'")
    assert get_user_error(await erase_customer(api, phone=NUMBER)) == ("INVALID_INPUT", "phone")
    assert (await erase_customer(api, email=EMAIL))["orderIds"] == get_ids(orders[1])


async def test_events_allow_no_edit_except_redaction(api, connection):
    await api.create_refund(await api.pay(), 100, reason="Damaged")
    for assignment in [
        """details = details::jsonb || '{"reason": "Other"}'""",
        """details = details::jsonb || '{"reason": "[erased]", "amount": 1}'""",
        """details = details::jsonb || '{"message": "[erased]"}'""",
        """details = details::jsonb || '{"reason": "[erased]"}', source = 'other'""",
        "details = null",
    ]:
        with pytest.raises(asyncpg.CheckViolationError):
            await connection.execute(f"update events set {assignment} where details ->> 'reason' = 'Damaged'")
