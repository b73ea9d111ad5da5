"""Checks Paystate's tables against the gateways' and clients' records, without using Paystate's logic."""

import json
import time
from collections import Counter, defaultdict

import msgspec

from tests.simulation.servers import CliProcess

SELECT_ORDERS = """
select json_build_object(
    'id', id, 'reference', reference, 'status', status, 'version', version, 'paid_by', paid_by,
    'payments', array(select r from (
        select id, gateway_payment_id, amount_captured, amount_refunded from payments where order_id = o.id
    ) r),
    'refunds', array(select r from (
        select id, gateway_refund_id, status, origin, amount from refunds where order_id = o.id
    ) r),
    'disputes', array(select array[gateway_dispute_id, status] from disputes where order_id = o.id),
    'open_anomalies', array(select array[kind, message] from anomalies where order_id = o.id and open),
    'webhooks', array(select event_id from webhooks where order_id = o.id),
    'parked_webhooks', array(select event_id from webhooks where order_id = o.id and outcome = 'PARKED'),
    'gateway_balance', (
        select coalesce(sum(amount), 0) from ledger_entries where order_id = o.id and account like 'gateway:%'
    ),
    'events', array(
        select json_build_array(version, type, subject_id, to_status, source) from events
        where order_id = o.id order by version
    )
)::text from orders o
"""
STARTUP_ERRORS = ("The database cannot be reached", "Application startup failed")
CONCURRENT_WRITE_ERRORS = ("events_order_id_version_key", "must be those of its history")
UNPAID_STATUSES = ("EXPIRED", "FAILED_FINAL", "CANCELLED")
CANCELED_STATUSES = ("CANCELLED", "CANCELLED_AFTER_PAYMENT")


def check_durability(scenario, order, _attempts):
    if scenario.order_id not in (None, order["id"]):
        yield f"orderCreate returned {scenario.order_id}, but the stored id is {order['id']}"
    history = {(subject_id, status) for _, _, subject_id, status, _ in order["events"]}
    subjects = [mutation.subject for mutation in scenario.mutations if mutation.subject]
    for subject_id, status in {(subject["id"], subject["status"]) for subject in subjects} - history:
        yield f"a mutation returned status {status} for {subject_id}, but no event records it"
    event_ids = {webhook.headers["x-razorpay-event-id"] for *_, webhook in scenario.acknowledged_webhooks}
    for event_id in event_ids.difference(order["webhooks"]):
        yield f"webhook {event_id} received HTTP 200, but is not stored with its order"
    if scenario.is_canceled != (order["status"] in CANCELED_STATUSES):
        yield f"the order is {order['status']}, but is_canceled is {scenario.is_canceled}"


def check_gateway_consistency(scenario, order, attempts):
    state = scenario.gateway.state
    refunds = [refund for payment in attempts for refund in state.get_refunds(payment)]
    disputes = [dispute for payment in attempts for dispute in state.get_disputes(payment)]
    gateway_records = {
        "captures": [
            (payment.id, payment.captured, _sum_refunds(state, payment))
            for payment in attempts
            if payment.captured
        ],
        "refunds": [(refund.id, refund.amount, refund.status.name) for refund in refunds],
        "disputes": [(dispute.id, dispute.status.name) for dispute in disputes],
        "ledger": [sum(_get_net_amount(state, payment) for payment in attempts)],
    }
    stored_records = {
        "captures": [
            (payment["gateway_payment_id"], payment["amount_captured"], payment["amount_refunded"])
            for payment in order["payments"]
            if payment["amount_captured"]
        ],
        "refunds": [
            (refund["gateway_refund_id"], refund["amount"], refund["status"])
            for refund in order["refunds"]
            if refund["gateway_refund_id"] or refund["status"] in ("PENDING", "SUCCEEDED")
        ],
        "disputes": list(map(tuple, order["disputes"])),
        "ledger": [order["gateway_balance"]],
    }
    for name, expected in gateway_records.items():
        if Counter(expected) != Counter(stored_records[name]):
            yield f"{name}: the gateway has {expected}, but Paystate has {stored_records[name]}"


def check_refund_idempotency(scenario, order, attempts):
    """Check each refund that Paystate sent. `order` is None if a restore removed it."""
    state = scenario.gateway.state
    sent_refunds = [
        refund for payment in attempts for refund in state.get_refunds(payment) if refund.reference
    ]
    for receipt, send_count in Counter(refund.reference for refund in sent_refunds).items():
        if send_count > 1:
            yield f"refund {receipt} was executed {send_count} times"
    send_counts = Counter(refund.amount for refund in sent_refunds)
    for amount, request_count in Counter(scenario.requested_refund_amounts).items():
        # Automatic refunds also have the order's amount, which the gateway cannot refund twice.
        if amount != scenario.amount and send_counts[amount] > request_count:
            yield f"{request_count} requests to refund {amount} were executed {send_counts[amount]} times"
    if order and not scenario.is_rolled_back:
        yield from _check_refund_records(scenario, order["refunds"], sent_refunds)


def _check_refund_records(scenario, stored_refunds, sent_refunds):
    active_ids = {refund["gateway_refund_id"] for refund in stored_refunds if refund["status"] != "WITHDRAWN"}
    for refund in sent_refunds:
        if refund.id not in active_ids:
            yield f"refund {refund.reference} was executed, but is withdrawn or not stored"
    accepted = {
        mutation.subject["id"]: mutation.fields["amount"]
        for mutation in scenario.mutations
        if mutation.name == "refundCreate" and mutation.subject
    }
    requested = {
        refund["id"]: refund["amount"] for refund in stored_refunds if refund["origin"] == "REQUESTED"
    }
    if requested != accepted:
        yield f"refundCreate returned {accepted}, but Paystate has {requested}"


def check_single_fulfillment(scenario, order, attempts):
    if len(scenario.shipments) != (order["status"] == "FULFILLED"):
        yield f"the order is {order['status']}, but the warehouses {scenario.shipments} shipped it"
    if scenario.shipments and not any(payment.captured for payment in attempts):
        yield "the order was shipped without a capture"
    if [event_type for _, event_type, *_ in order["events"]].count("order.paid") > 1:
        yield "the order has more than one order.paid event"


def check_accountability(scenario, order, attempts):
    """Check that each capture pays the order, is reversed or has an anomaly, and each anomaly has a cause."""
    state, anomalies = scenario.gateway.state, dict(order["open_anomalies"])
    gateway_ids = {payment["id"]: payment["gateway_payment_id"] for payment in order["payments"]}
    primary_id = None if scenario.is_canceled else gateway_ids.get(order["paid_by"])
    net_amounts = {payment.id: _get_net_amount(state, payment) for payment in attempts}
    surplus_ids = [
        payment_id for payment_id, amount in net_amounts.items() if payment_id != primary_id and amount > 0
    ]
    if surplus_ids and not anomalies.keys() & {"REFUND_OWED", "REFUND_FAILED"}:
        yield f"the surplus captures {surplus_ids} have neither a refund nor an anomaly"
    if not any(payment.captured for payment in attempts) and order["status"] not in UNPAID_STATUSES:
        yield f"the order is {order['status']} after its deadlines, without a capture"
    causes = {
        "REFUND_OWED": surplus_ids and scenario.gateway is not scenario.environment.api_gateway,
        "REFUND_FAILED": any(refund["status"] == "FAILED" for refund in order["refunds"]),
        "NEGATIVE_NET": any(amount < 0 for amount in net_amounts.values()),
    }
    for kind, message in anomalies.items():
        if not causes.get(kind):
            yield f"{kind} is open without a cause: {message}"
    for event_id in order["parked_webhooks"]:
        yield f"webhook {event_id} is still parked after the gateway's last report"
    for version, event_type, _, _, source in order["events"]:
        if not source:
            yield f"version {version} ({event_type}) has no source"


def check_event_delivery(scenario, order, _attempts):
    environment = scenario.environment
    history = [(version, event_type) for version, event_type, *_ in order["events"]]
    if [version for version, _ in history] != [*range(1, order["version"] + 1)]:
        yield f"the order has version {order['version']}, but its history is {history}"
    for subscriber in (*environment.feed_subscribers, environment.endpoint):
        received = subscriber.received_events.get(order["id"], [])
        if subscriber is environment.endpoint:
            received = sorted(received)  # Deliveries may be repeated and reordered.
        if received != (history if subscriber.owner in ("backend", scenario.owner) else []):
            yield f"{subscriber.name} received {received}, but the history is {history}"
    for subscriber in scenario.order_subscribers:
        if (received := subscriber.received_events) != history[: len(received)]:
            yield f"an orderUpdates subscriber received {received}, but the history is {history}"


def check_timestamps(scenario, order, _attempts):
    """Check that no id has the timestamp of a server's skewed clock."""
    min_timestamp, max_timestamp = scenario.environment.started_at_unix_time, time.time()
    for row in (order, *order["payments"]):
        timestamp = int(row["id"].partition("_")[2][:14], 16) / 1e6
        if not min_timestamp <= timestamp <= max_timestamp:
            yield f"{row['id']} has the timestamp {timestamp}, expected {min_timestamp} to {max_timestamp}"


ORDER_INVARIANTS = {
    "durability": check_durability,
    "gateway consistency": check_gateway_consistency,
    "refund idempotency": check_refund_idempotency,
    "single fulfillment": check_single_fulfillment,
    "accountability": check_accountability,
    "event delivery": check_event_delivery,
    "single clock": check_timestamps,
}


async def check_database(environment, connection):
    """Record every violation of ORDER_INVARIANTS, and of the invariants on totals."""
    unmatched_scenarios = dict(environment.scenarios)
    async with connection.transaction():
        await connection.execute("set local jit = off")
        async for row in connection.cursor(SELECT_ORDERS, prefetch=1_000):
            order = msgspec.json.decode(row[0])
            scenario = unmatched_scenarios.pop(order["reference"])
            attempts = scenario.gateway.state.get_attempts_by_reference(scenario.reference)
            for invariant, check in ORDER_INVARIANTS.items():
                for message in check(scenario, order, attempts):
                    environment.record_violation(invariant, message, scenario)
            environment.counts["events"] += order["version"]
            environment.counts["orders shipped"] += len(scenario.shipments)
    for scenario in unmatched_scenarios.values():
        if scenario.is_lost:
            attempts = scenario.gateway.state.get_attempts_by_reference(scenario.reference)
            for message in check_refund_idempotency(scenario, None, attempts):
                environment.record_violation("refund idempotency", message, scenario)
        elif scenario.order_id:
            message = f"orderCreate returned {scenario.order_id}, but it is not stored"
            environment.record_violation("durability", message, scenario)
    await _check_totals(environment, connection)


async def _check_totals(environment, connection):
    sql = """
        select account, sum(amount) from (
            select account, type, amount from rollups where width_minutes = 1440
            union all select account, type, amount from rollup_queue
        ) sums where type similar to '(CAPTURE|REFUND|DISPUTE)%' group by account
    """
    balances = defaultdict(int, map(tuple, await connection.fetch(sql)))
    for gateway in environment.gateways:
        state = gateway.state
        expected = sum(
            _get_net_amount(state, payment)
            for scenario in environment.scenarios.values()
            if not scenario.is_lost
            for payment in state.get_attempts_by_reference(scenario.reference)
        )
        if expected != (actual := balances[f"gateway:{gateway.name}"]):
            message = f"the net total of {gateway.name} is {expected}, but Paystate's balance is {actual}"
            environment.record_violation("gateway consistency", message)
        environment.counts["refunds"] += len(state.refunds)
        environment.counts["disputes"] += len(state.disputes)
    for row in await connection.fetch("select kind, message from anomalies where open and order_id is null"):
        environment.record_violation("accountability", f"{row['kind']} is open: {row['message']}")


async def run_verify(environment):
    process = CliProcess(environment.directory / "verify.log", environment.settings, "verify")
    if await process.wait_for_exit(environment.timeout_seconds):
        environment.record_violation("verify", process.output[-2_000:])


def check_server_logs(environment):
    """Check that faults caused only warnings and failed startups."""
    for server in environment.servers:
        if server.has_crashed:
            environment.record_violation("logs", f"a server crashed; see {server.log_path.name}")
        for line in server.log_path.read_text().splitlines():
            is_startup_error = "Traceback" not in line and any(error in line for error in STARTUP_ERRORS)
            if not is_startup_error and (line.startswith("Traceback") or '"level": "error"' in line):
                environment.record_violation("logs", f"{server.log_path.name}: {_truncate_log_line(line)}")


def check_database_logs(environment):
    """Check that no order had concurrent writers. Constraints and retries would otherwise mask them."""
    for log_path in environment.directory.glob("postgres-*/postgres.log"):
        for line in log_path.read_text(errors="replace").splitlines():
            if "ERROR" in line and any(error in line for error in CONCURRENT_WRITE_ERRORS):
                environment.record_violation("single writer", f"{log_path.parent.name}: {line}")


def _truncate_log_line(line):
    entry = json.loads(line) if line.startswith("{") and line.endswith("}") else {"line": line}
    return " ".join(f"{name}={str(value)[-600:]}" for name, value in entry.items())


def _sum_refunds(state, payment):
    return sum(refund.amount for refund in state.get_refunds(payment) if refund.status.name == "SUCCEEDED")


def _get_net_amount(state, payment):
    chargebacks = sum(
        dispute.amount for dispute in state.get_disputes(payment) if dispute.status.name == "LOST"
    )
    return payment.captured - _sum_refunds(state, payment) - chargebacks
