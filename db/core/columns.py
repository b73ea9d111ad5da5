"""Passes rows to PostgreSQL as one array parameter per named column.

The statements do not depend on a table's column order or column count, so they stay valid when a migration
adds a column. Arrays are sent as text literals: asyncpg's binary array encoder takes longer in Python, and
json_to_recordset takes longer in PostgreSQL.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC
from types import NoneType
from typing import Any, get_args

import msgspec
from msgspec import Struct, inspect

_SQL_TYPES: dict[type[inspect.Type], str] = {
    inspect.StrType: "text",
    inspect.EnumType: "text",
    inspect.IntType: "bigint",
    inspect.FloatType: "float8",
    inspect.DecimalType: "numeric",
    inspect.BoolType: "boolean",
    inspect.BytesType: "bytea",
    inspect.DateType: "date",
    inspect.DateTimeType: "timestamptz",
}

_encode_json = msgspec.json.Encoder().encode


class Columns:
    """Column names with their SQL types, in the order of the values in each row."""

    def __init__(self, sql_types: Mapping[str, str]) -> None:
        self.sql_types = sql_types

    @classmethod
    def from_struct(cls, struct_type: type[Struct], **extra_sql_types: str) -> Columns:
        """Derive a column from each field of `struct_type`. A field that is not a scalar is `json`."""
        fields = msgspec.structs.fields(struct_type)
        return cls({field.name: _get_sql_type(field.type) for field in fields} | extra_sql_types)

    def build_placeholders(self, first_number: int) -> dict[str, str]:
        """Return the typed array placeholder of each column, numbered from `first_number`."""
        return {
            name: f"${number}::bytea[]" if sql_type == "bytea" else f"${number}::text::{sql_type}[]"
            for number, (name, sql_type) in enumerate(self.sql_types.items(), first_number)
        }

    def build_arguments(self, rows: Sequence[Sequence[Any]]) -> list[Any]:
        """Transpose `rows`, which must not be empty, into one argument per column."""
        return list(map(_encode_array, self.sql_types.values(), zip(*rows, strict=True), strict=True))


def _encode_array(sql_type: str, values: Sequence[Any]) -> str | Sequence[bytes]:
    if sql_type == "bytea":
        return values  # Sent in binary, which needs no encoding or parsing.
    if sql_type == "json":
        values = [None if value is None else _encode_json(value).decode() for value in values]
    elif sql_type == "timestamptz":
        # PostgreSQL does not parse UTC offsets of 16 hours or more.
        values = [value and value.astimezone(UTC) for value in values]
    # JSON arrays and array literals write scalars alike, except for the escape sequences in strings.
    elements = _encode_json(values)[1:-1].decode()
    if "\\" in elements:
        elements = ",".join("null" if value is None else _quote_element(value) for value in values)
    return f"{{{elements}}}"


def _quote_element(value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _get_sql_type(annotation: Any) -> str:
    arguments = get_args(annotation)
    if len(arguments) == 2 and NoneType in arguments:
        [annotation] = [argument for argument in arguments if argument is not NoneType]
    return _SQL_TYPES.get(type(inspect.type_info(annotation)), "json")
