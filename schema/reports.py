"""The types for reports that are stored but not applied."""

from datetime import datetime

import strawberry

from paystate.domain.core import models
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, MessageTemplates
from paystate.domain.reports.models import summarize_report
from paystate.schema.core.fields import described, stored
from paystate.schema.core.scalars import Amount
from paystate.schema.webhooks import Webhook


@strawberry.type(
    description="A report that cannot be applied yet, such as a refund that precedes its capture."
)
class ParkedReport:
    row: strawberry.Private[models.ParkedReport]
    templates: strawberry.Private[MessageTemplates]

    id: strawberry.ID = stored("Paystate's ID for the report.")
    gateway: str = stored("The gateway account name.")
    gateway_order_id: str | None = stored(
        "The reported gateway order ID.", attribute="report.gateway_order_id"
    )
    gateway_payment_id: str | None = stored(
        "The reported gateway payment ID.", attribute="report.gateway_payment_id"
    )
    amount: Amount | None = stored("The reported amount.", attribute="report.amount")
    currency: str | None = stored("The reported currency.", attribute="report.currency")
    source: str = stored("The sender, in the format of Event.source.")
    source_event_id: str | None = stored("The sender's ID for the report.")
    created_at: datetime = stored("When the report was received.")

    @strawberry.field(description="A human-readable summary of the report.")
    def summary(self) -> str:
        message = Message(MessageCode.TEXT, {"text": summarize_report(self.row.report, None)})
        return message.render(self.templates)


@strawberry.type(description="A report that matches no payment attempt.")
class UnmatchedReport(ParkedReport):
    webhook: Webhook | None = described("The webhook that contained the report, if any.")
