"""Delivers the gateways' published sample webhooks and checks the resulting order."""

import re

import pytest

from paystate.domain.reports.models import DisputeReport, PaymentReport
from tests.gateways.published_samples import find_samples
from tests.support.gateway_driver import build_account_settings

# File name pattern -> (order status, payment status). The first match applies.
EXPECTED_STATUSES = {
    r"downtime|settlement|radar|intent\.created": None,
    r"inquiry": ("PAID", "CAPTURED"),
    r"dispute.*lost": ("DISPUTE_LOST", "DISPUTE_LOST"),
    r"dispute.*won": ("PAID", "DISPUTE_WON"),
    r"payment\.dispute\.closed": ("PAID", "CAPTURED"),
    r"dispute": ("DISPUTED", "DISPUTED"),
    r"razorpay.refund\.failed": ("PAID", "CAPTURED"),
    r"^razorpay.refund": ("PARTIALLY_REFUNDED", "PARTIALLY_REFUNDED"),
    r"refund": ("REFUNDED", "REFUNDED"),
    r"failed|dropped|requires_action": ("PAYMENT_FAILED", "FAILED"),
    r"authorized|capturable": ("AUTHORIZED", "AUTHORIZED"),
    r"canceled": ("PAYMENT_FAILED", "VOIDED"),
    r"processing": ("PAYMENT_PENDING", "PENDING"),
    r"paid|captured|succe": ("PAID", "CAPTURED"),
}


async def create_attached_order(admin, kind, name, report):
    order = await admin.create_order(report.amount or 100, report.currency or "INR")
    gateway_order_id = report.gateway_order_id or ("pi_unnamed" if kind == "stripe" else "order_unnamed")
    fields = {"orderId": order["id"], "gateway": name, "gatewayOrderId": gateway_order_id}
    payment = (await admin.mutate("paymentAttach", **fields))["payment"]
    if not isinstance(report, PaymentReport):
        await admin.report_payment(payment, gatewayPaymentId=report.gateway_payment_id)
    elif report.gateway_order_id is None:
        await admin.report_payment(payment, "PENDING", gatewayPaymentId=report.gateway_payment_id)
    return order


async def get_final_statuses(api, order, report):
    select = "status webhooks { outcome } payments { status refunds { amount } disputes { amount } }"
    order_state = await api.get_order(order["id"], select)
    [payment] = order_state["payments"]
    assert order_state["webhooks"] == [{"outcome": "APPLIED"}]
    if not isinstance(report, PaymentReport):
        assert payment["disputes" if isinstance(report, DisputeReport) else "refunds"] == [
            {"amount": report.amount}
        ]
    return order_state["status"], payment["status"]


@pytest.mark.published_samples
async def test_sample_webhook_returns_200_and_updates_attached_payment(gateway, open_api):
    paths = find_samples(f"{gateway.kind}/*.json")
    # The samples reuse ids, so each one gets its own account, without API credentials.
    account = build_account_settings(gateway, key_id=None, key_secret=None)
    api = await open_api(gateways={f"account{index}": account for index in range(len(paths))})
    admin, actual, expected = await api.as_role("admin"), {}, {}
    for index, path in enumerate(paths):
        name, webhook = f"account{index}", gateway.sign(path.read_bytes())
        reports = api.server.app.services.gateways[name].parse_webhook(*webhook).reports
        order = await create_attached_order(admin, gateway.kind, name, reports[0]) if reports else None
        assert await gateway.deliver(f"{api.server.url}/webhooks/{name}", [webhook]) == [200]
        actual[path.stem] = order and await get_final_statuses(api, order, reports[-1])
        sample_name = f"{gateway.kind} {path.stem}".lower()
        expected[path.stem] = next(
            statuses for pattern, statuses in EXPECTED_STATUSES.items() if re.search(pattern, sample_name)
        )
    assert actual == expected
