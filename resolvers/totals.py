"""Root fields for aggregate statistics. A partner's statistics cover only its own orders."""

from datetime import date, datetime, timedelta
from itertools import pairwise, starmap
from typing import Annotated, Any

import strawberry

from paystate.db.core.scope import OwnerScope, Scope, get_scope
from paystate.db.totals import Sums, read_account_movements, read_attempts, read_balances, read_sums
from paystate.domain.auth import Permission
from paystate.domain.core.time_zones import get_day_start, list_days, parse_time_zone
from paystate.domain.periods import ALL_TIME, Period
from paystate.engine.core.errors import ForbiddenError
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.validation import (
    InvalidInputError,
    parse_gateway_name,
    parse_required_text,
    parse_timestamp,
    validate_period,
)
from paystate.schema.core.scalars import Amount
from paystate.schema.ledger import AccountMovement, Balance
from paystate.schema.totals import CurrencyTotals, DailyTotals, GatewayStats, GatewayTotals

MAX_DAYS = 3_660

From = Annotated[
    datetime, strawberry.argument(name="from", description="The start of the period, inclusive.")
]
Before = Annotated[datetime, strawberry.argument(description="The end of the period, exclusive.")]
Owner = Annotated[
    str | None, strawberry.argument(description="Restricts the result to one owner's orders and their fees.")
]


@strawberry.type
class Query:
    @strawberry.field(
        description="Totals by currency, from the ledger entries whose effectiveAt is in the period. "
        "A returned refund or a won chargeback counts on its own date."
    )
    async def totals(
        self, info: Info, start: From, before: Before, owner: Owner = None
    ) -> list[CurrencyTotals]:
        scope, period = await _require_scope(info, owner), _parse_period(start, before)
        rows = await read_sums(info.context.services.database, scope, [period], by_gateway=False)
        return [CurrencyTotals(**_get_totals_fields(row)) for row in rows]

    @strawberry.field(description="Totals by gateway and currency.")
    async def gateway_totals(
        self, info: Info, start: From, before: Before, owner: Owner = None
    ) -> list[GatewayTotals]:
        scope, period = await _require_scope(info, owner), _parse_period(start, before)
        rows = await read_sums(info.context.services.database, scope, [period], by_gateway=True)
        return [GatewayTotals(gateway=row.gateway, **_get_totals_fields(row)) for row in rows]

    @strawberry.field(description="Totals by day, gateway and currency. Days without activity are omitted.")
    async def daily_totals(
        self,
        info: Info,
        start: From,
        before: Before,
        time_zone: Annotated[str, strawberry.argument(description="Such as Asia/Kolkata.")] = "UTC",
        owner: Owner = None,
    ) -> list[DailyTotals]:
        scope, period = await _require_scope(info, owner), _parse_period(start, before)
        days, boundaries = _split_into_days(period, time_zone)
        periods = list(starmap(Period, pairwise([start, *boundaries, before])))
        rows = await read_sums(info.context.services.database, scope, periods, by_gateway=True)
        return [
            DailyTotals(day=str(days[row.bucket]), gateway=row.gateway, **_get_totals_fields(row))
            for row in rows
        ]

    @strawberry.field(description="Success rate and time to capture for the orders created in a period.")
    async def gateway_stats(
        self,
        info: Info,
        start: From,
        before: Before,
        time_zone: Annotated[
            str | None, strawberry.argument(description="If set, groups the rows by day in this time zone.")
        ] = None,
    ) -> list[GatewayStats]:
        principal, period = await info.context.require(Permission.READ), _parse_period(start, before)
        days, boundaries = ([], []) if time_zone is None else _split_into_days(period, time_zone)
        rows = await read_attempts(info.context.services.database, get_scope(principal), period, boundaries)
        return [
            GatewayStats(
                day=str(days[row.bucket]) if days else None,
                gateway=row.gateway,
                attempts=row.attempts,
                captured=row.captured,
                failed=row.failed,
                success_rate=row.success_rate,
                median_seconds_to_capture=row.median_seconds_to_capture,
                p90_seconds_to_capture=row.p90_seconds_to_capture,
            )
            for row in rows
        ]

    @strawberry.field(description="The current ledger balances, by currency and account.")
    async def balances(self, info: Info, owner: Owner = None) -> list[Balance]:
        return await _list_balances(info, await _require_scope(info, owner), ALL_TIME)

    @strawberry.field(description="The ledger balances from the entries whose effectiveAt is before a time.")
    async def trial_balance(
        self,
        info: Info,
        before: Before,
        owner: Owner = None,
        gateway: Annotated[
            str | None, strawberry.argument(description="Restricts the result to one gateway account.")
        ] = None,
    ) -> list[Balance]:
        scope = await _require_scope(info, owner)
        parse_timestamp("before", before)
        if gateway is not None:
            gateway = parse_gateway_name(parse_required_text("gateway", gateway))
        return await _list_balances(info, scope, Period(ALL_TIME.start, before), gateway)

    @strawberry.field(
        description="The nonzero movements of each account in a period, by gateway and posting type. "
        "They sum to the difference between the trial balances at its start and end."
    )
    async def account_movements(
        self, info: Info, start: From, before: Before, owner: Owner = None
    ) -> list[AccountMovement]:
        scope, period = await _require_scope(info, owner), _parse_period(start, before)
        rows = await read_account_movements(info.context.services.database, scope, period)
        return [AccountMovement(**row._asdict()) for row in rows]


async def _require_scope(info: Info, owner: str | None) -> Scope:
    """Return the caller's scope, restricted to `owner` if it is given."""
    scope = get_scope(await info.context.require(Permission.READ))
    if owner is None:
        return scope
    owner = parse_required_text("owner", owner)
    if not scope.includes(owner):
        raise ForbiddenError(f"A partner key reads only its own figures, not those of owner {owner!r}.")
    return OwnerScope(owner)


async def _list_balances(
    info: Info, scope: Scope, period: Period, gateway: str | None = None
) -> list[Balance]:
    rows = await read_balances(info.context.services.database, scope, period, gateway)
    return [Balance(account=row.account, currency=row.currency, amount=Amount(row.amount)) for row in rows]


def _parse_period(start: datetime, before: datetime) -> Period:
    validate_period("from", start, "before", before)
    return Period(start, before)


def _split_into_days(period: Period, time_zone: str) -> tuple[list[date], list[datetime]]:
    """Return the days of `period` in `time_zone`, and the boundaries between them."""
    try:
        zone = parse_time_zone(time_zone)
    except ValueError as error:
        raise InvalidInputError("timeZone", str(error)) from None
    if period.end - period.start > timedelta(days=MAX_DAYS):
        raise InvalidInputError("before", f"A period that is grouped by day spans at most {MAX_DAYS:,} days.")
    days = list_days(*period, zone)
    return days, [get_day_start(day, zone) for day in days[1:]]


def _get_totals_fields(sums: Sums) -> dict[str, Any]:
    names = ("currency", "orders_paid", "captured", "refunded", "charged_back", "net", "fees", "fee_tax")
    return {name: getattr(sums, name) for name in names}
