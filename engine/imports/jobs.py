"""The job that stores a page of replayed orders."""

from paystate.db.orders.aggregates import NO_ORDER, IdempotencyRecord
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.models import OrderAggregate
from paystate.domain.core.origin import SYSTEM_ORIGIN
from paystate.domain.core.results import Refusal
from paystate.domain.reports.external_ids import get_external_ids
from paystate.engine.core.batch import Batch
from paystate.engine.core.ids import generate_event_token
from paystate.engine.core.jobs import Job


class ImportOrdersJob(Job[bool]):
    """Inserts the orders of `histories`, all or none. Returns False if another order has a gateway id."""

    locator = NO_ORDER

    def __init__(self, histories: list[ChangeSet], deferred_ids: list[str]) -> None:
        """`deferred_ids` are the orders that the retention job, which reads in id order, may have passed."""
        self._histories, self._deferred_ids = histories, deferred_ids
        self.gateway_refs = [ref for history in histories for ref in _get_gateway_refs(history.aggregate)]

    def execute(self, batch: Batch, aggregate: OrderAggregate | None) -> bool:
        writes, token = batch.writes, generate_event_token()
        for history in self._histories:
            order = history.order
            for record in history.aggregate.get_records():
                writes.put(record, order_id=order.id)
            for event in history.events:
                event.token = token
            writes.imported_events += history.events
            writes.entries += history.entries
            for external_id in get_external_ids(history.aggregate):
                claim = IdempotencyRecord(external_id.build_claim_key(order.owner), "", order.id)
                batch.add_idempotency_record(claim)
            if batch.unmatched and batch.unmatched.keys() & (refs := _get_gateway_refs(history.aggregate)):
                # A webhook that arrived before the import is live traffic, so its events enter the feed.
                batch.add_change(batch.begin_change(history.aggregate.copy(), SYSTEM_ORIGIN), refs)
        writes.retention_deferrals += [(order_id, batch.now) for order_id in self._deferred_ids]
        return True

    def handle_conflict(self, refusal: Refusal) -> bool:
        return False


def _get_gateway_refs(aggregate: OrderAggregate) -> list[str]:
    return [
        ref
        for payment in aggregate.payments
        for ref in (payment.gateway_order_id, payment.gateway_payment_id)
        if ref
    ]
