"""Admits each caller's operations by their measured cost, so that no caller can delay the others.

A caller has a window: the cost that it may have in flight. The rest of its operations wait in its own
queue. The window is large until another caller competes with it. From then on the window is small, and
operations that are too expensive for it create debt, which pauses the caller until it is repaid.

An owner can create any number of checkouts, so they also form a group, with a window and a debt of its own.
"""

import asyncio
import math
from collections import deque
from collections.abc import Coroutine, Hashable
from contextlib import suppress
from contextvars import Context
from time import monotonic
from typing import Any

from paystate.db.core.pool import OverloadedError
from paystate.db.core.usage import Usage, current_usage

WINDOW_SECONDS = 0.15
CONTENDED_WINDOW_SECONDS, MAX_CONTENDED_WINDOW_SECONDS = 0.004, 0.02
MIN_CONCURRENCY, MAX_CONCURRENCY = 4, 512
QUEUE_TIMEOUT_SECONDS = 30.0
CONTENDED_QUEUE_TIMEOUT_SECONDS = 2.0
SHORT_QUEUE_LENGTH = 32
"""A contended caller keeps the long timeout while it has no debt and at most this many operations queued."""
CONTENTION_SECONDS = 10.0
"""How long a busy caller stays contended after another caller's request."""
FREE_DEBT_SECONDS, MAX_DEBT_SECONDS = 0.5, 2.0
REPAYMENT_RATE = 0.2
"""The share of the server's time for a contended caller's expensive operations."""
GROUP_REPAYMENT_RATE = 0.5
"""Over twice REPAYMENT_RATE, so that one greedy checkout cannot pause the owner's other checkouts."""
SLOT_TIMEOUT_SECONDS = 1.0
"""After this an operation leaves the window, so that one locked order does not block its caller."""

_TRANSPORT_COST_SECONDS = 0.0001
_INITIAL_COST_SECONDS = 0.003
# Connections work in parallel, so their time delays other callers less than event loop time does.
_CONNECTION_COST_FACTOR = 0.25
# Slow commits need larger batches for the same throughput, and the other callers wait for them anyway.
_COMMIT_WAIT_WINDOW_FACTOR = 0.75
_SMOOTHING = 0.1
# Limits the effect of a database stall on the means.
_MAX_SAMPLE_SECONDS = WINDOW_SECONDS / MIN_CONCURRENCY
_IDLE_SECONDS = 0.25
_TICK_SECONDS = 0.01
# A refused client may retry at once, so refusals are paced too.
_MAX_REFUSALS_PER_TICK = 10
_ANONYMOUS = ("anonymous", "")
_GROUP_KIND = "group"

type CallerId = tuple[str, str] | tuple[str, str, str]
"""The kind of caller ("key", "checkout" or "gateway"), its name, and the name of its group, if any."""


class ThrottledError(Exception):
    """The operation did not start, because its caller has used its share of the server."""

    def __init__(self, retry_after: float) -> None:
        super().__init__("This caller's requests exceed its share of the server. Send fewer or cheaper ones.")
        self.retry_after = retry_after


class Ticket(Usage):
    """The permission to run one operation."""

    __slots__ = ("caller", "charged_callers")

    def __init__(self, caller: Caller) -> None:
        super().__init__((caller.group or caller).semaphores)
        self.caller = caller
        self.charged_callers = (caller, caller.group) if caller.group else (caller,)

    def release_slots(self) -> None:
        for caller in self.charged_callers:
            caller.release_slot(self)

    async def run[T](self, operation: Coroutine[Any, Any, T]) -> T:
        """Await `operation`, then charge the caller and release the slot."""
        token = current_usage.set(self)
        try:
            return await self.measure_cpu(operation)
        finally:
            for caller in self.charged_callers:
                self._charge_caller(caller)
            current_usage.reset(token)

    def record_gateway_call(self, interval_seconds: float) -> None:
        # The server does no work while the gateway responds.
        self.release_slots()
        # Debt would also pause a key's other operations, so keys only take turns at the gateway.
        if self.caller.id[0] == "checkout":
            self.caller.add_debt(interval_seconds, monotonic())

    def _charge_caller(self, caller: Caller) -> None:
        now = monotonic()
        cpu_seconds = self.cpu_seconds + _TRANSPORT_COST_SECONDS
        cost = cpu_seconds + self.connection_seconds * _CONNECTION_COST_FACTOR
        caller.mean_cost = _update_mean(caller.mean_cost, cost)
        caller.mean_commit_wait = _update_mean(caller.mean_commit_wait, self.commit_wait_seconds)
        caller.active_at = now
        if self.connection_seconds or self.commit_wait_seconds:
            caller.admission.progressed_at = now
        # The window cannot limit an operation that is larger than it, or that never suspends.
        # Connection time is never debt, because it includes waits that the caller did not cause.
        if cpu_seconds > CONTENDED_WINDOW_SECONDS or not self.has_suspended:
            caller.add_debt(cpu_seconds, now)
        caller.release_slot(self)


class Caller:
    """The window, queue and debt of an API key name, one order's checkout tokens, a group, or all others."""

    def __init__(self, id: CallerId, admission: AdmissionController) -> None:
        self.id = id
        self.is_anonymous = id == _ANONYMOUS
        self.group: Caller | None = None
        self.semaphores: dict[Hashable, asyncio.Semaphore] = {}
        self.mean_cost = _INITIAL_COST_SECONDS
        self.mean_commit_wait = 0.0
        self.active_at = self.busy_since = monotonic()
        self.admission = admission
        is_group = id[0] == _GROUP_KIND
        self._repayment_rate = GROUP_REPAYMENT_RATE if is_group else REPAYMENT_RATE
        self._requests = admission.group_requests if is_group else admission.caller_requests
        self._repaid_at = self._stalled_at = self._tick_due_at = 0.0
        self._slots: dict[Ticket, float] = {}
        self._queue: deque[tuple[asyncio.Future[None], Ticket, float]] = deque()
        self._timer: asyncio.TimerHandle | None = None

    def is_idle(self, now: float) -> bool:
        return not (self._slots or self._queue) and now > max(self.active_at + _IDLE_SECONDS, self._repaid_at)

    def get_pause_seconds(self, now: float) -> float:
        pause_seconds = self._repaid_at - now - FREE_DEBT_SECONDS / self._repayment_rate
        return pause_seconds if pause_seconds > 0 and self._is_contended(now) else 0

    def add_debt(self, seconds: float, now: float) -> None:
        max_debt = MAX_DEBT_SECONDS if self._is_contended(now) else FREE_DEBT_SECONDS
        repaid_at = max(self._repaid_at, now) + seconds / self._repayment_rate
        self._repaid_at = min(repaid_at, now + max_debt / self._repayment_rate)

    async def acquire_ticket(self, now: float) -> Ticket:
        """Wait for a slot in this caller's window, and then in its group's."""
        ticket = Ticket(self)
        try:
            await self._acquire_slot(ticket, now)
            for group in ticket.charged_callers[1:]:
                # The wait for the group must not count as a stalled operation.
                self._slots[ticket] = math.inf
                await group._acquire_slot(ticket, monotonic())
                self._slots[ticket] = monotonic()
        except BaseException:
            ticket.release_slots()
            raise
        return ticket

    def release_slot(self, ticket: Ticket) -> None:
        self._slots.pop(ticket, None)
        if self._queue:
            self._admit_queued(monotonic())

    async def _acquire_slot(self, ticket: Ticket, now: float) -> None:
        if not self._queue and self._has_capacity(now):
            self._slots[ticket] = now
            return
        future: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._queue.append((future, ticket, now))
        self._start_timer()
        await future

    def _is_contended(self, now: float) -> bool:
        competed_at = self._requests.get_last_competing_request_time(self.id)
        return self.is_anonymous or competed_at > max(self.busy_since, now - CONTENTION_SECONDS)

    def _has_capacity(self, now: float) -> bool:
        slot_count = len(self._slots)
        if self._is_contended(now):
            window = min(self.mean_commit_wait * _COMMIT_WAIT_WINDOW_FACTOR, MAX_CONTENDED_WINDOW_SECONDS)
            window = max(window, CONTENDED_WINDOW_SECONDS)
            return slot_count * self.mean_cost < window and not self.get_pause_seconds(now)
        return slot_count < min(max(WINDOW_SECONDS / self.mean_cost, MIN_CONCURRENCY), MAX_CONCURRENCY)

    def _admit_queued(self, now: float) -> None:
        while self._queue and self._has_capacity(now):
            future, ticket, _ = self._queue.popleft()
            if not future.done():
                self._slots[ticket] = now
                future.set_result(None)

    def _start_timer(self) -> None:
        if self._queue and not self._timer:
            loop, self._tick_due_at = asyncio.get_running_loop(), monotonic() + _TICK_SECONDS
            self._timer = loop.call_later(_TICK_SECONDS, self._handle_tick, context=Context())

    def _handle_tick(self) -> None:
        self._timer, now = None, monotonic()
        slots = {ticket: at for ticket, at in self._slots.items() if now - at < SLOT_TIMEOUT_SECONDS}
        # Slow operations are the caller's own cost, unless no caller's operation is completing.
        is_stalled = (
            len(slots) < len(self._slots) and now - self.admission.progressed_at > SLOT_TIMEOUT_SECONDS
        )
        if is_stalled or now - self._tick_due_at > SLOT_TIMEOUT_SECONDS:
            self._stalled_at = now
        self._slots = slots
        self._admit_queued(now)
        is_contended, pause_seconds = self._is_contended(now), self.get_pause_seconds(now)
        for _ in range(_MAX_REFUSALS_PER_TICK):
            is_greedy = is_contended and (pause_seconds or len(self._queue) > SHORT_QUEUE_LENGTH)
            timeout = CONTENDED_QUEUE_TIMEOUT_SECONDS if is_greedy else QUEUE_TIMEOUT_SECONDS
            if not self._queue or now - self._queue[0][2] < timeout:
                break
            future, _, queued_at = self._queue.popleft()
            if future.done():
                continue
            # A wait for a stalled database or process is not the caller's fault.
            is_throttled = pause_seconds or queued_at > self._stalled_at
            future.set_exception(ThrottledError(max(pause_seconds, 1)) if is_throttled else OverloadedError())
        self._start_timer()


class _RecentRequests:
    """The times of the last requests of the two most recent callers."""

    def __init__(self) -> None:
        self._last_caller_id: CallerId | None = None
        self._last_request_at = self._previous_caller_request_at = -math.inf

    def record_request(self, caller_id: CallerId, now: float) -> None:
        if caller_id != self._last_caller_id:
            self._last_caller_id, self._previous_caller_request_at = caller_id, self._last_request_at
        self._last_request_at = now

    def get_last_competing_request_time(self, caller_id: CallerId) -> float:
        is_last_caller = caller_id == self._last_caller_id
        return self._previous_caller_request_at if is_last_caller else self._last_request_at


class AdmissionController:
    """The callers of one process."""

    def __init__(self) -> None:
        self._callers: dict[CallerId, Caller] = {}
        # A checkout competes with the others in its group, but the group does not compete with itself.
        self.caller_requests, self.group_requests = _RecentRequests(), _RecentRequests()
        self.progressed_at = -math.inf
        """When an operation that used the database last completed."""
        self._evicted_at = monotonic()

    async def admit_operation(self, caller_id: CallerId | None) -> Ticket:
        """Wait for a slot in the caller's window, or raise ThrottledError. None is the anonymous caller."""
        now = monotonic()
        # Anonymous requests must not shrink the window of an authenticated caller.
        if caller_id:
            self.record_request(caller_id)
        return await self._activate_caller(caller_id or _ANONYMOUS, now).acquire_ticket(now)

    async def admit_event(self, caller_id: CallerId) -> Ticket:
        """Admit a subscription's next event. It needs no slot, and waits out a pause instead of failing."""
        while True:
            caller = self._activate_caller(caller_id, now := monotonic())
            if not (caller.get_pause_seconds(now) or (caller.group and caller.group.get_pause_seconds(now))):
                return Ticket(caller)
            with suppress(ThrottledError, OverloadedError):
                return await caller.acquire_ticket(now)

    def record_request(self, caller_id: CallerId) -> None:
        """Record that `caller_id` competes with the callers that are busy now."""
        now = monotonic()
        self.caller_requests.record_request(caller_id, now)
        self.group_requests.record_request(_get_group_id(caller_id) or caller_id, now)

    def _activate_caller(self, caller_id: CallerId, now: float) -> Caller:
        caller = self._callers.get(caller_id)
        if caller is None:
            self._evict_idle_callers(now)
            caller = self._callers[caller_id] = Caller(caller_id, self)
        elif caller.is_idle(now):
            # The cost of an earlier workload says little about this one.
            caller.busy_since, caller.mean_cost = now, max(caller.mean_cost, _INITIAL_COST_SECONDS)
        caller.active_at = now
        if group_id := _get_group_id(caller_id):
            caller.group = self._activate_caller(group_id, now)
        return caller

    def _evict_idle_callers(self, now: float) -> None:
        if now - self._evicted_at > CONTENTION_SECONDS:
            self._evicted_at = now
            self._callers = {
                caller.id: caller for caller in self._callers.values() if not caller.is_idle(now)
            }


def _get_group_id(caller_id: CallerId) -> CallerId | None:
    return (_GROUP_KIND, caller_id[2]) if len(caller_id) == 3 else None


def _update_mean(mean: float, sample: float) -> float:
    return mean + (min(sample, _MAX_SAMPLE_SECONDS) - mean) * _SMOOTHING
