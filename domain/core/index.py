"""Constant-time lookups of an order's records, so that ingesting many reports is not quadratic."""

from collections import Counter, defaultdict
from functools import cached_property

from paystate.domain.core.enums import CAPTURED_PAYMENT, SENT_REFUND, RefundOrigin, RefundStatus
from paystate.domain.core.models import Anomaly, Dispute, OrderAggregate, Payment, Record, Refund
from paystate.domain.messages.models import Message
from paystate.domain.reports.models import Report

REQUEST_PREFIX_LENGTH = 28
"""The references of the refunds of one request share this many leading characters."""


class RecordsById[R: Record]:
    """An index by id over an append-only list of records."""

    __slots__ = ("_cache", "_records")

    def __init__(self, records: list[R]) -> None:
        self._records = records
        self._cache: dict[str | None, R] = {}

    def get(self, id: str | None) -> R | None:
        cache = self._cache
        if len(cache) < len(self._records):
            for record in self._records[len(cache) :]:
                cache[record.id] = record
        return cache.get(id)


class RefundsByRequest:
    """An index by the request prefix of `Refund.reference`, over an append-only list of refunds."""

    __slots__ = ("_cache", "_indexed_count", "_refunds")

    def __init__(self, refunds: list[Refund]) -> None:
        self._refunds = refunds
        self._indexed_count = 0
        self._cache: dict[str, list[Refund]] = {}

    def get(self, reference: str | None) -> list[Refund]:
        """Return the refunds that have the prefix of `reference`, oldest first."""
        if reference is None:
            return []
        for refund in self._refunds[self._indexed_count :]:
            if refund.reference:
                self._cache.setdefault(refund.reference[:REQUEST_PREFIX_LENGTH], []).append(refund)
        self._indexed_count = len(self._refunds)
        return self._cache.get(reference[:REQUEST_PREFIX_LENGTH], [])


class AggregateIndex:
    """Lookup tables for one batch of reports. Each is built lazily; code that applies reports updates it."""

    def __init__(self, aggregate: OrderAggregate) -> None:
        self._aggregate = aggregate

    def clear(self) -> None:
        """Discard every table, so that each is rebuilt from the aggregate on its next use."""
        self.__dict__ = {"_aggregate": self._aggregate}

    @cached_property
    def by_gateway_payment_id(self) -> dict[tuple[str, str | None], Payment]:
        """Attempts by gateway and gateway payment id."""
        return {
            (payment.gateway, payment.gateway_payment_id): payment for payment in self._aggregate.payments
        }

    @cached_property
    def by_gateway_order_id(self) -> dict[tuple[str, str | None], Payment]:
        """One attempt of each gateway order, by gateway and gateway order id."""
        return {(payment.gateway, payment.gateway_order_id): payment for payment in self._aggregate.payments}

    @cached_property
    def attempts(self) -> dict[str, list[Payment]]:
        """Attempts by `first_attempt_id`."""
        return group_by_gateway_order(self._aggregate.payments)

    @cached_property
    def attempts_without_id(self) -> dict[str, list[Payment]]:
        """Attempts without a gateway payment id, by `first_attempt_id`."""
        return group_by_gateway_order(
            [payment for payment in self._aggregate.payments if payment.gateway_payment_id is None]
        )

    @cached_property
    def captured_attempts(self) -> dict[str, list[Payment]]:
        """Captured attempts by `first_attempt_id`. Valid only in a batch without payment reports."""
        return group_by_gateway_order(
            [payment for payment in self._aggregate.payments if payment.status in CAPTURED_PAYMENT]
        )

    @cached_property
    def refunds(self) -> dict[tuple[str, str | None], Refund]:
        """Refunds by payment id and gateway refund id."""
        return {(refund.payment_id, refund.gateway_refund_id): refund for refund in self._aggregate.refunds}

    @cached_property
    def requested_refunds(self) -> dict[tuple[str, int], list[Refund]]:
        """Requested refunds that were unsent at the start of the batch, by payment id and amount."""
        refunds = defaultdict(list)
        for refund in self._aggregate.refunds:
            if refund.origin is RefundOrigin.REQUESTED and refund.status is RefundStatus.REQUESTED:
                refunds[refund.payment_id, refund.amount].append(refund)
        return refunds

    @cached_property
    def possible_reversals(self) -> dict[tuple[str, int], list[Refund]]:
        """Refunds that may only pay out a chargeback, by payment id and amount."""
        refunds = defaultdict(list)
        for refund in self._aggregate.refunds:
            if refund.may_be_reversal:
                refunds[refund.payment_id, refund.amount].append(refund)
        return refunds

    @cached_property
    def amounts_sent(self) -> Counter[str]:
        """The total of sent refunds, by payment id."""
        amounts: Counter[str] = Counter()
        for refund in self._aggregate.refunds:
            amounts[refund.payment_id] += get_amount_sent(refund)
        return amounts

    @cached_property
    def disputes(self) -> dict[tuple[str, str], Dispute]:
        """Disputes by payment id and gateway dispute id."""
        return {
            (dispute.payment_id, dispute.gateway_dispute_id): dispute for dispute in self._aggregate.disputes
        }

    @cached_property
    def anomalies(self) -> dict[tuple[str, str | None, Message], Anomaly]:
        """Anomalies by kind, key and message. An open anomaly takes precedence over resolved ones."""
        open_last = sorted(self._aggregate.anomalies, key=lambda anomaly: anomaly.open)
        return {
            (anomaly.kind, anomaly.key, anomaly.get_message().strip_reason()): anomaly
            for anomaly in open_last
        }

    @cached_property
    def parked(self) -> set[Report]:
        return {parked.report for parked in self._aggregate.parked}


def group_by_gateway_order(payments: list[Payment]) -> dict[str, list[Payment]]:
    """Group `payments` by `first_attempt_id`."""
    groups = defaultdict(list)
    for payment in payments:
        groups[payment.first_attempt_id].append(payment)
    return groups


def get_amount_sent(refund: Refund) -> int:
    return refund.amount if refund.status in SENT_REFUND else 0
