"""The mapping file: what a table's own content does not determine."""

from pathlib import Path
from typing import Literal

import msgspec

from paystate.server.tables.cells import TableError
from paystate.server.tables.dates import parse_date_order


class TableMapping(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    columns: dict[str, str] = {}
    """The file's header for each of our column names. An empty header ignores the column."""
    statuses: dict[str, str] = {}
    """Our status for each of the file's spellings. The caller interprets both."""
    date_format: str | None = None
    decimal_separator: Literal[".", ","] | None = None
    minor_units: bool = False
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.date_format is not None:
            parse_date_order(self.date_format)
        if self.encoding is not None:
            "".encode(self.encoding)


def load_mapping(path: Path | None) -> TableMapping:
    if path is None:
        return TableMapping()
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=TableMapping)
    except OSError as error:
        raise TableError(f"--mapping: cannot read {path}: {error.strerror}.") from None
    except (msgspec.MsgspecError, ValueError, LookupError) as error:
        keys = ", ".join(TableMapping.__struct_fields__)
        raise TableError(f"--mapping: {error}. The file is UTF-8 TOML with the keys {keys}.") from None
