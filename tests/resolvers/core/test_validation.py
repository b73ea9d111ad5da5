from paystate.schema.core.pagination import encode_cursor
from tests.support.api_client import expect_api_error


async def test_not_found_error_names_expected_id_prefix(api):
    order = await api.create_order(reference="A-1")
    for payload, prefix in (
        (await api.mutate("orderCancel", orderId="A-1"), order["id"][:4]),
        (await api.mutate("paymentAccept", paymentId=order["id"]), "pay_"),
        (await api.mutate("refundWithdraw", refundId="rfnd_1"), "ref_"),
    ):
        assert payload["userErrors"][0]["message"].endswith(f"begins with {prefix}.")


async def test_invalid_list_arguments_return_specific_errors(api):
    await api.create_order()
    cursor = (await api.query("{ orders { pageInfo { endCursor } } }"))["orders"]["pageInfo"]["endCursor"]
    early, late = '"2020-01-01T00:00:00Z"', '"2021-01-01T00:00:00Z"'
    list_fields = ["orders", "events", "anomalies", "disputes", "pendingPayments", "stuckRefunds", "webhooks"]
    invalid_inputs = {
        f'orders(after: "{cursor}", filter: {{ paidFrom: {early} }})': "another list",
        f'orders(after: "{encode_cursor("orders", ["ord_1", None])}")': "not a cursor",
        f'orders(after: "{encode_cursor("orders", ["ord_1", "0001-01-01T00:00:00+05:00"])}")': "not a cursor",
        f'events(after: "{encode_cursor("events", bytes(32))}")': "not a cursor",
        f"orders(filter: {{ createdFrom: {late}, createdBefore: {early} }})": "range is reversed",
        f"orders(filter: {{ paidFrom: {late}, paidBefore: {early} }})": "range is reversed",
        f'orders(filter: {{ search: "{"x" * 256}" }})': "at most 255",
        "stuckRefunds(statuses: [SUCCEEDED])": "REQUESTED, PENDING or FAILED",
        f"totals(from: {late}, before: {early})": "range is reversed",
        f'dailyTotals(from: {early}, before: {late}, timeZone: "IST")': "not a time zone",
        f'gatewayStats(from: {early}, before: {late}, timeZone: "../UTC")': "not a time zone",
        f'dailyTotals(from: {early}, before: "2040-01-01T00:00:00Z")': "at most 3,660 days",
    }
    for field in [*list_fields, "unmatchedReports"]:
        invalid_inputs |= {f"{field}(first: {count})": "must be from 1 to" for count in (0, -1, 1001)}
        invalid_inputs[f'{field}(after: "née")'] = "not a cursor"
        if field != "orders":
            invalid_inputs[f'{field}(after: "{cursor}")'] = "another list"
    for call, expected_text in invalid_inputs.items():
        error = await expect_api_error(api.query(f"{{ {call} {{ __typename }} }}"))
        assert (error.code, expected_text in error.message) == ("INVALID_INPUT", True), (call, error.message)
