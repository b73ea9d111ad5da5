"""Synchronization of one gateway order: a fetch, then its pending operations, under one lease.

Each step between two calls is one change. Leases use wall-clock time, which the sandbox cannot advance.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.models import GatewayOrder
from paystate.domain.core.origin import SYSTEM_ORIGIN, Origin
from paystate.domain.gateway_orders.failures import (
    OperationKind,
    open_operation_failure,
    open_stuck_refund,
    resolve_operation_failure,
)
from paystate.domain.gateway_orders.operations import (
    GatewayOperation,
    get_pending_operations,
    record_rejection,
    start_next_operation,
)
from paystate.domain.gateway_orders.polling import (
    IN_PROGRESS,
    MAX_FAILURES_BEFORE_DEADLINE,
    can_fetch,
    has_pending_poll,
    request_poll,
)
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.orders.timeouts import apply_timeouts
from paystate.domain.reports.ingestion import finalize_change, ingest_reports
from paystate.domain.reports.models import Report

LEASE_DURATION = timedelta(seconds=60)
_MAX_FAILURES_PER_RUN = 3


class RejectedResponse(Struct, frozen=True):
    """The gateway rejected the request, which had no effect."""

    reason: str
    reports: Sequence[Report] = ()
    """What a fetch had read before one of its requests was rejected."""


class IndeterminateResponse(Struct, frozen=True):
    """The request failed, and may or may not have had an effect."""

    reason: str
    retry_after: float | None = None
    final: bool = False
    """A retry would be indeterminate too."""
    reports: Sequence[Report] = ()
    """What a fetch had read before it failed. They are applied, and the poll is retried."""


GatewayResponse = Sequence[Report] | RejectedResponse | IndeterminateResponse


class SyncRun(Struct, frozen=True, kw_only=True):
    """The state of one synchronization between two gateway calls."""

    first_attempt_id: str
    leased_until: datetime
    """Doubles as the lease token."""
    started_at: datetime
    polls_requested: int
    fetched_at_version: int
    called_at_version: int
    operation: GatewayOperation
    """The next call to make."""
    attempted: frozenset[GatewayOperation] = frozenset()
    failures: tuple[IndeterminateResponse, ...] = ()


def is_leased(gateway_order: GatewayOrder, wall_time: datetime) -> bool:
    return gateway_order.leased_until is not None and gateway_order.leased_until > wall_time


def start_sync(change_set: ChangeSet, gateway_order: GatewayOrder, wall_time: datetime) -> SyncRun | None:
    """Lease `gateway_order` and return a run, or None if it is not due or is already leased."""
    if not can_fetch(change_set, gateway_order):
        return None
    if (
        is_leased(gateway_order, wall_time)
        or gateway_order.next_check_at is None
        or gateway_order.next_check_at > change_set.now
    ):
        return None
    if gateway_order.polls_requested == gateway_order.polls_completed:
        gateway_order.poll_count += 1
    gateway_order.leased_until = wall_time + LEASE_DURATION
    return SyncRun(
        first_attempt_id=gateway_order.id,
        leased_until=gateway_order.leased_until,
        started_at=change_set.now,
        polls_requested=gateway_order.polls_requested,
        fetched_at_version=change_set.order.version,
        called_at_version=change_set.order.version,
        operation=GatewayOperation(OperationKind.FETCH, gateway_order.id),
    )


def continue_sync(
    change_set: ChangeSet,
    gateway_order: GatewayOrder,
    sync_run: SyncRun,
    response: GatewayResponse,
    wall_time: datetime,
) -> SyncRun | None:
    """Apply the `response` to `sync_run.operation`. Return the run with its next operation, or None.

    Reported changes are attributed to the source of `change_set`, and all others to the system.
    """
    previous_polls_requested = gateway_order.polls_requested
    if reports := _get_reports(response):
        polled = change_set.with_origin(Origin.polled(change_set.origin.source, sync_run.called_at_version))
        ingest_reports(polled, gateway_order.gateway, reports)
        finalize_change(polled)
    if gateway_order.leased_until != sync_run.leased_until:
        return None  # The reports stay applied, and the new lease holder continues.
    change_set = change_set.with_origin(SYSTEM_ORIGIN)
    if isinstance(response, IndeterminateResponse):
        sync_run = replace(sync_run, failures=(*sync_run.failures, response))
        if response.reports and not has_pending_poll(gateway_order):
            # The reports may have ended the routine polls, although the rest is still unread.
            request_poll(change_set, gateway_order, IN_PROGRESS)
        if response.final and sync_run.operation.kind is OperationKind.REFUND:
            refund = change_set.aggregate.get_refund(sync_run.operation.subject_id)
            open_stuck_refund(change_set, refund, response.reason)
    elif sync_run.operation.kind is OperationKind.FETCH:
        _record_poll(change_set, gateway_order, sync_run, response, previous_polls_requested)
    elif isinstance(response, RejectedResponse):
        record_rejection(change_set, sync_run.operation, response.reason)
    elif sync_run.operation.kind is OperationKind.CLOSE:
        gateway_order.closed = True
    finalize_change(change_set)
    next_run = _advance_sync(change_set, gateway_order, sync_run, response, wall_time)
    # Finalizing here attributes the consequences of this step to the system.
    finalize_change(change_set)
    return next_run


def _get_reports(response: GatewayResponse) -> Sequence[Report]:
    return response.reports if isinstance(response, RejectedResponse | IndeterminateResponse) else response


def _advance_sync(
    change_set: ChangeSet,
    gateway_order: GatewayOrder,
    sync_run: SyncRun,
    response: GatewayResponse,
    wall_time: datetime,
) -> SyncRun | None:
    """Start the next operation and extend the lease, or finish the run."""
    attempted = sync_run.attempted | {sync_run.operation}
    if _can_continue(sync_run, response) and (
        operation := start_next_operation(change_set, gateway_order, sync_run.fetched_at_version, attempted)
    ):
        gateway_order.leased_until = wall_time + LEASE_DURATION
        return replace(
            sync_run,
            operation=operation,
            attempted=attempted,
            leased_until=gateway_order.leased_until,
            called_at_version=change_set.order.version,
        )
    _finish_sync(change_set, gateway_order, sync_run.failures)
    return None


def abort_sync(gateway_order: GatewayOrder, sync_run: SyncRun) -> None:
    """Release the lease. The gateway order stays due, so another process can continue immediately."""
    if gateway_order.leased_until == sync_run.leased_until:
        gateway_order.leased_until = None


def _record_poll(
    change_set: ChangeSet,
    gateway_order: GatewayOrder,
    sync_run: SyncRun,
    response: GatewayResponse,
    previous_polls_requested: int,
) -> None:
    # If order.version is unchanged, complete the poll requests that this fetch made itself.
    # Otherwise the gateway order would be polled in an infinite loop.
    is_unchanged = (
        previous_polls_requested == sync_run.polls_requested
        and change_set.order.version == sync_run.fetched_at_version
    )
    gateway_order.polls_completed = (
        gateway_order.polls_requested if is_unchanged else sync_run.polls_requested
    )
    gateway_order.last_checked_at = sync_run.started_at
    if isinstance(response, RejectedResponse):
        message = Message(MessageCode.POLL_REJECTED, {"reason": response.reason})
        open_operation_failure(
            change_set, OperationKind.FETCH, change_set.aggregate.get_payment(gateway_order.id), message
        )
    else:
        resolve_operation_failure(change_set, OperationKind.FETCH, gateway_order.id)


def _can_continue(sync_run: SyncRun, response: GatewayResponse) -> bool:
    if sync_run.operation.kind is OperationKind.FETCH:
        return not isinstance(response, RejectedResponse | IndeterminateResponse)
    has_retry_after = isinstance(response, IndeterminateResponse) and response.retry_after
    return not has_retry_after and len(sync_run.failures) < _MAX_FAILURES_PER_RUN


def _finish_sync(
    change_set: ChangeSet, gateway_order: GatewayOrder, failures: Sequence[IndeterminateResponse]
) -> None:
    gateway_order.leased_until = gateway_order.next_check_at = None
    if failures:
        _schedule_retry(change_set, gateway_order, failures[-1])
    else:
        gateway_order.failure_count = 0
        resolve_operation_failure(change_set, OperationKind.ANY, gateway_order.id)
    apply_timeouts(change_set)


def _schedule_retry(
    change_set: ChangeSet, gateway_order: GatewayOrder, failure: IndeterminateResponse
) -> None:
    interval = change_set.policy.get_capabilities(gateway_order.gateway).get_poll_interval(
        gateway_order.failure_count
    )
    gateway_order.next_check_at = change_set.now + max(interval, timedelta(seconds=failure.retry_after or 0))
    gateway_order.failure_count += 1
    if gateway_order.failure_count >= MAX_FAILURES_BEFORE_DEADLINE and any(
        operation.kind is not OperationKind.CLOSE
        for operation in get_pending_operations(change_set, gateway_order)
    ):
        message = Message(MessageCode.OPERATIONS_FAILING, {"reason": failure.reason})
        open_operation_failure(
            change_set, OperationKind.ANY, change_set.aggregate.get_payment(gateway_order.id), message
        )
