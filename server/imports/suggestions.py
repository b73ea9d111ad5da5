"""Drafts a mapping file from a table's headers and statuses."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import msgspec

from paystate.server.imports.columns import SCHEMA
from paystate.server.imports.statuses import STATUS_CHOICES, StatusParser
from paystate.server.tables.cells import NULL_VALUES, TableError, normalize_name, parse_id
from paystate.server.tables.headers import Header, TableSchema, find_header
from paystate.server.tables.mapping import TableMapping
from paystate.server.tables.sources import open_sources

_LIKELY_HEADERS = {
    "reference": "order_number order_no order_id invoice_number invoice_no order number id name",
    "amount": "order_total grand_total total_amount order_amount total total_price price",
    "currency": "order_currency",
    "status": "financial_status order_status state",
    "created_at": "order_date date_created created_on created date timestamp",
    "paid_at": "paid_date date_paid payment_date paid_on",
    "fulfilled_at": "shipped_at date_completed completed_at",
    "refunded_amount": "total_refunded refunded refund",
    "refunded_at": "refund_date date_refunded",
    "gateway_payment_id": "payment_id transaction_id txn_id payment_reference",
    "bank_reference": "utr rrn",
    "method": "payment_method",
    "customer_name": "billing_name customer",
    "customer_email": "email billing_email",
    "customer_phone": "phone billing_phone mobile",
}
"""Too uncertain to use without a user's review."""

_FORMAT_EXAMPLES = {"date_format": "DD/MM/YYYY", "decimal_separator": ".", "minor_units": True}


def suggest_mapping(path: Path, mapping: TableMapping) -> str:
    """Return TOML that extends `mapping` with guesses. Raises TableError if the file has no header."""
    columns = [
        replace(column, aliases=[*column.aliases, *_LIKELY_HEADERS.get(column.name, "").split()])
        for column in SCHEMA.columns
    ]
    header = find_header(open_sources(path, mapping), TableSchema(columns, [], SCHEMA.date_column), mapping)
    lines = [*_list_formats(mapping), *_list_columns(header, mapping), *_list_statuses(header, mapping)]
    return "\n".join(lines)


def _format_value(value: object) -> str:
    """JSON's strings and booleans are valid TOML."""
    return json.dumps(value, ensure_ascii=False)


def _list_formats(mapping: TableMapping) -> Iterator[str]:
    for key, value in msgspec.structs.asdict(mapping).items():
        if value and not isinstance(value, dict):
            yield f"{key} = {_format_value(value)}"
        elif key in _FORMAT_EXAMPLES:
            yield f"# {key} = {_format_value(_FORMAT_EXAMPLES[key])}"


def _list_columns(header: Header, mapping: TableMapping) -> Iterator[str]:
    yield "\n[columns]"
    for group in SCHEMA.required:
        if header.indexes.keys().isdisjoint(group):
            yield f'{group[0]} = ""  # required'
    for name, index in header.indexes.items():
        if name in mapping.columns:
            yield f"{name} = {_format_value(header.names[index])}"
        elif name == "status" and "payment_status" in header.indexes:
            continue
        elif normalize_name(header.names[index]) != normalize_name(name):
            yield f"{name} = {_format_value(header.names[index])}  # a guess"
    required_names = {group[0] for group in SCHEMA.required}
    for name, mapped_header in mapping.columns.items():
        if not mapped_header and name not in required_names:
            yield f'{name} = ""'


def _list_statuses(header: Header, mapping: TableMapping) -> Iterator[str]:
    names = ["status"] if mapping.columns.get("status") else ["payment_status", "status"]
    index = next((header.indexes[name] for name in names if name in header.indexes), None)
    parser = StatusParser(mapping)
    if index is not None:
        for _, cells in islice(header.source.read_rows(header.row_number), 1, None):
            with suppress(IndexError, ValueError, TableError):
                if (text := parse_id(cells[index])) not in NULL_VALUES:
                    parser.parse_status(text)
    unknown = {text: "" for text, spelling in parser.spellings.items() if not spelling.status}
    if statuses := mapping.statuses | unknown:
        yield f"\n[statuses]  # {STATUS_CHOICES}"
        yield from (f"{_format_value(text)} = {_format_value(name)}" for text, name in statuses.items())
