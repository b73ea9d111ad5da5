"""Assigns each external id to the first order of its owner that uses it.

A claim is an idempotency record. Of two concurrent claims, one violates the primary key and is retried.
"""

from paystate.db.orders.aggregates import IdempotencyRecord
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.reports.external_ids import ExternalId, flag_reused_id, get_external_ids
from paystate.engine.core.batch import Batch


class ClaimNotLoadedError(Exception):
    """The command must run again, with `key` as its `claim_key`."""

    def __init__(self, key: str) -> None:
        super().__init__(f"The claim {key} was not loaded.")
        self.key = key


def claim_new_ids(
    batch: Batch, change_set: ChangeSet, previous_ids: dict[ExternalId, str | None], loaded_key: str
) -> None:
    """Claim the id that a report has added to `previous_ids`, or flag it if another order has it."""
    order = change_set.order
    for external_id, payment_id in get_external_ids(change_set.aggregate).items():
        if external_id in previous_ids:
            continue
        key = external_id.build_claim_key(order.owner)
        if key != loaded_key:
            raise ClaimNotLoadedError(key)
        claim = batch.idempotency_records.get(key)
        if claim is None:
            batch.add_idempotency_record(IdempotencyRecord(key, "", order.id))
        elif claim.subject_id and claim.subject_id != order.id:
            flag_reused_id(change_set, external_id, payment_id, claim.subject_id)
