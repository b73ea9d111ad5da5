"""Posts the changes of each attempt's amounts to the ledger, one posting for each movement."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import PostingType
from paystate.domain.core.models import Payment
from paystate.domain.ledger import LedgerEntry, LedgerState, subtract_balances


class _Step(NamedTuple):
    """One posting, as the state after it."""

    type: PostingType
    effective_at: datetime
    state: LedgerState
    subject_id: str | None = None


def post_ledger_entries(change_set: ChangeSet, sold_at: datetime) -> None:
    """Post what has changed since the last call. A new sale takes effect at `sold_at`."""
    for payment in change_set.aggregate.payments:
        posted = change_set.posted_states.get(payment.id)
        if not (posted or payment.amount_captured):
            continue
        current = LedgerState.from_payment(change_set.order, payment)
        posted = posted or LedgerState(payment.gateway, payment.currency)
        if current == posted and payment.id not in change_set.reversals:
            continue
        for step in _split_change(change_set, payment, posted, current, sold_at):
            _post(change_set, payment, posted, step)
            posted = step.state
        change_set.posted_states[payment.id] = current


def _split_change(
    change_set: ChangeSet, payment: Payment, state: LedgerState, current: LedgerState, sold_at: datetime
) -> Iterator[_Step]:
    """Yield the steps from `state` to `current`: the capture, each refund or dispute, and then the sale."""
    now = change_set.now
    if payment.captured_at is None:
        yield _Step(PostingType.CAPTURE_REVERSAL, now, current)
        return
    if not state.captured:
        state = replace(current, refunded=0, disputed=0, lost=0)
        if sold_at != payment.captured_at:
            state = replace(state, is_paying=False, excluded=0)
        yield _Step(PostingType.CAPTURE, payment.captured_at, state)
    elif state.charge != current.charge:
        state = replace(
            state,
            captured=current.captured,
            discount=current.discount,
            surcharge=current.surcharge,
            excluded=current.excluded,
        )
        yield _Step(PostingType.CAPTURE_REVISION, now, state)
    for reversal in change_set.reversals.pop(payment.id, ()):
        state = state.apply_reversal(reversal)
        yield _Step(reversal.type, reversal.effective_at, state, reversal.subject_id)
    if current.is_paying and not state.is_paying:
        yield _Step(PostingType.SALE, sold_at, current)
    elif current.is_cancelled and not state.is_cancelled:
        yield _Step(PostingType.CANCELLATION, now, current)
    elif current != state:
        is_increase = current.is_paying and current.excluded < state.excluded
        yield _Step(PostingType.SALE if is_increase else PostingType.SALE_REVERSAL, now, current)


def _post(change_set: ChangeSet, payment: Payment, before: LedgerState, step: _Step) -> None:
    order = change_set.order
    amounts = subtract_balances(before.calculate_balances(), step.state.calculate_balances())
    if not amounts:
        return
    key = payment.id, order.version
    sequence = change_set.posting_counts[key] = change_set.posting_counts.get(key, 0) + 1
    change_set.entries.extend(
        LedgerEntry(
            order_id=order.id,
            version=order.version,
            payment_id=payment.id,
            owner=order.owner,
            account=account,
            amount=amount,
            currency=currency,
            created_at=change_set.now,
            effective_at=step.effective_at,
            type=step.type,
            sequence=sequence,
            subject_id=step.subject_id,
        )
        for (account, currency), amount in amounts.items()
    )
