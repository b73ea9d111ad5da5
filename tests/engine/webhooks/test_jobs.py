"""Webhooks that duplicate a parked report."""

import asyncio

from paystate.domain.core.enums import PaymentStatus, RefundStatus
from paystate.domain.core.models import Webhook
from paystate.domain.payments.creation import attach_payment
from paystate.domain.reports.models import PaymentReport, RefundReport
from paystate.engine.core.ids import generate_id
from paystate.engine.webhooks.jobs import IngestWebhookJob

IDS = {"gateway_order_id": "order_1", "gateway_payment_id": "pay_1"}
CAPTURE = PaymentReport(**IDS, status=PaymentStatus.CAPTURED, amount=10_000, currency="INR")
REFUND = RefundReport(**IDS, gateway_refund_id="rfnd_1", status=RefundStatus.SUCCEEDED, amount=100)


def ingest_webhook(engine_driver, body, report):
    webhook = Webhook(id=generate_id("whk"), gateway="razorpay", received_at=engine_driver.clock.now())
    return engine_driver.runner.run(IngestWebhookJob(webhook, body.encode(), [report]))


def attach_gateway_order(engine_driver, order_id):
    return engine_driver.run_command(
        order_id,
        lambda change_set: attach_payment(change_set, "razorpay", "order_1"),
        gateway_refs=["order_1"],
    )


async def get_outcomes(connection, order_id):
    rows = await connection.fetch("select body, outcome from webhooks where order_id = $1", order_id)
    return {body.decode(): outcome for body, outcome in rows}


async def test_duplicate_in_same_batch_as_attach_is_linked_to_order(engine_driver, connection):
    order_id = (await engine_driver.create_order()).aggregate.order.id

    await asyncio.gather(
        ingest_webhook(engine_driver, "first", CAPTURE),
        ingest_webhook(engine_driver, "second", CAPTURE),
        attach_gateway_order(engine_driver, order_id),
    )

    assert await get_outcomes(connection, order_id) == {"first": "APPLIED", "second": "DUPLICATE"}
    assert await connection.fetchval("select count(*) from duplicate_webhooks") == 0


async def test_duplicate_of_parked_report_is_resolved_with_original(engine_driver, connection):
    order_id = (await engine_driver.create_order()).aggregate.order.id
    await attach_gateway_order(engine_driver, order_id)

    for body, report in (("first", REFUND), ("second", REFUND), ("capture", CAPTURE)):
        await ingest_webhook(engine_driver, body, report)

    expected = {"first": "APPLIED", "second": "DUPLICATE", "capture": "APPLIED"}
    assert await get_outcomes(connection, order_id) == expected
