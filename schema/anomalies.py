"""The Anomaly type, with its input and payload."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import strawberry

from paystate.domain.core import models
from paystate.domain.messages.models import MessageTemplates
from paystate.schema.core.enums import AnomalyKind
from paystate.schema.core.fields import described, stored
from paystate.schema.core.loaders import OrderView
from paystate.schema.core.mutations import Payload
from paystate.schema.payments import Payment, build_payment
from paystate.schema.settlements import Settlement
from paystate.schema.webhooks import Webhook

if TYPE_CHECKING:
    from paystate.schema.orders import Order


@strawberry.type(description="A detected inconsistency or failure. An open anomaly requires operator action.")
class Anomaly:
    row: strawberry.Private[models.Anomaly]
    view: strawberry.Private[OrderView | None]
    webhook_row: strawberry.Private[models.Webhook | None]
    templates: strawberry.Private[MessageTemplates]
    settlement: Settlement | None = described("The related payout, if any.", default=None)

    id: strawberry.ID = stored("The anomaly ID, prefixed with ano_.")
    kind: AnomalyKind = stored("The type of anomaly.")
    open: bool = stored("False if the anomaly is resolved or only informational.")
    source: str = stored("The source of the change that raised the anomaly, in the format of Event.source.")
    created_at: datetime = stored("When the anomaly was raised.")
    resolved_at: datetime | None = stored("When the anomaly was resolved.")
    resolved_by: str | None = stored("Who resolved the anomaly, in the format of Event.source.")
    resolution: str | None = stored("The reason given for the resolution.")

    @strawberry.field(description="A human-readable description of the anomaly.")
    def message(self) -> str:
        return self.row.get_message().render(self.templates)

    @strawberry.field(description="The related order, if any.")
    def order(self) -> Annotated["Order", strawberry.lazy("paystate.schema.orders")] | None:
        return self.view.build_order() if self.view else None

    @strawberry.field(description="The related payment attempt, if any.")
    def payment(self) -> Payment | None:
        return build_payment(self.view, self.row.related_payment_id) if self.view else None

    @strawberry.field(description="The webhook that raised the anomaly, if any.")
    def webhook(self) -> Webhook | None:
        return Webhook(row=self.webhook_row) if self.webhook_row else None


def build_anomaly(view: OrderView, row: models.Anomaly) -> Anomaly:
    return Anomaly(
        row=row, view=view, webhook_row=view.find_webhook(row.webhook_id), templates=view.templates
    )


@strawberry.input(description="The input of anomalyResolve.")
class AnomalyResolveInput:
    anomaly_id: strawberry.ID = described("The anomaly ID.")
    reason: str = described("The operator's findings, or the action taken.")


@strawberry.type(description="The result of anomalyResolve.")
class AnomalyPayload(Payload):
    anomaly: Anomaly | None = described("The anomaly after the mutation.", default=None)
