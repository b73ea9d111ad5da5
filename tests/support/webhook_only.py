"""A Razorpay account without API credentials, so that Paystate makes no gateway calls."""

from tests.gateways.fakes.razorpay import FakeRazorpay


class WebhookOnlyRazorpay(FakeRazorpay):
    """Builds and signs webhooks. Its HTTP server is never started."""

    def __init__(self, *, live=True):
        super().__init__(live=live)
        self.settings = {"gateways": {"razorpay": {"webhook_secret": self.webhook_secret}}}

    async def send(self, api, webhooks=None):
        assert set(await self.deliver(f"{api.server.url}/webhooks/razorpay", webhooks)) == {200}

    async def attach(self, api, order):
        """Attach a new gateway order to `order` and return the payment."""
        gateway_order_id = self.open_order(order["amount"])
        payload = await api.mutate(
            "paymentAttach", orderId=order["id"], gateway="razorpay", gatewayOrderId=gateway_order_id
        )
        return payload["payment"]
