"""The unit of work of the job runner, and the job that executes a domain command."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from msgspec import Struct

from paystate.db.orders.aggregates import IdempotencyRecord, OrderLocator
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import ErrorCode, Outcome
from paystate.domain.core.ids import IdPrefix, compute_fingerprint, has_id_prefix
from paystate.domain.core.models import Order, OrderAggregate
from paystate.domain.core.origin import Origin
from paystate.domain.core.results import CommandResult, Refusal, duplicate, refused
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.redaction import ANY_CONTACT, hash_idempotency_key
from paystate.domain.reports.external_ids import get_external_ids
from paystate.domain.reports.models import Report
from paystate.engine.core.batch import Batch
from paystate.engine.core.claims import claim_new_ids
from paystate.engine.core.errors import RefusedError


class OrderResult(Struct, gc=False):
    """The result of a command, with the order as the command left it."""

    outcome: Outcome
    subject_id: str | None = None
    refusal: Refusal | None = None
    aggregate: OrderAggregate | None = None
    """None if the order does not exist or the caller may not read it."""

    @classmethod
    def from_command(cls, result: CommandResult, aggregate: OrderAggregate | None = None) -> Self:
        return cls(result.outcome, result.subject_id, result.refusal, aggregate)

    def refuse(self, code: ErrorCode, message: Message, field: str | None = None) -> OrderResult:
        """Return a refusal with the same subject and order."""
        return OrderResult(Outcome.REFUSED, self.subject_id, Refusal(code, message, field), self.aggregate)


class IdempotentRequest(Struct, gc=False):
    """The idempotency key or event id of a request, with its arguments and their fingerprint."""

    key: str
    fingerprint: str
    arguments: tuple[object, ...]

    @property
    def lookup_keys(self) -> list[str]:
        """The keys under which the request may be stored. An erasure hashes a key that holds a contact."""
        return [self.key, key_hash] if (key_hash := hash_idempotency_key(self.key)) else [self.key]

    def build_record(self, order: Order, subject_id: str | None) -> IdempotencyRecord:
        """Build the stored record. It has no fingerprint that could confirm an erased customer's contact."""
        values = [value.reason if isinstance(value, Report) else value for value in self.arguments]
        texts = [value for value in values if isinstance(value, str)]
        fingerprint = "" if order.is_erased and any(map(ANY_CONTACT.matches, texts)) else self.fingerprint
        return IdempotencyRecord(self.key, fingerprint, subject_id, order.id if texts else None)


class Job[T](ABC):
    """Work that runs under an order's lock and returns a T. The attributes specify what to load for it."""

    locator: OrderLocator
    idempotency_record: IdempotentRequest | None = None
    claim_key: str | None = None
    """If not None, the job claims the external ids that it adds. It is the key of the expected claim."""
    digest: str | None = None
    gateway_refs: Sequence[str] = ()
    """Gateway ids that the job may add to its order. Unmatched reports with these ids are then applied."""
    lock_timeout_seconds: float = 10

    @abstractmethod
    def execute(self, batch: Batch, aggregate: OrderAggregate | None) -> T:
        """Add the job's changes to `batch`. `aggregate` is a private copy, or None if no order matched.

        A failed transaction is retried, so this must not mutate the job.
        """

    def handle_conflict(self, refusal: Refusal) -> T | Exception:
        """Return what the caller receives if the job stores a gateway id that belongs to another order."""
        return RefusedError(refusal)


@dataclass(slots=True)
class Command(Job[OrderResult]):
    """Runs `handler` on an existing order, after the ownership, idempotency and version checks."""

    locator: OrderLocator
    handler: Callable[[ChangeSet], CommandResult]
    source: str
    owner: str | None = None
    """If set, the orders of other owners are reported as not found."""
    source_event_id: str | None = None
    idempotency_record: IdempotentRequest | None = None
    expected_version: int | None = None
    gateway_refs: Sequence[str] = ()
    claim_key: str | None = None

    def execute(self, batch: Batch, aggregate: OrderAggregate | None) -> OrderResult:
        if aggregate is None or self.owner not in (None, aggregate.order.owner):
            return build_not_found_result(self.locator)
        record, version = self.idempotency_record, aggregate.order.version
        if record and (
            stored := next(filter(None, map(batch.idempotency_records.get, record.lookup_keys)), None)
        ):
            return OrderResult.from_command(self._replay_result(record, stored, aggregate), aggregate)
        if self.expected_version not in (None, version):
            versions = {"expected_version": self.expected_version, "version": version}
            message = Message(MessageCode.VERSION_CONFLICT, versions)
            conflict = refused(ErrorCode.VERSION_CONFLICT, message, "expected_version")
            return OrderResult.from_command(conflict, aggregate)
        change_set = batch.begin_change(aggregate, Origin(self.source, self.source_event_id))
        previous_ids = {} if self.claim_key is None else get_external_ids(aggregate)
        result = self.handler(change_set)
        if self.claim_key is not None:
            claim_new_ids(batch, change_set, previous_ids, self.claim_key)
        batch.add_change(change_set, self.gateway_refs, result)
        # A refusal does not consume the key, so the caller can correct the request and retry.
        if record and result.outcome is not Outcome.REFUSED:
            batch.add_idempotency_record(record.build_record(aggregate.order, result.subject_id))
        return OrderResult.from_command(result, aggregate)

    def handle_conflict(self, refusal: Refusal) -> OrderResult:
        return OrderResult(Outcome.REFUSED, refusal=refusal)

    def _replay_result(
        self, record: IdempotentRequest, stored: IdempotencyRecord, aggregate: OrderAggregate
    ) -> CommandResult:
        # Refusing the retry of an erased request could make the caller repeat it with a new key.
        is_erased_request = not stored.fingerprint and stored.order_id == aggregate.order.id
        if stored.fingerprint != record.fingerprint and not is_erased_request:
            field = "event_id" if record.key.startswith("eventId:") else "idempotency_key"
            message = Message(MessageCode.IDEMPOTENCY_KEY_REUSED, {"field": field})
            return refused(ErrorCode.IDEMPOTENCY_CONFLICT, message, field)
        if self.source_event_id and any(
            (parked.source, parked.source_event_id) == (self.source, self.source_event_id)
            for parked in aggregate.parked
        ):
            return CommandResult(Outcome.PARKED)
        return duplicate(stored.subject_id)


def build_idempotency_record(
    principal_name: str, namespace: str, key: str, *arguments: object
) -> IdempotentRequest:
    """Scope `key` to a principal and to `namespace` ("idempotencyKey" or "eventId"), and hash `arguments`.

    Records are stored, so the key format and the arguments of each command must not change.
    """
    return IdempotentRequest(
        f"{namespace}:{principal_name}:{key}", compute_fingerprint(*arguments), arguments
    )


def build_not_found_result(locator: OrderLocator) -> OrderResult:
    """Refuse with NOT_FOUND. Callers often send a reference or a gateway id, so the prefix is checked."""
    parameters = {"subject": locator.kind, "id": locator.id or ""}
    prefix = IdPrefix.__members__.get(locator.kind.upper())
    if prefix and not has_id_prefix(parameters["id"], prefix):
        message = Message(MessageCode.SUBJECT_ID_MALFORMED, parameters | {"prefix": f"{prefix}_"})
    else:
        message = Message(MessageCode.SUBJECT_NOT_FOUND, parameters)
    return OrderResult.from_command(refused(ErrorCode.NOT_FOUND, message, f"{locator.kind}_id"))
