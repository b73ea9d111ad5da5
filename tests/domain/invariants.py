"""Invariants of an order, calculated from its records independently of the domain's own totals."""

from collections import Counter

from paystate.domain.events import EVENT_TYPES
from paystate.domain.orders.recalculation import recalculate_order


def sum_balances(entries, before=None):
    balances = Counter(before)
    for entry in entries:
        balances[entry.account, entry.currency] += entry.amount
    return {key: amount for key, amount in balances.items() if amount}


def check_postings(entries):
    sums = Counter()
    for entry in entries:
        assert entry.amount != 0
        assert entry.effective_at <= entry.created_at, "an entry takes effect in the future"
        sums[entry.posting_id, entry.type, entry.effective_at, entry.currency] += entry.amount
    assert not any(sums.values()), "a posting does not sum to zero"
    assert len(sums) == len({(posting_id, currency) for posting_id, _, _, currency in sums}), (
        "a posting has two types or two dates"
    )


def check_posting_types(payments, entries):
    """Assert that each gateway entry is one kind of movement, so that each kind sums to its total."""
    actual, expected = Counter(), Counter()
    for entry in entries:
        if entry.account.startswith("gateway:"):
            actual[entry.payment_id, entry.type.partition("_")[0]] += entry.amount
    for payment in payments:
        expected[payment.id, "CAPTURE"] = payment.amount_captured
        expected[payment.id, "REFUND"] = -payment.amount_refunded
        expected[payment.id, "DISPUTE"] = -payment.amount_disputed - payment.amount_lost
    assert actual == expected


def check_history(aggregate, events, entries):
    assert [event.version for event in events] == list(range(1, aggregate.order.version + 1))
    assert sum(event.type == "order.paid" for event in events) == aggregate.order.was_paid, (
        "paid more than once"
    )
    assert {event.type for event in events} <= EVENT_TYPES
    statuses = {}
    for event in events:
        if event.to_status:
            assert statuses.get(event.subject_id) == event.from_status
            statuses[event.subject_id] = event.to_status
    subjects = [aggregate.order, *aggregate.payments, *aggregate.refunds, *aggregate.disputes]
    assert statuses == {subject.id: subject.status for subject in subjects}
    check_postings(entries)
    check_posting_types(aggregate.payments, entries)
    lines = [(entry.posting_id, entry.account, entry.currency) for entry in entries]
    assert len(lines) == len(set(lines)), "two postings share an id"


def check_state(aggregate, balances):
    sums = Counter()
    for refund in aggregate.refunds:
        assert refund.amount > 0
        sums[refund.payment_id, refund.status] += refund.amount
    for dispute in aggregate.disputes:
        if dispute.kind == "CHARGEBACK":
            sums[dispute.payment_id, dispute.status] += dispute.amount
    flagged_payment_ids = {
        anomaly.payment_id
        for anomaly in aggregate.anomalies
        if anomaly.open and anomaly.kind in ("AMOUNT_MISMATCH", "REFUND_FAILED")
    }
    nets = Counter()
    for payment in aggregate.payments:
        refunded, disputed, lost = (sums[payment.id, status] for status in ("SUCCEEDED", "OPEN", "LOST"))
        reserved = refunded + sums[payment.id, "PENDING"] + sums[payment.id, "REQUESTED"]
        stored = (
            payment.amount_reserved,
            payment.amount_refunded,
            payment.amount_disputed,
            payment.amount_lost,
        )
        assert (payment.amount_captured > 0) == (payment.captured_at is not None)
        assert stored == (reserved, refunded, disputed, lost)
        assert reserved <= payment.amount_captured, "more is refunded than was captured"
        is_fully_refunded = reserved + lost >= payment.amount_captured
        assert is_fully_refunded or payment.id in flagged_payment_ids or _is_kept(aggregate, payment), (
            "captured funds are unaccounted for"
        )
        nets[f"gateway:{payment.gateway}", payment.currency] += (
            payment.amount_captured - refunded - disputed - lost
        )
    gateway_balances = {key: amount for key, amount in balances.items() if key[0].startswith("gateway:")}
    assert gateway_balances == {key: net for key, net in nets.items() if net}
    _check_paying_attempts(aggregate, balances)


def _is_kept(aggregate, payment):
    """Return whether the capture pays the order, or is a requested part that awaits the remainder."""
    order = aggregate.order
    if order.status.startswith(("CANCELLED", "REFUNDED")):
        return False
    if order.paid_by:
        return payment.id == order.paid_by or payment.pays_as_part
    if any(anomaly.open and anomaly.kind == "AMOUNT_MISMATCH" for anomaly in aggregate.anomalies):
        return payment.is_part  # An operator reviews all parts of an unpaid order together.
    is_overdue = order.is_expired or (order.hold_released and order.late_payment == "REFUND")
    is_payable = order.status in ("PARTIALLY_PAID", "PAYMENT_PENDING", "AUTHORIZED") and not is_overdue
    return payment.is_part and is_payable


def _check_paying_attempts(aggregate, balances):
    order = aggregate.order
    paying = [
        payment for payment in aggregate.payments if payment.id == order.paid_by or payment.pays_as_part
    ]
    assert bool(paying) == bool(order.paid_by)
    expected, credit = Counter(), 0
    for payment in paying:
        sale = payment.amount_captured + payment.amount_discount - payment.amount_surcharge
        expected["sales", payment.currency] -= sale - payment.amount_excluded
        unused_discount = max(payment.amount_excluded - payment.amount_captured, 0)
        expected["discounts", payment.currency] += payment.amount_discount - unused_discount
        expected["surcharges", payment.currency] -= payment.amount_surcharge
        uncaptured = max(payment.amount_authorized - payment.amount_captured, 0)
        credit += sale + (uncaptured if payment.capture_requested else 0)
    accounts = "sales", "discounts", "surcharges"
    assert Counter({key: amount for key, amount in balances.items() if key[0] in accounts}) == expected
    if paying and order.status == "PAID" and not any(payment.accepted for payment in paying):
        assert {payment.currency for payment in paying} == {order.currency}
        assert credit >= order.amount, "the paying attempts do not cover the order"
    assert 0 <= order.amount_due <= (0 if paying else order.amount)
    if order.status == "PARTIALLY_PAID":
        assert order.amount_due > 0
        assert any(payment.is_part and payment.amount_remaining > 0 for payment in aggregate.payments)


def check_recalculation_is_idempotent(change_set):
    """Assert that recalculation is idempotent. `change_set` must wrap a copy of the aggregate."""
    before = change_set.aggregate.copy()
    recalculate_order(change_set)
    # Only apply_timeouts postpones an overdue deadline.
    if change_set.order.due_at and change_set.order.due_at <= change_set.now:
        change_set.order.due_at = before.order.due_at
    assert (change_set.events, change_set.entries) == ([], [])
    assert change_set.aggregate == before
