"""One `external` id that is reported on several orders."""

import asyncio

from paystate.domain.auth import Principal, Role
from paystate.domain.core.enums import PaymentStatus
from paystate.domain.reports.models import PaymentReport
from paystate.engine.reports import submit_caller_report
from tests.support.api_client import get_user_error
from tests.support.engine_driver import audit_database, open_engine_driver
from tests.support.gateway_driver import get_anomaly_kinds


async def get_state(api, payment):
    order = payment["order"]
    return (await api.get_order(order["id"]))["status"], await get_anomaly_kinds(api, order)


async def test_reused_payment_id_pays_only_after_operator_accepts(api):
    first, second = [await api.pay(gatewayPaymentId="UTR-1") for _ in range(2)]
    await api.report_payment(first, gatewayPaymentId="UTR-1")
    assert await get_state(api, first) == ("PAID", [])
    assert await get_state(api, second) == ("PAYMENT_PENDING", ["AMOUNT_MISMATCH"])
    partner = await api.as_role("partner")
    assert await get_state(partner, await partner.pay(gatewayPaymentId="UTR-1")) == ("PAID", [])

    refused = await api.mutate("paymentAccept", paymentId=second["id"])
    assert get_user_error(refused) == ("ILLEGAL_TRANSITION", "paymentId")
    support = await api.as_role("support")
    await support.mutate("paymentAccept", paymentId=second["id"], reason="One transfer for both.")
    await api.report_payment(second, gatewayPaymentId="UTR-1")
    assert await get_state(api, second) == ("PAID", [])


async def test_id_is_claimed_by_capture_whichever_report_states_it(api):
    failed, pending, late = [await api.start_payment(await api.create_order()) for _ in range(3)]
    await api.report_payment(failed, "FAILED", gatewayPaymentId="UTR-1")
    await api.report_payment(pending, "PENDING", gatewayPaymentId="UTR-1")
    await (await api.as_role("admin")).report_payment(pending)
    await api.report_payment(late)
    await api.report_payment(late, gatewayPaymentId="UTR-1")
    assert await get_state(api, pending) == ("PAID", [])
    assert await get_state(api, late) == ("PAYMENT_PENDING", ["AMOUNT_MISMATCH"])


async def test_reused_refund_or_dispute_id_opens_conflict(api):
    for mutation, report in (
        ("refundReport", {"gatewayRefundId": "R-1", "status": "SUCCEEDED"}),
        ("disputeReport", {"gatewayDisputeId": "D-1", "status": "LOST", "kind": "CHARGEBACK"}),
    ):
        payments = [await api.pay() for _ in range(2)]
        for payment in payments:
            event_id = payment["id"]
            await api.mutate(mutation, paymentId=payment["id"], amount=100, eventId=event_id, **report)
        assert [(await get_state(api, payment))[1] for payment in payments] == [[], ["CONFLICTING_REPORT"]]


async def test_implausibly_old_report_is_refused(api):
    payment = await api.start_payment(await api.create_order())
    payload = await api.report_payment(payment, occurredAt="1970-01-21T20:00:00Z")
    assert get_user_error(payload) == ("INVALID_INPUT", "occurredAt")


async def test_concurrent_reports_on_two_nodes_pay_one_order(engine_driver, database_url):
    principal = Principal("shop", Role.BACKEND)

    async def report_capture(node, payment, gateway_payment_id):
        report = PaymentReport(
            payment_id=payment.id, status=PaymentStatus.CAPTURED, gateway_payment_id=gateway_payment_id
        )
        result = await submit_caller_report(node.runner, principal, report, payment.id)
        return result.aggregate.order.status

    async with open_engine_driver(database_url) as other_node:
        for index in range(5):
            nodes = [engine_driver, other_node] * 2
            payments = [await node.create_attempt() for node in nodes]
            statuses = await asyncio.gather(
                *map(report_capture, nodes, payments, [f"UTR-{index}"] * 4, strict=True)
            )
            assert sorted(statuses) == ["PAID", *["PAYMENT_PENDING"] * 3]
    assert await audit_database(database_url) == []
