"""Closes a month through the CLI and the API. The expected figures come from the fakes and the bank."""

import csv
import os
import shutil
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from tests.accounting.month import (
    ADJUSTMENT,
    FOREIGN_AMOUNT,
    FOREIGN_CURRENCY,
    MANUAL,
    REFUND,
    UNSETTLED_REFUND,
)
from tests.docs.blocks import get_code_blocks


def calculate_expected_balances(month):
    balances = Counter()
    for account in month.accounts:
        amounts = {name: sale.amount for name, sale in account.sales.items()}
        del amounts["foreign"], amounts["next_month"]
        own_ids = {sale.gateway_id for sale in account.sales.values()}
        # A resent payout may repeat the lines of the reversed one, whose fees are charged once.
        lines = {
            line.id: line
            for payout in account.payouts.values()
            for line in payout.lines
            if payout.created_at < month.end
        }.values()
        own_lines = [line for line in lines if line.payment and line.payment.id in own_ids]
        expected = {
            "sales": -sum(amounts.values()),
            "refunds": REFUND + UNSETTLED_REFUND,
            "chargebacks": amounts["disputed"],
            f"gateway:{account.kind}": amounts["unsettled"] - UNSETTLED_REFUND,
            "gateway_fees": sum(line.fee for line in own_lines),
            "fee_tax": sum(line.tax for line in own_lines),
            "gateway_adjustments": -ADJUSTMENT,
            "unmatched_settlements": -sum(
                line.net for line in lines if line.payment and line not in own_lines
            ),
            "currency_conversion": -account.payouts["converted"]
            .get_line(account.sales["foreign"].gateway_id)
            .gross,
            "payouts_in_transit": account.payouts["in_transit"].amount,
            "bank": sum(line.amount for line in account.statement_lines if line.time < month.end),
        }
        assert sum(expected.values()) == 0
        balances.update({(name, account.gateway.currency): amount for name, amount in expected.items()})
        balances["sales", FOREIGN_CURRENCY] -= FOREIGN_AMOUNT
        balances["currency_conversion", FOREIGN_CURRENCY] += FOREIGN_AMOUNT
    return dict(balances)


def parse_amount(text):
    return int(Decimal(text or 0) * 100)


def contains_amounts(message, currency, *amounts):
    return all(f"{amount / 100:.2f} {currency}" in message for amount in amounts)


async def assert_exports_equal_payouts(month):
    settlements = await month.export("settlements", month.start, month.next_end)
    lines = await month.export("settlement-lines", month.start, month.next_end)
    payouts = {payout.id: payout for account in month.accounts for payout in account.payouts.values()}
    line_sums = Counter()
    for line in lines:
        line_sums[line["gateway_settlement_id"].lstrip("'")] += parse_amount(line["net"])
    assert (
        {row["gateway_settlement_id"].lstrip("'"): parse_amount(row["net"]) for row in settlements}
        == line_sums
        == {payout.id: payout.amount for payout in payouts.values()}
    )
    payments = {row["id"]: row for row in await month.export("payments", month.start, month.end)}
    for account in month.accounts:
        # The first was converted, and the second was in a reversed payout and in the one that resent it.
        for sale_name, payout_name in (("foreign", "converted"), ("resent", "reversed")):
            sale, payout = account.sales[sale_name], account.payouts[payout_name]
            row, line = payments[sale.payment["id"]], payout.get_line(sale.gateway_id)
            fees = parse_amount(row["amount_fee"]), parse_amount(row["amount_fee_tax"]), row["fee_currency"]
            assert fees == (line.fee, line.tax, payout.currency)


async def assert_owner_journal_has_fees_but_no_payout(month, balances):
    owner = (await month.api.query("{ orders(first: 1) { nodes { owner } } }"))["orders"]["nodes"][0]["owner"]
    rows = await month.export("journal", month.start, month.end, "--owner", owner)
    fee_rows = [row for row in rows if (row["account"], row["currency"]) == ("gateway_fees", "INR")]
    fees = sum(parse_amount(row["debit"]) - parse_amount(row["credit"]) for row in fee_rows)
    assert fees == balances["gateway_fees", "INR"]
    assert {row[name] for row in fee_rows for name in ("gateway_id", "bank_reference", "settlement_id")} == {
        ""
    }
    assert not {"bank", "payouts_in_transit"} & {row["account"] for row in rows}


async def test_month_closes_to_the_minor_unit(month):
    await month.reconcile()
    await month.import_statement()

    expected = calculate_expected_balances(month)
    assert await month.get_trial_balance(month.end) == expected
    assert await month.list_anomalies() == []
    final_accounts = {account for account, _ in await month.get_trial_balance(month.next_end)}
    assert not [name for name in final_accounts if name.startswith(("gateway:", "payouts_", "opening_"))]
    totals = await month.get_totals(month.start, month.end)
    for currency in ("INR", "USD"):
        assert [
            totals[currency][name] for name in ("captured", "refunded", "chargedBack", "fees", "feeTax")
        ] == [
            abs(expected[account, currency])
            for account in ("sales", "refunds", "chargebacks", "gateway_fees", "fee_tax")
        ]
    await assert_exports_equal_payouts(month)
    await assert_owner_journal_has_fees_but_no_payout(month, expected)
    await month.run_command("verify")


async def test_each_difference_is_named_and_closes_once_explained(month):
    removed_lines = {}
    for account in month.accounts:
        payouts, sales = account.payouts, account.sales
        removed_lines[account] = account.gateway.remove_line(
            payouts["converted"], sales["domestic"].gateway_id
        )
        account.gateway.change_fee(payouts["chargeback"], sales["large"].gateway_id, 1)

    output = await month.reconcile(exit_code=1)
    withheld_payouts = [account.payouts["resent"] for account in month.accounts]
    output += await month.import_statement(withheld_payouts, exit_code=1)

    anomalies = await month.list_anomalies()
    assert {anomaly["kind"] for anomaly in anomalies} == {"SETTLEMENT_MISMATCH"}
    messages = [anomaly["message"] for anomaly in anomalies]
    for account, line in removed_lines.items():
        short, overcharged, withheld = (
            account.payouts[name] for name in ("converted", "chargeback", "resent")
        )
        for gateway_id, *amounts in [
            (short.id, short.amount, short.amount - line.net),
            (line.entry.id, line.gross),
            (overcharged.id, overcharged.amount, overcharged.amount - 1),
            (withheld.id, withheld.amount),
        ]:
            [message] = [message for message in messages if gateway_id in message]
            assert contains_amounts(message, account.gateway.currency, *amounts), message
            assert gateway_id in output
    assert len(messages) == 4 * len(month.accounts)

    for account, line in removed_lines.items():
        account.payouts["converted"].lines.append(line)
        account.gateway.change_fee(account.payouts["chargeback"], account.sales["large"].gateway_id, -1)
    await month.reconcile(exit_code=1)  # The bank credits are still missing.
    await month.import_statement()

    assert await month.list_anomalies() == []
    assert await month.get_trial_balance(month.end) == calculate_expected_balances(month)
    await month.run_command("verify")


@pytest.mark.skipif(not shutil.which("hledger"), reason="hledger is not installed")
async def test_hledger_computes_the_trial_balance_from_the_journal(month):
    await month.api.pay(
        await month.api.create_order(1_050, "KWD", reference='=Sofa; "red", 2'),
        occurredAt=month.get_noon(9).isoformat(),
    )
    await month.reconcile()
    await month.import_statement()
    await month.export("journal", month.start, month.end)
    [rules] = get_code_blocks(MANUAL, "text")
    (month.directory / "journal.csv.rules").write_text(rules.text)

    command = ["hledger", "-f", "journal.csv", "balance", "--layout=bare", "--no-total", "-O", "csv"]
    output = subprocess.check_output(command, cwd=month.directory, env=os.environ | {"LC_ALL": "C.UTF-8"})

    balances = {
        (row["account"], row["commodity"]): int(row["balance"].replace(".", ""))
        for row in csv.DictReader(output.decode().splitlines())
    }
    assert balances == await month.get_trial_balance(month.end)
    assert balances["sales", "KWD"] == -1_050 and ("bank", "USD") in balances


async def test_late_movements_leave_a_closed_period_unchanged(month):
    api, moved_at = month.api, month.end - timedelta(minutes=5)
    cash = await api.pay(
        await api.create_order(700, reference="cash"), occurredAt=month.get_noon(2).isoformat()
    )
    refund = {"paymentId": cash["id"], "gatewayRefundId": "r1", "amount": 300}
    refunded_at = month.get_noon(4).isoformat()
    await api.mutate("refundReport", eventId="paid", status="SUCCEEDED", occurredAt=refunded_at, **refund)
    await month.reconcile()

    async def read_period():
        return (
            await month.get_totals(month.start, month.end),
            await month.get_trial_balance(month.end),
            await month.export("journal", month.start, month.end),
        )

    assert (await month.run_operation("Close", before=month.end))["periodClose"]["outcome"] == "APPLIED"
    closed_period = await read_period()
    next_totals = await month.get_totals(month.end, month.next_end)

    await api.mutate(
        "refundReport", eventId="returned", status="FAILED", occurredAt=moved_at.isoformat(), **refund
    )
    [razorpay] = [account for account in month.accounts if account.kind == "razorpay"]
    razorpay.gateway.clock_offset = moved_at - datetime.now(UTC)
    razorpay.gateway.pay(razorpay.unpaid_payment["gatewayOrderId"], created_at=moved_at)
    razorpay.gateway.fail_refund(razorpay.refund_ids["refunded"])
    await razorpay.deliver()
    await month.import_statement()

    assert await read_period() == closed_period
    totals = await month.get_totals(month.end, month.next_end)
    changes = {name: value - next_totals["INR"][name] for name, value in totals["INR"].items()}
    assert (changes["ordersPaid"], changes["captured"], changes["refunded"]) == (1, 9_000, -300 - REFUND)
    moved_rows = [
        row for row in await month.export("journal", month.end, month.next_end) if row["original_date"]
    ]
    assert {row["value_date"] for row in moved_rows} == {str(month.end.date())}
    assert {
        (row["type"], row["order_reference"], row["original_date"]) for row in moved_rows if row["order_id"]
    } == {
        ("CAPTURE", "razorpay-late", str(moved_at.date())),
        ("REFUND_REVERSAL", "razorpay-refunded", str(moved_at.date())),
        ("REFUND_REVERSAL", "cash", str(moved_at.date())),
    }
    assert {"BANK_CREDIT", "BANK_DEBIT"} <= {row["type"] for row in moved_rows}
    await month.run_command("verify")
