"""The report, the funds flow, period closing and the settlement pages."""

import csv
import html
import io
import re
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace
from playwright.async_api import expect
from python_calamine import CalamineWorkbook

from paystate.domain import ledger
from paystate.domain.core.time_zones import get_day_start
from paystate.domain.settlements.statements import BankLine
from paystate.web.console.charts import BOTTOM_Y, TOP_Y, build_chart
from paystate.web.console.funds_flow import build_steps
from paystate.web.console.periods import build_preset_period
from paystate.web.money import format_money
from tests.engine.settlements.conftest import PayoutDriver
from tests.support.gateway_driver import DAY, advance_clock, simulate_payment
from tests.web.console.client import extract_text, sign_in

AMOUNT_FIELDS = ("captured", "refunded", "chargedBack", "net", "fees", "feeTax")
TOTALS_QUERY = f"""query ($from: DateTime!, $before: DateTime!, $owner: String) {{
    totals(from: $from, before: $before, owner: $owner) {{ currency ordersPaid {" ".join(AMOUNT_FIELDS)} }}
}}"""
ALL_DATES = {"from": "2020-01-01", "to": "2099-12-31"}
ALL_TIME = {"from": "2020-01-01T00:00:00Z", "before": "2100-01-01T00:00:00Z"}


@pytest.fixture
async def api(open_api):
    return await open_api(sandbox=True)


async def pay_in_sandbox(api, amount):
    payment = await api.start_payment(await api.create_order(amount), "sandbox")
    return (await simulate_payment(api, payment["id"], "CAPTURED"))["payment"]


async def settle_sandbox(api):
    """Pay out the sandbox's unsettled funds, advance the clock by a day, and return the new settlement."""
    services, now = api.server.app.services, await advance_clock(api, 60)
    await services.gateways["sandbox"].settle(now)
    await services.settlements.reconcile("sandbox", now - timedelta(1), now + timedelta(1))
    await advance_clock(api, DAY)
    query = (
        "{ settlements(first: 1) { nodes { id gatewaySettlementId net currency bankReference createdAt } } }"
    )
    return (await api.query(query))["settlements"]["nodes"][0]


async def import_bank_credit(api, settlement, amount):
    day = datetime.fromisoformat(settlement["createdAt"]).date()
    line = BankLine(date=day, amount=amount, currency="INR", reference=settlement["bankReference"])
    await api.server.app.services.statements.import_statement([line])


def extract_rows(response, section_id):
    """Return the text of each table cell in a section, without its notes."""
    section = response.text.partition(f'id="{section_id}"')[2].partition("</section>")[0]
    rows = re.findall(r"<tr.*?</tr>", section, re.DOTALL)
    return [
        [html.unescape(cell).strip() for cell in re.findall(r"<t[hd]\b[^>]*>([^<]*)", row)] for row in rows
    ]


def read_workbook(response):
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(response.content))
    header, *rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    return [dict(zip(header, row, strict=True)) for row in rows]


async def test_report_and_downloads_equal_totals(api, open_console):
    console, partner = await open_console(api, "viewer"), await api.as_role("partner", "Acme")
    await api.create_refund(await pay_in_sandbox(api, 250_000), 40_050)
    await api.pay(await api.create_order(500, "JPY"))
    await api.create_order(0)
    await partner.pay(await partner.create_order(70_001, reference="=PARTNER"))
    await settle_sandbox(api)

    for owner, currency_count in ((None, 2), ("Acme", 1)):
        totals = (await api.query(TOTALS_QUERY, owner=owner, **ALL_TIME))["totals"]
        rows = extract_rows(await console.get("/report", owner=(owner or "").lower(), **ALL_DATES), "totals")
        assert len(totals) == currency_count
        assert [row for row in rows if row[0].isupper()] == [
            [total["currency"], str(total["ordersPaid"])]
            + [format_money(total[field], total["currency"]) for field in AMOUNT_FIELDS]
            for total in totals
        ]
    today = datetime.now(UTC).date()
    dates = {"from": str(today - timedelta(200)), "to": str(today + timedelta(5))}
    text = await console.get_text("/report", **dates)
    for expected_text in (
        "INR 3 ₹3,200.01 ₹400.50",
        "sandbox 1 ₹2,500.00",
        "Paid orders in INR 3",
        "by month",
    ):
        assert expected_text in text

    response = await console.get("/downloads/totals.csv", **ALL_DATES)
    assert "totals-2020-01-01-2099-12-31.csv" in response.headers["content-disposition"]
    rows = {row["gateway"]: row for row in csv.DictReader(io.StringIO(response.content.decode("utf-8-sig")))}
    assert (rows["sandbox"]["net"], rows["sandbox"]["orders_paid"]) == ("2099.50", "1")
    response = await console.get("/downloads/orders.xlsx", owner="Acme", **ALL_DATES)
    assert [(row["reference"], row["amount"]) for row in read_workbook(response)] == [("=PARTNER", 700.01)]
    response = await console.get("/downloads/totals.xlsx", owner="Acme", **ALL_DATES)
    assert "spreadsheetml" in response.headers["content-type"]
    assert [(row["gateway"], row["captured"]) for row in read_workbook(response)] == [("external", 700.01)]


async def test_report_uses_day_boundaries_of_selected_time_zone(api, open_console):
    console = await open_console(api, "viewer")
    day = datetime.now(UTC).date() + timedelta(2)
    paid_at = get_day_start(day, ZoneInfo("Asia/Kathmandu")) + timedelta(minutes=5)
    await advance_clock(api, int((paid_at - datetime.now(UTC)).total_seconds()))
    await api.pay()
    dates = {"from": str(day), "to": str(day)}
    assert "INR 1 ₹10.00" in await console.get_text("/report", zone="asia/kathmandu", **dates)
    assert "No payments in this period" in await console.get_text("/report", zone="Asia/Kolkata", **dates)


async def test_finance_pages_reject_invalid_input(api, open_console):
    console = await open_console(api, "viewer")
    for path, status_code, message in (
        ("/report?zone=IST", 400, "'IST' is not a time zone"),
        ("/report?owner=nobody%00", 400, "There is no owner named"),
        ("/report?period=soon", 400, "The period 'soon'"),
        ("/sales-to-bank?from=2026-02-02&to=2026-02-01", 400, "is after the end date"),
        ("/sales-to-bank?to=9999-12-31", 400, "must be in the years"),
        ("/settlements?status=x", 400, "Invalid filters"),
        ("/settlements?bank=x", 400, "The bank state 'x'"),
        ("/settlements/stl_unknown", 404, "Settlement not found"),
        ("/downloads/orders.pdf", 404, "Download not found"),
        ("/downloads/settlements.csv?owner=viewer", 400, "covers the whole installation"),
    ):
        response = await console.get(path)
        assert response.status_code == status_code and message in extract_text(response), path
    path = "/downloads/orders.csv"
    response = await console.http.get(console.base_url + path, headers={"sec-fetch-dest": "empty"})
    assert response.status_code == 401
    assert "/sign-in" in (await (await open_console(api)).get(path)).headers["location"]


async def test_funds_flow_sums_to_bank_credits_across_periods(api, open_console):
    console = await open_console(api, "viewer")
    payment = await pay_in_sandbox(api, 250_033)
    await api.pay(await api.create_order(10_000), amount=9_001, amountDiscount=999)
    credited = await settle_sandbox(api)
    await import_bank_credit(api, credited, credited["net"])
    await api.create_refund(payment, 40_050)
    await pay_in_sandbox(api, 120_007)
    in_transit = await settle_sandbox(api)
    await pay_in_sandbox(api, 5_555)

    async def get_amounts(dates):
        rows = extract_rows(await console.get("/sales-to-bank", **dates), "funds-flow")
        return {label: int(re.sub(r"[^\d-]", "", amount)) for label, amount, _ in rows}

    amounts, [totals] = await get_amounts(ALL_DATES), (await api.query(TOTALS_QUERY, **ALL_TIME))["totals"]
    assert totals["fees"] > 0
    expected = {
        "Sales": 385_595,
        "Discounts": -999,
        "Refunds": -40_050,
        "Net collected": totals["net"],
        "Gateway fees": -totals["fees"],
        "Tax on fees": -totals["feeTax"],
        "Unsettled at external, closing": -9_001,
        "Unsettled at sandbox, closing": -5_555,
        "Paid out by gateways": credited["net"] + in_transit["net"],
        "In transit, closing": -in_transit["net"],
        "Credited to the bank": credited["net"],
    }
    assert {label: amounts[label] for label in expected} == expected
    later_amounts = await get_amounts({"from": "2099-01-01", "to": "2099-01-31"})
    assert later_amounts["In transit, opening"] == in_transit["net"]
    assert (later_amounts["Unsettled at sandbox, opening"], later_amounts["Sales"]) == (5_555, 0)


async def test_settlement_is_searchable_and_linked_from_order_and_anomaly(api, open_console):
    console, payment = await open_console(api, "support"), await pay_in_sandbox(api, 250_000)
    order_path = f"/orders/{payment['order']['id']}"
    assert "Settlement None yet" in await console.get_text(order_path)
    first = await settle_sandbox(api)
    await pay_in_sandbox(api, 1_000)
    second = await settle_sandbox(api)
    await import_bank_credit(api, first, first["net"] - 1)

    async def list_ids(path, **params):
        return re.findall(r'href="/console/settlements/(\w+)"', (await console.get(path, **params)).text)

    assert await list_ids("/settlements") == [second["id"], first["id"]]
    assert await list_ids("/settlements", bank="not-credited", status="paid") == [second["id"]]
    assert await list_ids("/settlements", status="FAILED") == []
    for path, params in (
        ("/settlements", {"search": first["bankReference"].lower()}),
        ("/settlements", {"mismatch": "open"}),
        ("/orders", {"q": f"UTR: {first['bankReference']}"}),
        ("/queues/anomalies", {}),
        (order_path, {}),
    ):
        assert await list_ids(path, **params) == [first["id"]], (path, params)
    [attempt] = (await api.get_order(payment["order"]["id"], "payments { fee }"))["payments"]
    assert f"Fee {format_money(attempt['fee'], 'INR')}" in await console.get_text(order_path)
    settlement_text = await console.get_text(f"/settlements/{first['id']}")
    assert payment["order"]["reference"] in settlement_text
    for text in (settlement_text, await console.get_text("/queues/anomalies")):
        assert format_money(first["net"], "INR") in text and format_money(first["net"] - 1, "INR") in text


async def test_order_page_shows_and_resolves_its_settlement_mismatch(open_api, open_console):
    api = await open_api(sandbox=True)
    payouts, console = PayoutDriver(api), await open_console(api, "support")
    (payment, line), (other, other_line) = await payouts.capture(), await payouts.capture()
    payouts.add_payout("one", [replace(line, gross=9_000, net=8_800), other_line])
    await payouts.reconcile()
    path = f"/orders/{payment['order']['id']}"

    assert "has settled ₹90.00" in await console.get_text(path)
    assert "has settled" not in await console.get_text(f"/orders/{other['order']['id']}")
    [anomaly] = (await api.query("{ anomalies(open: true) { nodes { id } } }"))["anomalies"]["nodes"]
    assert (await console.run_action("resolve", anomaly, payment["order"])).status_code == 303
    assert "has settled" not in await console.get_text(path)


async def test_period_close_requires_admin_reason_and_past_period(api, open_console):
    support, admin = await open_console(api, "support"), await open_console(api, "admin")
    path = "/sales-to-bank/close?from=2026-01-01&to=2026-01-31&zone=Asia/Kolkata"
    assert "Close this period" not in await support.get_text("/sales-to-bank", period="last-month")
    assert (await support.submit_form(path, reason="Audit", step="confirm")).status_code == 403
    assert (await admin.post(path, {"reason": "Audit", "step": "confirm"})).status_code == 403
    assert "Enter a reason" in extract_text(await admin.submit_form(path, reason=" ", step="confirm"))
    assert "cannot be undone" in extract_text(await admin.submit_form(path, reason="Audit", step="review"))
    response = await admin.submit_form("/sales-to-bank/close?period=this-month", reason="A", step="confirm")
    assert "can be closed after that day" in extract_text(response)
    assert await api.query("{ closedBefore }") == {"closedBefore": None}

    for _ in range(2):
        assert (await admin.submit_form(path, reason="Audit", step="confirm")).status_code == 303
    assert await api.query("{ closedBefore }") == {"closedBefore": "2026-01-31T18:30:00+00:00"}
    response = await admin.submit_form(path.replace("01-31", "01-30"), reason="Audit", step="confirm")
    assert "already closed" in extract_text(response)
    january = {"from": "2026-01-01", "to": "2026-01-31"}
    assert "31 Jan 2026 Closed" in await support.get_text("/report", zone="Asia/Kolkata", **january)
    assert "31 Jan 2026 Partly closed" in await support.get_text("/report", zone="UTC", **january)


async def test_keyboard_download_and_period_close_on_mobile_viewport(api, open_page):
    await pay_in_sandbox(api, 250_000)
    settlement, now = await settle_sandbox(api), datetime.now(UTC)
    await advance_clock(api, int(((now.replace(day=1) + timedelta(35)) - now).total_seconds()))
    page = await open_page(viewport={"width": 360, "height": 700}, timezone_id="UTC")
    await sign_in(page, await api.as_role("admin", "meera"), "/report")
    await page.get_by_role("link", name="Last month").press("Enter")
    await expect(page.locator("#totals")).to_contain_text("₹2,500.00")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Journal as CSV").press("Enter")
    assert "gateway:sandbox" in (await (await download.value).path()).read_text(encoding="utf-8")

    for path in ("/settlements", f"/settlements/{settlement['id']}", "/sales-to-bank?period=last-month"):
        assert await page.evaluate("document.documentElement.scrollWidth") == 360, page.url
        await page.goto(f"{api.server.url}/console{path}")
    await page.get_by_role("link", name="Close this period").press("Enter")
    await expect(page.get_by_label("Reason")).to_be_focused()
    await page.keyboard.type("Signed off <b>\n")
    await page.get_by_role("button", name="Close permanently").press("Enter")
    await expect(page.locator("#toast")).to_have_text("Period closed.")
    await expect(page.locator("#period .badge")).to_have_text("Closed")
    await expect(page.locator("#period-closes")).to_contain_text("Signed off <b> · ops:meera")
    assert await page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize(
    ("preset", "today", "first_day", "last_day"),
    [
        ("this-month", "2027-01-07", "2027-01-01", "2027-01-07"),
        ("last-month", "2027-01-31", "2026-12-01", "2026-12-31"),
        ("last-month", "2028-03-31", "2028-02-01", "2028-02-29"),
        ("last-quarter", "2027-03-31", "2026-10-01", "2026-12-31"),
        ("last-quarter", "2027-04-01", "2027-01-01", "2027-03-31"),
        ("this-year", "2027-12-31", "2027-01-01", "2027-12-31"),
        ("last-year", "2027-01-01", "2026-01-01", "2026-12-31"),
    ],
)
def test_presets_are_calendar_periods(preset, today, first_day, last_day):
    period = build_preset_period(preset, date.fromisoformat(today), ZoneInfo("UTC"))
    assert (str(period.first_day), str(period.last_day)) == (first_day, last_day)


def test_funds_flow_includes_every_ledger_account():
    accounts = [value for name, value in vars(ledger).items() if name.isupper() and isinstance(value, str)]
    accounts.remove(ledger.BANK)
    movements = Counter({account: 2**index for index, account in enumerate([*accounts, "gateway:stripe"])})
    movements[ledger.BANK] = -movements.total()
    steps = build_steps(Counter({"gateway:cashfree": 7, ledger.PAYOUTS_IN_TRANSIT: 11}), movements)
    assert sum(step.amount for step in steps if not step.is_subtotal) == steps[-1].amount
    assert steps[-1].amount == movements[ledger.BANK]


def test_chart_places_negative_values_below_zero_line():
    chart = build_chart("Refunded", "", ["1 Jan", "2 Jan"], [20, -40], -20, str)
    assert TOP_Y <= chart.points[0].y < chart.zero_y < chart.points[1].y <= BOTTOM_Y
