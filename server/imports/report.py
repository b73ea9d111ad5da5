"""Sums up an import's results, and formats them and the file's interpretation as text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from paystate.domain.core.enums import OrderStatus
from paystate.domain.core.money import to_major_units
from paystate.domain.imports.models import ImportOutcome, ImportResult
from paystate.server.imports.columns import COLUMN_TYPES, get_used_indexes
from paystate.server.imports.statuses import StatusParser
from paystate.server.tables.headers import ColumnType
from paystate.server.tables.reader import Row, Table

MAX_LISTED_REJECTS = 20

_DATE_ORDERS = {"DMY": "day first", "MDY": "month first", "YMD": "year first"}
_OPEN_STATUSES = {OrderStatus.PENDING_PAYMENT, OrderStatus.PAYMENT_PENDING, OrderStatus.PAYMENT_FAILED}


@dataclass(slots=True)
class _Totals:
    paid_count: int = 0
    captured: int = 0
    refunded: int = 0


class ImportSummary:
    def __init__(self, time_zone: tzinfo) -> None:
        self.outcome_counts: Counter[ImportOutcome] = Counter()
        self._time_zone = time_zone
        self._totals: defaultdict[tuple[str, int, int], _Totals] = defaultdict(_Totals)
        self._open_anomaly_count = 0
        self._listed_rejects: list[str] = []

    @property
    def reject_count(self) -> int:
        return self.outcome_counts[ImportOutcome.REJECTED] + self.outcome_counts[ImportOutcome.CHANGED]

    def add_result(self, result: ImportResult) -> None:
        """Count an order that is imported or unchanged."""
        currency = result.order.currency
        self.outcome_counts[result.outcome] += 1
        self._open_anomaly_count += result.open_anomaly_count
        if result.paid_at:
            self._get_totals(currency, result.paid_at).paid_count += 1
        for timestamp, amount in result.captures:
            self._get_totals(currency, timestamp).captured += amount
        for timestamp, amount in result.refunds:
            self._get_totals(currency, timestamp).refunded += amount

    def add_reject(self, row: Row, outcome: ImportOutcome, reason: str) -> None:
        self.outcome_counts[outcome] += 1
        if len(self._listed_rejects) < MAX_LISTED_REJECTS:
            reference = row.get_id("reference") or ""
            self._listed_rejects.append(f"  Row {row.number}, {reference[:60]!r}: {reason}")

    def _get_totals(self, currency: str, timestamp: datetime) -> _Totals:
        local_time = timestamp.astimezone(self._time_zone)
        return self._totals[currency, local_time.year, local_time.month]

    def format_totals(self) -> Iterator[str]:
        rows = [("Month", "Currency", "Orders paid", "Captured", "Refunded", "Net")]
        sums: defaultdict[str, _Totals] = defaultdict(_Totals)
        for (currency, year, month), totals in sorted(self._totals.items()):
            rows.append(_format_totals_row(f"{year}-{month:02}", currency, totals))
            sums[currency].paid_count += totals.paid_count
            sums[currency].captured += totals.captured
            sums[currency].refunded += totals.refunded
        if sums:
            rows += [_format_totals_row("All", currency, totals) for currency, totals in sums.items()]
            yield f"Totals of the new orders ({self._time_zone}):"
            yield from _align_columns(rows, "<<>>>>")

    def format_outcomes(self, *, dry_run: bool) -> Iterator[str]:
        if self._listed_rejects:
            yield "Not imported:"
            yield from self._listed_rejects
        if omitted_count := self.reject_count - len(self._listed_rejects):
            yield f"  and {omitted_count:,} more"
        counts = self.outcome_counts
        yield (
            f"Orders {'to import' if dry_run else 'imported'}: {counts[ImportOutcome.IMPORTED]:,}. "
            f"Already imported: {counts[ImportOutcome.UNCHANGED]:,}. "
            f"Changed since their import: {counts[ImportOutcome.CHANGED]:,}. "
            f"Rejected: {counts[ImportOutcome.REJECTED]:,}."
        )
        if self._open_anomaly_count:
            yield f"Anomalies for an operator to resolve in the console: {self._open_anomaly_count:,}."


def _format_totals_row(label: str, currency: str, totals: _Totals) -> tuple[str, str, str, str, str, str]:
    captured, refunded = to_major_units(totals.captured, currency), to_major_units(totals.refunded, currency)
    net = captured - refunded
    return label, currency, f"{totals.paid_count:,}", f"{captured:,f}", f"{refunded:,f}", f"{net:,f}"


def format_columns(table: Table) -> Iterator[str]:
    indexes = get_used_indexes(table)
    rows = [
        (name, repr(table.header.names[index]), _describe_format(table, name))
        for name, index in indexes.items()
    ]
    yield "Columns:"
    yield from _align_columns(rows, "<<<")
    used_indexes = set(indexes.values())
    if names := [name for index, name in enumerate(table.header.names) if name and index not in used_indexes]:
        yield f"  Ignored: {', '.join(repr(name[:40]) for name in names)}"


def _describe_format(table: Table, name: str) -> str:
    column_format = table.formats.get(name)
    if COLUMN_TYPES[name] is ColumnType.DATE:
        return _DATE_ORDERS.get(column_format or "", "")
    if COLUMN_TYPES[name] is ColumnType.AMOUNT:
        units = "minor units" if table.mapping.minor_units else "major units"
        return f"{units}, decimal comma" if column_format == "," else units
    return ""


def format_statuses(statuses: StatusParser) -> Iterator[str]:
    rows = [
        (repr(text[:60]), f"{spelling.row_count:,}", _describe_status(spelling.status))
        for text, spelling in sorted(statuses.spellings.items())
    ]
    if rows:
        yield "Statuses, with their row counts:"
        yield from _align_columns(rows, "<><")


def _describe_status(status: OrderStatus | None) -> str:
    if status in _OPEN_STATUSES:
        return f"{status}, or EXPIRED once past the order expiry"
    return status or "unknown"


def _align_columns(rows: Sequence[Sequence[str]], alignments: str) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(row, alignments, widths, strict=True))
        yield f"  {'  '.join(cells)}".rstrip()
