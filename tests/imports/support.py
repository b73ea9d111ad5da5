"""Writes import files, and reads back what was imported."""

import csv
from textwrap import dedent

_TOTALS = """query ($from: DateTime!, $before: DateTime!) {
    totals(from: $from, before: $before) { currency ordersPaid captured refunded net }
}"""


def write_file(path, text):
    path.write_text(dedent(text).lstrip("\n"))
    return path


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def split_lines(output):
    """Return the output's lines without their alignment."""
    return [" ".join(line.split()) for line in output.splitlines()]


async def get_totals(api, start="2000-01-01T00:00:00Z", before="2100-01-01T00:00:00Z"):
    return (await api.query(_TOTALS, **{"from": start, "before": before}))["totals"]


async def list_orders(connection):
    """Return `{reference: (status, captured amount, refunded amount)}`."""
    rows = await connection.fetch(
        """select reference, o.status::text, coalesce(sum(p.amount_captured), 0),
            coalesce(sum(p.amount_refunded), 0)
        from orders o left join payments p on p.order_id = o.id group by o.id"""
    )
    return {row[0]: tuple(row[1:]) for row in rows}
