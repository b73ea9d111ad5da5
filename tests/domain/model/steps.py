"""The inputs of an order. Each step can be applied to an OrderModel, and as commands to a real order."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from paystate.domain.core.enums import RefundStatus
from paystate.domain.core.origin import Origin
from paystate.domain.orders.commands import cancel_order
from paystate.domain.orders.timeouts import apply_timeouts
from paystate.domain.payments.creation import record_gateway_order, start_payment
from paystate.domain.reports.ingestion import ingest_reports
from paystate.domain.reports.models import RefundReport, Report

GATEWAY = "card"


def build_gateway_order_id(order, requested_amount):
    return f"{order.id}-{requested_amount}"


def start_attempts(change_set, requested_amount):
    """Create the gateway order of the attempts that request `requested_amount`."""
    result = start_payment(change_set, GATEWAY, force=True, amount=requested_amount)
    assert result.refusal is None
    gateway_order_id = build_gateway_order_id(change_set.order, requested_amount)
    return record_gateway_order(change_set, result.subject_id, gateway_order_id, {})


def complete_polls(change_set):
    for gateway_order in change_set.aggregate.gateway_orders:
        gateway_order.polls_completed = gateway_order.polls_requested
        gateway_order.last_checked_at, gateway_order.next_check_at = change_set.now, None


class Step:
    order_age = timedelta()
    """The clock is advanced until the order has at least this age, before the commands run."""


@dataclass(frozen=True)
class Receive(Step):
    """A report from a webhook or a poll. Its `gateway_payment_id` is the name of its attempt."""

    report: Report
    is_polled: bool = False

    def __repr__(self):
        report = self.report
        kind = type(report).__name__.removesuffix("Report")
        verb = "poll" if self.is_polled else "push"
        return f"{verb} {kind}({report.gateway_payment_id}, {report.status}, {report.amount})"

    def update_model(self, model):
        return model.receive_report(self.report, is_polled=self.is_polled)

    def build_commands(self, model):
        return [partial(self._ingest, model.attempts[self.report.gateway_payment_id].requested_amount)]

    def _ingest(self, requested_amount, change_set):
        order = change_set.order
        report = replace(
            self.report,
            gateway_order_id=build_gateway_order_id(order, requested_amount),
            gateway_payment_id=f"{order.id}-{self.report.gateway_payment_id}",
        )
        complete_polls(change_set)
        origin = Origin.polled("system", order.version) if self.is_polled else Origin(GATEWAY, "event")
        return ingest_reports(change_set.with_origin(origin), GATEWAY, [report])


@dataclass(frozen=True)
class Cancel(Step):
    def update_model(self, model):
        model.cancel()

    def build_commands(self, model):
        return [lambda change_set: cancel_order(change_set, None)]


@dataclass(frozen=True)
class PassDeadline(Step):
    """`holdUntil` or `expiresAt` passes, and the final polls find nothing new."""

    is_expiry: bool

    @property
    def order_age(self):
        return timedelta(hours=25 if self.is_expiry else 2)

    def update_model(self, model):
        model.pass_deadline(is_expiry=self.is_expiry)

    def build_commands(self, model):
        def apply_timeouts_after_polls(change_set):
            complete_polls(change_set)
            return apply_timeouts(change_set)

        return [apply_timeouts, apply_timeouts_after_polls]


@dataclass(frozen=True)
class SettleAutomaticRefunds(Step):
    def update_model(self, model):
        model.settle_automatic_refunds()

    def build_commands(self, model):
        def report_refunds(change_set):
            reports = [
                RefundReport(
                    payment_id=refund.payment_id,
                    refund_id=refund.id,
                    gateway_refund_id=refund.id,
                    status=RefundStatus.SUCCEEDED,
                    amount=refund.amount,
                )
                for refund in change_set.aggregate.refunds
                if refund.status == "REQUESTED"
            ]
            return ingest_reports(change_set, GATEWAY, reports)

        return [report_refunds]
