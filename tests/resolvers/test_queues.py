from tests.support.api_client import generate_unique
from tests.support.lists import get_ids, read_all, read_ids


async def report_refund(api, payment, status):
    report = {
        "gatewayRefundId": generate_unique("refund"),
        "eventId": generate_unique("event"),
        "amount": 100,
        "status": status,
    }
    return (await api.mutate("refundReport", paymentId=payment["id"], **report))["refund"]


async def test_pending_payments_are_sorted_by_time_pending(api):
    partner = await api.as_role("partner")
    late, early, captured, _unattempted = [await api.start_payment() for _ in range(4)]
    foreign = await partner.start_payment()
    for payment in (early, captured, foreign, late):
        await api.report_payment(payment, "PENDING")
    await api.report_payment(captured)
    assert await read_ids(api, "pendingPayments") == get_ids(early, foreign, late)
    assert await read_ids(partner, "pendingPayments") == get_ids(foreign)
    sizes = "{ queueSizes { pendingPayments unmatchedReports } }"
    assert await api.query(sizes) == {"queueSizes": {"pendingPayments": 3, "unmatchedReports": 0}}
    assert await partner.query(sizes) == {"queueSizes": {"pendingPayments": 1, "unmatchedReports": None}}


async def test_refund_is_stuck_until_it_succeeds(api):
    requested = (await api.create_refund(await api.pay(), 100))["refund"]
    pending = await report_refund(api, await api.pay(), "PENDING")
    payment = await api.pay()
    failed = await report_refund(api, payment, "FAILED")
    assert await read_ids(api, "stuckRefunds") == get_ids(requested, pending, failed)
    assert await read_ids(api, "stuckRefunds", "statuses: [FAILED, REQUESTED]") == get_ids(requested, failed)
    assert await read_ids(api, "stuckRefunds", 'createdBefore: "2020-01-01T00:00:00Z"') == []

    await report_refund(api, payment, "SUCCEEDED")
    assert await read_ids(api, "stuckRefunds") == get_ids(requested, pending)
    kinds = {
        "": ["REFUND_FAILED", "REFUND_OWED"],
        "open: true": ["REFUND_OWED"],
        "open: false": ["REFUND_FAILED"],
    }
    for arguments, expected in kinds.items():
        assert [
            anomaly["kind"] for anomaly in await read_all(api, "anomalies", arguments, "kind", 1)
        ] == expected
    partner = await api.as_role("partner")
    assert await read_ids(partner, "stuckRefunds") == await read_ids(partner, "anomalies") == []
