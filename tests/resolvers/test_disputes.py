from tests.support.api_client import generate_unique
from tests.support.lists import get_ids, read_ids


async def test_disputes_are_sorted_by_deadline(api, connection):
    disputes = []
    for status, deadline in [("OPEN", None), ("OPEN", 9), ("WON", 1), ("OPEN", None), ("OPEN", 3)]:
        report = {
            "gatewayDisputeId": generate_unique("dispute"),
            "eventId": generate_unique("event"),
            "amount": 5,
            "status": status,
        }
        dispute = (await api.mutate("disputeReport", paymentId=(await api.pay())["id"], **report))["dispute"]
        sql = "update disputes set respond_by = now() + $2::int * interval '1 day' where id = $1"
        await connection.execute(sql, dispute["id"], deadline)
        disputes.append(dispute)
    undated, distant, won, also_undated, near = disputes
    assert await read_ids(api, "disputes", first=1) == get_ids(won, near, distant, undated, also_undated)
    assert await read_ids(api, "disputes", "open: true") == get_ids(near, distant, undated, also_undated)
    assert await read_ids(api, "disputes", "open: false") == get_ids(won)
    assert await read_ids(await api.as_role("partner"), "disputes") == []
