from paystate.db import retention
from tests.support.engine_driver import audit_database
from tests.support.gateway_driver import DAY, advance_clock
from tests.support.lists import WEBHOOK_ONLY_SETTINGS, read_all, send_webhook

CUSTOMER = {"email": "asha@example.com"}


async def get_erased_flags(api, *orders):
    return [(await api.get_order(order["id"], "customer { email }"))["customer"] is None for order in orders]


async def test_retention_erases_only_old_data_that_is_not_needed(open_api, database_url, monkeypatch):
    monkeypatch.setattr(retention, "BATCH_SIZE", 2)
    api = await open_api(sandbox=True, data_retention="30d", **WEBHOOK_ONLY_SETTINGS)
    api = await api.as_role("admin")
    refunding, disputed, paid, expired = [await api.create_order(customer=CUSTOMER) for _ in range(4)]
    await api.pay(paid)
    await api.create_refund(await api.pay(refunding), 100)
    dispute = {"paymentId": (await api.pay(disputed))["id"], "gatewayDisputeId": "d1", "amount": 1000}
    await api.mutate("disputeReport", **dispute, kind="CHARGEBACK", status="OPEN", eventId="opened")
    await send_webhook(api, "order_1", "invoice.expired", email="old@example.com")
    await send_webhook(api, "order_2", email="pending@example.com", amount="unreadable")
    await advance_clock(api, 29 * DAY)
    recent = await api.create_order(customer=CUSTOMER)
    await send_webhook(api, "order_3", "invoice.expired", email="recent@example.com")
    orders = refunding, disputed, paid, expired, recent
    assert await get_erased_flags(api, *orders) == [False] * 5

    await advance_clock(api, 2 * DAY)
    assert await get_erased_flags(api, *orders) == [False, False, True, True, False]
    bodies = [webhook["body"] for webhook in await read_all(api, "webhooks", select="body")]
    assert ("recent@" in bodies[0], "pending@" in bodies[1], bodies[2]) == (True, True, "")

    await api.mutate("disputeReport", **dispute, kind="CHARGEBACK", status="WON", eventId="won")
    await advance_clock(api, 2 * DAY)
    assert await get_erased_flags(api, *orders) == [False, True, True, True, False]
    assert await audit_database(database_url) == []


async def test_personal_data_is_kept_by_default(open_api):
    api = await open_api(sandbox=True)
    order = await api.create_order(customer=CUSTOMER)
    await advance_clock(api, 360 * DAY)
    assert await get_erased_flags(api, order) == [False]
