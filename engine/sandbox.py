"""The sandbox service: simulated payments and an adjustable clock."""

import asyncio
from datetime import datetime, timedelta

from paystate.db.core.pool import Database
from paystate.db.core.scope import get_scope
from paystate.db.orders.aggregates import OrderLocator, load_aggregate
from paystate.db.sandbox import advance_clock, load_clock_offset
from paystate.domain.auth import Principal
from paystate.domain.core.enums import REPORTABLE_PAYMENT, ErrorCode, Outcome, PaymentStatus
from paystate.domain.core.models import SANDBOX
from paystate.domain.core.results import Refusal
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.engine.core.clock import Clock
from paystate.engine.core.errors import RefusedError
from paystate.engine.core.jobs import OrderResult, build_not_found_result
from paystate.engine.core.retry import retry_until_available
from paystate.engine.reports import require_reportable_status
from paystate.engine.scheduler.service import Scheduler
from paystate.engine.webhooks.inbox import WebhookInbox
from paystate.gateways.sandbox import Sandbox

MAX_CLOCK_OFFSET_YEARS = 100


class SandboxService:
    """Simulates payments at the sandbox gateway, and keeps the clock offset equal across processes."""

    def __init__(
        self, database: Database, clock: Clock, inbox: WebhookInbox, scheduler: Scheduler, gateway: Sandbox
    ) -> None:
        self._database, self._clock = database, clock
        self._inbox, self._scheduler, self._gateway = inbox, scheduler, gateway
        self._reload_task: asyncio.Task[None] | None = None

    async def simulate_payment(
        self, principal: Principal, payment_id: str, status: PaymentStatus, *, send_webhook: bool
    ) -> OrderResult:
        """Set the payment's status at the sandbox gateway, and wait for the resulting jobs."""
        locator, scope = OrderLocator.by_payment(payment_id), get_scope(principal)
        aggregate = await load_aggregate(self._database, locator, scope)
        if aggregate is None or (principal.role is None and principal.name != aggregate.order.id):
            return build_not_found_result(locator)
        payment = aggregate.get_payment(payment_id)
        if payment.gateway != SANDBOX or payment.gateway_order_id is None:
            message = Message(MessageCode.SANDBOX_PAYMENT_REQUIRED, {"gateway": payment.gateway})
            refusal = Refusal(ErrorCode.GATEWAY_UNSUPPORTED, message, "payment_id")
            return OrderResult(Outcome.REFUSED, payment_id, refusal, aggregate)
        try:
            require_reportable_status(status, REPORTABLE_PAYMENT)
        except RefusedError as error:
            return OrderResult(Outcome.REFUSED, payment_id, error.refusal, aggregate)
        was_changed, report = await self._gateway.simulate_payment(payment, status, self._clock.now())
        outcome = Outcome.APPLIED if was_changed else Outcome.DUPLICATE
        if send_webhook:
            outcome = await self._inbox.receive(self._gateway, *self._gateway.build_webhook(report))
        await self._scheduler.catch_up_order(payment.order_id)
        return OrderResult(
            outcome, payment_id, aggregate=await load_aggregate(self._database, locator, scope)
        )

    async def advance_clock(self, seconds: int) -> datetime:
        """Advance the clock of all processes, wait for the jobs that become due, and return the new time."""
        if seconds < 0:
            raise RefusedError.from_text("seconds", f"seconds cannot be negative: {seconds}.")
        offset = await advance_clock(self._database, seconds, MAX_CLOCK_OFFSET_YEARS * 365 * 24 * 3600)
        if offset is None:
            text = f"The clock can run at most {MAX_CLOCK_OFFSET_YEARS} years ahead."
            raise RefusedError.from_text("seconds", text)
        self._set_clock_offset(offset)
        await self._scheduler.catch_up()
        return self._clock.now()

    async def load_clock(self) -> None:
        self._set_clock_offset(await load_clock_offset(self._database))

    def handle_clock_notification(self, arguments: list[str] | None) -> None:
        if arguments:
            self._set_clock_offset(int(arguments[0]))
        else:
            self.close()
            self._reload_task = asyncio.create_task(retry_until_available(self.load_clock))

    def close(self) -> None:
        if self._reload_task:
            self._reload_task.cancel()

    def _set_clock_offset(self, seconds: int) -> None:
        # Notifications can arrive out of order, and the clock must be monotonic.
        self._clock.offset = max(self._clock.offset, timedelta(seconds=seconds))
