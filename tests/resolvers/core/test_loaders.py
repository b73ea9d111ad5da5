import asyncio

from bench.fill import fill_database
from paystate.db.core.pool import Database


class CountingDatabase(Database):
    """Counts acquired connections, each of which runs one statement."""

    def __init__(self, database):
        self.statements = 0
        self._database = database

    def connection(self):
        self.statements += 1
        return self._database.connection()


async def test_statement_count_is_independent_of_page_size(database_url, open_api):
    await fill_database(database_url, 3_000)
    api = await open_api()
    services = api.server.app.services
    database = services.database = CountingDatabase(services.database)
    order = "id paidBy { id } payments { refunds { id } events { id } } webhooks { body } anomalies { id }"
    selections = {
        "orders": order,
        "events": "id",
        "anomalies": f"webhook {{ body }} order {{ {order} }}",
        "disputes": f"payment {{ order {{ {order} }} }}",
        "pendingPayments": f"order {{ {order} }}",
        "stuckRefunds": f"payment {{ order {{ {order} }} }}",
        "webhooks": "body",
        "unmatchedReports": "webhook { body }",
    }
    for field, select in selections.items():
        database.statements = 0
        page = await api.query(f"{{ {field}(first: 200) {{ nodes {{ {select} }} }} }}")
        assert len(page[field]["nodes"]) > 3 >= database.statements > 0, field


async def test_payload_events_match_payload_version(api):
    order = await api.create_order()
    select = "order { version events { version } }"
    payloads = await asyncio.gather(
        *(api.mutate("orderAmend", select, orderId=order["id"], amount=amount) for amount in range(1, 11))
    )
    assert sorted(payload["order"]["version"] for payload in payloads) == list(range(2, 12))
    assert all(
        payload["order"]["events"][-1]["version"] == payload["order"]["version"] for payload in payloads
    )


async def test_payload_reads_database_only_if_history_is_selected(api, monkeypatch):
    payment, reads = await api.start_payment(), []
    database = api.server.app.services.database
    fetch = database.fetch
    monkeypatch.setattr(database, "fetch", lambda sql, *values: reads.append(values) or fetch(sql, *values))

    def count_order_reads():
        return sum([payment["order"]["id"]] in values for values in reads)

    await api.report_payment(payment)
    assert count_order_reads() == 0
    select = "payment { events { id } order { anomalies { id } webhooks { id } ledgerEntries { amount } } }"
    await api.mutate("paymentReport", select, paymentId=payment["id"], status="CAPTURED", eventId="e")
    assert count_order_reads() == 1
