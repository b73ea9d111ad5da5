"""Builds command jobs on behalf of a principal, with the authorization checks that services share."""

from collections.abc import Callable, Sequence
from typing import TypedDict, Unpack

from paystate.db.orders.aggregates import OrderLocator
from paystate.domain.auth import Principal, Role
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.models import Payment
from paystate.domain.core.results import CommandResult
from paystate.engine.core.errors import ForbiddenError, RefusedError
from paystate.engine.core.jobs import Command, IdempotentRequest, build_idempotency_record


class CommandOptions(TypedDict, total=False):
    """The optional fields of `Command`."""

    source_event_id: str | None
    idempotency_record: IdempotentRequest | None
    expected_version: int | None
    gateway_refs: Sequence[str]
    claim_key: str | None


def build_command(
    principal: Principal,
    locator: OrderLocator,
    handler: Callable[[ChangeSet], CommandResult],
    **options: Unpack[CommandOptions],
) -> Command:
    """Build a command that is attributed to `principal` and limited to the orders that it may access."""
    return Command(locator, handler, principal.source, principal.owner, **options)


def build_payment_command(
    principal: Principal,
    payment_id: str,
    handler: Callable[[ChangeSet, Payment], CommandResult],
    **options: Unpack[CommandOptions],
) -> Command:
    """Build a command on a payment. It raises ForbiddenError if `principal` may not use the gateway."""

    def handle(change_set: ChangeSet) -> CommandResult:
        payment = change_set.aggregate.get_payment(payment_id)
        require_gateway(principal, payment.gateway)
        return handler(change_set, payment)

    return build_command(principal, OrderLocator.by_payment(payment_id), handle, **options)


def build_request_record(
    principal: Principal, key: str | None, operation: str, *arguments: object
) -> IdempotentRequest | None:
    """Return the record for the caller's idempotency `key`, if any. `operation` is in the stored hash."""
    if not key:
        return None
    return build_idempotency_record(principal.name, "idempotencyKey", key, operation, *arguments)


def require_gateway(principal: Principal, gateway: str) -> None:
    if not principal.can_use_gateway(gateway):
        credential = "key" if principal.role else "checkout"
        raise ForbiddenError(f"This {credential} may not use the gateway {gateway}.")


def require_reason(principal: Principal, reason: str | None) -> None:
    """Refuse a support operator's command that has no reason for the audit trail."""
    if reason is None and principal.role is Role.SUPPORT:
        raise RefusedError.from_text("reason", "A reason is required. It is recorded in the order's history.")
