"""Erasure of a customer's personal data. The order's history and amounts are retained."""

import re
from datetime import datetime
from operator import attrgetter

from paystate.domain.contacts import PersonalDataMatcher
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import TIMED_OUT_ORDER, UNPAID_ORDER, DisputeStatus, RefundStatus
from paystate.domain.core.models import Order, OrderAggregate
from paystate.domain.core.results import CommandResult, applied, duplicate
from paystate.domain.redaction import DISPLAY_PARAMS, ERASURE_EVENT, redact_json, redact_records


def build_order_matcher(order: Order, contacts: set[str]) -> PersonalDataMatcher:
    """Match any contact, and the customer's id, name or any word of the name."""
    name_words = [word for word in re.split(r"[\s,.-]+", order.customer_name or "") if len(word) > 1]
    return PersonalDataMatcher(
        {*contacts, order.customer_email, order.customer_phone},
        [order.customer_id, order.customer_name, *name_words],
        any_contact=True,
    )


def erase_customer(change_set: ChangeSet, reason: str, matcher: PersonalDataMatcher) -> CommandResult:
    """Erase the order's customer, and the free text that `matcher` matches."""
    order = change_set.order
    erase_mentions(change_set.aggregate, matcher)
    if order.is_erased:
        return duplicate(order.id)
    order.is_erased = True
    order.fingerprint = ""
    order.customer_id = order.customer_name = order.customer_email = order.customer_phone = None
    order.metadata = order.return_url = None
    for gateway_order in change_set.aggregate.gateway_orders:
        gateway_order.client_params = None
    change_set.emit_event(order, ERASURE_EVENT, reason=reason)
    return applied(order.id)


def erase_mentions(aggregate: OrderAggregate, matcher: PersonalDataMatcher) -> None:
    """Erase only the values that `matcher` matches. The order keeps its customer."""
    order = aggregate.order
    get_texts = attrgetter("customer_id", "customer_name", "description", "return_url", "metadata")
    previous = get_texts(order)
    order.customer_id = None if matcher.matches(order.customer_id) else order.customer_id
    order.customer_name = None if matcher.matches(order.customer_name) else order.customer_name
    order.description = None if matcher.matches(order.description) else order.description
    order.return_url = None if matcher.matches(order.return_url) else order.return_url
    order.metadata = order.metadata and redact_json(order.metadata, matcher)
    if previous != get_texts(order):
        order.fingerprint = ""  # The hash could be used to confirm a guess of the erased data.
    for gateway_order in aggregate.gateway_orders:
        if params := gateway_order.client_params:
            gateway_order.client_params = params | {
                key: redact_json(params[key], matcher) for key in DISPLAY_PARAMS if key in params
            }
    redact_records(aggregate, matcher)


def is_past_retention(aggregate: OrderAggregate, cutoff: datetime) -> bool:
    """Return whether the order's records all predate `cutoff`, and none is still in progress."""
    order = aggregate.order
    records = [order, *aggregate.payments, *aggregate.refunds, *aggregate.disputes]
    return not (
        any(record.created_at > cutoff for record in records)  # type: ignore[attr-defined]
        or (order.paid_at and order.paid_at > cutoff)
        or order.status in UNPAID_ORDER - TIMED_OUT_ORDER
        or order.due_at
        or any(gateway_order.next_check_at for gateway_order in aggregate.gateway_orders)
        or any(
            refund.status in (RefundStatus.REQUESTED, RefundStatus.PENDING) for refund in aggregate.refunds
        )
        or any(dispute.status is DisputeStatus.OPEN for dispute in aggregate.disputes)
        or any(anomaly.open for anomaly in aggregate.anomalies)
    )
