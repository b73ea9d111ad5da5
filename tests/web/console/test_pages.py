import html
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from paystate.domain.core import state_machines
from paystate.domain.core.enums import OrderStatus, Outcome, PaymentStatus, RefundOrigin
from paystate.domain.reports.models import PaymentReport
from paystate.web.console import labels
from paystate.web.console.diagram import COLUMNS, build_diagram
from paystate.web.console.request_context import PAGE_SIZE
from paystate.web.time_formatter import TimeFormatter
from tests.support.gateway_driver import DAY, advance_clock, simulate_payment
from tests.support.waiting import wait_until_async
from tests.web.console.client import extract_text

TIMESTAMP_PATTERN = r"(?:at |on )?(?:\d+ \w+(?: \d{4})?, )?\d+:\d\d"


@pytest.fixture
async def api(open_api):
    return await open_api(sandbox=True)


@pytest.fixture
async def console(api, open_console):
    return await open_console(api, "support")


async def get_summary(console, order):
    """Return the order page's summary, with each timestamp replaced by T."""
    page = await console.get(f"/orders/{order['id']}")
    return re.sub(
        TIMESTAMP_PATTERN, "T", html.unescape(re.search(r'id="summary"[^>]*>([^<]*)', page.text)[1])
    )


async def report_dispute(api, payment, status, **input):
    defaults = {"paymentId": payment["id"], "gatewayDisputeId": "d1", "amount": 400, "eventId": status}
    await api.mutate("disputeReport", status=status, **defaults, **input)


async def test_summary_tracks_late_capture(api, console):
    order = await api.create_order()
    assert (
        await get_summary(console, order)
        == "Not paid: the customer has not started a payment, and has until T."
    )
    payment = await api.start_payment(order, "sandbox")
    assert (await get_summary(console, order)).startswith(
        "Not paid: an attempt started T, but sandbox has reported no payment"
    )
    await simulate_payment(api, payment["id"], "PENDING")
    await advance_clock(api, 600)
    assert await get_summary(console, order) == "Pending since T, last checked T, next check T."
    await advance_clock(api, DAY)
    assert (
        await get_summary(console, order)
        == "Not paid: the payment timed out T without confirmation from the bank."
    )
    await simulate_payment(api, payment["id"], "CAPTURED")
    await api.create_refund(payment, 250)
    await advance_clock(api, 60)
    assert await get_summary(console, order) == (
        "Paid ₹10.00 through sandbox T, after it was marked as failed; ₹2.50 has been refunded."
    )
    page = await console.get(f"/orders/{order['id']}")
    assert (
        "Awaiting payment, then Payment pending, then Timed out, then Paid, then Partially refunded"
        in page.text
    )
    assert "Attempt 1 captured ₹10.00 (late capture)" in extract_text(page)
    assert "gateway:sandbox ₹10.00 sales ₹10.00" in extract_text(page)


async def test_summary_describes_failed_canceled_disputed_and_expired_orders(api, console):
    failed, authorized, disputed = await api.start_payment(), await api.start_payment(), await api.pay()
    await api.report_payment(failed, "FAILED", reason="Card declined")
    assert await get_summary(console, failed["order"]) == (
        "Not paid: the payment failed T (Card declined), and the order is open until T."
    )
    await api.report_payment(authorized, "AUTHORIZED")
    assert (await get_summary(console, authorized["order"])).startswith("Authorized T")
    await api.mutate("orderCancel", orderId=authorized["order"]["id"])
    assert await get_summary(console, authorized["order"]) == "Canceled T, before it was paid."
    assert await get_summary(console, await api.create_order(0)) == "Paid T, because the amount is zero."

    await api.mutate("orderFulfill", orderId=disputed["order"]["id"])
    await report_dispute(api, disputed, "OPEN", respondBy="2099-01-05T10:00:00Z")
    fulfilled_prefix = "Paid ₹10.00 through external T, then fulfilled T"
    assert (
        await get_summary(console, disputed["order"])
        == f"{fulfilled_prefix}; ₹4.00 is disputed, with a response due by T."
    )
    await report_dispute(api, disputed, "LOST")
    assert (
        await get_summary(console, disputed["order"])
        == f"{fulfilled_prefix}; ₹4.00 was lost to a chargeback."
    )
    await advance_clock(api, 2 * DAY)
    assert await get_summary(console, failed["order"]) == "Not paid: the order expired T."


async def test_order_list_supports_search_filters_and_pagination(api, console):
    assert "No orders yet" in await console.get_text("/orders")
    await api.pay(await api.create_order(reference="OLDEST", customer={"email": "meera@shop.example"}))
    for _ in range(PAGE_SIZE):
        await api.create_order()
    first_page = await console.get("/orders")
    assert "OLDEST" not in first_page.text
    second_page_text = await console.get_text(
        html.unescape(re.search(r'rel="next" href="/console([^"]+)', first_page.text)[1])
    )
    assert "OLDEST" in second_page_text and "Next page" not in second_page_text

    current_year = str(datetime.now(UTC).year)
    for filters in (
        {"q": " Meera@Shop.Example "},
        {"status": "paid", "from": f"{current_year}-01-01", "to": "2999-01-01"},
    ):
        page_text = await console.get_text("/orders", **filters)
        assert "OLDEST" in page_text and "order-" not in page_text
    assert "No order matches" in await console.get_text("/orders", q="nobody")
    assert "No order matches these filters" in await console.get_text("/orders", to="2001-01-01")
    for invalid_params in (
        {"from": "soon"},
        {"to": "9999-12-31"},
        {"status": "x"},
        {"after": "x"},
        {"q": "\0"},
    ):
        response = await console.get("/orders", **invalid_params)
        assert response.status_code == 400 and "Invalid filters" in extract_text(response), invalid_params


async def test_queues_and_overview_display_current_data(api, console):
    for name in labels.QUEUE_TITLES:
        assert "This queue is empty" in await console.get_text(f"/queues/{name}")
    assert "No payments in the last 7 days" in await console.get_text("/overview")

    pending, refunded, disputed = await api.start_payment(), await api.pay(), await api.pay()
    await api.report_payment(pending, "PENDING")
    await api.report_payment(await api.start_payment(), "FAILED")
    await api.pay(await api.create_order(500, "JPY"))
    await api.create_refund(refunded, 300)
    await report_dispute(api, disputed, "OPEN")
    for name, payments in {
        "pending": [pending],
        "refunds": [refunded],
        "anomalies": [disputed, refunded],
        "disputes": [disputed],
    }.items():
        assert re.findall(r"order-\d+", await console.get_text(f"/queues/{name}")) == [
            payment["order"]["reference"] for payment in payments
        ]
    overview = await console.get_text("/overview")
    for expected_text in ("Paid orders 3 ", "Success rate 75%", "Captured in INR ₹20.00 ₹16.00 net"):
        assert expected_text in overview
    assert "Captured in JPY ¥500" in await console.get_text("/overview", currency="jpy", days="90")


async def test_search_extracts_identifiers_from_messages_and_urls(api, console):
    order = await api.create_order(reference="412345678901")
    await api.create_order(reference="A-7")
    for search in (
        "UTR: 4123 4567 8901",
        "upi ref no.412345678901",
        "UPI/412345678901/Payment",
        "Rs.499.00 debited from A/c XX1234 on 04-01-27 (UPI Ref 412345678901). Not you? Call 18001234567",
        f"https://pay.shop.example/pay?order={order['id']}&back=1",
    ):
        assert "412345678901 ₹" in await console.get_text("/orders", q=search), search
    assert "matching “A-7”" in await console.get_text("/orders", q="Order #A-7")
    assert "within these filters" in await console.get_text("/orders", q="A-7", status="PAID")

    await api.create_order(reference="order-A-7")
    page_text = await console.get_text("/orders", q="Order #A-7")
    assert "order-A-7 ₹" in page_text and " A-7 ₹" not in page_text


async def test_search_finds_unmatched_webhook(api, console):
    report = PaymentReport(
        status=PaymentStatus.CAPTURED, gateway_order_id="sbx_unmatched", amount=700, currency="INR"
    )
    body, headers = api.server.app.services.gateways["sandbox"].build_webhook(report)
    await api.http.post(f"{api.server.url}/webhooks/sandbox", content=body, headers=headers)
    assert "sbx_unmatched ₹7.00" in await console.get_text("/queues/unmatched")
    response = await console.get("/orders", q="Payment id: sbx_unmatched")
    assert (
        "No order matches, but a webhook does" in extract_text(response) and "Try a full" not in response.text
    )
    assert '"sbx_unmatched"' in await console.get_text(re.search(r"/webhooks/\w+", response.text)[0])


async def test_deliveries_queue_lists_failing_delivery(open_api, open_console):
    api = await open_api(delivery_networks=["127.0.0.1/32"])
    console, admin = await open_console(api, "viewer"), await api.as_role("admin")
    await admin.mutate("deliveryEndpointCreate", url=f"{api.server.url}/nowhere")
    await api.create_order()

    async def is_listed():
        return "order.created Retrying" in await console.get_text("/queues/deliveries")

    await wait_until_async(is_listed)
    assert "404" in await console.get_text("/queues/deliveries")


async def test_missing_resource_and_database_outage_render_error_pages(open_api, open_console, proxy):
    api = await open_api(database_url=proxy.url)
    console = await open_console(api, "support")
    for path, title in {
        "/orders/ord_unknown": "Order not found",
        "/queues/other": "Queue not found",
        "/webhooks/x": "Webhook not found",
        "/actions/other/x": "Action not found",
        "/other": "Page not found",
    }.items():
        response = await console.get(path)
        assert response.status_code == 404 and title in extract_text(response), path
    proxy.refuse()
    response = await console.get("/orders")
    assert response.status_code == 503 and "No saved data is lost. Try again" in extract_text(response)
    proxy.restore()


def test_diagrams_and_labels_cover_all_enum_values():
    for state_machine, statuses in (
        (state_machines.ORDER, OrderStatus),
        (state_machines.PAYMENT, PaymentStatus),
    ):
        assert sorted(" ".join(COLUMNS[state_machine].values()).split()) == sorted(statuses)
    assert set(labels.OUTCOME_DESCRIPTIONS) == set(Outcome)
    assert set(labels.REFUND_ORIGIN_LABELS) == set(RefundOrigin)


def test_diagram_does_not_offer_corrections_as_next_statuses():
    diagram = build_diagram(state_machines.ORDER, "id", [{"subjectId": "id", "toStatus": "PAID"}])
    css_classes = {box.status: box.css_class for box in diagram.boxes}
    assert (css_classes["FULFILLED"], css_classes["PARTIALLY_PAID"]) == ("reachable", "other")


def test_time_formatter_uses_user_time_zone():
    formatter = TimeFormatter(ZoneInfo("Asia/Kolkata"), datetime(2026, 3, 4, 19, tzinfo=UTC))
    assert formatter.format_with_preposition("2026-03-04T18:42:00+00:00") == "at 0:12"
    assert formatter.format_with_preposition("2026-03-04T18:29:00+00:00") == "on 4 Mar, 23:59"
    assert formatter.format_short("2025-12-31T04:12:00+00:00") == "31 Dec 2025, 9:42"
    assert formatter.format_short("9999-12-31T23:59:00+00:00") == "31 Dec 9999, 23:59"


async def test_refresh_stream_releases_subscription_on_disconnect(api, console):
    subscriptions = api.server.app.services.subscriptions
    order = await api.create_order()
    async with console.http.stream("GET", f"{console.base_url}/live?order={order['id']}") as stream:
        lines = stream.aiter_lines()
        assert await anext(lines) == "data: refresh"
        assert subscriptions.subscriber_count == 1

    async def is_released():
        return subscriptions.subscriber_count == 0

    await wait_until_async(is_released)
