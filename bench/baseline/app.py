"""The baseline's GraphQL API and webhook route, with default settings for every library."""

import hmac
import json
import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from enum import Enum

import strawberry
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route, WebSocketRoute
from strawberry.asgi import GraphQL

from bench.baseline.statements import LOCK_GATEWAY_PAYMENT, LOCK_PAYMENT
from bench.baseline.store import Store

AUTHORIZATION = f"Bearer {os.environ['BASELINE_KEY']}"
WEBHOOK_SECRET = os.environ["BASELINE_WEBHOOK_SECRET"].encode()

store = Store()


@strawberry.enum
class ReportedStatus(Enum):
    CAPTURED = "CAPTURED"


@strawberry.type
class Order:
    id: strawberry.ID
    status: str
    version: int
    amount: int


@strawberry.type
class Payment:
    id: strawberry.ID
    status: str
    order: Order


@strawberry.type
class UserError:
    code: str
    message: str


@strawberry.type
class Payload:
    outcome: str
    payment: Payment | None = None
    user_errors: list[UserError] = strawberry.field(default_factory=list)


@strawberry.type
class OrderUpdate:
    order: Order


@strawberry.input
class PaymentReportInput:
    payment_id: strawberry.ID
    status: ReportedStatus
    event_id: str


@strawberry.input
class OrderAmendInput:
    order_id: strawberry.ID
    amount: int


def authorize_request(info: strawberry.Info) -> None:
    credentials = info.context.get("connection_params") or info.context["request"].headers
    if not hmac.compare_digest(credentials.get("authorization", ""), AUTHORIZATION):
        raise PermissionError("The API key is invalid.")


@strawberry.type
class Query:
    alive: bool = True


@strawberry.type
class Mutation:
    @strawberry.mutation
    async def payment_report(self, info: strawberry.Info, input: PaymentReportInput) -> Payload:
        authorize_request(info)
        outcome, payment, order = await store.capture_payment(
            LOCK_PAYMENT, payment=int(input.payment_id), event=input.event_id
        )
        payment_node = Payment(id=payment["id"], status=payment["status"], order=Order(**order))
        return Payload(outcome=outcome, payment=payment_node)

    @strawberry.mutation
    async def order_amend(self, info: strawberry.Info, input: OrderAmendInput) -> Payload:
        authorize_request(info)
        await store.amend_order(int(input.order_id), input.amount)
        return Payload(outcome="APPLIED")


@strawberry.type
class Subscription:
    @strawberry.subscription
    async def order_updates(
        self, info: strawberry.Info, order_id: strawberry.ID
    ) -> AsyncGenerator[OrderUpdate]:
        authorize_request(info)
        async for order in store.subscribe_to_order(int(order_id)):
            yield OrderUpdate(order=Order(**order))


async def receive_webhook(request: Request) -> JSONResponse:
    body = await request.body()
    signature = hmac.digest(WEBHOOK_SECRET, body, "sha256").hex()
    if not hmac.compare_digest(request.headers.get("x-razorpay-signature", ""), signature):
        return JSONResponse({"error": "The signature is invalid."}, 401)
    payment = json.loads(body)["payload"]["payment"]["entity"]
    outcome, _, _ = await store.capture_payment(
        LOCK_GATEWAY_PAYMENT, gateway_order=payment["order_id"], event=request.headers["x-razorpay-event-id"]
    )
    return JSONResponse({"outcome": outcome})


@asynccontextmanager
async def lifespan(_app: Starlette) -> AsyncIterator[None]:
    await store.open(os.environ["BASELINE_DATABASE_URL"])
    yield


graphql = GraphQL(strawberry.Schema(Query, Mutation, Subscription))
routes = [Route("/graphql", graphql), WebSocketRoute("/graphql", graphql)]
app = Starlette(
    routes=[*routes, Route("/webhooks/razorpay", receive_webhook, methods=["POST"])], lifespan=lifespan
)
