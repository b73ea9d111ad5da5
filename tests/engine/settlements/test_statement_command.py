import asyncio
from datetime import UTC, datetime

from tests.support.servers import get_error_message


async def test_statement_import_is_atomic_and_repeatable(payouts, paystate, database_url, tmp_path):
    for name, amount in (("first", 10_000), ("second", 20_000)):
        _, line = await payouts.capture(amount)
        payouts.add_payout(name, [line], bank_reference=f"UTR{amount}")
    await payouts.reconcile()
    today = datetime.now(UTC).date()
    text = (
        f"Date,Narration,Withdrawal Amt.,Deposit Amt.\n{today},NEFT-UTR10000-SHOP,,98.00\n"
        f"{today},Payout,,198.00\n{today},Interest,,1.00\n{today},Rent,50.00,\n"
    )

    def import_statement(content, *options):
        (tmp_path / "bank.csv").write_text(content)
        arguments = ("statement", "import", "bank.csv", "--currency", "inr", *options)
        return asyncio.to_thread(paystate, *arguments, env={"PAYSTATE_DATABASE_URL": database_url})

    message = get_error_message(await import_statement(f"{text}{today},Fee,five,\n"))
    assert message.startswith("Row 6, column 'Withdrawal Amt.': 'five' is not an amount.")
    dry_run = await import_statement(text, "--dry-run")
    assert [" ".join(line.split()) for line in dry_run.stdout.splitlines()] == [
        f"Lines read: 4, from {today} to {today}. Other rows skipped: 0.",
        "Credits 297.00 INR, debits 50.00 INR",
        "Matched: 2 (2 new).",
        f"{today} 98.00 INR sandbox first, by reference",
        f"{today} 198.00 INR sandbox second, by amount and date",
        "Unmatched, not stored: credits 1, debits 1.",
        f"{today} 1.00 INR 'Interest'",
        "Mismatches with the bank: 0.",
        "Dry run: nothing was stored.",
    ]
    assert "bank" not in await payouts.get_balances()

    for new_count in (2, 0):
        result = await import_statement(text)
        assert (result.returncode, result.stderr) == (0, "")
        assert f"Matched: 2 ({new_count} new)." in result.stdout
        assert (await payouts.get_balances())["bank"] == 29_600

    duplicate = await import_statement(f"{text}{today},UTR10000,,7.00\n", "--dry-run")
    assert duplicate.returncode == 1
    assert "Mismatches with the bank: 1." in duplicate.stdout
