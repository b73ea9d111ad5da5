"""Runs demo scenarios through the API and the engine, on a backdated clock."""

import heapq
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from paystate.domain.auth import Role
from paystate.domain.core.models import SANDBOX
from paystate.domain.settlements.statements import BankLine
from paystate.engine.core.clock import Clock, get_real_time
from paystate.engine.services import Services
from paystate.resolvers import api
from paystate.resolvers.core.context import Context

ScenarioSteps = AsyncIterator[timedelta]
"""Runs one step per iteration, and yields the delay before the next step."""

_CUSTOMER_NAMES = ("Asha Rao", "Vikram Mehta", "Leena Joseph", "Imran Sheikh", "Tara Singh", "Dev Patel")


class BackdatedClock(Clock):
    """A clock that lags behind real time. It only moves forward, and never passes real time."""

    def __init__(self, lag: timedelta) -> None:
        super().__init__()
        self._lag = lag

    def now(self) -> datetime:
        return get_real_time() - self._lag

    def advance_to(self, timestamp: datetime) -> None:
        self._lag = max(timedelta(), min(self._lag, get_real_time() - timestamp))


class ScenarioRunner:
    """Runs scenarios, and provides the API calls that they make."""

    def __init__(self, services: Services, clock: BackdatedClock, keys: Mapping[Role, str]) -> None:
        self._services, self.clock, self._keys = services, clock, keys
        self._order_numbers = count(1001)

    async def run_scenarios(
        self, scenarios: Iterable[tuple[datetime, ScenarioSteps]], is_interrupted: Callable[[], bool]
    ) -> None:
        """Run the steps of all scenarios in chronological order, so that the history is realistic."""
        queue = sorted((start, index, steps) for index, (start, steps) in enumerate(scenarios))
        while queue and not is_interrupted():
            timestamp, index, steps = heapq.heappop(queue)
            await self._advance_clock(timestamp)
            if (delay := await anext(steps, None)) is not None:
                heapq.heappush(queue, (timestamp + delay, index, steps))
        await self._advance_clock(get_real_time())

    async def settle_past_days(self, since: datetime) -> None:
        """Fetch the sandbox's daily payouts, and import a bank credit for each one except the latest."""
        await self._services.settlements.reconcile(SANDBOX, since, self.clock.now())
        document = "{ settlements { nodes { createdAt net currency bankReference } } }"
        result = await api.schema.execute(document, {}, Context(self._services, self._keys[Role.ADMIN]))
        assert result.data, result.errors
        await self._services.statements.import_statement(
            BankLine(
                date=datetime.fromisoformat(payout["createdAt"]).astimezone(UTC).date(),
                amount=payout["net"],
                currency=payout["currency"],
                reference=payout["bankReference"],
            )
            for payout in result.data["settlements"]["nodes"][1:]
        )

    async def create_order(self, amount: int, reference: str | None = None, **options: str) -> dict[str, str]:
        """Create an order with the further input `options`, and return its `id` and `checkoutToken`."""
        order_number = next(self._order_numbers)
        reference = reference or f"A-{order_number}"
        customer = {"id": f"customer-{order_number}", "email": f"customer-{order_number}@example.com"}
        customer["name"] = _CUSTOMER_NAMES[order_number % len(_CUSTOMER_NAMES)]
        fields = {"reference": reference, "amount": amount, "currency": "INR", "customer": customer}
        payload = await self.run_mutation(
            "orderCreate", "OrderCreateInput", fields | options, "order { id checkoutToken }"
        )
        order: dict[str, str] = payload["order"]
        return order

    async def start_payment(self, order: dict[str, str], **options: object) -> str:
        """Start an attempt with the further input `options`, and return its id."""
        fields = {"orderId": order["id"], "gateway": SANDBOX} | options
        payload = await self.run_mutation("paymentStart", "PaymentStartInput", fields, "payment { id }")
        return str(payload["payment"]["id"])

    async def simulate_payment(self, payment_id: str, status: str, *, send_webhook: bool = True) -> None:
        document = """mutation ($id: ID!, $status: PaymentStatus!, $webhook: Boolean!) {
            reply: sandboxPay(paymentId: $id, status: $status, sendWebhook: $webhook) {
                userErrors { message }
            }
        }"""
        await self._execute(
            document, {"id": payment_id, "status": status, "webhook": send_webhook}, Role.BACKEND
        )

    async def run_mutation(
        self,
        mutation: str,
        input_type: str,
        fields: dict[str, Any],
        selection: str = "",
        role: Role = Role.BACKEND,
    ) -> dict[str, Any]:
        call = f"reply: {mutation}(input: $input) {{ userErrors {{ message }} {selection} }}"
        return await self._execute(f"mutation ($input: {input_type}!) {{ {call} }}", {"input": fields}, role)

    async def _execute(self, document: str, variables: dict[str, Any], role: Role) -> dict[str, Any]:
        result = await api.schema.execute(document, variables, Context(self._services, self._keys[role]))
        payload: dict[str, Any] = result.data["reply"] if result.data else {}
        if errors := result.errors or payload["userErrors"]:
            raise RuntimeError(f"A demo mutation failed: {errors}")
        return payload

    async def _advance_clock(self, timestamp: datetime) -> None:
        self.clock.advance_to(timestamp)
        await self._services.scheduler.catch_up()
