"""The QueueSizes type."""

import strawberry

from paystate.schema.core.fields import described


@strawberry.type(description="The number of items in each support queue, capped at 1,000.")
class QueueSizes:
    pending_payments: int = described("The number of items in Query.pendingPayments.")
    stuck_refunds: int = described("The number of items in Query.stuckRefunds.")
    open_disputes: int = described("The number of open items in Query.disputes.")
    open_anomalies: int = described("The number of open items in Query.anomalies.")
    unmatched_reports: int | None = described(
        "The number of items in Query.unmatchedReports. Null for partner keys.", default=None
    )
