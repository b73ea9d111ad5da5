"""A small schema with the structure of the real one: async root fields and pure nested fields."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from types import SimpleNamespace

import strawberry
from strawberry.scalars import JSON

from paystate.resolvers.execution.schema import Api, get_selected_fields
from paystate.schema.core.errors import ApiError
from paystate.schema.core.fields import stored

ERROR_FACTORIES = {
    "bug": lambda: RuntimeError("SELECT secret FROM keys"),
    "outage": ConnectionError,
    "throttled": lambda: ApiError("RATE_LIMITED", "Rate limit exceeded.", http_status=429, retry_after=1.2),
    "forbidden": lambda: ApiError("FORBIDDEN", "Permission denied."),
}


def build_error(name):
    return ERROR_FACTORIES[name]()


@dataclass
class Context:
    authorization: str | None = None
    open_streams: list = field(default_factory=list)

    async def authenticate(self):
        if self.authorization == "slow":
            await asyncio.Event().wait()
        if self.authorization in ERROR_FACTORIES:
            raise build_error(self.authorization)
        if self.authorization != "Bearer good":
            raise ApiError("UNAUTHENTICATED", "An API key is required.")


@strawberry.enum
class Status(StrEnum):
    OPEN = "open"
    PAID = "paid"


@strawberry.type
class Payment:
    order: "Order"
    number: int
    status: Status

    @strawberry.field
    def odd_only(self) -> int:
        return self.number if self.number % 2 else None

    @strawberry.field
    def out_of_range(self) -> int | None:
        return 2**40


@strawberry.type
class Order:
    row: strawberry.Private[SimpleNamespace]
    id: strawberry.ID = stored("The order ID.")
    status: Status = stored("The current status.")
    created_at: datetime = stored("When the order was created.")
    note: str | None = stored("Free text.")
    metadata: JSON | None = stored("Arbitrary data.")
    email: str = stored("The customer's email address.", attribute="customer.email")

    @strawberry.field
    def payments(self, limit: int = 3) -> list[Payment]:
        return [Payment(order=self, number=n, status=Status.OPEN) for n in range(1, limit + 1)]

    @strawberry.field
    def nullable_payments(self) -> list[Payment | None]:
        return [None, *self.payments()]

    @strawberry.field
    def invalid_list(self) -> list[int] | None:
        return [1, None]

    @strawberry.field
    def token(self) -> str | None:
        if self.row.id % 2:
            raise build_error("forbidden")
        return "token"


def build_order(number, note=None):
    created_at = datetime(2026, 1, 1, tzinfo=UTC)
    customer = SimpleNamespace(email="a@example.com")
    row = SimpleNamespace(
        id=number,
        status=Status.PAID,
        created_at=created_at,
        note=note,
        metadata={"a": [1]},
        customer=customer,
    )
    return Order(row=row)


@strawberry.input
class LineInput:
    unit_price: int
    label: str | None
    parts: list["LineInput"] | None = None


@strawberry.input
class PayInput:
    order_id: strawberry.ID
    status: Status = Status.PAID
    note: str | None = None
    lines: list[LineInput | None] | None = None
    metadata: JSON | None = None


@strawberry.type
class PayPayload:
    order: Order
    received: str


@strawberry.type
class Query:
    @strawberry.field
    async def orders(self, first: int = 2, note_length: int = 0) -> list[Order]:
        return [build_order(number, "n" * note_length or None) for number in range(first)]

    @strawberry.field
    async def fail(self, how: str) -> int | None:
        raise build_error(how)

    @strawberry.field
    async def probe(self, info: strawberry.Info) -> Order:
        return build_order(0, " ".join(sorted(get_selected_fields(info))))

    @strawberry.field
    async def caller(self, info: strawberry.Info) -> str | None:
        return info.context.authorization


@strawberry.type
class Mutation:
    @strawberry.mutation
    async def pay(self, input: PayInput) -> PayPayload:
        return PayPayload(order=build_order(2), received=repr(input))


@strawberry.type
class Subscription:
    @strawberry.subscription
    async def updates(
        self, info: strawberry.Info, count: int = 1, then: str = "complete", note_length: int = 0
    ) -> AsyncGenerator[Order]:
        info.context.open_streams.append(then)
        try:
            for number in range(count):
                yield build_order(number, "n" * note_length or " ".join(sorted(get_selected_fields(info))))
            if then == "wait":
                await asyncio.Event().wait()
            if then in ERROR_FACTORIES:
                raise build_error(then)
        finally:
            info.context.open_streams.remove(then)


def translate_error(exception):
    if isinstance(exception, ConnectionError):
        return ApiError("UNAVAILABLE", "Try again.", http_status=503, retry_after=3)
    return None


def build_api():
    return Api(query=Query, mutation=Mutation, subscription=Subscription, translate_error=translate_error)


def get_error_codes(result):
    return [error.formatted["extensions"]["code"] for error in result.errors or ()]
