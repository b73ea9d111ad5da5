"""Creates, pays and ships an order exactly once, even if the script is rerun or interrupted.

export PAYSTATE_API_KEY=$(paystate key create acme --role partner)
python examples/ship_once.py A-1001
"""

import argparse
import os
import sqlite3
import sys
from contextlib import closing
from typing import Any

import httpx

FULFILLMENT_EVENT_TYPES = {"order.paid", "order.restored"}

CREATE_ORDER = """mutation ($input: OrderCreateInput!) {
  orderCreate(input: $input) { order { id } userErrors { message } }
}"""
START_PAYMENT = """mutation ($input: PaymentStartInput!) {
  paymentStart(input: $input) { payment { id } userErrors { message } }
}"""
REPORT_PAYMENT = """mutation ($input: PaymentReportInput!) {
  paymentReport(input: $input) { userErrors { message } }
}"""
FULFILL_ORDER = """mutation ($input: OrderActionInput!) {
  orderFulfill(input: $input) { outcome }
}"""
READ_EVENTS = """query ($after: String) {
  events(after: $after) { nodes { cursor type orderId orderReference } pageInfo { hasNextPage } }
}"""


class HistoryDivergedError(Exception):
    """A database restore lost the cursor's event. The argument is the cursor to resume from."""


def execute_operation(client: httpx.Client, operation: str, **variables: Any) -> Any:
    response = client.post("/graphql", json={"query": operation, "variables": variables}).json()
    if "errors" in response:
        error = response["errors"][0]
        if error["extensions"]["code"] == "HISTORY_DIVERGED":
            raise HistoryDivergedError(error["extensions"]["resumeCursor"])
        sys.exit(error["message"])
    [result] = response["data"].values()
    if result.get("userErrors"):
        sys.exit(result["userErrors"][0]["message"])
    return result


def create_paid_order(client: httpx.Client, reference: str) -> None:
    """Create an order and report its payment. Every request is idempotent, so a rerun changes nothing."""
    terms = {"reference": reference, "amount": 49_900, "currency": "INR"}
    order = execute_operation(client, CREATE_ORDER, input=terms)["order"]
    start = {"orderId": order["id"], "gateway": "external", "idempotencyKey": f"pay-{reference}"}
    payment = execute_operation(client, START_PAYMENT, input=start)["payment"]
    report = {"paymentId": payment["id"], "status": "CAPTURED", "eventId": f"transfer-{reference}"}
    execute_operation(client, REPORT_PAYMENT, input=report)


def fulfill_order(client: httpx.Client, order_id: str) -> bool:
    """Return whether to ship. DUPLICATE means that this key fulfilled the order, possibly before a crash."""
    fulfillment = {"orderId": order_id, "idempotencyKey": f"ship-{order_id}"}
    return execute_operation(client, FULFILL_ORDER, input=fulfillment)["outcome"] in ("APPLIED", "DUPLICATE")


def ship_paid_orders(client: httpx.Client, database: sqlite3.Connection) -> None:
    while True:
        [cursor] = database.execute("select (select cursor from feed_position)").fetchone()
        try:
            page = execute_operation(client, READ_EVENTS, after=cursor)
        except HistoryDivergedError as error:
            # Events repeat from here. The shipments table prevents a second shipment.
            page = execute_operation(client, READ_EVENTS, after=error.args[0])
        for event in page["nodes"]:
            is_fulfilled = event["type"] in FULFILLMENT_EVENT_TYPES and fulfill_order(
                client, event["orderId"]
            )
            with database:  # Store the shipment and the feed cursor in one transaction.
                database.execute("replace into feed_position values (1, ?)", [event["cursor"]])
                insert_shipment = "insert or ignore into shipments values (:orderId, :orderReference)"
                is_new = is_fulfilled and database.execute(insert_shipment, event).rowcount
            if is_new:
                print("Shipped", event["orderReference"])
        if not page["pageInfo"]["hasNextPage"]:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reference", help="your order reference")
    parser.add_argument("--url", default="http://127.0.0.1:8000", help="the base URL of Paystate")
    parser.add_argument(
        "--database", default="shipments.sqlite", help="the SQLite file that stores shipments"
    )
    options = parser.parse_args()
    api_key = os.environ.get("PAYSTATE_API_KEY", "").strip() or sys.exit(
        "Set PAYSTATE_API_KEY to a partner API key."
    )
    with (
        httpx.Client(base_url=options.url, headers={"authorization": f"Bearer {api_key}"}) as client,
        closing(sqlite3.connect(options.database)) as database,
    ):
        database.execute("create table if not exists shipments (order_id text, reference text primary key)")
        database.execute("create table if not exists feed_position (id integer primary key, cursor text)")
        try:
            create_paid_order(client, options.reference)
            ship_paid_orders(client, database)
        except httpx.TransportError as error:
            sys.exit(f"No response from {options.url} ({error}). It is safe to run this again.")


if __name__ == "__main__":
    main()
