"""Configures a new Vendure through its Admin API, and places orders through its Shop API."""

from typing import Any

import httpx

from bench.load.calls import TargetError
from bench.targets.base import AMOUNT, Order

TOKEN_HEADER = "vendure-auth-token"
TRANSLATIONS = 'translations: [{languageCode: en, name: "Bench"}]'
CHECK_OUT = """mutation ($email: String!, $shipping: ID!) {
  setCustomerForOrder(input: {emailAddress: $email, firstName: "A", lastName: "Customer"}) { __typename }
  setOrderShippingMethod(shippingMethodId: [$shipping]) { __typename }
  transitionOrderToState(state: "ArrangingPayment") { __typename }
}"""
ADD_PAYMENT = """mutation { addPaymentToOrder(input: {method: "instant", metadata: {}}) {
  ... on Order { id payments { id } } ... on ErrorResult { message } } }"""


class VendureClient:
    """Seeds Vendure with a catalog and with orders."""

    def __init__(self, http: httpx.AsyncClient) -> None:
        self._http = http
        self.admin_token = ""

    async def create_catalog(self, password: str) -> None:
        login = f'mutation {{ login(username: "admin", password: "{password}") {{ __typename }} }}'
        _, self.admin_token = await self._execute_query("admin", "", login)
        country = await self._create_entity("Country", f'code: "US", enabled: true, {TRANSLATIONS}')
        zone = await self._create_entity("Zone", f'name: "All", memberIds: [{country}]')
        channel = f"id: 1, defaultTaxZoneId: {zone}, defaultShippingZoneId: {zone}"
        await self._execute_query(
            "admin", self.admin_token, f"mutation {{ updateChannel(input: {{{channel}}}) {{ __typename }} }}"
        )
        tax = await self._create_entity("TaxCategory", 'name: "All", isDefault: true')
        await self._create_entity(
            "TaxRate", f'name: "None", enabled: true, value: 0, categoryId: {tax}, zoneId: {zone}'
        )
        self._shipping_method_id = await self._create_entity(
            "ShippingMethod",
            f"""code: "free", fulfillmentHandler: "manual-fulfillment", {TRANSLATIONS},
            checker: {{code: "default-shipping-eligibility-checker",
              arguments: [{{name: "orderMinimum", value: "0"}}]}},
            calculator: {{code: "default-shipping-calculator", arguments: [{{name: "rate", value: "0"}},
              {{name: "includesTax", value: "auto"}}, {{name: "taxRate", value: "0"}}]}}""",
        )
        handler = 'handler: {code: "instant", arguments: []}'
        await self._create_entity(
            "PaymentMethod", f'code: "instant", enabled: true, {handler}, {TRANSLATIONS}'
        )
        translations = 'translations: [{languageCode: en, name: "Pen", slug: "pen", description: ""}]'
        product = await self._create_entity("Product", translations)
        variant = f'productId: {product}, sku: "pen", price: {AMOUNT}, trackInventory: FALSE, {TRANSLATIONS}'
        self._variant_id = await self._create_entity("ProductVariants", variant)

    async def place_order(self, email: str) -> Order:
        """Place a one-line guest order with an authorized payment."""
        add_item = f"""mutation {{
            addItemToOrder(productVariantId: {self._variant_id}, quantity: 1) {{ __typename }} }}"""
        _, guest_token = await self._execute_query("shop", "", add_item)
        await self._execute_query(
            "shop", guest_token, CHECK_OUT, email=email, shipping=self._shipping_method_id
        )
        order, _ = await self._execute_query("shop", guest_token, ADD_PAYMENT)
        if "id" not in order:
            raise TargetError(f"addPaymentToOrder failed: {order}")
        return Order(order["id"], payment_id=order["payments"][0]["id"])

    async def _create_entity(self, type_name: str, fields: str) -> str:
        query = f"mutation {{ create{type_name}(input: {{{fields}}}) {{ id }} }}"
        entity, _ = await self._execute_query("admin", self.admin_token, query)
        return (entity[0] if isinstance(entity, list) else entity)["id"]

    async def _execute_query(self, api: str, token: str, query: str, **variables: object) -> tuple[Any, str]:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        response = await self._http.post(
            f"/{api}-api", json={"query": query, "variables": variables}, headers=headers
        )
        if "errors" in response.json():
            raise TargetError(f"Vendure returned {response.text[:500]} for {query}")
        return next(iter(response.json()["data"].values())), response.headers.get(TOKEN_HEADER, token)
