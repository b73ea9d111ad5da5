"""The Settlement and SettlementLine types."""

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import strawberry

from paystate.domain.settlements import models
from paystate.domain.settlements.reports import SettlementLineType, SettlementStatus
from paystate.schema.core.enums import register_enum
from paystate.schema.core.errors import ApiError
from paystate.schema.core.fields import described, stored
from paystate.schema.core.loaders import OrderView
from paystate.schema.core.pagination import Connection
from paystate.schema.core.scalars import Amount
from paystate.schema.disputes import Dispute
from paystate.schema.refunds import Refund

if TYPE_CHECKING:
    from paystate.schema.payments import Payment

DEFAULT_LINE_PAGE_SIZE = 50

register_enum(
    SettlementStatus,
    "The status of a payout.",
    PENDING="The gateway has not completed the payout yet.",
    PAID="The gateway has sent the payout to the bank.",
    FAILED="The payout failed. The gateway owes its net again.",
    REVERSED="The payout was paid and then returned. The gateway owes its net again.",
)
register_enum(
    SettlementLineType,
    "What a line of a payout settles.",
    PAYMENT="A capture, or its reversal.",
    REFUND="A refund, or its reversal.",
    DISPUTE="A chargeback, or its reversal.",
    FEE="A fee that belongs to no payment.",
    ADJUSTMENT="Anything else, including a type that Paystate does not recognize.",
)


@strawberry.type(description="One line of a payout. Amounts are positive toward the merchant.")
class SettlementLine:
    row: strawberry.Private[models.SettlementLine]
    view: strawberry.Private[OrderView | None]

    type: SettlementLineType = stored("What the line settles.")
    gateway_type: str = stored("The gateway's own name for the type.")
    gross: Amount = stored("The amount before fees. Negative for a refund or a chargeback.")
    fee: Amount = stored("The fee, without tax.")
    fee_tax: Amount = stored("The tax on the fee.")
    net: Amount = stored("gross - fee - feeTax, unless the gateway bills the fee separately.")
    currency: str = stored("The ISO 4217 currency code.")
    original_amount: Amount | None = stored(
        "The amount before a currency conversion, if the gateway states it."
    )
    original_currency: str | None = stored("The currency before a conversion.")
    occurred_at: datetime | None = stored("When the money moved at the gateway.")

    @strawberry.field(description="The gateway's ID of the refund, dispute or payment, or else of the line.")
    def gateway_id(self) -> str:
        row = self.row
        return row.gateway_refund_id or row.gateway_dispute_id or row.gateway_payment_id or row.key

    @strawberry.field(description="Whether the line settles money that Paystate has no record of.")
    def is_unmatched(self) -> bool:
        return self.row.match is models.LineMatch.UNMATCHED

    @strawberry.field(description="The payment attempt that the line belongs to, if any.")
    def payment(self) -> Annotated["Payment", strawberry.lazy("paystate.schema.payments")] | None:
        return self.view.build_payment(self.row.payment_id) if self.view else None

    @strawberry.field(description="The refund that the line settles, if any.")
    def refund(self) -> Refund | None:
        return self.view.build_refund(self.row.refund_id) if self.view else None

    @strawberry.field(description="The dispute that the line settles, if any.")
    def dispute(self) -> Dispute | None:
        return self.view.build_dispute(self.row.dispute_id) if self.view else None


@strawberry.type(description="One payout from a gateway account to the bank.")
class Settlement:
    row: strawberry.Private[models.SettlementSummary]
    line_pages: strawberry.Private[Mapping[tuple[int, str | None], Any] | None] = None
    """The selected pages of `lines`, by their arguments."""

    id: strawberry.ID = stored("The settlement ID, prefixed with stl_.")
    gateway: str = stored("The gateway account name.")
    gateway_settlement_id: str = stored("The gateway's ID for the payout.")
    status: SettlementStatus = stored("The current status.")
    currency: str = stored("The ISO 4217 currency code.")
    gross: Amount = stored("The sum of the lines before fees. Refunds and chargebacks are negative.")
    fee: Amount = stored("The fees of the lines and of the payout itself, without tax.")
    fee_tax: Amount = stored("The tax on the fees.")
    net: Amount = stored("The amount sent to the bank, as the gateway states it.")
    difference: Amount = stored("net, minus what the lines add up to. 0 if the payout adds up.")
    has_lines: bool = stored("False while the gateway does not itemize the payout.")
    line_count: int = stored("The number of lines.")
    unmatched_line_count: int = stored("The number of lines for money that Paystate has no record of.")
    open_mismatch_count: int = stored(
        "The number of open anomalies. List them with `anomalies(settlementId:)`."
    )
    bank_reference: str | None = stored("The reference on the bank statement, such as a UTR.")
    created_at: datetime = stored("When the gateway created the payout. Its postings take effect then.")
    settled_at: datetime | None = stored("When the payout reached the bank according to the gateway.")
    failed_at: datetime | None = stored("When the payout failed or was reversed.")
    bank_credited_at: datetime | None = stored("When an imported bank statement shows the credit.")

    @strawberry.field(description="The lines. Available only directly under `settlement` and `settlements`.")
    def lines(
        self,
        first: Annotated[
            int, strawberry.argument(description="The page size: 1 to 500.")
        ] = DEFAULT_LINE_PAGE_SIZE,
        after: Annotated[
            str | None, strawberry.argument(description="The endCursor of the previous page.")
        ] = None,
    ) -> Connection[SettlementLine]:
        if self.line_pages is None:
            raise ApiError(
                "INVALID_INPUT", f'Select `lines` directly under `settlement(id: "{self.row.id}")`.'
            )
        page: Connection[SettlementLine] = self.line_pages[first, after]
        return page


@strawberry.input(description="Filters for `settlements`. A settlement must match all of them.")
class SettlementFilter:
    gateway: str | None = described("The gateway account name.")
    status: SettlementStatus | None = described("The status.")
    currency: str | None = described("The ISO 4217 currency code.")
    created_from: datetime | None = described("Created at or after this time.")
    created_before: datetime | None = described("Created before this time.")
    has_mismatch: bool | None = described("Whether it has an open anomaly.")
    is_bank_credited: bool | None = described("Whether an imported bank statement shows its credit.")
