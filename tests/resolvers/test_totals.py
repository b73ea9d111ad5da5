from datetime import UTC, datetime, timedelta

from paystate.db.admin.audit import audit_totals
from paystate.domain.core.money import MAX_AMOUNT
from tests.support.engine_driver import audit_database
from tests.support.migrations import repeat_restatement

ALL_TIME = 'from: "2000-01-01T00:00:00Z", before: "2100-01-01T00:00:00Z"'


async def query_rows(api, field, arguments, select):
    call = f"{field}({arguments})" if arguments else field
    return [tuple(row.values()) for row in (await api.query(f"{{ {call} {{ {select} }} }}"))[field]]


async def test_totals_and_balances_are_exact_and_scoped_to_owner(api):
    partner = await api.as_role("partner")
    for _ in range(3):
        await api.pay(await api.create_order(MAX_AMOUNT, "JPY"))
    await api.create_order(0)
    await api.create_order(77)
    payment = await partner.pay()
    for index, status in enumerate(["SUCCEEDED", "PENDING", "FAILED"]):
        report = {"gatewayRefundId": f"r{index}", "eventId": f"r{index}", "amount": 100, "status": status}
        await partner.mutate("refundReport", paymentId=payment["id"], **report)
    disputes = [("OPEN", "CHARGEBACK"), ("LOST", "CHARGEBACK"), ("WON", "CHARGEBACK"), ("OPEN", "INQUIRY")]
    for index, (status, kind) in enumerate(disputes):
        report = {"gatewayDisputeId": f"d{index}", "eventId": f"d{index}", "amount": 10, "status": status}
        await partner.mutate("disputeReport", paymentId=payment["id"], kind=kind, **report)

    select, yen = "currency ordersPaid captured refunded net", 3 * MAX_AMOUNT
    assert await query_rows(api, "totals", ALL_TIME, select) == [
        ("INR", 2, 1000, 100, 880),
        ("JPY", 3, yen, 0, yen),
    ]
    assert await query_rows(partner, "totals", ALL_TIME, select) == [("INR", 1, 1000, 100, 880)]
    assert (await api.get_order(payment["order"]["id"]))["amountNet"] == 880
    partner_balances = {
        "chargebacks": 10,
        "disputed": 10,
        "gateway:external": 880,
        "refunds": 100,
        "sales": -1000,
    }
    assert await query_rows(partner, "balances", "", "account amount") == list(partner_balances.items())
    all_balances = [*partner_balances.items(), ("gateway:external", yen), ("sales", -yen)]
    assert await query_rows(api, "balances", "", "account amount") == all_balances
    assert await partner.query("{ gateways }") == {"gateways": ["external"]}


async def test_daily_totals_follow_time_zone_across_dst_transition(api):
    # In New York, 8 March 2020 ran from 05:00 UTC to 04:00 UTC.
    for timestamp in ("08T04:59:59", "08T05:00:00", "09T03:59:59", "09T04:00:00", "10T00:00:00"):
        await api.pay(occurredAt=f"2020-03-{timestamp}Z")
    period = 'from: "2020-03-08T04:59:59Z", before: "2020-03-10T00:00:00Z"'
    expected = {
        " america/new york": {7: 1, 8: 2, 9: 1},
        "Asia/Calcutta": {8: 2, 9: 2},
    }
    for zone, counts in expected.items():
        actual = await query_rows(
            api, "dailyTotals", f'{period}, timeZone: "{zone}"', "day gateway ordersPaid net"
        )
        assert actual == [
            (f"2020-03-0{day}", "external", count, count * 1000) for day, count in counts.items()
        ]


async def test_gateway_stats_report_success_rate_and_capture_latency(api, connection):
    for seconds in (10, 20, 60):
        sql = "update payments set captured_at = created_at + $2::int * interval '1 second' where id = $1"
        await connection.execute(sql, (await api.pay())["id"], seconds)
    await api.report_payment(await api.start_payment(), "FAILED")
    await api.start_payment()
    partner = await api.as_role("partner")
    await partner.start_payment()
    select = "day gateway attempts captured failed successRate medianSecondsToCapture p90SecondsToCapture"
    assert await query_rows(api, "gatewayStats", ALL_TIME, select) == [
        (None, "external", 6, 3, 1, 0.75, 20, 52)
    ]
    assert await query_rows(partner, "gatewayStats", ALL_TIME, select) == [
        (None, "external", 1, 0, 0, None, None, None)
    ]

    await connection.execute("update orders set created_at = '2020-01-01 20:00Z' where owner = 'partner'")
    by_day = 'from: "2019-12-01T00:00:00Z", before: "2020-02-01T00:00:00Z", timeZone: "Asia/Kolkata"'
    assert await query_rows(api, "gatewayStats", by_day, "day attempts") == [("2020-01-02", 1)]


async def test_late_reports_have_same_date_in_totals_and_ledger(api, database_url):
    payment = await api.pay(occurredAt="2020-12-31T12:00:00Z")
    refund = {"gatewayRefundId": "r1", "amount": 100}
    dispute = {"gatewayDisputeId": "d1", "amount": 300}
    reports = [
        ("refundReport", refund, "SUCCEEDED", "2021-01-02"),
        ("disputeReport", dispute, "OPEN", "2021-01-03"),
        ("refundReport", refund, "FAILED", "2021-01-04"),
        ("disputeReport", dispute, "WON", "2021-01-05"),
    ]
    order_id = payment["order"]["id"]
    for name, fields, status, day in reports:
        occurrence = {"status": status, "eventId": day, "occurredAt": f"{day}T12:00:00Z"}
        assert (await api.mutate(name, paymentId=payment["id"], **fields, **occurrence))[
            "outcome"
        ] == "APPLIED"
        if status == "SUCCEEDED":
            [stored] = (await api.get_order(order_id, "refunds { succeededAt }"))["refunds"]
            assert stored["succeededAt"].startswith("2021-01-02T12:00:00")

    period = 'from: "2020-12-01T00:00:00Z", before: "2021-02-01T00:00:00Z"'
    totals = await query_rows(api, "dailyTotals", period, "day captured refunded net")
    assert totals == [
        ("2020-12-31", 1000, 0, 1000),
        ("2021-01-02", 0, 100, -100),
        ("2021-01-03", 0, 0, -300),
        ("2021-01-04", 0, -100, 100),
        ("2021-01-05", 0, 0, 300),
    ]
    entries = (await api.get_order(order_id, "ledgerEntries { account amount effectiveAt }"))["ledgerEntries"]
    assert [
        (entry["effectiveAt"][:10], entry["amount"])
        for entry in entries
        if entry["account"] == "gateway:external"
    ] == [(day, net) for day, _, _, net in totals]
    assert await audit_database(database_url) == []


async def test_totals_separate_movements_that_earlier_release_netted(api, connection):
    await api.pay()
    payment = await api.pay(occurredAt="2020-12-31T12:00:00Z")
    report = {"gatewayRefundId": "r1", "eventId": "r1", "amount": 100, "status": "SUCCEEDED"}
    await api.mutate("refundReport", paymentId=payment["id"], **report)
    select = "day captured refunded net"
    period = f'from: "2020-12-01T00:00:00Z", before: "{datetime.now(UTC) + timedelta(days=1)}"'
    expected = await query_rows(api, "dailyTotals", period, select)
    await connection.execute("alter table ledger_entries disable trigger append_only")
    sql = "update ledger_entries set type = 'REFUND', effective_at = created_at where payment_id = $1"
    await connection.execute(sql, payment["id"])

    await connection.execute("select rebuild_rollups()")
    assert await query_rows(api, "dailyTotals", period, select) != expected

    await repeat_restatement(connection)

    assert await query_rows(api, "dailyTotals", period, select) == expected
    assert expected[0] == ("2020-12-31", 1000, 0, 1000)
    assert await audit_totals(connection) == []
    assert await query_rows(api, "trialBalance", 'before: "2021-01-01T00:00:00Z"', "account amount") == [
        ("gateway:external", 1000),
        ("sales", -1000),
    ]
    await connection.execute("""
        alter table account_entries disable trigger append_only;
        delete from account_entries where type = 'CAPTURE' and amount > 0
    """)
    assert "sums to -1000 INR" in (await audit_totals(connection))[-1]
