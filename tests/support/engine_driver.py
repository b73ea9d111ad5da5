"""Runs jobs against a real database, without an HTTP server."""

import itertools
from contextlib import asynccontextmanager

from paystate.db.admin.audit import audit_orders, audit_totals
from paystate.db.core.connection import open_direct_connection
from paystate.db.core.pool import Database
from paystate.db.orders.aggregates import OrderLocator
from paystate.domain.core.enums import PaymentStatus
from paystate.domain.core.models import EXTERNAL
from paystate.domain.core.policy import Policy
from paystate.domain.orders.creation import OrderTerms
from paystate.domain.payments.creation import start_payment
from paystate.domain.refunds.commands import create_refund
from paystate.domain.reports.ingestion import ingest_report
from paystate.domain.reports.models import PaymentReport
from paystate.engine.core.clock import Clock
from paystate.engine.core.jobs import Command
from paystate.engine.core.runner import JobRunner
from paystate.engine.orders import CreateOrderJob

SOURCE = "api:shop"
_references = itertools.count()


class EngineDriver:
    """Submits jobs. The synchronous methods enqueue immediately, so calls before an `await` share a batch."""

    def __init__(self, database):
        self.database = database
        self.clock = Clock()
        self.runner = JobRunner(database, self.clock, Policy())

    def create_order(self, reference=None, amount=10_000):
        reference = reference or f"order-{next(_references)}"
        terms = OrderTerms(owner="shop", reference=reference, amount=amount, currency="INR")
        return self.runner.run(CreateOrderJob(terms, SOURCE))

    def run_command(self, order_id, handler, **options):
        return self.runner.run(Command(OrderLocator.by_order(order_id), handler, SOURCE, **options))

    def submit_report(self, payment, report, **options):
        return self.run_command(
            payment.order_id, lambda change_set: ingest_report(change_set, EXTERNAL, report), **options
        )

    def capture_payment(self, payment, **options):
        return self.submit_report(
            payment, PaymentReport(payment_id=payment.id, status=PaymentStatus.CAPTURED), **options
        )

    def create_refund(self, payment, amount, **options):
        def handler(change_set):
            return create_refund(change_set, change_set.aggregate.get_payment(payment.id), amount, None)

        return self.run_command(payment.order_id, handler, **options)

    async def create_attempt(self, order_id=None):
        order_id = order_id or (await self.create_order()).aggregate.order.id
        result = await self.run_command(
            order_id, lambda change_set: start_payment(change_set, EXTERNAL, force=True)
        )
        return result.aggregate.payments[-1]

    async def create_captured_payment(self):
        return (await self.capture_payment(await self.create_attempt())).aggregate.payments[0]


@asynccontextmanager
async def open_engine_driver(database_url):
    database = Database(database_url)
    await database.open()
    engine_driver = EngineDriver(database)
    try:
        yield engine_driver
    finally:
        await engine_driver.runner.close()
        database.close()


async def audit_database(database_url):
    """Return every inconsistency that `paystate verify` would report."""
    async with open_direct_connection(database_url) as connection:
        differences = [
            difference async for finding in audit_orders(connection) for difference in finding.differences
        ]
        return differences + await audit_totals(connection)
