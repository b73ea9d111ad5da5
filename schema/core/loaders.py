"""The interface through which GraphQL types read a loaded order."""

from typing import TYPE_CHECKING, Protocol

from paystate.domain.core import models
from paystate.domain.events import Event
from paystate.domain.feed import CursorCipher
from paystate.domain.ledger import LedgerEntry
from paystate.domain.messages.models import MessageTemplates
from paystate.domain.settlements.models import PaymentSettlement

if TYPE_CHECKING:
    from paystate.schema.disputes import Dispute
    from paystate.schema.orders import Order
    from paystate.schema.payments import Payment
    from paystate.schema.refunds import Refund


class OrderView(Protocol):
    """One version of an order, limited to what the caller may read.

    No method performs I/O, and lists are sorted oldest first. A parent type imports its child types; a
    child gets its parent from `build_order` or `build_payment`, so that the modules have no import cycle.
    """

    aggregate: models.OrderAggregate
    templates: MessageTemplates
    cursor_cipher: CursorCipher

    def build_order(self) -> Order: ...

    def build_payment(self, id: str | None) -> Payment | None: ...

    def build_refund(self, id: str | None) -> Refund | None: ...

    def build_dispute(self, id: str | None) -> Dispute | None: ...

    def find_settlement(self, payment_id: str) -> PaymentSettlement | None: ...

    def can_read_settlements(self) -> bool: ...

    def find_payment(self, id: str | None) -> models.Payment | None: ...

    def find_webhook(self, id: str | None) -> models.Webhook | None: ...

    def get_events(self, payment_id: str | None = None) -> list[Event]: ...

    def get_anomalies(self) -> list[models.Anomaly]: ...

    def get_webhooks(self) -> list[models.Webhook]: ...

    def get_ledger_entries(self) -> list[LedgerEntry]: ...

    def get_refunds(self, payment_id: str) -> list[models.Refund]: ...

    def get_disputes(self, payment_id: str) -> list[models.Dispute]: ...

    def get_refundable_amount(self, payment_id: str) -> int: ...

    def get_checkout_token(self) -> str | None: ...

    def can_pay(self) -> bool: ...
