import pytest

from tests.support.lists import (
    WEBHOOK_ONLY_SETTINGS,
    attach_payment,
    get_ids,
    read_all,
    read_ids,
    send_webhook,
)


@pytest.fixture
async def api(open_api):
    return await open_api(**WEBHOOK_ONLY_SETTINGS)


async def test_webhooks_and_unmatched_reports_are_filtered(api):
    await attach_payment(api, "order_1")
    await send_webhook(api, "order_1")
    await send_webhook(api, "order_2", acquirer_data={"rrn": "400000000002"})
    await send_webhook(api, "order_3")
    await send_webhook(api, "order_4", "invoice.expired")
    webhooks = await read_all(api, "webhooks", select="id outcome body")
    assert [webhook["outcome"] for webhook in webhooks] == ["IGNORED", "PARKED", "PARKED", "APPLIED"]
    ignored, third, second, applied = webhooks
    assert await read_ids(api, "webhooks", "unmatched: true") == get_ids(third, second)
    assert await read_ids(api, "webhooks", "unmatched: false") == get_ids(ignored, applied)
    assert await read_ids(api, "webhooks", "outcomes: [APPLIED, STALE]") == get_ids(applied)
    data = await api.query(f'{{ webhook(id: "{second["id"]}") {{ body }} no: webhook(id: "x") {{ id }} }}')
    assert data == {"webhook": {"body": second["body"]}, "no": None}

    select = "gatewayOrderId amount webhook { id }"
    report = {"gatewayOrderId": "order_2", "amount": 1000, "webhook": {"id": second["id"]}}
    for text in ("ORDER_2", "pay_2", "4000 0000 0002"):
        assert await read_all(api, "unmatchedReports", f'search: "{text}"', select) == [report]
    await attach_payment(api, "order_3")
    assert await read_all(api, "unmatchedReports", select=select) == [report]
    assert await read_ids(api, "unmatchedReports", 'search: "order_3"') == []
