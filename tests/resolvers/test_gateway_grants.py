"""A new payment can use only the gateway accounts of the order's owner."""

from datetime import timedelta

import pytest

from paystate.db.admin.migrate import MIGRATIONS
from paystate.db.auth import list_keys, revoke_grant, rotate_key
from tests.gateways.fakes.razorpay import FakeRazorpay
from tests.support.api_client import expect_api_error, get_user_error
from tests.support.gateway_driver import build_account_settings
from tests.support.streams import subscribe_over_websocket
from tests.support.waiting import wait_until_async

PAY = "mutation ($gateway: String!) { checkoutPay(gateway: $gateway) { userErrors { code } } }"


@pytest.fixture
async def shop(open_api):
    """The client of the owner `backend`, on a server with the accounts `rzp_b` and `sandbox`."""
    async with FakeRazorpay() as gateway:
        account = build_account_settings(gateway) | {"kind": "razorpay"}
        yield await open_api(sandbox=True, gateways={"rzp_b": account})


async def get_checkout_gateways(api, order):
    data = await api.with_token(order["checkoutToken"]).query("{ checkout { gateways } }")
    return data["checkout"]["gateways"]


async def wait_for_checkout_gateways(api, order, expected):
    async def has_expected_gateways():
        return await get_checkout_gateways(api, order) == expected

    await wait_until_async(has_expected_gateways)


async def assert_gateway_is_forbidden(api, order, gateway):
    for request in (
        api.with_token(order["checkoutToken"]).query(PAY, gateway=gateway),
        api.start_payment(order, gateway),
        api.mutate("paymentAttach", orderId=order["id"], gateway=gateway, gatewayOrderId="order_1"),
    ):
        assert (await expect_api_error(request)).code == "FORBIDDEN"
    assert await api.get_order(order["id"], "payments { id }") == {"payments": []}


async def test_partner_account_is_neither_offered_nor_accepted_for_shop(shop):
    order = await shop.create_order()
    assert await get_checkout_gateways(shop, order) == ["rzp_b", "sandbox"]

    bolt = await shop.as_role("partner", "bolt", ["rzp_b"])

    await wait_for_checkout_gateways(shop, order, ["sandbox"])
    subscription = "subscription { checkoutUpdates { gateways } }"
    async with subscribe_over_websocket(shop.server, order["checkoutToken"], subscription) as stream:
        assert (await stream.read_result())["data"] == {"checkoutUpdates": {"gateways": ["sandbox"]}}
    assert await shop.query("{ gateways }") == {"gateways": ["external", "sandbox"]}
    await assert_gateway_is_forbidden(shop, order, "rzp_b")
    assert (await expect_api_error(shop.create_order(gateways=["rzp_b"]))).code == "FORBIDDEN"

    partner_order = await bolt.create_order()
    assert await get_checkout_gateways(bolt, partner_order) == ["rzp_b"]
    await assert_gateway_is_forbidden(shop, partner_order, "sandbox")
    assert (await shop.start_payment(partner_order, "rzp_b"))["gateway"] == "rzp_b"


async def test_owner_with_payments_keeps_account_until_its_grant_is_revoked(shop, connection):
    payment, order = await shop.start_payment(gateway="sandbox"), await shop.create_order()
    terms = {"reference": "limited", "amount": 1, "currency": "INR", "gateways": ["sandbox"]}
    await shop.mutate("orderCreate", **terms)

    await shop.as_role("partner", "bolt", ["rzp_b", "sandbox"])
    await wait_for_checkout_gateways(shop, order, ["sandbox"])

    await revoke_grant(connection, "backend", "sandbox")
    await rotate_key(connection, "bolt", timedelta())
    shop.server.app.services.keys.clear()
    assert await get_checkout_gateways(shop, order) == []
    assert (await shop.mutate("orderCreate", **terms))["outcome"] == "DUPLICATE"
    capture = "mutation ($id: ID!) { sandboxPay(paymentId: $id, status: CAPTURED) { payment { status } } }"
    assert (await shop.query(capture, id=payment["id"]))["sandboxPay"]["payment"]["status"] == "CAPTURED"
    assert not (await shop.mutate("paymentCheck", paymentId=payment["id"]))["userErrors"]
    assert (await shop.create_refund(payment, 100))["outcome"] == "APPLIED"


async def test_order_gateways_narrow_and_sort_choice(shop):
    order = await shop.create_order(gateways=[" Sandbox", "external", "rzp_b", "sandbox"])
    assert await get_checkout_gateways(shop, order) == ["sandbox", "rzp_b"]

    order = await shop.create_order(gateways=["sandbox"])
    assert await shop.get_order(order["id"], "gateways") == {"gateways": ["sandbox"]}
    await assert_gateway_is_forbidden(shop, order, "rzp_b")
    assert (await shop.pay(order))["order"]["status"] == "PAID"

    terms = {"reference": order["reference"], "amount": 1000, "currency": "INR"}
    for fields, expected in [
        ({"gateways": ["rzp_b"]}, ("IDEMPOTENCY_CONFLICT", "reference")),
        ({"gateways": []}, ("INVALID_INPUT", "gateways")),
        ({"gateways": ["paypal"], "reference": "new"}, ("GATEWAY_UNKNOWN", "gateways")),
    ]:
        assert get_user_error(await shop.mutate("orderCreate", **terms | fields)) == expected


async def test_upgrade_grants_partner_account_to_owners_with_payments_on_it(shop, connection):
    for gateway in ("rzp_b", "sandbox", "external"):
        await shop.start_payment(gateway=gateway)
    await (await shop.as_role("backend", "outlet")).start_payment(gateway="sandbox")
    await shop.as_role("partner", "bolt")
    await connection.execute("""
        update api_keys set gateways = '{rzp_b}' where name = 'bolt';
        alter table orders drop gateways
    """)

    await connection.execute((MIGRATIONS / "0013_gateway_grants.sql").read_text())

    grants = {key.name: key.gateways for key in await list_keys(connection)}
    assert grants == {"backend": ("rzp_b",), "bolt": ("rzp_b",), "outlet": ()}
