"""The order service."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from paystate.db.orders.aggregates import OrderLocator
from paystate.domain.auth import Principal
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import Outcome
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.models import OrderAggregate
from paystate.domain.core.origin import Origin
from paystate.domain.core.results import CommandResult, Refusal
from paystate.domain.orders.commands import amend_order, cancel_order, fulfill_order, return_order
from paystate.domain.orders.creation import (
    OrderTerms,
    build_order,
    check_repeated_creation,
    record_order_creation,
)
from paystate.engine.auth.gateway_access import GatewayAccessLoader
from paystate.engine.core.batch import Batch
from paystate.engine.core.commands import build_command, build_request_record, require_reason
from paystate.engine.core.ids import generate_id
from paystate.engine.core.jobs import Job, OrderResult
from paystate.engine.core.runner import JobRunner


class TransitionOrder(Struct, frozen=True, kw_only=True):
    """The command to cancel, fulfill or return an order."""

    order_id: str
    reason: str | None = None
    idempotency_key: str | None = None
    expected_version: int | None = None


class CreateOrderJob(Job[OrderResult]):
    """Creates an order. It is idempotent on the owner and reference. A retry skips `validate`."""

    def __init__(
        self, terms: OrderTerms, source: str, validate: Callable[[], Refusal | None] | None = None
    ) -> None:
        self.locator = OrderLocator.by_reference(terms.reference, terms.owner)
        self._terms = terms
        self._source = source
        self._validate = validate

    def execute(self, batch: Batch, aggregate: OrderAggregate | None) -> OrderResult:
        if aggregate:
            result = check_repeated_creation(aggregate.order, self._terms)
            return OrderResult.from_command(result, None if result.refusal else aggregate)
        if self._validate and (refusal := self._validate()):
            return OrderResult(Outcome.REFUSED, refusal=refusal)
        order = build_order(self._terms, generate_id(IdPrefix.ORDER), batch.now, batch.policy)
        if isinstance(order, CommandResult):
            return OrderResult.from_command(order)
        change_set = batch.begin_change(OrderAggregate(order), Origin(self._source))
        result = record_order_creation(change_set)
        batch.add_change(change_set, result=result)
        batch.created_order_ids[self.locator] = order.id
        return OrderResult.from_command(result, change_set.aggregate)


class OrderService:
    """Creates orders, and changes their amount and status."""

    def __init__(self, runner: JobRunner, access: GatewayAccessLoader) -> None:
        self._runner, self._access = runner, access

    async def create(self, principal: Principal, terms: OrderTerms) -> OrderResult:
        validate = None
        if terms.gateways:
            validate = partial((await self._access.load()).validate_selection, principal, terms.gateways)
        return await self._runner.run(CreateOrderJob(terms, principal.source, validate))

    async def amend(
        self, principal: Principal, order_id: str, amount: int, expected_version: int | None = None
    ) -> OrderResult:
        job = build_command(
            principal,
            OrderLocator.by_order(order_id),
            lambda change_set: amend_order(change_set, amount),
            expected_version=expected_version,
        )
        return await self._runner.run(job)

    async def cancel(self, principal: Principal, command: TransitionOrder) -> OrderResult:
        return await self._run_transition(principal, command, "orderCancel", cancel_order)

    async def fulfill(self, principal: Principal, command: TransitionOrder) -> OrderResult:
        return await self._run_transition(principal, command, "orderFulfill", fulfill_order)

    async def mark_returned(self, principal: Principal, command: TransitionOrder) -> OrderResult:
        return await self._run_transition(principal, command, "orderReturn", return_order)

    async def _run_transition(
        self,
        principal: Principal,
        command: TransitionOrder,
        operation: str,
        handler: Callable[[ChangeSet, str | None], CommandResult],
    ) -> OrderResult:
        order_id, reason = command.order_id, command.reason
        require_reason(principal, reason)
        record = build_request_record(principal, command.idempotency_key, operation, order_id, reason)
        job = build_command(
            principal,
            OrderLocator.by_order(order_id),
            lambda change_set: handler(change_set, reason),
            idempotency_record=record,
            expected_version=command.expected_version,
        )
        return await self._runner.run(job)
