"""Parses Razorpay's and Cashfree's published webhook samples, which are not part of the repository."""

import json
from decimal import Decimal

import pytest

from paystate.gateways.base import Account
from paystate.gateways.cashfree.adapter import Cashfree
from paystate.gateways.razorpay.adapter import Razorpay
from tests.gateways.adapter_driver import skip_rate_limit
from tests.gateways.published_samples import parametrize_samples

# The expected status of the last report, by file name prefix. None means no reports.
EXPECTED_STATUSES = {
    "order.paid": "CAPTURED",
    "payment.authorized": "AUTHORIZED",
    "payment.captured": "CAPTURED",
    "payment.failed": "FAILED",
    "payment.dispute.created": "OPEN",
    "payment.dispute.action_required": "OPEN",
    "payment.dispute.under_review": "OPEN",
    "payment.dispute.won": "WON",
    "payment.dispute.lost": "LOST",
    "payment.dispute.closed": "CLOSED",
    "refund.failed": "FAILED",
    "refund.": "SUCCEEDED",
    "payment.downtime": None,
    "settlement": None,
    "PAYMENT_SUCCESS": "CAPTURED",
    "PAYMENT_FAILED": "FAILED",
    "PAYMENT_USER_DROPPED": "FAILED",
    "REFUND_STATUS": "SUCCEEDED",
    "AUTO_REFUND": "SUCCEEDED",
    "DISPUTE_CREATED": "OPEN",
    "DISPUTE_UPDATED": "OPEN",
    "DISPUTE_CLOSED-won": "WON",
    "SETTLEMENT": None,
}


def extract_razorpay_fields(event):
    entities = {
        name: wrapper["entity"] for name, wrapper in event["payload"].items() if isinstance(wrapper, dict)
    }
    payment = entities["payment"]
    entity = entities.get("refund") or entities.get("dispute") or payment
    return payment["order_id"], entity.get("payment_id", payment["id"]), entity["amount"]


def extract_cashfree_fields(event):
    fields = {
        name: value
        for group in event["data"].values()
        if isinstance(group, dict)
        for name, value in group.items()
    }
    rupees = fields.get("refund_amount") or fields.get("dispute_amount") or fields["payment_amount"]
    return fields["order_id"], str(fields["cf_payment_id"]), rupees * 100


GATEWAYS = {"razorpay": (Razorpay, extract_razorpay_fields), "cashfree": (Cashfree, extract_cashfree_fields)}


@pytest.mark.published_samples
@parametrize_samples("razorpay/*.json", "cashfree/*.json")
def test_published_sample_is_parsed(path):
    adapter_class, extract_fields = GATEWAYS[path.parent.name]
    parsed = adapter_class(Account(name="any"), skip_rate_limit).parse_webhook(path.read_bytes(), {})
    status = next(status for prefix, status in EXPECTED_STATUSES.items() if path.name.startswith(prefix))
    assert path.name.startswith(parsed.event_type)
    if status is None:
        assert parsed.reports == []
        return
    *embedded, report = parsed.reports
    assert (report.status, report.currency, report.unknown_status) == (status, "INR", None)
    expected = extract_fields(json.loads(path.read_bytes(), parse_float=Decimal))
    assert (report.gateway_order_id, report.gateway_payment_id, report.amount) == expected
    assert report.occurred_at is not None
    assert [capture.status for capture in embedded] in ([], ["CAPTURED"])
