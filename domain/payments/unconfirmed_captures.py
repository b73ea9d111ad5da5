"""Captures that a gateway reports identically to authorizations. They pay the order, and a poll confirms."""

from datetime import timedelta

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import AnomalyKind, PaymentStatus
from paystate.domain.core.models import SYSTEM, GatewayOrder, Payment
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.reports.conflicts import open_anomaly_once
from paystate.domain.reports.models import PaymentReport

MAX_AUTHORIZATION_AGE = timedelta(days=7)

_ONLY_AUTHORIZED = Message(MessageCode.CAPTURE_ONLY_AUTHORIZED)


def review_unconfirmed_capture(
    change_set: ChangeSet, payment: Payment, report: PaymentReport, is_fresh: bool
) -> None:
    """Apply a further `report` to a payment whose capture is unconfirmed."""
    if report.status is PaymentStatus.CAPTURED:
        # If a poll is ambiguous too, later polls will be no different.
        if not report.is_capture_unconfirmed or (is_fresh and not payment.amount_authorized):
            clear_unconfirmed_capture(change_set, payment, "The payment has been captured.")
    elif is_fresh and report.status is PaymentStatus.AUTHORIZED:
        open_anomaly_once(change_set, AnomalyKind.CONFLICTING_REPORT, _ONLY_AUTHORIZED, payment)
    elif is_fresh and report.status in (PaymentStatus.FAILED, PaymentStatus.VOIDED):
        clear_unconfirmed_capture(change_set, payment, "The authorization has ended without a capture.")


def clear_unconfirmed_capture(change_set: ChangeSet, payment: Payment, reason: str) -> None:
    payment.is_capture_unconfirmed = False
    if payment.amount_authorized:
        anomaly = change_set.index.anomalies.get(
            (AnomalyKind.CONFLICTING_REPORT, payment.id, _ONLY_AUTHORIZED)
        )
        if anomaly and anomaly.open:
            change_set.resolve_anomaly(anomaly, SYSTEM, reason)


def is_only_authorized(payment: Payment) -> bool:
    """Return whether an unconfirmed capture has been reported as an authorization."""
    return payment.is_capture_unconfirmed and payment.amount_authorized > 0


def needs_confirmation(payment: Payment, gateway_order: GatewayOrder) -> bool:
    """Return whether a poll could still show that the capture of `payment` is only an authorization."""
    if not (payment.is_capture_unconfirmed and payment.captured_at):
        return False
    return (
        gateway_order.last_checked_at is None
        or gateway_order.last_checked_at < payment.captured_at + MAX_AUTHORIZATION_AGE
    )
