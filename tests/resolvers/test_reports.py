import asyncio

from tests.support.api_client import generate_unique, get_user_error


def build_refund_report(payment, **overrides):
    fields = {
        "gatewayRefundId": "r1",
        "status": "SUCCEEDED",
        "amount": 300,
        "eventId": generate_unique("event"),
    }
    return {"paymentId": payment["id"]} | fields | overrides


def build_dispute_report(payment, **overrides):
    fields = {"gatewayDisputeId": "d1", "status": "OPEN", "amount": 1000, "eventId": generate_unique("event")}
    return {"paymentId": payment["id"]} | fields | overrides


async def test_duplicate_captures_pay_once_and_later_reports_do_not_revert(api):
    payment = await api.start_payment()
    fields = {
        "eventId": "e1",
        "occurredAt": "2024-05-01T10:00:00Z",
        "currency": "INR",
        "bankReference": "UTR1",
    }
    unnormalized = {
        "eventId": " e1 ",
        "occurredAt": "2024-05-01 15:30+05:30",
        "currency": "inr",
        "reason": "",
    }
    payloads = await asyncio.gather(
        *(api.report_payment(payment, **fields | variant) for variant in [{}, unnormalized] * 5)
    )
    assert sorted(payload["outcome"] for payload in payloads) == ["APPLIED"] + ["DUPLICATE"] * 9
    assert {payload["payment"]["order"]["status"] for payload in payloads} == {"PAID"}

    assert (await api.report_payment(payment, currency=""))["outcome"] == "DUPLICATE"
    assert (await api.report_payment(payment, "FAILED", amount=0))["outcome"] == "STALE"
    assert get_user_error(await api.report_payment(payment, "FAILED", eventId="e1")) == (
        "IDEMPOTENCY_CONFLICT",
        "eventId",
    )
    select = "status paidAt paidBy { bankReference } events(afterVersion: 2) { type source sourceEventId }"
    origin = {"source": "api:backend", "sourceEventId": "e1"}
    assert await api.get_order(payment["order"]["id"], select) == {
        "status": "PAID",
        "paidAt": "2024-05-01T10:00:00+00:00",
        "paidBy": {"bankReference": "UTR1"},
        "events": [{"type": "payment.captured"} | origin, {"type": "order.paid"} | origin],
    }
    assert get_user_error(await api.report_payment(payment, amount=999)) == ("CONFLICTING_REPORT", "amount")


async def test_event_ids_are_scoped_to_owner(api):
    for client in (api, await api.as_role("partner")):
        assert (await client.report_payment(await client.start_payment(), eventId="e1"))[
            "outcome"
        ] == "APPLIED"


async def test_invalid_report_names_field_and_changes_nothing(api):
    payment = await api.start_payment()
    other_refund = (await api.create_refund(await api.pay(), 300))["refund"]
    capture = {"paymentId": payment["id"], "status": "CAPTURED", "eventId": "e"}
    for name, valid_input, invalid_values in [
        (
            "paymentReport",
            capture,
            {"status": "REFUNDED", "currency": "Rs", "occurredAt": "0001-01-01T00:00Z"},
        ),
        ("refundReport", build_refund_report(payment), {"status": "WITHDRAWN", "gatewayRefundId": " "}),
        (
            "disputeReport",
            build_dispute_report(payment),
            {"gatewayDisputeId": "", "respondBy": "9999-01-01T00:00Z"},
        ),
    ]:
        for field, value in [*invalid_values.items(), ("amount", 0), ("amount", -1), ("eventId", " ")]:
            assert get_user_error(await api.mutate(name, **valid_input | {field: value})) == (
                "INVALID_INPUT",
                field,
            )
        assert get_user_error(await api.mutate(name, **valid_input | {"paymentId": "pay_none"})) == (
            "NOT_FOUND",
            "paymentId",
        )
    foreign = await api.mutate("refundReport", **build_refund_report(payment, refundId=other_refund["id"]))
    assert get_user_error(foreign) == ("NOT_FOUND", "refundId")
    after = await api.get_order(payment["order"]["id"], "version anomalies { id } parkedReports { id }")
    assert after == {"version": payment["order"]["version"], "anomalies": [], "parkedReports": []}


async def test_reports_before_capture_are_parked_until_capture(api):
    payment = await api.start_payment()
    early_reports = {
        "refund": build_refund_report(payment),
        "dispute": build_dispute_report(payment, amount=200),
    }
    for subject, report in [*early_reports.items()] * 2:
        parked = await api.mutate(f"{subject}Report", **report)
        assert parked == {"outcome": "PARKED", "userErrors": [], subject: None}
    parked_reports = (await api.get_order(payment["order"]["id"], "parkedReports { amount summary }"))[
        "parkedReports"
    ]
    assert [(report["amount"], report["summary"][:9]) for report in parked_reports] == [
        (300, "Refund r1"),
        (200, "Chargebac"),
    ]

    order = (await api.report_payment(payment))["payment"]["order"]
    assert (order["status"], order["amountNet"]) == ("DISPUTED", 500)
    for subject, report in early_reports.items():
        retry = await api.mutate(f"{subject}Report", **report)
        assert (retry["outcome"], retry[subject]["amount"]) == ("DUPLICATE", report["amount"])


async def test_open_chargeback_blocks_refunds_until_won(api):
    payment = await api.pay()
    opened = await api.mutate(
        "disputeReport", **build_dispute_report(payment, respondBy="2130-01-01T00:00:00Z")
    )
    assert opened["dispute"]["payment"]["amountRefundable"] == 0
    assert get_user_error(await api.create_refund(payment, 1))[0] == "AMOUNT_EXCEEDS_REFUNDABLE"
    won = (await api.mutate("disputeReport", **build_dispute_report(payment, status="WON")))["dispute"][
        "payment"
    ]
    assert (won["status"], won["amountRefundable"], won["order"]["status"]) == ("DISPUTE_WON", 1000, "PAID")
    order = await api.get_order(
        payment["order"]["id"], "disputes { respondBy } paidBy { disputes { status } }"
    )
    assert order == {
        "disputes": [{"respondBy": "2130-01-01T00:00:00+00:00"}],
        "paidBy": {"disputes": [{"status": "WON"}]},
    }


async def test_order_totals_exclude_other_currencies(api):
    payment = await api.pay(currency="usd")
    assert (payment["amountCaptured"], payment["order"]["amountCaptured"]) == (1000, 0)
