"""Fills an empty, migrated database with a year of orders: `python -m bench.fill URL 1000000`.

Paystate's own code stores a few hundred template orders in temporary tables, and SQL then copies them.
"""

import asyncio
import itertools
import random
from datetime import UTC, datetime, timedelta

import typer

from bench.lifecycles import (
    CUSTOMER_NUMBER,
    ID_STEM,
    LIFECYCLE_WEIGHTS,
    ORDER_NUMBER,
    OWNER,
    START,
    OrderTemplate,
)
from paystate.db.core.pool import Database
from paystate.db.orders.writes import TABLES as RECORD_TABLES

PERIOD = timedelta(days=365)
GATEWAYS = [("razorpay", "INR"), ("cashfree", "INR"), ("stripe", "USD"), ("stripe", "EUR")]
AMOUNTS = [4_900, 49_900, 129_900, 2_499_000]
FREQUENT_CUSTOMER = "00000000"
"""The customer with 2% of the orders. The others have about three each."""
STATEMENT_TIMEOUT_SECONDS = 86_400

_CHILD_TABLES = "payments", "gateway_orders", "refunds", "disputes", "anomalies", "webhooks", "events"
ORDER_ID_COLUMNS = {
    "orders": "id",
    **dict.fromkeys([*_CHILD_TABLES, "ledger_entries"], "order_id"),
    "search_terms": "subject_id",
}
_SORT_COLUMNS = {"search_terms": "term, subject_id", "events": "position"}

# The owner `shop` has about 91% of the orders, `market` 9% and `boutique` 0.1%.
_CREATE_COPIES = f"""
create temp table copies as
select n, template.order_id, at - $2::timestamptz as shift,
    lpad(to_hex((extract(epoch from at) * 1e6)::bigint), 14, '0') || left(md5(n::text), 12) as id_stem,
    case when n % 997 = 0 then 'boutique' when n % 11 = 0 then 'market' else 'shop' end as owner,
    lpad(n::text, 8, '0') as number,
    case when n % 50 = 0 then '{FREQUENT_CUSTOMER}'
        else lpad((1 + abs(hashint4(n)::bigint) % ($1 / 3 + 1))::text, 8, '0') end as customer,
    sum(o.version) over (order by n) - o.version as position
from generate_series(1, $1) n
join unnest($5::text[]) with ordinality as template (order_id, slot) on slot = 1 + n % cardinality($5)
join pg_temp.orders o on o.id = template.order_id,
lateral (select $3::timestamptz + $4::interval * (n::float8 / $1)) as creation (at)
"""
_PLACEHOLDERS = {
    ID_STEM: "c.id_stem",
    OWNER: "c.owner",
    ORDER_NUMBER: "c.number",
    CUSTOMER_NUMBER: "c.customer",
}

_INSERT_UNMATCHED_REPORTS = """
with new_webhooks as (
    insert into public.webhooks (id, gateway, event_type, outcome, received_at, body)
    select 'whk_' || id_stem || 'ffffff', 'razorpay', 'payment.captured', 'PARKED',
        $1::timestamptz + shift, '{}'
    from copies where n % 100 = 1
), new_terms as (
    insert into public.search_terms (term, subject_id)
    select 'payother' || number, 'rep_' || id_stem || 'ffffff' from copies where n % 100 = 1
)
insert into public.parked_reports
    (id, gateway, report, source, webhook_id, exceeds_capture, attempt_count, created_at, gateway_ref)
select 'rep_' || id_stem || 'ffffff', 'razorpay',
    json_build_object('type', 'payment', 'status', 'CAPTURED', 'gateway_payment_id', 'pay_other' || number),
    'webhook', 'whk_' || id_stem || 'ffffff', false, 9, $1::timestamptz + shift, 'pay_other' || number
from copies where n % 100 = 1
"""
_UPDATE_AGGREGATES = """
insert into public.paid_order_changes (order_id, owner, gateway, currency, paid_at, effective_at, orders_paid)
select o.id, o.owner, p.gateway, o.currency, o.paid_at, o.paid_at, 1
from public.orders o left join public.payments p on p.id = o.paid_by
where o.paid_at is not null order by o.paid_at;
select rebuild_rollups();
update public.feed set position = (select coalesce(max(position), 0) from public.events)
"""
_SELECT_DROPPABLE_INDEXES = """
select indexrelid::regclass::text, pg_get_indexdef(indexrelid) from pg_index
where indrelid = any($1::text[]::regclass[])
    and not exists (select from pg_constraint where conindid = indexrelid)
"""


async def fill_database(url, order_count, *, until=None):
    """Insert `order_count` orders. The newest is created at `until`, by default two days ago."""
    until = until or datetime.now(UTC) - timedelta(days=2)
    connection = await Database(url).connect()

    async def execute(sql, *arguments):
        await connection.execute(sql, *arguments, timeout=STATEMENT_TIMEOUT_SECONDS)

    try:
        if await connection.fetchval("select exists (select from orders)"):
            raise SystemExit("The database already has orders; url must name an empty one.")
        async with connection.transaction():
            await execute("set local work_mem = '256MB'; set local maintenance_work_mem = '256MB'")
            await execute("set local jit = off")
            indexes = await connection.fetch(_SELECT_DROPPABLE_INDEXES, list(ORDER_ID_COLUMNS))
            await execute(
                _CREATE_COPIES, order_count, START, until - PERIOD, PERIOD, await _store_templates(connection)
            )
            await execute(";".join(f"drop index public.{name}" for name, _ in indexes))
            for table in ORDER_ID_COLUMNS:
                await execute(f"alter table public.{table} disable trigger user")
                await execute(await _build_copy_statement(connection, table))
                await execute(f"alter table public.{table} enable trigger user")
            await execute(_INSERT_UNMATCHED_REPORTS, START)
            await execute(_UPDATE_AGGREGATES)
            for _, definition in indexes:
                await execute(definition)
        await execute("discard temp")
        await execute("vacuum analyze")
    finally:
        await connection.close()


async def _store_templates(connection):
    """Store the templates in temporary tables that shadow the real ones.

    Returns their order ids, shuffled, each repeated by the weight of its lifecycle.
    """
    for table in [*ORDER_ID_COLUMNS, "feed"]:
        await connection.execute(f"create temp table {table} (like public.{table} including defaults)")
        if table in RECORD_TABLES.values():
            await connection.execute(f"alter table pg_temp.{table} add primary key (id)")
    await connection.execute("insert into pg_temp.feed (position) values (0)")
    template_ids = []
    for number, (steps, gateway, amount) in enumerate(
        itertools.product(LIFECYCLE_WEIGHTS, GATEWAYS, AMOUNTS)
    ):
        template = OrderTemplate(number, *gateway, amount)
        template.run_steps(steps)
        await template.writes.store(connection)
        template_ids += [template.aggregate.order.id] * LIFECYCLE_WEIGHTS[steps]
    random.Random(0).shuffle(template_ids)
    return template_ids


async def _build_copy_statement(connection, table):
    columns = (await connection.prepare(f"select * from pg_temp.{table}")).get_attributes()
    template_rows = await connection.fetch(f"select * from pg_temp.{table}")
    expressions = {}
    for column in columns:
        name, sql_type = f'"{column.name}"', column.type.name
        expression = f"t.{name}"
        if sql_type == "timestamptz":
            expression += " + c.shift"
        elif column.name == "position":
            expression = "c.position + t.version"
        elif sql_type in ("text", "json"):
            stored_text = " ".join(str(row[column.name]) for row in template_rows)
            for placeholder, replacement in _PLACEHOLDERS.items():
                if placeholder in stored_text:
                    expression = f"replace({expression}::text, '{placeholder}', {replacement})::{sql_type}"
        expressions[name] = f"{expression} as {name}"
    return f"""
        insert into public.{table} ({", ".join(expressions)}) select {", ".join(expressions.values())}
        from copies c join pg_temp.{table} t on t.{ORDER_ID_COLUMNS[table]} = c.order_id
        order by {_SORT_COLUMNS.get(table, "c.n")}
    """


def main(url: str, order_count: int):
    asyncio.run(fill_database(url, order_count))


if __name__ == "__main__":
    typer.run(main)
