"""Parses dates and timestamps in numeric, month name, Excel serial and Unix formats."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from functools import cache, lru_cache

lazy from babel.dates import get_month_names

from paystate.server.tables.cells import Cell, normalize_name

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "DMY", "MDY", "YMD"

ISO_DATE = re.compile(
    r"(?:19|20)\d\d-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?"
)
NUMERIC_DATE = re.compile(r"(\d\d?)([-/. ])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
"""A date that has more than one possible field order."""

_NUMBER = re.compile(r"\d{5,13}(?:[.,]\d+)?")
_FIELD = r"(\d{1,4}|[^\W\d]{3,10})(?:st|nd|rd|th)?"
_TIMESTAMP = re.compile(
    rf"'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>{_FIELD}[-/., ]+{_FIELD}[-/., ]+\d{{1,4}}"
    r"|\d\d?[a-z]{3}\d{2,4})"
    r"(?:(?:T|,? +(?:at )?)(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" *(?P<period>[ap]m)? *(?P<zone>[a-z]{1,5})? *(?P<offset>[+-]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
_EXCEL_EPOCH = datetime.combine(date(1899, 12, 30), time())
_INVALID_DATE = "is not a date. Write it like 2027-01-31, or set date_format in the mapping file."


def parse_date_order(date_format: str) -> str:
    """Return the field order of a format such as DD/MM/YYYY or %d/%m/%Y. Raises ValueError."""
    order = "".join(dict.fromkeys(re.findall("[DMY]", date_format.upper().replace("%B", "M"))))
    if order not in (DAY_FIRST, MONTH_FIRST, YEAR_FIRST):
        raise ValueError(f"date_format {date_format!r} is not like DD/MM/YYYY, MM/DD/YYYY or YY/MM/DD")
    return order


def is_number(cell: Cell) -> bool:
    return not isinstance(cell, datetime) and _NUMBER.fullmatch(str(cell)) is not None


def has_date_syntax(cell: Cell) -> bool:
    """Return whether the cell is a date other than a bare number, or an invalid one such as 31/02/2027."""
    if not isinstance(cell, str):
        return isinstance(cell, datetime)
    if ISO_DATE.match(cell) or NUMERIC_DATE.match(cell):
        return True
    match = _TIMESTAMP.fullmatch(unicodedata.normalize("NFKC", cell))
    return match is not None and _split_date(match["date"]) is not None


def parse_timestamp(cell: Cell, order: str | None, time_zone: tzinfo) -> datetime:
    """Return an aware timestamp; a value without an offset is in `time_zone`. Raises ValueError."""
    timestamp = None
    try:
        if isinstance(cell, datetime):
            timestamp = cell
        elif isinstance(cell, str) and ISO_DATE.fullmatch(cell):
            timestamp = datetime.fromisoformat(cell)
        elif is_number(cell):
            timestamp = _parse_number(str(cell), order)
        elif match := _TIMESTAMP.fullmatch(unicodedata.normalize("NFKC", str(cell))):
            timestamp = _parse_match(match, order, time_zone)
    except ValueError, OverflowError:
        raise ValueError(_INVALID_DATE) from None
    except LookupError:
        raise ValueError(
            "has a time zone abbreviation other than that of --time-zone. Pass its zone."
        ) from None
    if timestamp is None or not 1970 <= timestamp.year < 2100:
        raise ValueError(_INVALID_DATE)
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=time_zone)


def _parse_number(text: str, order: str | None) -> datetime | None:
    if text.isdigit() and (len(text) == 8 or (len(text) == 6 and order)):
        with suppress(ValueError):
            if order in (DAY_FIRST, MONTH_FIRST):
                return datetime.combine(_parse_date(f"{text[:2]}/{text[2:4]}/{text[4:]}", order), time())
        return datetime.combine(_parse_date(f"{text[:-4]}/{text[-4:-2]}/{text[-2:]}", YEAR_FIRST), time())
    number = Decimal(text.replace(",", "."))
    match number.adjusted() + 1:
        case 5:
            return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
        case 10:
            return datetime.fromtimestamp(float(number), UTC)
        case 13:
            return datetime.fromtimestamp(float(number / 1000), UTC)
    return None


def _parse_match(match: re.Match[str], order: str | None, time_zone: tzinfo) -> datetime:
    hour, minute, second = (int(field) for field in match.groups("0")[3:6])
    if period := match["period"]:
        hour = hour if hour > 12 and period.lower() == "pm" else hour % 12 + 12 * (period.lower() == "pm")
    microsecond = int((match["fraction"] or "").ljust(6, "0")[:6])
    timestamp = datetime.combine(_parse_date(match["date"], order), time(hour, minute, second, microsecond))
    if match["offset"]:
        return datetime.fromisoformat(timestamp.isoformat() + match["offset"])
    zone_name = (match["zone"] or "").upper()
    if zone_name in ("Z", "UTC", "GMT"):
        return timestamp.replace(tzinfo=UTC)
    if zone_name and zone_name != time_zone.tzname(timestamp):
        raise LookupError(zone_name)
    return timestamp


@lru_cache(maxsize=4096)
def _parse_date(text: str, order: str | None) -> date:
    if not (split := _split_date(text)):
        raise ValueError(text)
    fields, implied_order = split
    if implied_order == DAY_FIRST and order == YEAR_FIRST and len(fields[2]) == 2:
        implied_order = YEAR_FIRST
    values = dict(zip(implied_order or order or DAY_FIRST, fields, strict=True))
    year = int(values["Y"])
    if len(values["Y"]) == 2:
        year += 2000 if year < 70 else 1900
    return date(year, int(values["M"]), int(values["D"]))


@lru_cache(maxsize=4096)
def _split_date(text: str) -> tuple[list[str], str | None] | None:
    """Return three numeric fields, and their order if a month name or a leading year implies it."""
    fields = re.findall(r"\d+|[^\W\d]{3,}", text)
    if len(fields) != 3:
        return None
    order = None
    for index, name_order in enumerate((MONTH_FIRST, DAY_FIRST)):
        if not fields[index].isdigit():
            if order or not (month := _load_month_numbers().get(normalize_name(fields[index]))):
                return None
            fields[index], order = str(month), name_order
    return fields, YEAR_FIRST if len(fields[0]) == 4 else order


@cache
def _load_month_numbers() -> dict[str, int]:
    return {"mrz": 3} | {
        normalize_name(name): number
        for locale in ("pt", "it", "es", "nl", "fr", "de", "en")
        for names in (get_month_names("wide", locale=locale), get_month_names("abbreviated", locale=locale))
        for number, name in names.items()
    }
