"""The clients' record of one order: their actions, and what Paystate acknowledged."""

import asyncio
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from tests.gateways.fakes.base import Webhook
from tests.simulation.client import UnexpectedResponseError
from tests.simulation.tasks import LivenessError

_ORDER, _PAYMENT = "order { id status }", "payment { id status gatewayOrderId }"
MUTATIONS = {
    "orderCreate": ("OrderCreateInput", _ORDER),
    "orderCancel": ("OrderActionInput", _ORDER),
    "orderFulfill": ("OrderActionInput", _ORDER),
    "paymentStart": ("PaymentStartInput", _PAYMENT),
    "paymentAttach": ("PaymentAttachInput", _PAYMENT),
    "paymentCapture": ("PaymentCaptureInput", _PAYMENT),
    "paymentCheck": ("PaymentActionInput", _PAYMENT),
    "paymentReport": ("PaymentReportInput", _PAYMENT),
    "refundCreate": ("RefundCreateInput", "refund { id status }"),
    "refundReport": ("RefundReportInput", "refund { id status }"),
}
REFUND_ERRORS = "AMOUNT_EXCEEDS_REFUNDABLE", "GATEWAY_REJECTED", "ILLEGAL_TRANSITION"


class AcknowledgedMutation(NamedTuple):
    acknowledged_at: float
    name: str
    role: str | None
    fields: dict
    subject: dict | None


class AcknowledgedWebhook(NamedTuple):
    acknowledged_at: float
    event_type: str
    webhook: Webhook


@cache
def _build_document(name):
    input_type, selection = MUTATIONS[name]
    payload = f"outcome userErrors {{ code }} subject: {selection}"
    return f"mutation($input: {input_type}!) {{ {name}(input: $input) {{ {payload} }} }}"


class Scenario:
    """Sends the requests for one order, and records the responses for the invariant checks."""

    def __init__(self, environment, reference, gateway, owner):
        self.environment, self.reference, self.gateway, self.owner = environment, reference, gateway, owner
        self.rng = environment.create_rng(reference)
        self.amount = self.rng.randrange(1_000, 500_000)
        self.order_id = None
        self.trace = []
        """(elapsed seconds, message) pairs."""
        self.mutations, self.acknowledged_webhooks = [], []
        """In the order of their responses. A restore removes those after its backup."""
        self.webhook_tasks, self.order_subscribers = [], []
        self.requested_refund_amounts = []
        """One entry per idempotency key."""
        self.shipments = []
        self.is_canceled = False
        self.is_lost = False
        """Whether a restore removed the order."""
        self.is_rolled_back = False
        """Whether a restore kept the order, but may have removed acknowledged writes."""

    def add_trace(self, message):
        self.trace.append((self.environment.elapsed_seconds, message))

    @contextmanager
    def record_errors(self):
        try:
            yield
        except (UnexpectedResponseError, LivenessError) as error:
            self.add_trace(str(error))
            self.environment.record_violation("responses", str(error), self)

    async def run_mutation(self, name, allowed_errors=(), role=None, **input):
        """Return the payload's subject and its user error code, which must be None or in `allowed_errors`."""
        key = self.environment.keys[role or self.owner]
        payload, attempt_count = await self.environment.client.execute_graphql(
            key, _build_document(name), {"input": input}
        )
        subject, error_code = (
            payload["subject"],
            next((error["code"] for error in payload["userErrors"]), None),
        )
        subject_text = " ".join(filter(None, subject.values())) if subject else ""
        input_text = " ".join(str(value) for name, value in input.items() if name != "orderId")
        outcome = error_code or payload["outcome"]
        self.add_trace(f"{name} {input_text}: {outcome} {subject_text} on attempt {attempt_count}")
        if error_code and error_code not in allowed_errors:
            raise UnexpectedResponseError(f"{name} was refused with {error_code}")
        self.mutations.append(
            AcknowledgedMutation(self.environment.elapsed_seconds, name, role, input, subject)
        )
        self.environment.counts["mutations acknowledged"] += 1
        return subject, error_code

    async def read_order(self, selection):
        query = f"query($id: ID!) {{ order(id: $id) {{ {selection} }} }}"
        order, _ = await self.environment.client.execute_graphql(
            self.environment.keys[self.owner], query, {"id": self.order_id}
        )
        if order is None:
            raise UnexpectedResponseError(f"the acknowledged order {self.order_id} was not found")
        return order

    async def wait_for_webhooks(self):
        """Wait for the webhooks that are not delayed."""
        tasks, self.webhook_tasks = self.webhook_tasks, []
        await asyncio.gather(*tasks)

    async def sleep_randomly(self, max_seconds=0.05):
        await asyncio.sleep(self.rng.uniform(0, max_seconds))

    def draw_boolean(self, probability):
        return self.rng.random() < probability
