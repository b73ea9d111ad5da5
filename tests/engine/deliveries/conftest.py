from datetime import timedelta

import pytest

from tests.support.receiver import Receiver

DELIVERY_FIELDS = "id eventId eventType orderId status nextAttemptAt lastError attempts { httpStatus error }"
ENDPOINT_FIELDS = "id origin url description eventTypes partner enabled failingSince lastError pending"


class DeliveryClient:
    """Wraps an API client with the queries and mutations for endpoints and deliveries."""

    def __init__(self, admin):
        self.admin = admin

    async def create_endpoint(self, **input):
        return await self.admin.mutate(
            "deliveryEndpointCreate", f"secret endpoint {{ {ENDPOINT_FIELDS} }}", **input
        )

    async def register_receiver(self, receiver, **input):
        """Create an endpoint for `receiver`, and return it with its `secret`."""
        payload = await self.create_endpoint(**{"url": receiver.url} | input)
        assert not payload["userErrors"], payload
        return payload["endpoint"] | {"secret": payload["secret"]}

    async def mutate_endpoint(self, action, endpoint, select=f"endpoint {{ {ENDPOINT_FIELDS} }}", **input):
        return await self.admin.mutate(
            f"deliveryEndpoint{action}", select, endpointId=endpoint["id"], **input
        )

    async def list_endpoints(self):
        return (await self.admin.query(f"{{ deliveryEndpoints {{ {ENDPOINT_FIELDS} }} }}"))[
            "deliveryEndpoints"
        ]

    async def list_deliveries(self, arguments="first: 100"):
        data = await self.admin.query(f"{{ deliveries({arguments}) {{ nodes {{ {DELIVERY_FIELDS} }} }} }}")
        return data["deliveries"]["nodes"]

    async def list_events(self):
        fields = "id type orderId orderReference version subject subjectId fromStatus toStatus source"
        text = f"{{ events {{ nodes {{ {fields} sourceEventId details createdAt cursor }} }} }}"
        return (await self.admin.query(text))["events"]["nodes"]

    def advance_clock(self, **duration):
        """Advance the clock of a server that runs in the test's event loop."""
        services = self.admin.server.app.services
        services.clock.offset += timedelta(**duration)
        services.deliveries.wake()


@pytest.fixture
async def api(open_api):
    return await open_api(delivery_networks="127.0.0.1")


@pytest.fixture
async def delivery_client(api):
    return DeliveryClient(await api.as_role("admin"))


@pytest.fixture
async def start_receiver():
    receivers = []

    async def start():
        receivers.append(await Receiver().start())
        return receivers[-1]

    yield start
    for receiver in receivers:
        await receiver.stop()


@pytest.fixture
async def receiver(start_receiver):
    return await start_receiver()
