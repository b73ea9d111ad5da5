import asyncio

from paystate.resolvers.core.validation import (
    MAX_METADATA_BYTES,
    MAX_NAME_LENGTH,
    MAX_REASON_LENGTH,
    MAX_URL_LENGTH,
)
from tests.support.api_client import expect_api_error, get_user_error

ORDER_INPUT = {"reference": "A-1", "amount": 1000, "currency": "INR"}
REFERENCE_QUERY = (
    "query ($reference: String, $owner: String) { order(reference: $reference, owner: $owner) { id } }"
)


async def test_order_create_stores_input_and_deduplicates_after_normalization(api):
    terms = {
        "amount": 2**53 - 1,
        "currency": "INR",
        "metadata": {"items": [1, 2.5, None, "चाय"], "big": 2**70},
        "returnUrl": "https://shop.example/Done?a=1",
        "captureMode": "MANUAL",
        "latePayment": "REFUND",
        "expiresAt": "2130-01-31T13:00:00+00:00",
        "reference": "A-1",
    }
    select = (
        f"order {{ id owner status customer {{ externalId email phone }} {' '.join(terms)} }} checkoutToken"
    )
    first = await api.mutate("orderCreate", select, **terms, customer={"email": "a@example.com"})
    assert first["outcome"] == "APPLIED"
    assert first["order"] == terms | {
        "id": first["order"]["id"],
        "owner": "backend",
        "status": "PENDING_PAYMENT",
        "customer": {"externalId": None, "email": "a@example.com", "phone": None},
    }

    unnormalized = terms | {
        "reference": " A-1\n",
        "currency": " inr ",
        "returnUrl": " HTTPS://shop.example/Done?a=1 ",
        "expiresAt": "2130-01-31 18:30 +05:30",
        "metadata": dict(reversed(terms["metadata"].items())),
        "customer": {"id": "", "email": " a@example.com ", "phone": "  "},
    }
    retry = await api.mutate("orderCreate", select, **unnormalized)
    assert (retry["outcome"], retry["order"]) == ("DUPLICATE", first["order"])
    checkout = await api.with_token(retry["checkoutToken"]).query(
        "{ checkout { id canPay payment { status } } }"
    )
    assert checkout["checkout"] == {"id": first["order"]["id"], "canPay": True, "payment": None}

    other = await api.mutate("orderCreate", select, **terms | {"amount": 5})
    assert get_user_error(other) == ("IDEMPOTENCY_CONFLICT", "reference")
    assert (other["order"], other["checkoutToken"]) == (None, None)


async def test_invalid_order_input_names_field_and_creates_nothing(api, connection):
    invalid_values = {
        "amount": [-1],
        "currency": ["", "RUPEES", "₹", "XAU"],
        "reference": ["", "  ", "a\nb", "x" * (MAX_NAME_LENGTH + 1)],
        "metadata": ["x" * (MAX_METADATA_BYTES - 1)],
        "returnUrl": [
            "javascript:alert(1)",
            "ht\ttps://shop.example",
            "shop.example/done",
            "//shop.example",
            "https://",
            "https://shop.example:port",
            "https://[shop",
            "https://shop.example\\@other.example",
            "https://shop.example/" + "x" * MAX_URL_LENGTH,
        ],
        "expiresAt": ["2020-01-01T00:00:00Z", "9999-12-31T23:59:59Z"],
        "holdUntil": ["0001-01-01T00:00:00Z"],
    }
    for field, values in invalid_values.items():
        for value in values:
            payload = await api.mutate("orderCreate", **ORDER_INPUT | {field: value})
            assert get_user_error(payload) == ("INVALID_INPUT", field), value
    long_email = {"email": "x" * (MAX_NAME_LENGTH + 1)}
    assert (
        get_user_error(await api.mutate("orderCreate", **ORDER_INPUT, customer=long_email))[1]
        == "customer.email"
    )

    for field, value in [("amount", 10.5), ("amount", 2**53), ("expiresAt", "2130-01-01T10:00:00")]:
        error = await expect_api_error(api.mutate("orderCreate", **ORDER_INPUT | {field: value}))
        assert error.code == "INVALID_INPUT" and field in error.message
    assert await connection.fetchval("select count(*) from orders") == 0


async def test_input_at_length_limits_is_accepted(api):
    reference, metadata = "\U0001f4b8" * MAX_NAME_LENGTH, "x" * (MAX_METADATA_BYTES - 2)
    order = await api.create_order(reference=reference, metadata=metadata)
    assert await api.get_order(order["id"], "reference metadata") == {
        "reference": reference,
        "metadata": metadata,
    }
    too_long = await api.mutate("orderCancel", orderId=order["id"], reason="x" * (MAX_REASON_LENGTH + 1))
    assert get_user_error(too_long) == ("INVALID_INPUT", "reason")
    canceled = await api.mutate("orderCancel", orderId=order["id"], reason="x" * MAX_REASON_LENGTH)
    assert canceled["order"]["status"] == "CANCELLED"
    assert (await api.create_order(amount=0))["status"] == "PAID"


async def test_order_amend_validates_version_amount_and_status(api):
    order = await api.create_order()
    target = {"orderId": f" {order['id'].upper()} "}
    amended = await api.mutate("orderAmend", **target, amount=1500, expectedVersion=1)
    assert (amended["order"]["amount"], amended["order"]["version"]) == (1500, 2)
    stale = await api.mutate("orderAmend", **target, amount=900, expectedVersion=1)
    assert get_user_error(stale) == ("VERSION_CONFLICT", "expectedVersion")
    assert stale["order"] == amended["order"]
    assert get_user_error(await api.mutate("orderAmend", **target, amount=-1)) == ("INVALID_INPUT", "amount")
    assert get_user_error(await api.mutate("orderAmend", orderId="ord_none", amount=1)) == (
        "NOT_FOUND",
        "orderId",
    )
    await api.report_payment(await api.start_payment(order), "PENDING")
    assert get_user_error(await api.mutate("orderAmend", **target, amount=900))[0] == "PAYMENT_IN_PROGRESS"


async def test_order_is_fulfilled_by_one_idempotency_key_and_can_be_returned(api):
    order = await api.create_order()
    target = {"orderId": order["id"]}
    unpaid = await api.mutate(
        "orderFulfill", "order { anomalies { kind open } }", **target, idempotencyKey="0"
    )
    assert get_user_error(unpaid) == ("ILLEGAL_TRANSITION", "orderId")
    assert unpaid["order"]["anomalies"] == [{"kind": "ILLEGAL_TRANSITION", "open": False}]

    await api.pay(order)
    payloads = await asyncio.gather(
        *(api.mutate("orderFulfill", **target, idempotencyKey=key) for key in "01234")
    )
    outcomes = [payload["outcome"] for payload in payloads]
    assert sorted(outcomes) == ["APPLIED"] + ["REFUSED"] * 4
    applied_key = f" {outcomes.index('APPLIED')} "
    assert (await api.mutate("orderFulfill", **target, idempotencyKey=applied_key))["outcome"] == "DUPLICATE"
    reused = await api.mutate("orderReturn", **target, idempotencyKey=applied_key)
    assert get_user_error(reused) == ("IDEMPOTENCY_CONFLICT", "idempotencyKey")
    assert get_user_error(await api.mutate("orderCancel", **target)) == ("ILLEGAL_TRANSITION", "orderId")
    assert (await api.mutate("orderReturn", **target, idempotencyKey=""))["order"]["status"] == "RETURNED"


async def test_cancellation_records_source_and_reason_and_creates_refund(api):
    order = (await api.pay())["order"]
    support = await api.as_role("support", "asha")
    select = f"""order {{
        refunds {{ origin amount }} events(afterVersion: {order["version"]}) {{ type source details }}
    }}"""
    canceled = (await support.mutate("orderCancel", select, orderId=order["id"], reason=" No stock "))[
        "order"
    ]
    assert canceled["refunds"] == [{"origin": "AUTOMATIC", "amount": 1000}]
    assert canceled["events"][0] == {
        "type": "order.cancelled_after_payment",
        "source": "ops:asha",
        "details": {"reason": "No stock"},
    }


async def test_reference_lookup_prefers_callers_own_order(api):
    async def find_order_id(client, **variables):
        order = (await client.query(REFERENCE_QUERY, **{"reference": " A-1 "} | variables))["order"]
        return order and order["id"]

    acme, viewer = await api.as_role("partner", "acme"), await api.as_role("viewer")
    own = (await api.create_order(**ORDER_INPUT))["id"]
    assert [await find_order_id(client) for client in (api, viewer, acme)] == [own, own, None]

    foreign = (await acme.create_order(**ORDER_INPUT))["id"]
    assert [await find_order_id(client) for client in (api, acme)] == [own, foreign]
    ambiguous = await expect_api_error(find_order_id(viewer))
    assert ambiguous.code == "INVALID_INPUT" and "acme, backend" in ambiguous.message
    assert [await find_order_id(viewer, owner="Acme"), await find_order_id(acme, owner="backend")] == [
        foreign,
        None,
    ]
    assert (
        await expect_api_error(find_order_id(api, reference=""))
    ).message == "Provide either `id` or `reference`."
    assert (await expect_api_error(find_order_id(api, reference="x" * 1000))).code == "INVALID_INPUT"


async def test_reference_lookup_finds_owner_with_uppercase_name(api):
    partner = await api.as_role("partner", "Acme Ltd")
    await api.create_order(**ORDER_INPUT)
    order = await partner.create_order(**ORDER_INPUT)
    for owner in ("Acme Ltd", "acme ltd", " ACME LTD "):
        data = await api.query(REFERENCE_QUERY, reference="A-1", owner=owner)
        assert data == {"order": {"id": order["id"]}}, owner
    assert await api.query(REFERENCE_QUERY, reference="A-1", owner="Acme") == {"order": None}


async def test_description_and_customer_name_are_part_of_order_fingerprint(api):
    fields = {"reference": "R-1", "amount": 1000, "currency": "INR", "description": " Sofa "}
    first = await api.mutate("orderCreate", "order { description }", **fields)
    assert (first["outcome"], first["order"]) == ("APPLIED", {"description": "Sofa"})
    assert (await api.mutate("orderCreate", **fields))["outcome"] == "DUPLICATE"
    for change in ({"description": None}, {"customer": {"name": "Asha"}}):
        payload = await api.mutate("orderCreate", **fields | change)
        assert get_user_error(payload) == ("IDEMPOTENCY_CONFLICT", "reference")
    too_long = await api.mutate("orderCreate", **fields | {"description": "x" * 256})
    assert get_user_error(too_long) == ("INVALID_INPUT", "description")
