"""The refund service."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec import Struct

from paystate.db.orders.aggregates import OrderLocator
from paystate.domain.auth import Principal
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import REPORTABLE_REFUND, ErrorCode, RefundStatus
from paystate.domain.core.models import OrderAggregate, Refund
from paystate.domain.core.results import CommandResult
from paystate.domain.gateway_orders.polling import has_pending_poll
from paystate.domain.refunds.commands import (
    approve_refund,
    create_order_refund,
    create_refund,
    describe_failure,
    get_refund_group,
    withdraw_refund,
)
from paystate.domain.reports.models import RefundReport
from paystate.engine.core.commands import (
    build_command,
    build_request_record,
    require_gateway,
    require_reason,
)
from paystate.engine.core.jobs import OrderResult
from paystate.engine.core.runner import JobRunner
from paystate.engine.gateway_orders.sync import SYNC_WAIT_SECONDS, GatewaySynchronizer, wait_for_operations
from paystate.engine.reports import require_reportable_status, submit_caller_report


class CreateRefund(Struct, frozen=True, kw_only=True):
    """The command to refund `amount` minor units of a payment or an order. Exactly one id is set."""

    payment_id: str | None = None
    order_id: str | None = None
    amount: int
    idempotency_key: str
    reason: str | None = None
    expected_version: int | None = None


class RefundService:
    """Reserves refunds, then waits briefly for them to be sent."""

    def __init__(self, runner: JobRunner, synchronizers: Mapping[str, GatewaySynchronizer]) -> None:
        self._runner, self._synchronizers = runner, synchronizers

    async def create(self, principal: Principal, command: CreateRefund) -> OrderResult:
        payment_id, order_id, amount, reason = (
            command.payment_id,
            command.order_id,
            command.amount,
            command.reason,
        )
        require_reason(principal, reason)
        record = build_request_record(
            principal, command.idempotency_key, "refundCreate", payment_id or order_id, amount, reason
        )
        request_key = record.key if record else None

        def handle(change_set: ChangeSet) -> CommandResult:
            aggregate = change_set.aggregate
            if payment_id:
                payment = aggregate.get_payment(payment_id)
                require_gateway(principal, payment.gateway)
                return create_refund(change_set, payment, amount, reason, request_key)
            result = create_order_refund(change_set, amount, reason, request_key)
            # Raising discards the change set, so no part of the amount stays reserved.
            for refund in get_refund_group(aggregate, result.subject_id):
                require_gateway(principal, aggregate.get_payment(refund.payment_id).gateway)
            return result

        job = build_command(
            principal,
            OrderLocator.by_payment(payment_id) if payment_id else OrderLocator.by_order(order_id or ""),
            handle,
            idempotency_record=record,
            expected_version=command.expected_version,
        )
        result = await self._runner.run(job)
        await self._wait_until_sendable(result)
        return await self._wait_until_sent(result, get_created_refunds(result))

    async def withdraw(self, principal: Principal, refund_id: str, reason: str | None) -> OrderResult:
        return await self._update_refund(principal, refund_id, reason, withdraw_refund)

    async def approve(self, principal: Principal, refund_id: str, reason: str | None) -> OrderResult:
        return await self._update_refund(principal, refund_id, reason, approve_refund)

    async def report(self, principal: Principal, report: RefundReport, event_id: str) -> OrderResult:
        require_reportable_status(report.status, REPORTABLE_REFUND)
        return await submit_caller_report(self._runner, principal, report, event_id)

    async def _update_refund(
        self,
        principal: Principal,
        refund_id: str,
        reason: str | None,
        handler: Callable[[ChangeSet, Refund, str | None], CommandResult],
    ) -> OrderResult:
        require_reason(principal, reason)

        def handle(change_set: ChangeSet) -> CommandResult:
            refund = change_set.aggregate.get_refund(refund_id)
            require_gateway(principal, change_set.aggregate.get_payment(refund.payment_id).gateway)
            return handler(change_set, refund, reason)

        job = build_command(principal, OrderLocator.by_refund(refund_id), handle)
        result = await self._runner.run(job)
        return await self._wait_until_sent(
            result, [result.aggregate.get_refund(refund_id)] if result.aggregate else []
        )

    async def _wait_until_sendable(self, result: OrderResult) -> None:
        """Update `result` after the polls of every attempt, which precede the refunds of a group."""
        with suppress(TimeoutError):
            async with asyncio.timeout(SYNC_WAIT_SECONDS):
                while (aggregate := result.aggregate) and any(
                    refund.group_id and refund.status is RefundStatus.REQUESTED and not refund.is_sendable
                    for refund in get_created_refunds(result)
                ):
                    ids = [order.id for order in aggregate.gateway_orders if has_pending_poll(order)]
                    polled = await self._wait_for_payments(aggregate, ids)
                    if polled is None or _get_progress(polled) == _get_progress(aggregate):
                        return
                    result.aggregate = polled

    async def _wait_until_sent(self, result: OrderResult, refunds: list[Refund]) -> OrderResult:
        """Add the gateway's response to `result`. A timeout is not an error: the refund stays reserved."""
        if result.aggregate is None or result.refusal:
            return result
        aggregate = await self._wait_for_payments(result.aggregate, [refund.payment_id for refund in refunds])
        if aggregate is None:
            return result
        result.aggregate = aggregate
        message = describe_failure(aggregate, [aggregate.get_refund(refund.id) for refund in refunds])
        return result.refuse(ErrorCode.GATEWAY_REJECTED, message) if message else result

    async def _wait_for_payments(
        self, aggregate: OrderAggregate, payment_ids: list[str]
    ) -> OrderAggregate | None:
        """Return the order after the gateway operations of `payment_ids`, or None if all waits time out."""
        waits = (
            wait_for_operations(self._synchronizers, aggregate, payment_id) for payment_id in payment_ids
        )
        aggregates = filter(None, await asyncio.gather(*waits))
        return max(aggregates, key=_get_progress, default=None)


def _get_progress(aggregate: OrderAggregate) -> tuple[int, int]:
    """Return a key that orders the states of one order by age. A poll may leave the version unchanged."""
    poll_count = sum(gateway_order.polls_completed for gateway_order in aggregate.gateway_orders)
    return aggregate.order.version, poll_count


def get_created_refunds(result: OrderResult) -> list[Refund]:
    """Return every refund in the result of `RefundService.create`."""
    return get_refund_group(result.aggregate, result.subject_id) if result.aggregate else []
