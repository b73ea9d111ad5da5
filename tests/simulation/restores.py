"""Faults that lose commits: a restore from an outdated backup, and a failover to an outdated standby."""

import asyncio
from functools import partial
from itertools import count, islice

from tests.simulation.actors import GATEWAY_UNAVAILABLE, ILLEGAL_TRANSITION, create_order, request_refund
from tests.simulation.database import open_connection
from tests.simulation.invariants import CANCELED_STATUSES
from tests.simulation.scenario import REFUND_ERRORS
from tests.simulation.servers import CliProcess
from tests.simulation.subscribers import OrderSubscriber

LOST_REFUND_COUNT = 8
MIN_REFUND_AMOUNT = 100
MAX_REPEAT_ATTEMPTS = 20
UNREPLICATED_ORDER_COUNT, UNREPLICATED_SECONDS = 4, 1
REPEATED_MUTATIONS = {
    "paymentStart": (ILLEGAL_TRANSITION, GATEWAY_UNAVAILABLE),
    "paymentAttach": (),
    "paymentReport": (),
    "refundReport": (),
    "refundCreate": REFUND_ERRORS,
}
"""The user errors that each repeated mutation may return."""

SELECT_ORDERS = """
select id, status, version, array(select id from payments where order_id = o.id) as payment_ids from orders o
"""


class BackupRestorer:
    """Creates backups and restores the latest one. The two steps must alternate."""

    def __init__(self, environment):
        self._environment = environment
        self._backup_numbers = count(1)

    async def create_backup(self):
        """Back up under load, then request refunds that the gateway executes and the backup lacks."""
        environment, backup_number = self._environment, next(self._backup_numbers)
        self._archive = environment.directory / f"backup-{backup_number}.dump"
        self._backup_started_at = environment.elapsed_seconds
        fulfilled_scenarios = (
            scenario
            for scenario in reversed(environment.scenarios.values())
            if scenario.gateway is environment.api_gateway and scenario.shipments and not scenario.is_lost
        )
        scenarios = list(islice(fulfilled_scenarios, LOST_REFUND_COUNT))
        await self._run_command("backup")
        for scenario in scenarios:
            environment.scenario_tasks.start_task(_refund_after_backup(scenario, backup_number))

    async def restore_backup(self):
        """Replace the database. No scenario may start meanwhile, but the gateways keep running."""
        environment = self._environment
        await environment.scenario_tasks.join()
        await asyncio.gather(*(server.aclose() for server in environment.servers))
        await environment.database.recreate_database()
        await self._run_command("restore")
        self._archive.unlink()
        orders = await _load_surviving_orders(environment, environment.database.url)
        for scenario in environment.scenarios.values():
            if not scenario.is_lost:
                self._roll_back_scenario(scenario, orders.get(scenario.order_id))
        await asyncio.gather(*(server.start() for server in environment.servers))
        await environment.scenario_tasks.join()

    async def _run_command(self, name):
        environment = self._environment
        process = CliProcess(environment.directory / f"{name}.log", environment.settings, name, self._archive)
        exit_code = await process.wait_for_exit(environment.timeout_seconds)
        assert exit_code == 0, f"paystate {name} exited with {exit_code}: {process.output}"

    def _roll_back_scenario(self, scenario, order):
        """Stop expecting the writes acknowledged after the backup started. `order` is None if it is lost."""
        environment = self._environment
        mutations = _remove_since(scenario.mutations, self._backup_started_at)
        webhooks = _remove_since(scenario.acknowledged_webhooks, self._backup_started_at)
        if order is None:
            # If orderCreate was acknowledged before the backup, the order stays expected.
            scenario.is_lost = not scenario.mutations
            environment.counts["orders lost in restores"] += 1
            return
        for subscriber in scenario.order_subscribers:
            if subscriber.task.done():
                del subscriber.received_events[order["version"] :]
        if not mutations and not webhooks:
            return
        scenario.add_trace(f"restored at version {order['version']}")
        scenario.is_rolled_back = True
        scenario.is_canceled = order["status"] in CANCELED_STATUSES
        if order["status"] != "FULFILLED":
            scenario.shipments.clear()
        environment.counts["orders rolled back by restores"] += 1
        environment.scenario_tasks.start_task(
            _repeat_requests(scenario, order["payment_ids"], mutations, webhooks)
        )


async def fail_over_to_outdated_standby(environment):
    """Lose the commits made while the standby was down. No request may have been acknowledged from them."""
    database, number = environment.database, environment.counts["lossy failovers"]
    await environment.scenario_tasks.join()
    await database.kill_standby()
    for index in range(UNREPLICATED_ORDER_COUNT):
        scenario = environment.add_scenario(
            f"failover-{number}-{index}", environment.external_gateway, "backend"
        )
        environment.scenario_tasks.start_task(create_order(scenario))
    await database.cancel_replication_waits(UNREPLICATED_SECONDS)
    await database.fail_over(partial(_load_surviving_orders, environment))


async def _load_surviving_orders(environment, url):
    """Return the stored orders by id, and discard the endpoint's events that the database has lost."""
    async with open_connection(url) as connection:
        orders = await connection.fetch(SELECT_ORDERS)
    environment.endpoint.discard_lost_events({order["id"]: order["version"] for order in orders})
    return {order["id"]: order for order in orders}


def _remove_since(records, since):
    """Remove the records with `acknowledged_at` >= `since` from `records`, and return them."""
    removed_records = [record for record in records if record.acknowledged_at >= since]
    del records[len(records) - len(removed_records) :]
    return removed_records


async def _refund_after_backup(scenario, backup_number):
    OrderSubscriber(scenario)  # It stays subscribed through the restore.
    with scenario.record_errors():
        if paid_by := (await scenario.read_order("paidBy { id }"))["paidBy"]:
            amount = MIN_REFUND_AMOUNT + backup_number
            await request_refund(scenario, paid_by["id"], amount, f"backup-{backup_number}")


async def _repeat_requests(scenario, stored_payment_ids, mutations, webhooks):
    """Repeat the lost requests that concern money, as their callers would after a restore."""
    environment, new_payment_ids = scenario.environment, {}
    with scenario.record_errors():
        for _, name, role, fields, subject in mutations:
            # A parked report was acknowledged without a subject.
            if name in REPEATED_MUTATIONS and (subject or name == "refundReport"):
                is_attempt_lost = name == "paymentStart" and subject["id"] not in stored_payment_ids
                if is_attempt_lost and subject["gatewayOrderId"]:
                    new_subject = await _attach_gateway_order(scenario, subject["gatewayOrderId"])
                else:
                    if payment_id := new_payment_ids.get(fields.get("paymentId")):
                        fields["paymentId"] = payment_id
                    new_subject = await _repeat_mutation(scenario, name, role, fields)
                if subject and new_subject:
                    new_payment_ids[subject["id"]] = new_subject["id"]
                environment.counts[f"{name} repeated after restores"] += 1
        # An account with API keys must converge through polls and reconciliation alone.
        if scenario.gateway is environment.webhook_gateway:
            for _, event_type, webhook in webhooks:
                await scenario.gateway.post_webhook(scenario, event_type, webhook)


async def _repeat_mutation(scenario, name, role, fields):
    """Send the mutation again, and retry while its gateway is unavailable."""
    for _ in range(MAX_REPEAT_ATTEMPTS):
        subject, error_code = await scenario.run_mutation(name, REPEATED_MUTATIONS[name], role, **fields)
        if error_code != GATEWAY_UNAVAILABLE:
            break
        await scenario.sleep_randomly(0.5)
    return subject


async def _attach_gateway_order(scenario, gateway_order_id):
    fields = {"orderId": scenario.order_id, "gateway": scenario.gateway.name}
    payment, _ = await scenario.run_mutation("paymentAttach", gatewayOrderId=gateway_order_id, **fields)
    return payment
