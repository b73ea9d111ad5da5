import json
import unicodedata

import pytest

from paystate.domain.phones import normalize_phone
from tests.support.lists import (
    WEBHOOK_ONLY_SETTINGS,
    attach_payment,
    get_ids,
    read_ids,
    search_orders,
    send_webhook,
)
from tests.support.migrations import repeat_read_migration


@pytest.fixture
async def api(open_api):
    return await open_api(**WEBHOOK_ONLY_SETTINGS)


async def test_orders_are_filtered_and_paginated_newest_first(api):
    partner = await api.as_role("partner")
    unpaid, paid_last, refunded = [await api.create_order() for _ in range(3)]
    foreign = await partner.create_order()
    payment = await api.pay(refunded, occurredAt="2020-03-01T00:00:00Z")
    await api.pay(paid_last, occurredAt="2020-03-02T00:00:00Z")
    for _ in range(3):
        await api.create_refund(payment, 10)
    created_at = json.dumps((await api.get_order(refunded["id"], "createdAt"))["createdAt"])
    expected = {
        "": [foreign, refunded, paid_last, unpaid],
        'search: " ", statuses: []': [foreign, refunded, paid_last, unpaid],
        "statuses: [PENDING_PAYMENT, PENDING_PAYMENT]": [foreign, unpaid],
        "refundStatuses: [REQUESTED, FAILED]": [refunded],
        "refundStatuses: [REQUESTED], statuses: [EXPIRED]": [],
        f"createdFrom: {created_at}": [foreign, refunded],
        f"createdBefore: {created_at}": [paid_last, unpaid],
        'paidFrom: "2020-03-01T00:00:00Z"': [paid_last, refunded],
        'paidBefore: "2020-03-02T00:00:00Z"': [refunded],
        f'search: "{unpaid["id"]}", statuses: [PAID]': [],
        f'search: "{refunded["id"]}", refundStatuses: [REQUESTED]': [refunded],
    }
    for order_filter, orders in expected.items():
        arguments = f"filter: {{ {order_filter} }}"
        assert await read_ids(api, "orders", arguments, first=1) == get_ids(*orders), order_filter
        assert await read_ids(partner, "orders", arguments) == get_ids(*[foreign] * (foreign in orders)), (
            order_filter
        )


async def test_search_matches_every_identifier_and_format(api):
    await api.create_order(reference="INV-2027/00420", customer={"email": "joasha.rao@example.com"})
    customer = {"id": "Cus_77", "email": "Asha.Rao@Example.com", "phone": "+91 98765-43210"}
    order = await attach_payment(api, "order_Ab12", reference="INV-2027/0042", customer=customer)
    await send_webhook(api, "order_Ab12", event_id="EvT9xQ", acquirer_data={"rrn": "412345678901"})
    await send_webhook(api, "order_Ab12", "payment.failed")
    other_payment = await api.pay(await api.create_order())
    refund = (await api.create_refund(other_payment, 5))["refund"]
    report = {"gatewayDisputeId": "dp_1", "status": "OPEN", "amount": 5, "eventId": "e"}
    dispute = (await api.mutate("disputeReport", paymentId=other_payment["id"], **report))["dispute"]
    children = await api.get_order(
        order["id"],
        "payments { id } events { id } webhooks { id } anomalies { id } ledgerEntries { id: postingId }",
    )
    assert all(children.values())
    search_texts = [records[-1]["id"] for records in children.values()] + [
        *(order["id"], f" {order['id'].upper()}\n", order["id"][4:]),
        *("#inv 2027 0042", "cus-77", "ORDER_AB12", "pay_Ab12", "evt9xq", "4123 4567 8901"),
        *("asha.rao@example.com", "Asha <ASHA.RAO@example.com>", "mailto:asha.rao@example.com."),
        *("9876543210", "098765 43210", "0091 9876543210", "\u202a+91 (98765) 43210\u202c", "९८७६५४३२१०"),
    ]
    partner = await api.as_role("partner")
    for text in search_texts:
        assert await search_orders(api, text) == get_ids(order), text
        assert await search_orders(partner, text) == [], text
    for text in (refund["id"], dispute["id"], "DP_1"):
        assert await search_orders(api, text) == get_ids(other_payment["order"])
    for text in ("%", "INV", "' or true --", "{}", "+1 987 654 3210", "9976543210", "\u200b"):
        assert await search_orders(api, text) == [], text


async def test_phone_search_paginates_past_other_country_codes(api):
    phones = ["+44 (0)20 7946 0958", "+1 207 946 0958", "020 7946 0958", "+61 79460958", "00442079460958"]
    orders = [await api.create_order(customer={"phone": phone}) for phone in phones]
    assert await search_orders(api, "+442079460958") == get_ids(*orders[::-2])


async def test_search_finds_customer_name_and_pasted_phone_numbers(api):
    phones = ["\u202a+91 90000 12345\u202c", "९०००० १२३४५", "+91 90000 12345 ext. 12"]
    orders = [await api.create_order(customer={"phone": phone}) for phone in phones]
    named = await api.create_order(customer={"name": "Asha Rao"})

    for text in (*phones, "090000-12345"):
        assert await search_orders(api, text) == get_ids(*orders[::-1]), text
    assert await search_orders(api, "asha  RAO") == get_ids(named)
    assert await api.get_order(named["id"], "customer { name }") == {"customer": {"name": "Asha Rao"}}


async def test_phone_migration_replaces_search_terms_of_earlier_release(api, connection):
    old_terms = {
        "९०००० १२३४५": "tel:",
        "+91 90000 12345 x12": "tel:01234512",
        "(0)90000 12345": "tel:00012345",
    }
    orders = [await api.create_order(customer={"phone": phone}) for phone in old_terms]
    sql = "update search_terms set term = $1 where subject_id = $2 and term like 'tel:%'"
    await connection.executemany(sql, list(zip(old_terms.values(), get_ids(*orders), strict=True)))

    await repeat_read_migration(connection)

    assert await search_orders(api, "+919000012345") == get_ids(*orders[::-1])
    terms = await connection.fetch("select distinct term from search_terms where term like 'tel:%'")
    assert [row["term"] for row in terms] == ["tel:00012345"]


async def test_database_normalizes_phone_numbers_like_parser(connection):
    scripts = [chr(code) for code in range(0x20000) if unicodedata.decimal(chr(code), None) == 7]
    phones = ["tel:+44 (0)20 7946 0958;ext=12", "\uff0b1 415\u00a0555 2671 (X3)", "none", "".join(scripts)]
    rows = await connection.fetch("select normalize_phone(phone) from unnest($1::text[]) phone", phones)
    assert [row[0] for row in rows] == list(map(normalize_phone, phones))
