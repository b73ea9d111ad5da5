"""Parses one row of an orders table, and merges the rows of one reference into a LegacyOrder."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta
from typing import Annotated, Any

import msgspec

from paystate.domain.core.models import EXTERNAL
from paystate.domain.imports.models import LegacyAttempt, LegacyOrder
from paystate.server.imports.columns import COLUMN_TYPES, get_used_indexes, select_status_column
from paystate.server.imports.statuses import StatusParser
from paystate.server.tables.headers import ColumnType
from paystate.server.tables.reader import Row, Table

_IDS = {"reference", "gateway_order_id", "gateway_payment_id", "bank_reference", "customer_id"}
_ORDER_FIELDS = (
    "amount", "currency", "owner", "description",
    "customer_id", "customer_name", "customer_email", "customer_phone",
)  # fmt: skip
_IDENTITY_FIELDS = {"amount", "currency", "owner", "customer_id"}
"""Rows that differ in one of these are not attempts of the same order."""
_PAYMENT_FIELDS = {"status", "amount", "captured_amount", "refunded_amount", "gateway_payment_id"}
"""A row with none of these is a line item."""
_FURTHER_CAPTURES = "other_captures lists further captures. Write one row for each, and clear it."
_FLOAT_PHONE = re.compile(r"(?<=\d)\.0$")


class ParsedRow(msgspec.Struct, array_like=True, gc=False):
    reference: str | None
    order_fields: dict[str, Any]
    attempt: LegacyAttempt | None = None
    problem: str | None = None
    """Why the row's order is rejected."""


class _ExportedCapture(msgspec.Struct):
    gateway: str
    gateway_order_id: str | None
    gateway_payment_id: str | None
    currency: str
    captured_at: Annotated[datetime, msgspec.Meta(tz=True)]


class RowParser:
    def __init__(self, table: Table, statuses: StatusParser, default_currency: str | None) -> None:
        self._statuses = statuses
        self._default_currency = default_currency
        self._status_column = select_status_column(table)
        names = [name for name in get_used_indexes(table) if name not in (self._status_column, "currency")]
        self._amount_names = [name for name in names if COLUMN_TYPES[name] is ColumnType.AMOUNT]
        self._getters = [(name, _select_getter(name)) for name in names if name not in self._amount_names]

    def parse_row(self, row: Row) -> ParsedRow:
        """Raises TableError for an unreadable cell or an unknown status."""
        values = self._read_values(row)
        order_fields = {name: values[name] for name in _ORDER_FIELDS if name in values}
        parsed = ParsedRow(values.get("reference"), order_fields)
        if not parsed.reference:
            parsed.problem = "reference is empty."
        elif _PAYMENT_FIELDS.isdisjoint(values):
            pass
        elif missing_name := next((name for name in ("status", "created_at") if name not in values), None):
            parsed.problem = f"{missing_name} is empty in row {row.number}."
        elif values.get("amount_disputed") or values.get("amount_lost"):
            parsed.problem = "The order has a chargeback, which cannot be imported."
        elif "other_captures" in values and (problem := _apply_exported_capture(values)):
            parsed.problem = problem
        else:
            _align_timestamps(values, is_export="other_captures" in row.table.indexes)
            parsed.attempt = _build_attempt(values)
        return parsed

    def _read_values(self, row: Row) -> dict[str, Any]:
        """Return the typed values of the cells that are not empty."""
        values: dict[str, Any] = {}
        if text := row.get_id(self._status_column):
            if not (status := self._statuses.parse_status(text)):
                raise row.build_error(
                    self._status_column,
                    "is not a known status. Name its meaning under [statuses] in a mapping file (--mapping).",
                )
            values["status"] = status
        values |= {name: value for name, get_value in self._getters if (value := get_value(row, name))}
        if amount_names := [name for name in self._amount_names if row.get_cell(name) != ""]:
            currency = row.get_currency("currency", amount_names[0], self._default_currency)
            values |= {name: row.get_amount(name, currency) for name in amount_names} | {"currency": currency}
        return values


def _select_getter(name: str) -> Callable[[Row, str], Any]:
    if COLUMN_TYPES[name] is ColumnType.DATE:
        return Row.get_timestamp
    if name == "customer_phone":
        return _get_phone
    return Row.get_id if name in _IDS else _get_single_line


def _get_single_line(row: Row, name: str) -> str | None:
    text = row.get_text(name)
    return " ".join(text.split()) if text and not text.isprintable() else text


def _get_phone(row: Row, name: str) -> str:
    """Undo a spreadsheet's conversion to float. Unlike an id, a damaged number does not stop the import."""
    text = row.get_text(name) or ""
    return "" if "E+" in text else _FLOAT_PHONE.sub("", text)


def _apply_exported_capture(values: dict[str, Any]) -> str | None:
    """Copy the ids and the time of an exported order's only capture, or return the reason to reject it."""
    try:
        [capture] = msgspec.json.decode(values["other_captures"], type=list[_ExportedCapture])
    except ValueError, msgspec.MsgspecError:
        return _FURTHER_CAPTURES
    if "gateway" in values:
        return _FURTHER_CAPTURES
    if capture.currency != values.get("currency"):
        return (
            f"other_captures has a capture in another currency, {capture.currency}, which cannot be imported."
        )
    values |= msgspec.structs.asdict(capture) | {"paid_at": capture.captured_at}
    return None


def _align_timestamps(values: dict[str, Any], *, is_export: bool) -> None:
    """Remove the apparent contradictions of timestamps that have different precisions or clocks."""
    if is_export and "paid_at" in values:
        # A gateway's capture can precede the order to which it was attached.
        values["created_at"] = min(values["created_at"], values["paid_at"])
        # These are truncated to seconds, unlike other_captures, and may come from another clock.
        for name in values.keys() & {"fulfilled_at", "refunded_at"}:
            values[name] = max(values[name], values["paid_at"])
    earliest = values["created_at"]
    for name in ("paid_at", "fulfilled_at", "refunded_at"):
        if timestamp := values.get(name):
            # A date without a time is read as midnight, which precedes that day's earlier step.
            if timestamp.time() == time() and timedelta() < earliest - timestamp < timedelta(days=1):
                values[name] = earliest
            if name == "paid_at":
                earliest = values[name]


def _build_attempt(values: dict[str, Any]) -> LegacyAttempt:
    return LegacyAttempt(
        status=values["status"],
        created_at=values["created_at"],
        gateway=values.get("gateway", EXTERNAL).lower(),
        gateway_order_id=values.get("gateway_order_id"),
        gateway_payment_id=values.get("gateway_payment_id"),
        bank_reference=values.get("bank_reference"),
        method=values.get("method"),
        captured_amount=values.get("captured_amount"),
        discount_amount=values.get("amount_discount", 0),
        surcharge_amount=values.get("amount_surcharge", 0),
        paid_at=values.get("paid_at"),
        fulfilled_at=values.get("fulfilled_at"),
        refunded_amount=values.get("refunded_amount"),
        refunded_at=values.get("refunded_at"),
    )


def merge_rows(rows: Sequence[ParsedRow]) -> LegacyOrder | str:
    """Return the order of the rows of one reference, or the reason to reject them.

    Equal attempts count once, since an export may repeat the order's columns for each line item.
    """
    fields: dict[str, Any] = {}
    for row in rows:
        if row.problem:
            return row.problem
        for name, value in row.order_fields.items():
            if fields.setdefault(name, value) != value and name in _IDENTITY_FIELDS:
                return f"The rows of this reference differ in {name}. Give each order its own reference."
    attempts = tuple(dict.fromkeys(row.attempt for row in rows if row.attempt))
    if "amount" not in fields:
        return "amount is empty."
    fields.pop("owner", None)
    assert rows[0].reference
    return LegacyOrder(reference=rows[0].reference, attempts=attempts, **fields)
