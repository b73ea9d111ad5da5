"""Creates data through the API, and records the requests whose responses must survive an upgrade.

No request selects message text, which may be reworded.
"""

ORDER_FIELDS = """
    id reference owner status version amount currency captureMode latePayment metadata returnUrl createdAt
    paidAt holdUntil expiresAt amountCaptured amountRefunded amountNet
    paidBy { id } customer { externalId email phone }
    payments {
        id status gateway gatewayOrderId gatewayPaymentId amount amountCaptured amountRefunded
        amountRefundable method bankReference failureReason createdAt pendingSince capturedAt
    }
    refunds { id status origin amount reason gatewayRefundId bankReference createdAt }
    disputes { id status kind amount gatewayDisputeId reason respondBy createdAt }
    events { id version type subject subjectId fromStatus toStatus source sourceEventId createdAt cursor }
    anomalies { id kind open resolvedBy }
    webhooks { id gateway eventId eventType outcome receivedAt }
    ledgerEntries { postingId account amount currency createdAt }
    parkedReports { id }
"""
LISTS = [
    ("orders", ""),
    ("orders", 'filter: {paidFrom: "2000-01-01T00:00:00Z"}'),
    ("orders", 'filter: {search: "asha@example.com"}'),
    ("orders", "filter: {refundStatuses: [REQUESTED]}"),
    ("events", ""),
    ("webhooks", ""),
    ("unmatchedReports", ""),
    ("pendingPayments", ""),
    ("stuckRefunds", ""),
    ("disputes", ""),
    ("anomalies", ""),
    ("deliveries", ""),
]
FAR_FUTURE = "2199-01-01T00:00:00Z"
CUSTOMER = {"id": "asha", "email": "asha@example.com", "phone": "+91 98765 43210"}


class Recorder:
    """Sends requests through `send(token, query, variables)`, which returns the response's `data`."""

    def __init__(self, send):
        self._send = send
        self._requests = []

    async def mutate(self, token, name, selection, *, input_type=None, **fields):
        """Run an idempotent mutation, and register its repetition."""
        input_type = input_type or f"{name[0].upper()}{name[1:]}Input"
        query = f"""mutation ($input: {input_type}!) {{
            {name}(input: $input) {{ outcome userErrors {{ code field }} {selection} }}
        }}"""
        payload = (await self._send(token, query, {"input": fields}))[name]
        assert payload["outcome"] == "APPLIED", (name, payload)
        self.add_request(f"repeat {name}", token, query, input=fields)
        return payload

    def add_request(self, name, token, query, **variables):
        self._requests.append(
            {"name": name, "token": token, "query": " ".join(query.split()), "variables": variables}
        )

    async def create_order(self, token, reference, **fields):
        fields |= {"reference": reference, "amount": 10_000, "currency": "INR"}
        return (await self.mutate(token, "orderCreate", "order { id }", **fields))["order"]["id"]

    async def create_payment(self, token, order_id, status, **report):
        start = {"orderId": order_id, "gateway": "external", "idempotencyKey": f"start-{order_id}"}
        payment_id = (await self.mutate(token, "paymentStart", "payment { id }", **start))["payment"]["id"]
        report |= {"paymentId": payment_id, "status": status, "eventId": f"report-{payment_id}"}
        await self.mutate(token, "paymentReport", "payment { id }", **report)
        return payment_id

    async def create_data(self, token, admin_token):
        """Create at least two rows for each list, using every kind of idempotency key."""
        await self._create_refunded_order(token)
        await self._create_disputed_order(token)
        for reference in ("pending-1", "pending-2"):
            await self.create_payment(token, await self.create_order(token, reference), "PENDING")
        order_id = await self.create_order(token, "erased", customer={"email": "ravi@example.com"})
        erase = (
            'mutation ($id: ID) { customerErase(input: {orderId: $id, reason: "Requested."}) { outcome } }'
        )
        await self._send(admin_token, erase, {"id": order_id})
        self.add_request("repeat customerErase", admin_token, erase, id=order_id)
        order_id = await self.create_order(token, "unpaid", expiresAt=FAR_FUTURE)
        data = await self._send(
            token, "query ($id: ID) { order(id: $id) { checkoutToken } }", {"id": order_id}
        )
        checkout = "{ checkout { id reference status amount canPay } }"
        self.add_request("checkout token", data["order"]["checkoutToken"], checkout)
        self.add_request("owner's orders", token, "{ orders { nodes { id } } }")

    async def _create_refunded_order(self, token):
        order_id = await self.create_order(
            token,
            "fulfilled",
            customer=CUSTOMER,
            metadata={"items": ["चाय", 2], "gift": True},
            returnUrl="https://shop.example/thanks",
            latePayment="REFUND",
            holdUntil="2198-01-01T05:30:00+05:30",
            expiresAt=FAR_FUTURE,
        )
        details = {"method": "upi", "bankReference": "4021", "gatewayPaymentId": "txn-1", "currency": "INR"}
        payment_id = await self.create_payment(token, order_id, "CAPTURED", amount=10_000, **details)
        fulfill = {"orderId": order_id, "idempotencyKey": "fulfill-1", "reason": "Shipped."}
        await self.mutate(token, "orderFulfill", "order { id }", input_type="OrderActionInput", **fulfill)
        refund = {"paymentId": payment_id, "amount": 1_000}
        create = refund | {"reason": "Damaged."}
        await self.mutate(token, "refundCreate", "refund { id }", idempotencyKey="refund-1", **create)
        payload = await self.mutate(
            token, "refundCreate", "refund { id }", idempotencyKey="refund-2", **create
        )
        refund |= {"refundId": payload["refund"]["id"], "gatewayRefundId": "rfnd-1", "status": "SUCCEEDED"}
        await self.mutate(token, "refundReport", "refund { id }", eventId="refund-report-1", **refund)

    async def _create_disputed_order(self, token):
        order_id = await self.create_order(token, "disputed", customer=CUSTOMER)
        payment_id = await self.create_payment(token, order_id, "CAPTURED", occurredAt="2020-01-01T00:00:00Z")
        refund = {"paymentId": payment_id, "amount": 500, "idempotencyKey": "refund-3"}
        await self.mutate(token, "refundCreate", "refund { id }", **refund)
        request = self._requests[-1]
        self.add_request("reused key", token, request["query"], input=refund | {"amount": 501})
        dispute = {"paymentId": payment_id, "gatewayDisputeId": "dp-1", "status": "OPEN", "amount": 2_000}
        await self.mutate(
            token, "disputeReport", "dispute { id }", eventId="dispute-1", respondBy=FAR_FUTURE, **dispute
        )

    async def record_responses(self, admin_token):
        """Add the reads, send every registered request, and return each with its `expected` response."""
        self.add_request("all orders", admin_token, f"{{ orders {{ nodes {{ {ORDER_FIELDS} }} }} }}")
        self.add_request("balances", admin_token, "{ balances { account currency amount } }")
        for field, arguments in LISTS:
            query = f"""query ($after: String) {{ {field}(first: 1, after: $after {arguments}) {{
                nodes {{ id }} pageInfo {{ hasNextPage endCursor }}
            }} }}"""
            page_info = (await self._send(admin_token, query, {}))[field]["pageInfo"]
            assert page_info["hasNextPage"], f"{field}({arguments}) needs at least two rows"
            self.add_request(f"{field} cursor", admin_token, query, after=page_info["endCursor"])
        return [
            request | {"expected": await self._send(request["token"], request["query"], request["variables"])}
            for request in self._requests
        ]
