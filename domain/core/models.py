"""The mutable records of an order. Each is a table row, with one field for each column."""

from datetime import datetime
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from paystate.domain.core.enums import (
    CANCELLED_ORDER,
    AnomalyKind,
    CaptureMode,
    DisputeKind,
    DisputeStatus,
    ImportRestriction,
    LatePayment,
    OrderStatus,
    Outcome,
    PaymentStatus,
    RefundOrigin,
    RefundStatus,
)
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.reports.models import Report

EXTERNAL = "external"
"""The gateway of payments that are collected outside Paystate, and change only through reports."""
SANDBOX = "sandbox"
"""The built-in gateway for test payments."""
SYSTEM = "system"
"""The source of changes that Paystate initiates."""


class Record(Struct, kw_only=True, gc=False):
    id: str


class Order(Record, kw_only=True):
    """An amount that a customer is asked to pay."""

    owner: str
    reference: str
    fingerprint: str
    """The hash of the creation input, which distinguishes a retry from a reused reference."""
    status: OrderStatus = OrderStatus.PENDING_PAYMENT
    version: int = 0
    amount: int
    currency: str
    capture_mode: CaptureMode = CaptureMode.AUTOMATIC
    late_payment: LatePayment = LatePayment.ACCEPT
    customer_id: str | None = None
    customer_email: str | None = None
    customer_phone: str | None = None
    metadata: Any = None
    return_url: str | None = None
    created_at: datetime
    hold_until: datetime
    expires_at: datetime
    paid_by: str | None = None
    paid_at: datetime | None = None
    was_paid: bool = False
    was_refunded: bool = False
    hold_released: bool = False
    is_expired: bool = False
    """`expires_at` has passed, and every gateway order has had its final poll."""
    timeout_status: OrderStatus | None = None
    due_at: datetime | None = None
    """When the scheduler next applies timeouts to the order."""
    is_erased: bool = False
    """The customer's personal data has been erased."""
    description: str | None = None
    customer_name: str | None = None
    amount_credited: int = 0
    """The total credit of the parts that an unpaid order holds."""
    are_parts_summed: bool = True
    """False on an order that predates part payments, until its next capture or acceptance."""
    is_fulfillable: bool = False
    """The order is paid, unfulfilled, and its funds are not in doubt."""
    gateways: tuple[str, ...] | None = None
    """The accounts that the order is limited to, in checkout order. None allows all of the owner's."""
    imported_at: datetime | None = None
    import_restriction: ImportRestriction | None = None

    @property
    def requires_payment(self) -> bool:
        return not (self.paid_by or self.was_refunded or self.status in CANCELLED_ORDER) and self.amount > 0

    @property
    def amount_due(self) -> int:
        return self.amount - self.amount_credited if self.requires_payment else 0

    def is_paid_by(self, payment: Payment) -> bool:
        """Return whether `payment` is one of the paying attempts. `paid_by` is the last of them."""
        return payment.id == self.paid_by or payment.pays_as_part


class Payment(Record, kw_only=True):
    """One attempt to pay an order."""

    order_id: str
    first_attempt_id: str
    """The id of the first attempt on the same gateway order."""
    status: PaymentStatus = PaymentStatus.CREATED
    version: int = 0
    """The order's version at this attempt's newest event."""
    gateway: str
    gateway_order_id: str | None = None
    gateway_payment_id: str | None = None
    amount: int
    currency: str
    amount_authorized: int = 0
    amount_captured: int = 0
    amount_reserved: int = 0
    """The total of refunds that are neither failed nor withdrawn."""
    amount_refunded: int = 0
    amount_disputed: int = 0
    amount_lost: int = 0
    method: str | None = None
    bank_reference: str | None = None
    failure_reason: str | None = None
    created_at: datetime
    pending_since: datetime | None = None
    captured_at: datetime | None = None
    reported_at: datetime | None = None
    """When the latest report of the current status occurred."""
    capture_requested: int | None = None
    void_requested: bool = False
    release_id: str | None = None
    """The id of the gateway refund that only released the uncaptured remainder."""
    is_delayed_method: bool = False
    late: bool = False
    accepted: bool = False
    corrected: bool = False
    timed_out: bool = False
    is_capture_unconfirmed: bool = False
    """The only evidence of the capture is a report that could also describe an authorization."""
    amount_discount: int = 0
    amount_surcharge: int = 0
    is_discount_stated: bool = False
    is_surcharge_stated: bool = False
    """A report of the capture has stated the value, so only a fresh poll can change it."""
    is_part: bool = False
    """The attempt asked for less than the order's amount."""
    pays_as_part: bool = False
    """The capture pays the order together with `Order.paid_by`."""
    amount_excluded: int = 0
    """The share of the credit that is not a sale: an excess, or a reversal before `paid_at`."""
    amount_refunded_reported: int = 0
    """The highest refunded total that the gateway has reported."""
    id_used_by: str | None = None
    """Another order with this `external` payment id. The capture has no credit until it is accepted."""

    def calculate_credit(self, amount_charged: int) -> int:
        """Return how much of the order a charge of `amount_charged` pays for."""
        return amount_charged + self.amount_discount - self.amount_surcharge

    @property
    def amount_net(self) -> int:
        return self.amount_captured - self.amount_refunded - self.amount_disputed - self.amount_lost

    @property
    def amount_remaining(self) -> int:
        """The captured amount minus active refunds and lost chargebacks. It can be negative."""
        return self.amount_captured - self.amount_reserved - self.amount_lost

    @property
    def is_fully_refunded(self) -> bool:
        """Whether refunds, including unfinished ones, and lost chargebacks cover the captured amount."""
        return self.amount_remaining <= 0


class GatewayOrder(Record, kw_only=True):
    """An order or intent at a gateway, with its polling state. Its id is that of its first attempt."""

    order_id: str
    gateway: str
    gateway_order_id: str | None = None
    client_params: dict[str, Any] | None = None
    close_requested: bool = False
    closed: bool = False
    last_checked_at: datetime | None = None
    next_check_at: datetime | None = None
    priority: int = 0
    poll_count: int = 0
    """The index into the poll intervals."""
    failure_count: int = 0
    polls_requested: int = 0
    polls_completed: int = 0
    """A poll request is completed only by a fetch that started after it."""
    leased_until: datetime | None = None
    expires_at: datetime | None = None
    """When the gateway stops accepting payments for it, if it ever does."""


class Refund(Record, kw_only=True):
    """A refund of all or part of a captured payment."""

    order_id: str
    payment_id: str
    status: RefundStatus = RefundStatus.REQUESTED
    version: int = 0
    origin: RefundOrigin
    amount: int
    reason: str | None = None
    failure_reason: str | None = None
    gateway_refund_id: str | None = None
    bank_reference: str | None = None
    created_at: datetime
    succeeded_at: datetime | None = None
    is_sendable: bool = False
    """Nothing blocks sending the refund, or it has been sent."""
    approved: bool = False
    group_id: str | None = None
    """If a command may make several refunds, the id of its first."""
    reduces_sale: bool = False
    """It was requested from a paying attempt, so it does not return `Payment.amount_excluded`."""
    reference: str | None = None
    """The id under which the gateway knows the refund, if that is not `id`."""
    may_be_reversal: bool = False
    """The gateway reports the payout of a chargeback identically to this refund."""

    @property
    def gateway_reference(self) -> str:
        return self.reference or self.id


class Dispute(Record, kw_only=True):
    """An inquiry or a chargeback on a captured payment."""

    order_id: str
    payment_id: str
    status: DisputeStatus
    version: int = 0
    kind: DisputeKind
    amount: int
    gateway_dispute_id: str
    reason: str | None = None
    respond_by: datetime | None = None
    created_at: datetime
    reported_at: datetime | None = None
    opened_at: datetime
    """When its first report occurred."""
    changed_at: datetime
    """When its status, kind or amount last changed at the gateway."""
    alerted_deadline: datetime | None = None
    """The value of `respond_by` that needs no further anomaly."""


class Anomaly(Record, kw_only=True):
    """An irregularity. An open anomaly requires an operator; a closed one is informational."""

    kind: AnomalyKind
    message: str
    """The neutral rendering of `code` and `parameters`."""
    open: bool
    key: str | None = None
    """Identifies the subject. With `kind`, `code` and `parameters` it deduplicates anomalies."""
    order_id: str | None = None
    payment_id: str | None = None
    webhook_id: str | None = None
    source: str
    created_at: datetime
    resolved_at: datetime | None = None
    resolved_by: str | None = None
    resolution: str | None = None
    code: MessageCode
    parameters: dict[str, Any]

    @classmethod
    def from_message(cls, message: Message, **fields: Any) -> Self:
        return cls(message=message.render(), code=message.code, parameters=message.parameters, **fields)

    # A settlement mismatch belongs to no order, so it names its subjects in `parameters`.
    @property
    def related_order_id(self) -> str | None:
        return self.order_id or self._get_settlement_subject("order_id")

    @property
    def related_payment_id(self) -> str | None:
        return self.payment_id or self._get_settlement_subject("payment_id")

    @property
    def settlement_id(self) -> str | None:
        return self._get_settlement_subject("settlement_id")

    def _get_settlement_subject(self, name: str) -> str | None:
        return self.parameters.get(name) if self.kind is AnomalyKind.SETTLEMENT_MISMATCH else None

    def get_message(self) -> Message:
        return Message(self.code, self.parameters)

    def set_message(self, message: Message) -> None:
        if message != self.get_message():
            self.message, self.code, self.parameters = message.render(), message.code, message.parameters


class ParkedReport(Record, kw_only=True):
    """A report that cannot be applied yet. It has no order while no attempt matches it."""

    order_id: str | None = None
    payment_id: str | None = None
    gateway: str
    report: Report
    source: str
    source_event_id: str | None = None
    webhook_id: str | None = None
    exceeds_capture: bool = False
    attempt_count: int = 0
    due_at: datetime | None = None
    """None after the last scheduled retry. The report is still retried whenever its order changes."""
    created_at: datetime

    @property
    def gateway_ref(self) -> str:
        return self.report.gateway_order_id or self.report.gateway_payment_id or ""


class Webhook(Record, kw_only=True):
    """One inbound delivery from a gateway. Its body is stored separately, as bytes."""

    gateway: str
    event_id: str | None = None
    event_type: str | None = None
    order_id: str | None = None
    outcome: Outcome = Outcome.PARKED
    digest: str | None = None
    """The hash of the body. Only the first processed delivery of a body has it."""
    received_at: datetime
    retry_at: datetime | None = None
    contacts: str | None = None
    """The email addresses and phone numbers in the body, separated by spaces."""


class OrderAggregate(Struct):
    """An order with every record that a command needs. Lists are sorted oldest first."""

    order: Order
    payments: list[Payment] = []
    gateway_orders: list[GatewayOrder] = []
    refunds: list[Refund] = []
    disputes: list[Dispute] = []
    anomalies: list[Anomaly] = []
    """Only anomalies with a key are loaded. The others are informational."""
    parked: list[ParkedReport] = []

    def get_records(self) -> list[Record]:
        return [
            self.order,
            *self.payments,
            *self.gateway_orders,
            *self.refunds,
            *self.disputes,
            *self.anomalies,
            *self.parked,
        ]

    def copy(self) -> Self:
        lists = (self.payments, self.gateway_orders, self.refunds, self.disputes, self.anomalies, self.parked)
        copies: list[list[Any]] = [list(map(replace, records)) if records else [] for records in lists]
        return type(self)(replace(self.order), *copies)

    def get_payment(self, id: str | None) -> Payment:
        return next(payment for payment in self.payments if payment.id == id)

    def get_refund(self, id: str | None) -> Refund:
        return next(refund for refund in self.refunds if refund.id == id)

    def get_gateway_order(self, id: str | None) -> GatewayOrder:
        return next(gateway_order for gateway_order in self.gateway_orders if gateway_order.id == id)

    def find_gateway_order(self, payment: Payment) -> GatewayOrder | None:
        return next(
            (
                gateway_order
                for gateway_order in self.gateway_orders
                if gateway_order.id == payment.first_attempt_id
            ),
            None,
        )

    def get_attempts(self, first_attempt_id: str) -> list[Payment]:
        return [payment for payment in self.payments if payment.first_attempt_id == first_attempt_id]
