"""Commands that create a payment attempt."""

from datetime import datetime, timedelta
from typing import Any

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import (
    CAPTURED_PAYMENT,
    TIMED_OUT_ORDER,
    ErrorCode,
    OrderStatus,
    PaymentStatus,
)
from paystate.domain.core.index import group_by_gateway_order
from paystate.domain.core.models import EXTERNAL, GatewayOrder, Order, Payment
from paystate.domain.core.results import CommandResult, applied, duplicate, refused, validate_amount
from paystate.domain.gateway_orders.polling import request_poll, restart_polling
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.domain.orders.eligibility import accepts_new_payment
from paystate.domain.payments.matching import create_attempt
from paystate.domain.reports.ingestion import ingest_report
from paystate.domain.reports.models import PaymentReport

MAX_ATTEMPTS = 1_000
"""Per order. Only commands are limited: a gateway's report can always create an attempt."""
_DEFAULT_LIFETIME = timedelta(days=29)
"""For a gateway order without `expires_at`. The shortest default of a gateway is 30 days."""
_MIN_REMAINING_LIFETIME = timedelta(minutes=1)
"""A gateway order that expires sooner is replaced, because the customer could not finish paying it."""


def start_payment(
    change_set: ChangeSet, gateway: str, *, force: bool, amount: int | None = None
) -> CommandResult:
    """Create an attempt on `gateway` for `amount`, by default the amount due.

    A retry reuses the open gateway order, to prevent a double charge.
    """
    if gateway != EXTERNAL and not change_set.policy.get_capabilities(gateway).can_transact:
        message = Message(MessageCode.GATEWAY_READ_ONLY, {"gateway": gateway})
        return refused(ErrorCode.GATEWAY_UNSUPPORTED, message, "gateway")
    if refusal := _validate_attempt_count(change_set) or _validate_start(change_set, gateway, force):
        return refusal
    if amount is not None and (refusal := _validate_part(change_set.order, amount)):
        return refusal
    amount = amount or _get_default_amount(change_set.order)
    attempts = [] if gateway == EXTERNAL else _find_reusable_attempts(change_set, gateway, amount)
    if unused := next((payment for payment in attempts if payment.status is PaymentStatus.CREATED), None):
        restart_polling(change_set, unused)
        return duplicate(unused.id)
    if attempts:
        payment = create_attempt(change_set, gateway, earlier_attempt=attempts[0])
        restart_polling(change_set, payment)
    else:
        payment = _create_first_attempt(change_set, gateway, None, amount)
    return applied(payment.id)


def record_gateway_order(
    change_set: ChangeSet,
    payment_id: str,
    gateway_order_id: str,
    client_params: dict[str, Any],
    expires_at: datetime | None = None,
) -> CommandResult:
    """Store the gateway order that was created for `payment_id`. Of concurrent responses the first wins."""
    payment = change_set.aggregate.get_payment(payment_id)
    gateway_order = change_set.aggregate.find_gateway_order(payment)
    if gateway_order is None or gateway_order.gateway_order_id:
        return duplicate(payment_id)
    gateway_order.gateway_order_id = gateway_order_id
    gateway_order.client_params = client_params
    gateway_order.expires_at = expires_at
    gateway_order.closed = False
    for attempt in change_set.aggregate.get_attempts(gateway_order.id):
        attempt.gateway_order_id = gateway_order_id
    return applied(payment_id)


def record_rejected_start(change_set: ChangeSet, payment_id: str, reason: str) -> CommandResult:
    """Fail an attempt whose gateway order could not be created, and return the gateway's `reason`."""
    payment = change_set.aggregate.get_payment(payment_id)
    gateway_order = change_set.aggregate.find_gateway_order(payment)
    if gateway_order and gateway_order.gateway_order_id is None:
        gateway_order.closed = True
        failure = PaymentReport(payment_id=payment_id, status=PaymentStatus.FAILED, reason=reason)
        ingest_report(change_set, payment.gateway, failure)
    return refused(ErrorCode.GATEWAY_REJECTED, Message.from_text(reason), "gateway", payment_id)


def attach_payment(change_set: ChangeSet, gateway: str, gateway_order_id: str) -> CommandResult:
    """Track an existing gateway order. Allowed in any order status, because it may already be paid."""
    for gateway_order in change_set.aggregate.gateway_orders:
        if (gateway_order.gateway, gateway_order.gateway_order_id) == (gateway, gateway_order_id):
            return duplicate(gateway_order.id)
    if refusal := _validate_attempt_count(change_set):
        return refusal
    payment = _create_first_attempt(
        change_set, gateway, gateway_order_id, _get_default_amount(change_set.order)
    )
    request_poll(change_set, change_set.aggregate.gateway_orders[-1])
    return applied(payment.id)


def _get_default_amount(order: Order) -> int:
    return order.amount_due or order.amount


def _validate_part(order: Order, amount: int) -> CommandResult | None:
    if amount <= order.amount_due:
        return validate_amount(amount)
    parameters = {
        "amount": build_money(amount, order.currency),
        "due": build_money(order.amount_due, order.currency),
    }
    return refused(ErrorCode.INVALID_INPUT, Message(MessageCode.AMOUNT_EXCEEDS_DUE, parameters), "amount")


def _create_first_attempt(
    change_set: ChangeSet, gateway: str, gateway_order_id: str | None, amount: int
) -> Payment:
    payment = create_attempt(change_set, gateway, gateway_order_id, amount=amount)
    if gateway != EXTERNAL:
        change_set.aggregate.gateway_orders.append(
            GatewayOrder(
                id=payment.id, order_id=payment.order_id, gateway=gateway, gateway_order_id=gateway_order_id
            )
        )
    return payment


def _find_reusable_attempts(change_set: ChangeSet, gateway: str, amount: int) -> list[Payment]:
    attempts_by_gateway_order = group_by_gateway_order(change_set.aggregate.payments)
    for gateway_order in reversed(change_set.aggregate.gateway_orders):
        is_attached = gateway_order.gateway_order_id and gateway_order.client_params is None
        attempts = attempts_by_gateway_order[gateway_order.id]
        expires_at = gateway_order.expires_at or attempts[0].created_at + _DEFAULT_LIFETIME
        is_expired = expires_at <= change_set.now + _MIN_REMAINING_LIFETIME
        if gateway_order.gateway == gateway and not (
            is_attached or is_expired or gateway_order.closed or gateway_order.close_requested
        ):
            has_funds = any(
                payment.status in CAPTURED_PAYMENT or payment.amount_authorized for payment in attempts
            )
            is_voided = attempts[-1].status is PaymentStatus.VOIDED
            is_same_request = (attempts[0].amount, attempts[0].is_part) == (
                amount,
                amount < change_set.order.amount,
            )
            if is_same_request and not (has_funds or is_voided):
                return attempts
    return []


def _validate_start(change_set: ChangeSet, gateway: str, force: bool) -> CommandResult | None:
    order = change_set.order
    if gateway == EXTERNAL:
        # An external attempt only records a payment, which may already have been collected.
        is_allowed = force or order.requires_payment
    else:
        if order.status is OrderStatus.AUTHORIZED or (
            order.status is OrderStatus.PAYMENT_PENDING and not force
        ):
            message = Message(MessageCode.PAYMENT_IN_PROGRESS)
            return refused(ErrorCode.PAYMENT_IN_PROGRESS, message, "order_id")
        is_allowed = order.status not in TIMED_OUT_ORDER and accepts_new_payment(order, change_set.now)
    if is_allowed:
        return None
    if order.requires_payment and order.status not in TIMED_OUT_ORDER:
        message = Message(MessageCode.ORDER_REJECTS_LATE_PAYMENT)
    else:
        message = Message(MessageCode.ORDER_STATUS_INVALID, {"status": order.status, "action": "paid"})
    return change_set.refuse_transition(order, message, "order_id")


def _validate_attempt_count(change_set: ChangeSet) -> CommandResult | None:
    if len(change_set.aggregate.payments) < MAX_ATTEMPTS:
        return None
    message = Message(MessageCode.TOO_MANY_ATTEMPTS, {"limit": MAX_ATTEMPTS})
    return refused(ErrorCode.INVALID_INPUT, message, "order_id")
