"""Creates the gateway's order or intent for a committed payment attempt."""

import asyncio
from collections.abc import Mapping

from paystate.db.orders.aggregates import OrderLocator
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import ErrorCode
from paystate.domain.core.models import GatewayOrder, OrderAggregate
from paystate.domain.core.results import CommandResult, refused
from paystate.domain.gateway_orders.sync import IndeterminateResponse, RejectedResponse
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.payments.creation import record_gateway_order, record_rejected_start
from paystate.engine.core.jobs import Command, OrderResult
from paystate.engine.core.runner import JobRunner
from paystate.engine.core.tasks import TaskRegistry
from paystate.engine.gateway_orders.calls import call_gateway
from paystate.engine.gateway_orders.sync import GatewaySynchronizer

_CREATE_TIMEOUT_SECONDS = 25
_MAX_CONCURRENT_CREATIONS = 1_000


class GatewayOrderCreator:
    """Coalesces concurrent requests for one gateway order, such as a double click, into one call.

    Across processes, the payment id is the gateway's idempotency key, so a second call has no effect.
    """

    def __init__(self, runner: JobRunner, synchronizers: Mapping[str, GatewaySynchronizer]) -> None:
        self._runner, self._synchronizers = runner, synchronizers
        self._tasks: TaskRegistry[OrderResult] = TaskRegistry()

    async def create(
        self, aggregate: OrderAggregate, gateway_order: GatewayOrder, source: str
    ) -> OrderResult:
        if gateway_order.id not in self._tasks:
            if len(self._tasks) >= _MAX_CONCURRENT_CREATIONS:
                message = Message(MessageCode.TOO_MANY_PAYMENT_STARTS)
                return OrderResult.from_command(refused(ErrorCode.GATEWAY_UNAVAILABLE, message))
            self._tasks.start(gateway_order.id, self._call_and_record(aggregate, gateway_order, source))
        return await asyncio.shield(self._tasks[gateway_order.id])

    async def close(self) -> None:
        await self._tasks.close()

    async def _call_and_record(
        self, aggregate: OrderAggregate, gateway_order: GatewayOrder, source: str
    ) -> OrderResult:
        synchronizer = self._synchronizers[gateway_order.gateway]
        call = synchronizer.gateway.create(aggregate.order, aggregate.get_payment(gateway_order.id))
        response = await call_gateway(
            "create", call, synchronizer.gateway, synchronizer.rate_limiter, _CREATE_TIMEOUT_SECONDS
        )
        if isinstance(response, IndeterminateResponse):
            message = Message(MessageCode.GATEWAY_RETRY_SAFE, {"reason": response.reason})
            return OrderResult.from_command(refused(ErrorCode.GATEWAY_UNAVAILABLE, message))

        def record_response(change_set: ChangeSet) -> CommandResult:
            if isinstance(response, RejectedResponse):
                return record_rejected_start(change_set, gateway_order.id, response.reason)
            return record_gateway_order(
                change_set, gateway_order.id, response.id, response.client_params, response.expires_at
            )

        gateway_refs = [] if isinstance(response, RejectedResponse) else [response.id]
        locator = OrderLocator.by_payment(gateway_order.id)
        return await self._runner.run(Command(locator, record_response, source, gateway_refs=gateway_refs))
