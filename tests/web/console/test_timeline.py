import pytest

from paystate.web.console.timeline import build_timeline


@pytest.mark.parametrize(
    ("event_type", "details", "expected_title"),
    [
        ("order.restored", None, "Order can be fulfilled"),
        ("order.fulfillment_blocked", {"message": "A refund is pending."}, "Fulfillment blocked"),
        (
            "order.refunded_after_fulfillment",
            {"amountRefunded": 2500},
            "Refunded after fulfillment: ₹25.00 in total",
        ),
        ("order.refund_returned", {"amountRefunded": 0}, "A refund was returned: ₹0.00 remains refunded"),
        ("order.chargeback_lost", {"disputeAmount": 100}, "The order's chargeback was lost"),
    ],
)
def test_order_event_without_status_change_has_title(event_type, details, expected_title):
    event = {
        "type": event_type,
        "details": details,
        "subject": "ORDER",
        "subjectId": "ord_1",
        "fromStatus": None,
        "toStatus": None,
        "version": 2,
        "source": "system",
        "createdAt": "2026-01-01T00:00:00+00:00",
    }
    [entry] = build_timeline({"currency": "INR", "payments": [], "anomalies": [], "events": [event]})
    assert [line.title for line in entry.lines] == [expected_title]
    assert entry.order_status is None
