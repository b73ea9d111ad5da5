"""Loads the orders that a principal may read, with the history that the GraphQL selection needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from operator import attrgetter

from paystate.db.core.pagination import Page
from paystate.db.core.scope import get_scope
from paystate.db.orders.snapshots import Include, Snapshot, load_snapshots
from paystate.domain.auth import Permission, Principal
from paystate.domain.core import models
from paystate.domain.events import Event
from paystate.domain.ledger import LedgerEntry
from paystate.domain.orders.eligibility import can_pay
from paystate.domain.payments.captures import Capture, get_captures
from paystate.domain.settlements.models import PaymentSettlement
from paystate.resolvers.core.context import Context, Info
from paystate.resolvers.execution.schema import get_selected_fields
from paystate.schema.anomalies import Anomaly, build_anomaly
from paystate.schema.disputes import Dispute
from paystate.schema.orders import Order, build_order
from paystate.schema.payments import Payment, build_payment
from paystate.schema.refunds import Refund

_INCLUDES_BY_FIELD = {
    "Order.events": Include.EVENTS,
    "Payment.events": Include.EVENTS,
    "Order.anomalies": Include.ANOMALIES,
    "Order.webhooks": Include.WEBHOOKS,
    "Anomaly.webhook": Include.WEBHOOKS,
    "Webhook.body": Include.BODIES,
    "Order.ledgerEntries": Include.LEDGER,
    "Payment.fee": Include.SETTLEMENTS,
    "Payment.feeTax": Include.SETTLEMENTS,
    "Payment.feeCurrency": Include.SETTLEMENTS,
    "Payment.settlement": Include.SETTLEMENTS,
}


class OrderLoader:
    """Implements `schema.core.loaders.OrderView`. Each index is built on first use.

    `history` may be newer than `aggregate`. Its events and ledger entries are truncated to that version.
    """

    def __init__(
        self,
        context: Context,
        principal: Principal,
        aggregate: models.OrderAggregate,
        history: Snapshot | None = None,
    ) -> None:
        self.aggregate = aggregate
        self.templates = context.templates
        self.cursor_cipher = context.services.cursor_cipher
        self._services = context.services
        self._principal = principal
        self._history = aggregate if isinstance(aggregate, Snapshot) else history

    def build_order(self) -> Order:
        return build_order(self)

    def build_payment(self, id: str | None) -> Payment | None:
        return build_payment(self, id)

    def build_refund(self, id: str | None) -> Refund | None:
        row = _find_by_id(self.aggregate.refunds, id)
        return Refund(row=row, view=self) if row else None

    def build_dispute(self, id: str | None) -> Dispute | None:
        row = _find_by_id(self.aggregate.disputes, id)
        return Dispute(row=row, view=self) if row else None

    def build_anomaly(self, id: str | None) -> Anomaly | None:
        row = _find_by_id(self.get_anomalies(), id)
        return build_anomaly(self, row) if row else None

    def get_events(self, payment_id: str | None = None) -> list[Event]:
        return self._events_by_subject[payment_id] if payment_id else self._events

    def get_anomalies(self) -> list[models.Anomaly]:
        return self._history.all_anomalies if self._history else []

    def get_webhooks(self) -> list[models.Webhook]:
        return list(self._webhooks.values())

    def get_ledger_entries(self) -> list[LedgerEntry]:
        entries = self._history.ledger_entries if self._history else []
        return [entry for entry in entries if entry.version <= self.aggregate.order.version]

    def find_payment(self, id: str | None) -> models.Payment | None:
        return self._payments.get(id)

    def find_webhook(self, id: str | None) -> models.Webhook | None:
        return self._webhooks.get(id)

    def find_settlement(self, payment_id: str) -> PaymentSettlement | None:
        return self._settlements.get(payment_id)

    def can_read_settlements(self) -> bool:
        return self._principal.has_permission(Permission.READ_SETTLEMENTS)

    def get_refunds(self, payment_id: str) -> list[models.Refund]:
        return self._refunds_by_payment[payment_id]

    def get_disputes(self, payment_id: str) -> list[models.Dispute]:
        return self._disputes_by_payment[payment_id]

    def get_refundable_amount(self, payment_id: str) -> int:
        capture = self._captures.get(payment_id)
        return capture.amount_refundable if capture else 0

    def get_checkout_token(self) -> str | None:
        return self._checkout_token if self._principal.has_permission(Permission.SELL) else None

    def can_pay(self) -> bool:
        return can_pay(self.aggregate.order, self._services.clock.now())

    @cached_property
    def _checkout_token(self) -> str:
        return self._services.authenticator.issue_checkout_token(self.aggregate.order)

    @cached_property
    def _events(self) -> list[Event]:
        return self._history.events[: self.aggregate.order.version] if self._history else []

    @cached_property
    def _events_by_subject(self) -> dict[str, list[Event]]:
        return _group_by(self._events, attrgetter("subject_id"))

    @cached_property
    def _payments(self) -> dict[str | None, models.Payment]:
        return {payment.id: payment for payment in self.aggregate.payments}

    @cached_property
    def _webhooks(self) -> dict[str | None, models.Webhook]:
        return {webhook.id: webhook for webhook in self._history.webhooks} if self._history else {}

    @cached_property
    def _settlements(self) -> dict[str, PaymentSettlement]:
        return {row.payment_id: row for row in self._history.settlements} if self._history else {}

    @cached_property
    def _refunds_by_payment(self) -> dict[str, list[models.Refund]]:
        return _group_by(self.aggregate.refunds, attrgetter("payment_id"))

    @cached_property
    def _disputes_by_payment(self) -> dict[str, list[models.Dispute]]:
        return _group_by(self.aggregate.disputes, attrgetter("payment_id"))

    @cached_property
    def _captures(self) -> dict[str, Capture]:
        return get_captures(self.aggregate)


def get_includes(info: Info, principal: Principal) -> Include:
    """Return the history that the selection needs. Webhook bodies require READ_WEBHOOKS."""
    return _compute_includes(get_selected_fields(info), principal.has_permission(Permission.READ_WEBHOOKS))


async def load_orders(
    info: Info, principal: Principal, order_ids: Iterable[str | None]
) -> dict[str, OrderLoader]:
    """Return a loader by order id, omitting the orders that `principal` may not read."""
    context = info.context
    ids = [
        order_id for order_id in set(order_ids) if order_id and (principal.role or order_id == principal.name)
    ]
    snapshots = await load_snapshots(
        context.services.database, ids, get_includes(info, principal), get_scope(principal)
    )
    return {order_id: OrderLoader(context, principal, snapshot) for order_id, snapshot in snapshots.items()}


async def load_order(info: Info, principal: Principal, order_id: str | None) -> OrderLoader | None:
    return (await load_orders(info, principal, [order_id])).get(order_id or "")


async def load_nodes[Node](
    info: Info, principal: Principal, page: Page, build_node: Callable[[OrderLoader, str], Node | None]
) -> list[Node]:
    """Load the order of each item in `page`, and build the item's node from it."""
    loaders = await load_orders(info, principal, (item.order_id for item in page.items))
    return [node for item in page.items if (node := build_node(loaders[item.order_id or ""], item.cursor.id))]


@lru_cache(maxsize=256)
def _compute_includes(fields: frozenset[str], can_read_bodies: bool) -> Include:
    includes = Include.NONE
    for field in fields & _INCLUDES_BY_FIELD.keys():
        includes |= _INCLUDES_BY_FIELD[field]
    return includes if can_read_bodies else includes & ~Include.BODIES


def _find_by_id[R: models.Record](rows: list[R], id: str | None) -> R | None:
    return next((row for row in rows if row.id == id), None)


def _group_by[T](rows: list[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups
