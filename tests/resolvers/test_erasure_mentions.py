import base64
from urllib.parse import quote

import pytest

from paystate.db import mentions
from paystate.db.core.connection import open_direct_connection
from paystate.domain.redaction import hash_idempotency_key
from tests.db.releases import FIXTURE_DIRECTORY, load_dump
from tests.support.dumps import dump_database, find_leaks
from tests.support.engine_driver import audit_database
from tests.support.lists import search_orders
from tests.support.postgres import make_key

EMAIL, NUMBER = "asha@example.com", "9876543210"
each_contact = pytest.mark.parametrize(("field", "contact"), [("email", EMAIL), ("phone", NUMBER)])


@pytest.fixture
async def admin(open_api, monkeypatch):
    monkeypatch.setattr(mentions, "_PAGE_SIZE", 3)
    return await (await open_api(sandbox=True)).as_role("admin")


def erase_customer(api, **input):
    return api.mutate("customerErase", "orderIds retainedFields { orderId name }", reason="Asked", **input)


def find_contacts(database_url):
    return find_leaks(dump_database(database_url), texts=[EMAIL], numbers=[NUMBER[2:]])


@each_contact
async def test_contact_only_in_free_text_is_erased(admin, connection, database_url, field, contact):
    metadata = {"to": [base64.b64encode(contact.encode()).decode()], "items": 2}
    order = await admin.create_order(metadata=metadata, customer={"email": "ravi@example.com"})
    await admin.create_order(description=f"For {contact}", customer={"id": contact})
    await admin.create_order(returnUrl=f"https://shop.example/?to={quote(contact)}")
    reason = f"Asked by {contact}"
    await admin.mutate("orderCancel", orderId=(await admin.create_order())["id"], reason=reason)
    await admin.create_refund(await admin.pay(), 100, reason=reason)
    await admin.report_payment(await admin.start_payment(), "FAILED", reason=reason)
    await admin.pay(amount=400)
    anomaly_id = await connection.fetchval("select id from anomalies where open")
    assert (await admin.mutate("anomalyResolve", anomalyId=anomaly_id, reason=reason))["outcome"] == "APPLIED"
    assert find_contacts(database_url)

    erased = await erase_customer(admin, **{field: contact})

    assert (erased["outcome"], erased["orderIds"], erased["retainedFields"]) == ("APPLIED", [], [])
    assert find_contacts(database_url) == []
    assert await admin.get_order(order["id"], "metadata customer { email }") == {
        "metadata": {"to": ["[erased]"], "items": 2},
        "customer": {"email": "ravi@example.com"},
    }
    assert await audit_database(database_url) == []


@each_contact
async def test_erased_keys_and_event_ids_still_deduplicate(admin, connection, database_url, field, contact):
    payment = await admin.start_payment()
    capture = {"eventId": f"paid_{contact}", "bankReference": contact}
    refund = {"idempotencyKey": f"refund-{contact}-1"}
    excess = {"paymentId": payment["id"], "gatewayRefundId": "r-1", "status": "SUCCEEDED", "amount": 5000}
    await admin.report_payment(payment, **capture)
    await admin.create_refund(payment, 100, **refund)
    parked = await admin.mutate("refundReport", **excess, eventId=contact, bankReference=contact)
    assert parked["outcome"] == "PARKED"

    erased = await erase_customer(admin, **{field: contact})
    retries = [
        await admin.report_payment(payment, **capture),
        await admin.create_refund(payment, 100, **refund),
    ]

    assert (erased["outcome"], erased["retainedFields"]) == ("APPLIED", [])
    assert [retry["outcome"] for retry in retries] == ["DUPLICATE", "DUPLICATE"]
    assert await connection.fetchval("select count(*) from refunds") == 1
    assert find_contacts(database_url) == []
    assert await audit_database(database_url) == []


@each_contact
async def test_reference_and_gateway_id_are_reported_as_retained(admin, database_url, field, contact):
    order = await admin.create_order(reference=f"order-{contact}", customer={field: contact})
    await admin.pay(order, gatewayPaymentId=contact)

    payloads = [await erase_customer(admin, **{field: contact}) for _ in range(2)]

    assert [payload["outcome"] for payload in payloads] == ["APPLIED", "IGNORED"]
    for payload in payloads:
        for name in ("orders.reference", "payments.gateway_payment_id"):
            assert {"orderId": order["id"], "name": name} in payload["retainedFields"]
    assert await audit_database(database_url) == []


def test_only_request_keys_with_possible_contact_are_hashed():
    keys = [f"eventId:shop:{NUMBER}", "eventId:shop:event-1", f"externalId:payment:a{NUMBER}b:shop"]
    assert [hash_idempotency_key(key) is not None for key in keys] == [True, False, False]


async def test_sandbox_reports_are_redacted(admin, connection, database_url):
    payment = await admin.start_payment(await admin.create_order(customer={"email": EMAIL}), "sandbox")
    await admin.query(
        "mutation ($id: ID!) { sandboxPay(paymentId: $id, status: FAILED) { outcome } }", id=payment["id"]
    )
    await connection.execute(
        "update sandbox_orders set reports = replace(reports::text, 'The sandbox bank', $1)::json", EMAIL
    )
    get_report = "select reports -> 0 ->> 'reason', reports -> 0 ->> 'status' from sandbox_orders"
    assert EMAIL in (await connection.fetchrow(get_report))[0]

    await erase_customer(admin, email=EMAIL)

    assert tuple(await connection.fetchrow(get_report)) == ("[erased]", "FAILED")
    assert find_contacts(database_url) == []


async def test_database_of_first_release_is_indexed_and_erased(empty_database_url, paystate, open_api):
    url, payer_email = empty_database_url, "payer@example.org"
    load_dump(FIXTURE_DIRECTORY / "0.1.0-api.sql", url)
    async with open_direct_connection(url) as connection:
        await connection.execute(f"""
            update orders set metadata = '{{"to": "{EMAIL}"}}' where reference = 'unpaid';
            update webhooks set body = '{{"email": "{payer_email}"}}' where gateway = 'sandbox'
        """)
        payer_order_id = await connection.fetchval("select id from orders where reference = 'order-3'")
    assert paystate("migrate", env={"PAYSTATE_DATABASE_URL": url}).returncode == 0
    admin = (await open_api(database_url=url, sandbox=True)).with_token(await make_key(url, "admin", "dpo"))
    assert find_contacts(url) == [EMAIL, NUMBER[2:]]

    payloads = [await erase_customer(admin, email=EMAIL)]
    assert await search_orders(admin, payer_email) == [payer_order_id]
    payloads += [await erase_customer(admin, phone=NUMBER), await erase_customer(admin, email=payer_email)]

    assert [(len(p["orderIds"]), p["retainedFields"]) for p in payloads] == [(2, []), (1, []), (1, [])]
    assert find_leaks(dump_database(url), texts=[EMAIL, payer_email], numbers=[NUMBER[2:]]) == []
    assert await audit_database(url) == []
