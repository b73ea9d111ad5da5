"""The requests that both Paystate and the baseline accept. They are identical except for ids."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from bench.load.calls import Batch, Call, build_graphql_call
from bench.load.subscribers import Subscription
from bench.targets.base import Order, Target
from bench.targets.razorpay import build_capture_webhook

CAPTURE = """mutation ($input: PaymentReportInput!) { paymentReport(input: $input) {
  outcome userErrors { code message } payment { id status order { id status } } } }"""
AMEND = "mutation ($input: OrderAmendInput!) { orderAmend(input: $input) { outcome } }"
ORDER_UPDATES = (
    "subscription ($id: ID!) { orderUpdates(orderId: $id) { order { id status version amount } } }"
)


def is_applied(payload: Any) -> bool:
    return payload["outcome"] == "APPLIED"


@dataclass
class CommonApiTarget(Target, ABC):
    """A target that implements this subset of Paystate's API."""

    api_key: str

    @abstractmethod
    async def create_unpaid_orders(self, count: int, gateway: str = "external") -> list[Order]:
        """Create orders with one open attempt each."""

    @abstractmethod
    async def verify_paid(self, orders: list[Order]) -> None:
        """Verify that each order is paid, and that its events and ledger posting exist exactly once."""

    async def prepare_captures(self, count: int) -> Batch:
        orders = await self.create_unpaid_orders(count)
        return Batch(list(map(self.build_capture, orders)), lambda _: self.verify_paid(orders))

    async def prepare_webhooks(self, count: int) -> Batch:
        orders = await self.create_unpaid_orders(count, "razorpay")
        return Batch(list(map(build_capture_webhook, orders)), lambda _: self.verify_paid(orders))

    def build_capture(self, order: Order, outcomes: tuple[str, ...] = ("APPLIED",)) -> Call:
        expected = {"id": order.payment_id, "status": "CAPTURED", "order": {"id": order.id, "status": "PAID"}}

        def is_valid(payload: Any) -> bool:
            return payload["outcome"] in outcomes and payload["payment"] == expected

        report = {"paymentId": order.payment_id, "status": "CAPTURED", "eventId": f"paid-{order.payment_id}"}
        return build_graphql_call(self.api_key, CAPTURE, {"input": report}, is_valid)

    def build_amendment(self, order: Order, amount: int) -> Call:
        variables = {"input": {"orderId": order.id, "amount": amount}}
        return build_graphql_call(self.api_key, AMEND, variables, is_applied)

    def build_subscription(self, order: Order) -> Subscription:
        return Subscription(self.api_key, ORDER_UPDATES, {"id": order.id})
