"""Tests of fake gateway's checkout. Requests for gateway scripts are intercepted and served fakes."""

import json
from contextlib import AsyncExitStack

import pytest
from playwright.async_api import expect

from tests.gateways.fakes import FAKE_GATEWAYS
from tests.support.gateway_driver import build_account_settings, get_statuses
from tests.web.pay.checkout_page import click_buttons, expect_title, open_checkout

# Each fake stores its arguments in `sdkOptions`. Calling `finish` simulates the customer's return.
FAKE_SCRIPTS = {
    "https://checkout.razorpay.com/v1/checkout.js": """
        window.Razorpay = class {
            constructor({ handler, modal, ...options }) {
                this.open = () =>
                    Object.assign(window, { sdkOptions: options, finish: handler, dismiss: modal.ondismiss });
            }
        };""",
    "https://sdk.cashfree.com/js/v3/cashfree.js": """
        window.Cashfree = (account) => ({
            checkout: (options) =>
                new Promise((finish) => {
                    Object.assign(window, { sdkOptions: { ...account, ...options }, finish });
                }),
        });""",
    "https://js.stripe.com/v3/": """
        window.Stripe = (publishableKey) => ({
            elements: ({ clientSecret }) => ({
                clientSecret,
                create(type, options) {
                    const mount = (container) => {
                        container.append(`${type} fields`);
                        if (type !== "address" || options.mode !== "billing") return;
                        this.billingDetails = { name: "Ann Lee", address: { country: "US" } };
                    };
                    return { mount, on() {}, destroy() {} };
                },
            }),
            confirmPayment: ({ elements: { clientSecret, billingDetails = {} }, confirmParams }) =>
                new Promise((finish) => {
                    const sdkOptions = { publishableKey, clientSecret, billingDetails, ...confirmParams };
                    Object.assign(window, { sdkOptions, finish });
                }),
        });""",
}
FORWARDED_PARAMS = {
    "razorpay": ["key", "order_id", "amount", "currency"],
    "cashfree": ["mode", "paymentSessionId"],
    "stripe": ["publishableKey", "clientSecret"],
}


class CheckoutDriver:
    """Drives a checkout page with all three gateways configured."""

    def __init__(self, page, api, gateways, order):
        self.page, self.api, self.gateways, self.order = page, api, gateways, order
        self.requests = []

    async def serve_fake_script(self, route):
        self.requests.append((route.request.url, route.request.headers.get("referer")))
        await route.fulfill(body=FAKE_SCRIPTS[route.request.url], content_type="text/javascript")

    async def select_gateway(self, kind):
        """Select the gateway `kind`, and return the options passed to its script."""
        await click_buttons(self.page, f"with {kind}", *(["Confirm payment"] if kind == "stripe" else []))
        return await self.page.evaluate(
            """async () => {
                while (!window.sdkOptions) await new Promise(requestAnimationFrame);
                return sdkOptions;
            }"""
        )

    async def pay_at_gateway(self, kind):
        [payment] = (await self.api.get_order(self.order["id"], "payments { gatewayOrderId }"))["payments"]
        self.gateways[kind].pay(payment["gatewayOrderId"])


@pytest.fixture
async def checkout(page, open_api):
    async with AsyncExitStack() as stack:
        gateways = {fake.kind: await stack.enter_async_context(fake()) for fake in FAKE_GATEWAYS}
        api = await open_api(gateways={kind: build_account_settings(fake) for kind, fake in gateways.items()})
        order = await api.create_order(
            10_000, customer={"id": "c1", "phone": "9876543210"}, returnUrl="https://shop.example/thanks"
        )
        checkout = CheckoutDriver(page, api, gateways, order)
        await page.context.route("https://**/*", checkout.serve_fake_script)
        await open_checkout(page, api, order)
        await expect_title(page, "Ready to pay")
        yield checkout


@pytest.mark.parametrize("kind", FORWARDED_PARAMS)
async def test_only_selected_script_loads_and_verification_confirms_payment(checkout, kind):
    assert checkout.requests == []
    sdk_options = await checkout.select_gateway(kind)
    payload = await checkout.api.mutate(
        "paymentStart", "clientParams", orderId=checkout.order["id"], gateway=kind
    )
    assert [sdk_options[name] for name in FORWARDED_PARAMS[kind]] == [
        payload["clientParams"][name] for name in FORWARDED_PARAMS[kind]
    ]
    [(script_url, referrer)] = checkout.requests
    assert kind in script_url
    assert referrer == f"{checkout.api.server.url}/"
    assert checkout.order["checkoutToken"] not in json.dumps(sdk_options) + checkout.page.url
    await checkout.pay_at_gateway(kind)
    await checkout.page.evaluate("finish({})")
    await expect_title(checkout.page, "Payment received")


async def test_script_callback_alone_does_not_mark_order_paid(checkout):
    assert (await checkout.select_gateway("razorpay"))["name"] == "shop.example"
    async with checkout.page.expect_response(
        lambda response: "checkoutVerify" in (response.request.post_data or "")
    ):
        await checkout.page.evaluate("finish({razorpay_payment_id: 'pay_1'})")
    await expect_title(checkout.page, "Ready to pay")
    assert await get_statuses(checkout.api, checkout.order) == ("PENDING_PAYMENT", ["CREATED"], [])


async def test_pay_button_is_hidden_until_verification_completes(checkout):
    page = checkout.page
    await checkout.select_gateway("razorpay")
    await checkout.pay_at_gateway("razorpay")
    await page.route("**/graphql", lambda route: route.abort())
    await page.evaluate("dismiss()")
    await expect_title(page, "Checking your payment")
    await expect(page.get_by_text("I need to pay again")).to_be_visible()
    await expect(page.get_by_role("button")).to_have_count(0)
    await page.unroute("**/graphql")
    await expect_title(page, "Payment received")


async def test_declined_card_can_be_corrected_and_redirect_can_return_in_new_tab(checkout):
    sdk_options = await checkout.select_gateway("stripe")
    await checkout.page.evaluate(
        "finish({error: {type: 'card_error', message: 'The <b>code</b> is wrong.'}})"
    )
    await expect(checkout.page.get_by_role("alert")).to_have_text("The <b>code</b> is wrong.")
    await click_buttons(checkout.page, "Confirm payment")
    await checkout.pay_at_gateway("stripe")
    tab = await checkout.page.context.new_page()
    await tab.goto(f"{sdk_options['return_url']}&payment_intent_client_secret={sdk_options['clientSecret']}")
    await expect_title(tab, "Payment received")
    assert tab.url == f"{checkout.api.server.url}/pay?order={checkout.order['id']}"


async def test_indian_stripe_account_accepts_foreign_card(checkout):
    stripe = checkout.gateways["stripe"]
    stripe.country = "IN"
    sdk_options = await checkout.select_gateway("stripe")
    [intent_id] = stripe.state.orders
    stripe.confirm_card(intent_id, "US", sdk_options["billingDetails"])
    await checkout.page.evaluate("finish({})")
    await expect_title(checkout.page, "Payment received")


async def test_script_load_failure_can_be_retried(checkout):
    await checkout.page.route("https://sdk.cashfree.com/**", lambda route: route.abort(), times=1)
    await click_buttons(checkout.page, "with Cashfree")
    await expect(checkout.page.get_by_role("alert")).to_contain_text("could not be reached")
    assert "paymentSessionId" in await checkout.select_gateway("cashfree")


async def test_csp_allows_only_gateways_that_accept_payments(open_api):
    async with AsyncExitStack() as stack:
        gateways = {fake.kind: await stack.enter_async_context(fake()) for fake in FAKE_GATEWAYS}
        accounts = {
            "cards": build_account_settings(gateways["stripe"]),
            "razorpay": build_account_settings(gateways["razorpay"], observe_only="true"),
        }
        api = await open_api(gateways=accounts)
        policy = (await api.http.get(f"{api.server.url}/pay")).headers["content-security-policy"]
    assert "script-src 'self' https://js.stripe.com" in policy
    assert [source for source in ("razorpay", "cashfree", "unsafe") if source in policy] == []
