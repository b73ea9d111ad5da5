"""The payment service. A command commits its intent first, then waits briefly for the gateway."""

import asyncio
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from paystate.db.orders.aggregates import OrderLocator
from paystate.domain.auth import Principal
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import CAPTURED_PAYMENT, REPORTABLE_PAYMENT, ErrorCode, Outcome, PaymentStatus
from paystate.domain.core.models import EXTERNAL, SANDBOX, GatewayOrder, OrderAggregate, Payment
from paystate.domain.core.results import CommandResult, Refusal
from paystate.domain.gateway_orders.failures import OperationKind, find_operation_failure
from paystate.domain.gateway_orders.polling import has_pending_poll, request_checkout_polls
from paystate.domain.gateway_orders.sync import IndeterminateResponse, RejectedResponse
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.payments.commands import (
    accept_payment,
    capture_payment,
    check_payment,
    correct_payment,
    void_payment,
)
from paystate.domain.payments.creation import attach_payment, start_payment
from paystate.domain.reports.models import PaymentReport
from paystate.engine.auth.gateway_access import GatewayAccessLoader
from paystate.engine.core.commands import (
    build_command,
    build_payment_command,
    build_request_record,
    require_reason,
)
from paystate.engine.core.errors import RefusedError
from paystate.engine.core.jobs import Command, OrderResult
from paystate.engine.core.runner import JobRunner
from paystate.engine.gateway_orders.calls import call_gateway
from paystate.engine.gateway_orders.creation import GatewayOrderCreator
from paystate.engine.gateway_orders.sync import STATUS_POLL, GatewaySynchronizer, wait_for_operations
from paystate.engine.reports import require_reportable_status, submit_caller_report
from paystate.gateways.base import REQUEST_TIMEOUT_SECONDS, Gateway, RejectedError

CHECKOUT_VERIFY = "checkout_verify"

type ClientParams = dict[str, Any] | None


class PaymentService:
    """Starts, captures, voids, polls and corrects payment attempts."""

    def __init__(
        self,
        runner: JobRunner,
        gateways: Mapping[str, Gateway],
        synchronizers: Mapping[str, GatewaySynchronizer],
        access: GatewayAccessLoader,
    ) -> None:
        self._access = access
        self._runner, self._gateways, self._synchronizers = runner, gateways, synchronizers
        self._creator = GatewayOrderCreator(runner, synchronizers)

    async def close(self) -> None:
        """Finish the gateway calls that requests started."""
        closing = (synchronizer.close() for synchronizer in self._synchronizers.values())
        await asyncio.gather(self._creator.close(), *closing)

    async def start(
        self,
        principal: Principal,
        order_id: str,
        gateway: str,
        *,
        amount: int | None = None,
        idempotency_key: str | None = None,
        force: bool = False,
    ) -> tuple[OrderResult, ClientParams]:
        """Start an attempt. Also return the parameters for the gateway's browser SDK, if payment is due."""
        access = await self._access.load()
        if refusal := access.validate_name(principal, gateway):
            return OrderResult(Outcome.REFUSED, refusal=refusal), None

        def handle(change_set: ChangeSet) -> CommandResult:
            access.require_for_order(change_set.order, gateway)
            return start_payment(change_set, gateway, force=force, amount=amount)

        # Stored fingerprints of requests without an amount have two arguments.
        arguments = (order_id, gateway) if amount is None else (order_id, gateway, amount)
        job = build_command(
            principal,
            OrderLocator.by_order(order_id),
            handle,
            idempotency_record=build_request_record(principal, idempotency_key, "paymentStart", *arguments),
        )
        result = await self._runner.run(job)
        if result.aggregate is None or result.refusal or gateway == EXTERNAL:
            return result, None
        return await self._ensure_gateway_order(principal, result, result.aggregate)

    async def _ensure_gateway_order(
        self, principal: Principal, result: OrderResult, aggregate: OrderAggregate
    ) -> tuple[OrderResult, ClientParams]:
        """Create the gateway order of the attempt in `result` if it has none, and return its parameters."""
        payment = aggregate.get_payment(result.subject_id)
        gateway_order = aggregate.get_gateway_order(payment.first_attempt_id)
        if gateway_order.gateway_order_id is None:
            if gateway_order.closed:
                message = Message.from_text(payment.failure_reason or "")
                return result.refuse(ErrorCode.GATEWAY_REJECTED, message, "gateway"), None
            if aggregate.order.requires_payment and payment.gateway in self._synchronizers:
                creation = await self._creator.create(aggregate, gateway_order, principal.source)
                result.aggregate = aggregate = creation.aggregate or aggregate
                if refusal := creation.refusal:
                    return result.refuse(refusal.code, refusal.message, "gateway"), None
        return result, _get_client_params(aggregate, payment)

    async def attach(
        self, principal: Principal, order_id: str, gateway: str, gateway_order_id: str
    ) -> OrderResult:
        access = await self._access.load()
        if refusal := access.validate_name(principal, gateway):
            raise RefusedError(refusal)
        if gateway == EXTERNAL:
            text = "external has no gateway orders to attach. Start a payment on it, then report its status."
            raise RefusedError.from_text("gateway", text, ErrorCode.GATEWAY_UNSUPPORTED)
        gateway_order_id = await self._resolve_order_id(gateway, gateway_order_id)

        def handle(change_set: ChangeSet) -> CommandResult:
            access.require_for_order(change_set.order, gateway)
            return attach_payment(change_set, gateway, gateway_order_id)

        job = build_command(
            principal, OrderLocator.by_order(order_id), handle, gateway_refs=[gateway_order_id]
        )
        return await self._runner.run(job)

    async def capture(self, principal: Principal, payment_id: str, amount: int | None) -> OrderResult:
        job = build_payment_command(
            principal, payment_id, lambda change_set, payment: capture_payment(change_set, payment, amount)
        )
        result, payment = await self._run_and_sync(job)
        if payment is None or payment.status in CAPTURED_PAYMENT or _is_capturing(payment):
            return result
        return _add_operation_failure(result, payment, OperationKind.CAPTURE)

    async def void(self, principal: Principal, payment_id: str, reason: str | None) -> OrderResult:
        job = build_payment_command(
            principal, payment_id, lambda change_set, payment: void_payment(change_set, payment, reason)
        )
        result, payment = await self._run_and_sync(job)
        if payment is None or payment.status in (PaymentStatus.VOIDED, PaymentStatus.FAILED):
            return result
        return _add_operation_failure(result, payment, OperationKind.VOID)

    async def poll(self, principal: Principal, payment_id: str, reason: str | None) -> OrderResult:
        require_reason(principal, reason)
        job = build_payment_command(
            principal, payment_id, lambda change_set, payment: check_payment(change_set, payment, reason)
        )
        result = await self._runner.run(job)
        if result.aggregate is None or result.refusal:
            return result
        gateway_order = _get_gateway_order(result.aggregate, payment_id)
        return await self._wait_for_poll(result, gateway_order, STATUS_POLL)

    async def verify_checkout(self, order_id: str) -> OrderResult:
        """Poll every gateway order that the customer may have just paid."""
        job = Command(OrderLocator.by_order(order_id), request_checkout_polls, CHECKOUT_VERIFY)
        result = await self._runner.run(job)
        polls = [
            self._wait_for_poll(result, gateway_order, CHECKOUT_VERIFY)
            for gateway_order in (result.aggregate.gateway_orders if result.aggregate else ())
            if has_pending_poll(gateway_order)
        ]
        return next((polled for polled in await asyncio.gather(*polls) if polled.refusal), result)

    async def accept(self, principal: Principal, payment_id: str, reason: str | None) -> OrderResult:
        require_reason(principal, reason)
        job = build_payment_command(
            principal, payment_id, lambda change_set, payment: accept_payment(change_set, payment, reason)
        )
        return await self._runner.run(job)

    async def correct(
        self, principal: Principal, payment_id: str, status: PaymentStatus, reason: str
    ) -> OrderResult:
        job = build_payment_command(
            principal,
            payment_id,
            lambda change_set, payment: correct_payment(change_set, payment, status, reason),
        )
        return await self._runner.run(job)

    async def report(self, principal: Principal, report: PaymentReport, event_id: str) -> OrderResult:
        require_reportable_status(report.status, REPORTABLE_PAYMENT)
        return await submit_caller_report(self._runner, principal, report, event_id)

    async def _resolve_order_id(self, gateway: str, id: str) -> str:
        """Return the id of the gateway order that `id` refers to. This may call the gateway."""
        adapter, synchronizer = self._gateways[gateway], self._synchronizers.get(gateway)
        call = adapter.resolve_order_id(id)
        try:
            # Without API keys there is no synchronizer, and the adapter only checks the format.
            response = await (
                call_gateway("resolve", call, adapter, synchronizer.rate_limiter, REQUEST_TIMEOUT_SECONDS)
                if synchronizer
                else call
            )
        except RejectedError as error:
            response = RejectedResponse(str(error))
        if isinstance(response, RejectedResponse):
            text = f"gatewayOrderId {id!r} cannot be attached. {response.reason}"
            raise RefusedError.from_text("gateway_order_id", text)
        if isinstance(response, IndeterminateResponse):
            message = Message(MessageCode.GATEWAY_RETRY_SAFE, {"reason": response.reason})
            raise RefusedError(Refusal(ErrorCode.GATEWAY_UNAVAILABLE, message, "gateway"))
        return response

    async def _run_and_sync(self, job: Command) -> tuple[OrderResult, Payment | None]:
        """Run `job` and wait for its gateway call. The payment is None if there is no response."""
        result = await self._runner.run(job)
        if result.aggregate is None or result.refusal:
            return result, None
        aggregate = await wait_for_operations(self._synchronizers, result.aggregate, result.subject_id)
        if aggregate is None:
            return result, None
        return replace(result, aggregate=aggregate), aggregate.get_payment(result.subject_id)

    async def _wait_for_poll(self, result: OrderResult, requested: GatewayOrder, source: str) -> OrderResult:
        synchronizer = self._synchronizers.get(requested.gateway)
        if synchronizer is None:  # The account was removed from the settings.
            return result
        aggregate = await synchronizer.wait_for_sync(requested, source)
        result = replace(result, aggregate=aggregate or result.aggregate)
        if (
            not aggregate
            or _get_gateway_order(aggregate, requested.id).polls_completed < requested.polls_requested
        ):
            message = Message(MessageCode.GATEWAY_POLL_PENDING, {"gateway": requested.gateway})
            return result.refuse(ErrorCode.GATEWAY_UNAVAILABLE, message)
        failure = find_operation_failure(aggregate, OperationKind.FETCH, requested.id)
        return result.refuse(ErrorCode.GATEWAY_REJECTED, failure.get_message()) if failure else result


def _get_gateway_order(aggregate: OrderAggregate, payment_id: str) -> GatewayOrder:
    return aggregate.get_gateway_order(aggregate.get_payment(payment_id).first_attempt_id)


def _get_client_params(aggregate: OrderAggregate, payment: Payment) -> ClientParams:
    if not aggregate.order.requires_payment:
        return None
    params = aggregate.get_gateway_order(payment.first_attempt_id).client_params
    return params | {"paymentId": payment.id} if params and payment.gateway == SANDBOX else params


def _is_capturing(payment: Payment) -> bool:
    return payment.status is PaymentStatus.AUTHORIZED and payment.capture_requested is not None


def _add_operation_failure(result: OrderResult, payment: Payment, operation: OperationKind) -> OrderResult:
    """Refuse `result` if the gateway rejected the capture or void, or had already ended the authorization."""
    if payment.status is not PaymentStatus.AUTHORIZED:
        message = Message(
            MessageCode.OPERATION_SUPERSEDED, {"operation": operation, "status": payment.status}
        )
        return result.refuse(ErrorCode.ILLEGAL_TRANSITION, message, "payment_id")
    failure = result.aggregate and find_operation_failure(result.aggregate, operation, payment.id)
    return result.refuse(ErrorCode.GATEWAY_REJECTED, failure.get_message()) if failure else result
