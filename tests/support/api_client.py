"""A GraphQL client that calls the API over real sockets, as a merchant's backend does."""

import itertools
from contextlib import AsyncExitStack

import httpx
import pytest

from tests.support.postgres import make_key

ORDER = "id reference status version amount currency amountCaptured amountRefunded amountNet"
PAYMENT = "id status gateway gatewayOrderId amount amountCaptured amountRefunded amountRefundable"
REFUND = "id status origin amount"
_DEFAULT_SELECTIONS = {
    "order": f"order {{ {ORDER} }}",
    "payment": f"payment {{ {PAYMENT} order {{ {ORDER} }} }}",
    "refund": f"refund {{ {REFUND} payment {{ {PAYMENT} order {{ {ORDER} }} }} }}",
    "dispute": f"dispute {{ id status kind amount payment {{ {PAYMENT} order {{ {ORDER} }} }} }}",
    "anomaly": "anomaly { id kind open resolvedBy resolution }",
}
_SHARED_INPUTS = {
    **dict.fromkeys(["orderCancel", "orderFulfill", "orderReturn"], "OrderActionInput"),
    **dict.fromkeys(["paymentVoid", "paymentCheck", "paymentAccept"], "PaymentActionInput"),
    **dict.fromkeys(["refundWithdraw", "refundSend"], "RefundActionInput"),
    **dict.fromkeys(["deliveryEndpointDelete", "deliveryEndpointRetry"], "DeliveryEndpointActionInput"),
}
_sequence = itertools.count(1)


def generate_unique(prefix):
    return f"{prefix}-{next(_sequence)}"


def build_mutation(name, select=None):
    """Return the document for mutation `name`. `select` defaults to the main fields of its subject."""
    input_type = _SHARED_INPUTS.get(name, f"{name[0].upper()}{name[1:]}Input")
    if select is None:
        select = next(
            (fields for prefix, fields in _DEFAULT_SELECTIONS.items() if name.startswith(prefix)), ""
        )
    fields = f"outcome userErrors {{ code field message }} {select}"
    return f"mutation ($input: {input_type}!) {{ {name}(input: $input) {{ {fields} }} }}"


def get_user_error(payload):
    """Return `(code, field)` of the only user error in a REFUSED payload."""
    assert payload["outcome"] == "REFUSED", payload
    [error] = payload["userErrors"]
    return error["code"], error["field"]


class ApiResponseError(AssertionError):
    """The response has top-level GraphQL errors."""

    def __init__(self, response):
        super().__init__(response.text)
        self.response = response
        error = response.json()["errors"][0]
        self.code, self.message = error["extensions"]["code"], error["message"]


async def expect_api_error(call):
    """Await `call` and return the ApiResponseError that it must raise."""
    with pytest.raises(ApiResponseError) as exception_info:
        await call
    return exception_info.value


class ApiClient:
    """Calls `server` (from `start_app` or `start_server`) with an API key, a checkout token or None."""

    def __init__(self, http, server, database_url, token):
        self.http = http
        self.server = server
        self.database_url = database_url
        self.token = token

    def with_token(self, token):
        return ApiClient(self.http, self.server, self.database_url, token)

    async def as_role(self, role, name=None, gateways=()):
        return self.with_token(await make_key(self.database_url, role, name, gateways))

    async def post(self, document, /, **variables):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        body = {"query": document, "variables": variables}
        return await self.http.post(self.server.graphql_url, json=body, headers=headers)

    async def query(self, document, /, **variables):
        """Execute an operation and return its `data`. Raises ApiResponseError on top-level errors."""
        response = await self.post(document, **variables)
        if "errors" in response.json():
            raise ApiResponseError(response)
        return response.json()["data"]

    async def mutate(self, name, select=None, /, **input):
        """Execute a mutation and return its payload: `await api.mutate("orderCancel", orderId=id)`."""
        return (await self.query(build_mutation(name, select), input=input))[name]

    async def get_order(self, id, select=ORDER):
        return (await self.query(f"query ($id: ID) {{ order(id: $id) {{ {select} }} }}", id=id))["order"]

    async def create_order(self, amount=1000, currency="INR", **input):
        """Create an order and return it, including its `checkoutToken`."""
        defaults = {"reference": generate_unique("order"), "amount": amount, "currency": currency}
        payload = await self.mutate("orderCreate", f"order {{ {ORDER} checkoutToken }}", **defaults | input)
        assert not payload["userErrors"], payload
        return payload["order"]

    async def start_payment(self, order=None, gateway="external", **input):
        """Start a payment attempt on `order` (default: a new order) and return it."""
        order = order or await self.create_order()
        payload = await self.mutate("paymentStart", orderId=order["id"], gateway=gateway, **input)
        assert not payload["userErrors"], payload
        return payload["payment"]

    async def report_payment(self, payment, status="CAPTURED", **input):
        """Call paymentReport and return its payload. `eventId` defaults to a unique value."""
        defaults = {"paymentId": payment["id"], "status": status, "eventId": generate_unique("event")}
        return await self.mutate("paymentReport", **defaults | input)

    async def pay(self, order=None, **input):
        """Start and capture an `external` payment, and return it with its `order`."""
        return (await self.report_payment(await self.start_payment(order), **input))["payment"]

    async def create_refund(self, payment, amount, **input):
        """Call refundCreate and return its payload. `idempotencyKey` defaults to a unique value."""
        defaults = {"paymentId": payment["id"], "amount": amount, "idempotencyKey": generate_unique("key")}
        return await self.mutate("refundCreate", **defaults | input)


@pytest.fixture
async def open_api(start_app, database_url):
    """Create a client with a backend key: `await open_api(**settings)`, or `server=` to reuse one."""
    async with AsyncExitStack() as stack:

        async def open_client(server=None, **settings):
            key = await make_key(database_url, "backend")
            server = server or await start_app(**settings)
            # Loopback has no TLS, and loading the certificates would slow every test.
            http = await stack.enter_async_context(
                httpx.AsyncClient(timeout=60, trust_env=False, verify=False)
            )
            return ApiClient(http, server, database_url, key)

        yield open_client


@pytest.fixture
async def api(open_api):
    return await open_api()
