"""The types for aggregate totals and statistics."""

import strawberry

from paystate.schema.core.fields import described
from paystate.schema.core.scalars import Amount


@strawberry.type(description="Payment totals for one currency over a period.")
class CurrencyTotals:
    currency: str = described("The ISO 4217 currency code.")
    orders_paid: int = described(
        "The number of orders with paidAt in the period, regardless of status. "
        "A change to a closed period counts in the next one, so this can be negative."
    )
    captured: Amount = described("The captured amount.")
    refunded: Amount = described("Succeeded refunds minus those that the bank returned. Can be negative.")
    charged_back: Amount = described("Opened chargebacks minus those that were won. Can be negative.")
    net: Amount = described("The captured amount minus refunds and chargebacks, before fees.")
    fees: Amount = described("The gateway fees, without tax, of the payouts in the period.")
    fee_tax: Amount = described("The tax on those fees.")


@strawberry.type(description="Payment totals for one gateway and currency over a period.")
class GatewayTotals(CurrencyTotals):
    gateway: str | None = described("The gateway account name. Null for orders with amount 0.")


@strawberry.type(description="Payment totals for one day, gateway and currency.")
class DailyTotals(CurrencyTotals):
    day: str = described("The date in the requested time zone, such as 2027-01-31.")
    gateway: str | None = described("The gateway account name. Null for orders with amount 0.")


@strawberry.type(description="Payment attempt statistics for one gateway.")
class GatewayStats:
    day: str | None = described("The date, such as 2027-01-31. Null unless a time zone was specified.")
    gateway: str = described("The gateway account name.")
    attempts: int = described("The number of attempts, including those that were never submitted.")
    captured: int = described("The number of captured attempts, including those later refunded or disputed.")
    failed: int = described("The number of attempts whose current status is FAILED.")
    success_rate: float | None = described("captured / (captured + failed). Null if both are 0.")
    median_seconds_to_capture: float | None = described("The median time from attempt creation to capture.")
    p90_seconds_to_capture: float | None = described("The 90th percentile of the time to capture.")
