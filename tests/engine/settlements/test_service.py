import asyncio
from datetime import UTC, datetime, timedelta
from unittest.mock import AsyncMock

import pytest
from msgspec.structs import replace

from paystate.domain.settlements.reports import SettlementLineType, SettlementStatus
from paystate.domain.settlements.statements import BankLine
from paystate.engine.settlements.ingestion import ingest_settlement
from paystate.gateways.base import GatewayUnavailableError
from paystate.gateways.sandbox import Sandbox
from tests.engine.settlements.conftest import build_line
from tests.support.api_client import expect_api_error
from tests.support.engine_driver import audit_database
from tests.support.gateway_driver import DAY, advance_clock

ADJUSTMENT = SettlementLineType.ADJUSTMENT


async def test_concurrent_and_repeated_runs_post_each_line_once(payouts, connection):
    (payment, line), _ = await payouts.capture(), await payouts.capture(700)
    await payouts.api.create_refund(payment, 1_000)
    await advance_clock(payouts.api, 60)
    refund_line = build_line("r", -1_000, type=SettlementLineType.REFUND, gateway_payment_id=line.key)
    others = [build_line("x", 500, 10, gateway_payment_id="other"), build_line("y", -30, type=ADJUSTMENT)]
    payouts.add_payout("one", [line, refund_line, *others])
    payouts.lines["one"].append(line)  # The list shifted between two pages.

    assert await asyncio.gather(payouts.reconcile(), payouts.reconcile()) == [[], []]
    entry_count = await connection.fetchval("select count(*) from account_entries")
    await payouts.reconcile()

    assert await connection.fetchval("select count(*) from account_entries") == entry_count
    assert await payouts.get_balances() == {
        "gateway:sandbox": 700,
        "refunds": 1_000,
        "gateway_fees": 200,
        "gateway_adjustments": 30,
        "unmatched_settlements": -490,
        "payouts_in_transit": 9_260,
    }


@pytest.mark.parametrize("failure", ["gateway", "lost staging", "canceled"])
async def test_interrupted_fetch_changes_nothing(payouts, connection, failure):
    _, line = await payouts.capture()
    payouts.add_payout("one", [line])

    async def list_pages():
        yield [line]
        if failure == "lost staging":
            await connection.execute("truncate staged_settlement_lines")
            return
        raise GatewayUnavailableError("Timeout.") if failure == "gateway" else asyncio.CancelledError

    services = payouts.services
    with pytest.raises(BaseException, match=r"^$|Timeout|kept 0 of 1"):
        await ingest_settlement(
            services.database,
            services.clock,
            "sandbox",
            payouts.reports["one"],
            list_pages(),
            services.clock.now(),
        )
    assert await payouts.get_balances() == {"gateway:sandbox": 10_000}
    assert await connection.fetchval("select count(*) from staged_settlement_lines") == 0
    assert await payouts.reconcile() == []
    assert await payouts.get_balances() == {"gateway_fees": 200, "payouts_in_transit": 9_800}


async def test_older_fetch_does_not_replace_a_newer_one(payouts):
    services = payouts.services
    payouts.add_payout("one", [], net=500, are_lines_available=False)
    stale_report, fetched_at = payouts.reports["one"], services.clock.now()
    payouts.update_payout("one", status=SettlementStatus.FAILED)
    await payouts.reconcile()
    await ingest_settlement(services.database, services.clock, "sandbox", stale_report, None, fetched_at)
    assert await payouts.get_balances() == {}


@pytest.mark.parametrize("style", ["one line", "same lines", "same lines, before the failure is known"])
async def test_payout_that_carries_a_failed_one_charges_no_fee_twice(payouts, style):
    payment, line = await payouts.capture()
    other = build_line("x", 500, gateway_payment_id="other")
    carried = build_line("c", 10_300, type=ADJUSTMENT, carries_failed_payout=True)
    payouts.add_payout("one", [line, other])
    await payouts.reconcile()
    if style.endswith("known"):
        payouts.add_payout("two", [line, other])
        assert "settled 200.00 INR" in (await payouts.reconcile())[0]
        del payouts.reports["two"]
        payouts.update_payout("one", status=SettlementStatus.FAILED)
    else:
        payouts.update_payout("one", status=SettlementStatus.FAILED)
        await payouts.reconcile()
        assert (await payouts.get_balances())["gateway:sandbox"] == 10_300
        payouts.add_payout("two", [carried] if style == "one line" else [line, other])

    assert await payouts.reconcile() == []
    expected = {"gateway_fees": 200, "payouts_in_transit": 10_300, "unmatched_settlements": -500}
    assert await payouts.get_balances() == expected
    document = "query ($id: ID!) { payment(id: $id) { fee settlement { status } } }"
    settlement = {"status": "REVERSED" if style == "one line" else "PAID"}
    assert await payouts.api.query(document, id=payment["id"]) == {
        "payment": {"fee": 200, "settlement": settlement}
    }


async def test_reversal_takes_effect_no_later_than_the_payout_that_carries_it(payouts):
    _, line = await payouts.capture()
    payouts.add_payout("one", [line])
    payouts.add_payout("two", [line])
    month_end = payouts.services.clock.now()
    payouts.update_payout("one", status=SettlementStatus.FAILED)
    await payouts.reconcile()

    document = "query ($before: DateTime!) { trialBalance(before: $before) { account amount } }"
    balances = (await payouts.api.query(document, before=month_end.isoformat()))["trialBalance"]
    assert {"account": "payouts_in_transit", "amount": 9_800} in balances


async def test_mismatches_name_both_figures_and_close_once_explained(payouts):
    api = payouts.api
    (payment, line), (_, omitted) = await payouts.capture(), await payouts.capture(700, 0)
    payouts.add_payout("one", [replace(line, gross=9_000, net=8_800)], net=10_500)
    await advance_clock(api, 11 * DAY)

    messages = await payouts.reconcile()
    assert messages[:2] == [
        "Payout one of sandbox is 105.00 INR, but its lines add up to 88.00 INR.",
        f"With payout one, sandbox has settled 90.00 INR for payment {line.key}, but 100.00 INR is recorded.",
    ]
    assert [message.partition(" on ")[0] for message in messages[2:]] == [
        f"Payment {omitted.key} captured 7.00 INR"
    ]
    assert (await api.mutate("orderFulfill", orderId=payment["order"]["id"]))["outcome"] == "APPLIED"

    payouts.lines["one"] = [line, omitted]
    assert await payouts.reconcile() == []
    assert await payouts.get_balances() == {"gateway_fees": 200, "payouts_in_transit": 10_500}


async def test_resolved_mismatch_reopens_only_if_its_figures_change(payouts):
    payouts.add_payout("one", [build_line("y", 30, type=ADJUSTMENT)], net=40)
    await payouts.reconcile()
    [anomaly] = (await payouts.api.query("{ anomalies(open: true) { nodes { id } } }"))["anomalies"]["nodes"]
    await payouts.api.mutate("anomalyResolve", anomalyId=anomaly["id"], reason="Confirmed.")
    assert await payouts.reconcile() == []
    payouts.update_payout("one", net=50)
    assert len(await payouts.reconcile()) == 1


async def test_unmatched_line_is_reposted_without_a_fetch_when_its_refund_is_recorded(payouts):
    payment, line = await payouts.capture()
    refund_line = build_line("r", -1_000, type=SettlementLineType.REFUND, gateway_payment_id=line.key)
    payouts.add_payout("one", [line, refund_line])
    assert "settled -10.00 INR for refund" in (await payouts.reconcile())[0]
    assert (await payouts.get_balances())["unmatched_settlements"] == 1_000
    await payouts.api.create_refund(payment, 1_000)
    await advance_clock(payouts.api, 60)
    payouts.update_payout("one", are_lines_available=False)

    assert await payouts.reconcile() == []
    assert await payouts.get_balances() == {
        "refunds": 1_000,
        "gateway_fees": 200,
        "payouts_in_transit": 8_800,
    }


async def test_money_settled_before_the_earliest_payout_clears_to_opening_balance(payouts, connection):
    await connection.execute("update settlement_accounts set starts_at = null")
    lines = [(await payouts.capture(amount, 0))[1] for amount in (1_000, 200, 30)]
    payouts.add_payout("one", [lines[1]])
    await payouts.reconcile()
    await payouts.capture(4)
    payouts.add_payout("two", [lines[2]])

    assert await payouts.reconcile() == []
    assert await payouts.get_balances() == {
        "opening_balance": 1_000,
        "payouts_in_transit": 230,
        "gateway:sandbox": 4,
    }
    await payouts.services.settlements.set_start("sandbox", datetime.now(UTC) - timedelta(days=1))
    assert await payouts.get_balances() == {"payouts_in_transit": 230, "gateway:sandbox": 1_004}


async def test_statement_import_supports_dry_run_overlap_and_reversal(payouts, connection):
    _, line = await payouts.capture()
    payouts.add_payout("one", [line], bank_reference="UTR777777")
    await payouts.reconcile()
    import_statement, today = payouts.services.statements.import_statement, datetime.now(UTC).date()
    credit = BankLine(date=today, amount=9_800, currency="INR", description="NEFT UTR777777")
    lines = [credit, BankLine(date=today, amount=-5_000, currency="INR", description="Rent")]

    assert len((await import_statement(lines, dry_run=True)).matches) == 1
    assert "bank" not in await payouts.get_balances()
    results = await asyncio.gather(import_statement(lines), import_statement(lines))
    assert sorted(match.is_new for result in results for match in result.matches) == [False, True]
    assert await payouts.get_balances() == {"gateway_fees": 200, "bank": 9_800}

    payouts.update_payout("one", status=SettlementStatus.REVERSED)
    assert "the bank still shows 98.00 INR" in (await payouts.reconcile())[0]
    assert (
        await import_statement([*lines, BankLine(date=today, amount=-9_800, currency="INR")])
    ).mismatches == []
    assert await payouts.get_balances() == {"gateway_fees": 200, "gateway:sandbox": 9_800}
    assert await connection.fetchval("select count(*) from bank_lines") == 2
    assert await connection.fetchval("select count(*) from anomalies where open") == 0


async def test_line_matched_by_amount_moves_to_the_payout_that_its_reference_names(payouts):
    import_statement = payouts.services.statements.import_statement
    lines = [BankLine(date=datetime.now(UTC).date(), amount=500, currency="INR", reference="UTR222222")]
    for name, reference in (("one", "UTR111111"), ("two", "UTR222222")):
        payouts.add_payout(name, [], net=500, are_lines_available=False, bank_reference=reference)
        await payouts.reconcile()
        assert [match.gateway_settlement_id for match in (await import_statement(lines)).matches] == [name]
        assert (await payouts.get_balances())["bank"] == 500

    document = "{ settlements(filter: {isBankCredited: true}) { nodes { gatewaySettlementId } } }"
    assert (await payouts.api.query(document))["settlements"]["nodes"] == [{"gatewaySettlementId": "two"}]


async def test_corrected_statement_replaces_the_wrong_amount(payouts):
    payouts.add_payout("one", [], net=500, are_lines_available=False, bank_reference="UTR111111")
    await payouts.reconcile()
    for amount, mismatch_count in ((480, 1), (500, 0), (500, 0)):
        line = BankLine(date=datetime.now(UTC).date(), amount=amount, currency="INR", reference="UTR111111")
        assert len((await payouts.services.statements.import_statement([line])).mismatches) == mismatch_count
        assert (await payouts.get_balances())["bank"] == amount


async def test_payment_corrected_after_its_payout_is_no_longer_listed_is_compared_again(payouts, monkeypatch):
    payment, line = await payouts.capture()
    payouts.add_payout("one", [line])
    await advance_clock(payouts.api, DAY)
    assert await payouts.reconcile() == []
    payouts.reports.clear()
    # Otherwise the poll after the correction would find the capture again.
    monkeypatch.setattr(Sandbox, "fetch", AsyncMock(return_value=[]))
    admin = await payouts.api.as_role("admin")
    result = await admin.mutate("paymentCorrect", paymentId=payment["id"], status="FAILED", reason="Bounced")
    assert result["outcome"] == "APPLIED"

    assert await payouts.reconcile() == [
        f"With payout one, sandbox has settled 100.00 INR for payment {line.key}, but 0.00 INR is recorded."
    ]


async def test_verify_reports_a_changed_line(payouts, connection, database_url):
    payouts.add_payout("one", [(await payouts.capture())[1]])
    await payouts.reconcile()
    await connection.execute("update settlement_lines set fee = fee + 1")
    differences = " ".join(await audit_database(database_url))
    assert "has fee 200, but its lines give 201" in differences
    assert "has posted 200 INR to gateway_fees instead of 201" in differences
    await connection.execute("update settlement_lines set fee = fee - 1")


async def test_api_finds_payout_pages_its_lines_and_shows_a_partner_only_the_fee(payouts):
    api = payouts.api
    partner = await api.as_role("partner", "acme", ["sandbox"])
    payment, line = await payouts.capture(api=partner)
    unknown = build_line("~", -30, type=ADJUSTMENT, gateway_type="novelty")
    payouts.add_payout("one", [replace(line, gross=9_000, net=8_800), unknown], bank_reference="UTR777777")
    payouts.add_payout("two", [], net=5, are_lines_available=False)
    await payouts.reconcile()

    document = """query ($size: Int!) {
    settlements(search: " utr777777", filter: {hasMismatch: true}) { nodes {
        id net lineCount ...Lines
    } } }
    fragment Lines on Settlement {
        lines(first: $size) { nodes { payment { id } } pageInfo { endCursor } }
    }"""
    [found] = (await api.query(document, size=1))["settlements"]["nodes"]
    assert (found["net"], found["lineCount"]) == (8_770, 2)
    assert found["lines"]["nodes"] == [{"payment": {"id": payment["id"]}}]
    document = """query ($id: ID!, $after: String) {
        settlement(id: $id) { lines(after: $after) { nodes { gatewayType } } }
        anomalies(settlementId: $id) { nodes { payment { id } settlement { id } } }
    }"""
    assert await api.query(document, id=found["id"], after=found["lines"]["pageInfo"]["endCursor"]) == {
        "settlement": {"lines": {"nodes": [{"gatewayType": "novelty"}]}},
        "anomalies": {"nodes": [{"payment": {"id": payment["id"]}, "settlement": {"id": found["id"]}}]},
    }

    document = """query ($id: ID!) {
        payment(id: $id) { fee feeTax feeCurrency settlement { lines { nodes { net } } } }
        anomalies { nodes { id } }
    }"""
    assert await partner.query(document, id=payment["id"]) == {
        "payment": {"fee": 200, "feeTax": 0, "feeCurrency": "INR", "settlement": None},
        "anomalies": {"nodes": []},
    }
    assert (await expect_api_error(api.query(document, id=payment["id"]))).code == "INVALID_INPUT"
