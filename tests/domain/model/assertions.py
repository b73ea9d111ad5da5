"""Compares an order's records and ledger entries with an OrderModel."""

from collections import Counter

from tests.domain.invariants import sum_balances
from tests.domain.model.order import ORDER_AMOUNT

UNPAID_WITHOUT_FUNDS = {"PENDING_PAYMENT", "PAYMENT_FAILED"}


def check_order_matches_model(aggregate, entries, paid_event_count, model):
    order = aggregate.order
    names = {
        payment.id: payment.gateway_payment_id[-1] for payment in aggregate.payments if payment.captured_at
    }
    captures = {names[payment.id]: payment for payment in aggregate.payments if payment.id in names}
    assert {
        name: (payment.amount_captured, payment.amount_discount, payment.amount_surcharge, payment.amount_net)
        for name, payment in captures.items()
    } == {
        name: (attempt.captured, attempt.discount, attempt.surcharge, attempt.net)
        for name, attempt in model.attempts.items()
        if attempt.captured
    }
    assert (names.get(order.paid_by), paid_event_count) == (model.paid_by, model.was_paid)
    assert order.status in get_expected_statuses(model)
    if not model.is_cancelled and not model.was_expired_without_parts:
        assert order.amount_due == model.amount_due
    assert {name for name, payment in captures.items() if order.is_paid_by(payment)} == set(model.paying)
    _check_automatic_refunds(aggregate, captures, model)
    for payment in aggregate.payments:
        if payment.status == "AUTHORIZED":
            assert payment.void_requested == bool(model.paying or model.is_cancelled)
    _check_anomalies(aggregate, model)
    _check_balances(entries, model)
    _check_dates(order, entries, model)


def get_expected_statuses(model):
    """Return the statuses that the rules allow. Where they leave a choice, there are several."""
    if model.is_cancelled:
        return {"CANCELLED_AFTER_PAYMENT" if model.paying else "CANCELLED"}
    if model.paying:
        return _get_paid_statuses(model)
    if model.was_expired_without_parts:
        return {"EXPIRED"}
    statuses = {attempt.uncaptured_status for attempt in model.attempts.values() if not attempt.captured}
    if "AUTHORIZED" in statuses:
        return {"AUTHORIZED"}
    if "PENDING" in statuses or _get_mismatched_parts(model):
        return {"PAYMENT_PENDING"}
    return {"PARTIALLY_PAID"} if model.parts else UNPAID_WITHOUT_FUNDS


def _get_paid_statuses(model):
    paying = [model.attempts[name] for name in model.paying]
    if any(attempt.sum_chargebacks("OPEN") for attempt in paying):
        return {"DISPUTED"}
    if any(attempt.lost for attempt in paying):
        return {"DISPUTE_LOST"}
    if model.was_refunded:
        return {"REFUNDED"}
    refunded = sum(attempt.sum_refunds("SUCCEEDED") for attempt in paying)
    if refunded <= model.reversed_before_paid:
        return {"PAID"}
    return {"PAID", "PARTIALLY_REFUNDED"} if refunded <= model.overshoot else {"PARTIALLY_REFUNDED"}


def _get_mismatched_parts(model):
    return [part for part in model.parts.values() if part.credit != (part.requested_amount or ORDER_AMOUNT)]


def _check_automatic_refunds(aggregate, captures, model):
    reserved = Counter()
    for refund in aggregate.refunds:
        if refund.origin == "AUTOMATIC" and refund.status == "REQUESTED":
            reserved[refund.payment_id] += refund.amount
    actual = {name: reserved[payment.id] for name, payment in captures.items()}
    assert actual == {name: model.get_owed_amount(name) for name in captures}


def _check_anomalies(aggregate, model):
    kinds = {anomaly.kind for anomaly in aggregate.anomalies if anomaly.open}
    assert "CONFLICTING_REPORT" not in kinds
    if model.is_cancelled:
        assert "AMOUNT_MISMATCH" not in kinds
    elif model.paying:
        payer = model.attempts[model.paid_by]
        has_own_excess = len(model.paying) == 1 and payer.credit > ORDER_AMOUNT
        if not (has_own_excess and payer.reversed):
            assert ("AMOUNT_MISMATCH" in kinds) == has_own_excess
    elif _get_mismatched_parts(model):
        assert "AMOUNT_MISMATCH" in kinds
    elif model.parts:
        is_overdue = model.is_expired or (model.is_hold_released and model.refunds_late_payments)
        assert (
            bool(kinds - {"UNMATCHED_REPORT", "REFUND_FAILED", "NEGATIVE_NET", "CHARGEBACK_OPEN"})
            == is_overdue
        )


def _check_balances(entries, model):
    expected = Counter()
    for name, attempt in model.attempts.items():
        remaining = attempt.captured - attempt.refunded - attempt.lost
        expected["gateway:card"] += attempt.net
        expected["disputed"] += attempt.sum_chargebacks("OPEN")
        if name in model.paying:
            owed = max(remaining, 0) if model.is_cancelled else 0
            expected["sales"] -= attempt.credit
            expected["discounts"] += attempt.discount
            expected["surcharges"] -= attempt.surcharge
            expected["refunds"] += attempt.refunded + owed
            expected["chargebacks"] += attempt.lost
        else:
            owed = max(remaining, 0)
            expected["chargebacks"] += owed - remaining
        expected["owed_to_customers"] -= owed
    actual = Counter({account: amount for (account, _), amount in sum_balances(entries).items()})
    if len(model.paying) > 1:
        # Neither the overshoot nor what was reversed from a part of an unpaid order is a sale.
        excluded = model.overshoot + model.reversed_before_paid
        owed = 0 if model.is_cancelled else model.get_owed_amount(model.paid_by)
        expected["sales"] += excluded
        expected["owed_to_customers"] -= owed
        expected["refunds"] -= excluded - owed
    assert actual == expected


def _check_dates(order, entries, model):
    if model.net_by_date is None:
        return
    net_by_date = Counter()
    for entry in entries:
        if entry.account == "gateway:card":
            net_by_date[entry.effective_at] += entry.amount
    assert net_by_date == model.net_by_date
    if model.paying:
        assert {entry.effective_at for entry in entries if entry.account == "sales"} <= {order.paid_at}
