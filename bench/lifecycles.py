"""Typical order lifecycles, executed by the domain layer. `bench.fill` copies them."""

import itertools
from datetime import UTC, datetime, timedelta

import msgspec

from paystate.db.orders.writes import Writes
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import DisputeKind, DisputeStatus, PaymentStatus, RefundStatus
from paystate.domain.core.models import Order, OrderAggregate, Webhook
from paystate.domain.core.origin import Origin
from paystate.domain.core.policy import Policy
from paystate.domain.orders.commands import cancel_order, fulfill_order
from paystate.domain.orders.creation import record_order_creation
from paystate.domain.payments.creation import attach_payment
from paystate.domain.reports.ingestion import finalize_change, ingest_reports
from paystate.domain.reports.models import DisputeReport, PaymentReport, RefundReport

START = datetime(2000, 1, 1, tzinfo=UTC)
# Placeholders that each copy replaces with its own values.
OWNER, ORDER_NUMBER, CUSTOMER_NUMBER = "theowner", "97531864", "13572468"
ID_STEM = "f" * 26

LIFECYCLE_WEIGHTS = {
    "capture_payment fulfill_order": 560,
    "capture_payment": 150,
    "decline_payment capture_payment fulfill_order": 90,
    "report_pending capture_payment report_pending fulfill_order": 30,
    "decline_payment expire_order": 50,
    "expire_order": 60,
    "cancel_order": 10,
    "capture_payment refund_payment": 25,
    "capture_payment refund_half": 10,
    "decline_payment": 4,
    "report_pending": 3,
    "": 3,
    "capture_payment fulfill_order report_dispute win_dispute": 2,
    "capture_payment report_dispute": 1,
    "capture_payment start_refund": 1,
    "capture_payment fail_refund": 1,
}
"""Sequences of `OrderTemplate` methods, and their frequency per thousand orders."""


class OrderTemplate:
    """Takes one order through a lifecycle, and collects its rows in `writes`."""

    def __init__(self, number, gateway, currency, amount):
        self.number = number
        self._gateway = gateway
        self._id_sequence = itertools.count()
        self._now = START
        self._attempt_index = 0
        self.writes = Writes()
        order = Order(
            id=self._generate_id("ord"),
            owner=OWNER,
            reference=f"SHOP-{ORDER_NUMBER}",
            fingerprint="0" * 32,
            amount=amount,
            currency=currency,
            customer_id=f"cus-{CUSTOMER_NUMBER}",
            customer_email=f"customer{CUSTOMER_NUMBER}@example.com",
            customer_phone=f"+91 98{CUSTOMER_NUMBER}",
            metadata={"items": 2},
            created_at=START,
            hold_until=START + timedelta(hours=1),
            expires_at=START + timedelta(days=1),
        )
        self.aggregate = OrderAggregate(order)
        self._gateway_order_id = f"order_{ORDER_NUMBER}"

    def run_steps(self, steps):
        self._run_command(record_order_creation)
        self._run_command(attach_payment, self._gateway, self._gateway_order_id)
        for step in steps.split():
            getattr(self, step)()
        # With nothing scheduled, a server does not modify the data.
        self.aggregate.order.due_at = None
        for gateway_order in self.aggregate.gateway_orders:
            gateway_order.next_check_at = None
        self.writes.put_changes(self.aggregate, None)

    def capture_payment(self):
        reference = f"4021{ORDER_NUMBER}"
        self._ingest_report(
            PaymentReport, status=PaymentStatus.CAPTURED, method="upi", bank_reference=reference
        )

    def decline_payment(self):
        self._ingest_report(PaymentReport, status=PaymentStatus.FAILED, reason="Insufficient funds")
        self._attempt_index += 1

    def report_pending(self):
        self._ingest_report(PaymentReport, status=PaymentStatus.PENDING)

    def fulfill_order(self):
        self._run_command(fulfill_order, None)

    def cancel_order(self):
        self._run_command(cancel_order, "Customer request")

    def expire_order(self):
        self._now = self.aggregate.order.expires_at
        self.aggregate.order.is_expired = self.aggregate.order.hold_released = True
        self._run_command(lambda _: None)

    def refund_payment(self, status=RefundStatus.SUCCEEDED, divisor=1):
        amount = self.aggregate.order.amount // divisor
        self._ingest_report(
            RefundReport, status=status, amount=amount, gateway_refund_id=f"rfnd_{ORDER_NUMBER}"
        )

    def refund_half(self):
        self.refund_payment(divisor=2)

    def start_refund(self):
        self.refund_payment(RefundStatus.PENDING)

    def fail_refund(self):
        self.refund_payment(RefundStatus.FAILED)

    def report_dispute(self, status=DisputeStatus.OPEN):
        self._ingest_report(
            DisputeReport,
            status=status,
            kind=DisputeKind.CHARGEBACK,
            amount=self.aggregate.order.amount,
            gateway_dispute_id=f"disp_{ORDER_NUMBER}",
            respond_by=START + timedelta(days=7),
        )

    def win_dispute(self):
        self.report_dispute(DisputeStatus.WON)

    def _ingest_report(self, report_type, /, **fields):
        payment_id = f"pay_{ORDER_NUMBER}{'abc'[self._attempt_index]}"
        report = report_type(gateway_order_id=self._gateway_order_id, gateway_payment_id=payment_id, **fields)
        webhook_id = self._generate_id("whk")
        command_result = self._run_command(ingest_reports, self._gateway, [report], source="webhook")
        webhook = Webhook(
            id=webhook_id,
            gateway=self._gateway,
            event_id=f"event_{ORDER_NUMBER}_{webhook_id[-2:]}",
            event_type=f"{report_type.__struct_config__.tag}.{report.status}".lower(),
            order_id=self.aggregate.order.id,
            outcome=command_result.outcome,
            digest=webhook_id[4:],
            received_at=self._now,
        )
        self.writes.put_webhook(webhook, msgspec.json.encode({"status": report.status}))

    def _run_command(self, command, *arguments, source=f"api:{OWNER}"):
        change_set = ChangeSet(self.aggregate, self._now, Policy(), self._generate_id, Origin(source))
        command_result = command(change_set, *arguments)
        finalize_change(change_set, command_result)
        self.writes.events += change_set.events
        self.writes.entries += change_set.entries
        self._now += timedelta(seconds=5 + self.number % 40)
        return command_result

    def _generate_id(self, prefix):
        return f"{prefix}_{ID_STEM}{self.number:04x}{next(self._id_sequence):02x}"
