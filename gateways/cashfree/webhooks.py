"""Parses Cashfree's webhooks, versions 2022-09-01 to 2025-01-01."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from paystate.domain.reports.models import Report
from paystate.gateways.base import ParsedWebhook
from paystate.gateways.cashfree.entities import (
    DisputedOrder,
    DisputeEntity,
    PaymentEntity,
    RefundEntity,
)
from paystate.gateways.parsing import Id, NumericOrTextId, decode_json, sanitize_text


class _Event(Struct):
    type: str
    event_time: Any = None
    data: Raw = Raw(b"null")


class _PaidOrder(Struct):
    order_id: Id
    order_amount: Decimal
    order_currency: str


class _PaymentData(Struct):
    order: _PaidOrder
    payment: PaymentEntity
    error_details: Any = None

    def to_reports(self, event_time: object) -> Sequence[Report]:
        payment, order = self.payment, self.order
        payment.order_amount, payment.order_currency = order.order_amount, order.order_currency
        payment.error_details = payment.error_details or self.error_details
        return payment.to_reports(order.order_id, event_time)


class _RefundData(Struct):
    refund: RefundEntity

    def to_reports(self, event_time: object) -> Sequence[Report]:
        return self.refund.to_reports(event_time)


class _AutoRefundData(Struct):
    auto_refund: RefundEntity

    def to_reports(self, event_time: object) -> Sequence[Report]:
        return self.auto_refund.to_reports(event_time, is_automatic=True)


class _DisputeData(Struct):
    dispute: DisputeEntity
    order_details: DisputedOrder

    def to_reports(self, event_time: object) -> Sequence[Report]:
        self.dispute.order_details = self.order_details
        return self.dispute.to_reports(event_time)


class _ClosedDisputeData(_DisputeData):
    def to_reports(self, event_time: object) -> Sequence[Report]:
        self.dispute.resolved_at = self.dispute.resolved_at or event_time
        return super().to_reports(event_time)


class _Settlement(Struct):
    settlement_id: NumericOrTextId | None = None
    cf_settlement_id: NumericOrTextId | None = None


class _SettlementData(Struct):
    settlement: _Settlement


_EVENT_DECODER = Decoder(_Event)
_SETTLEMENT_DECODER = Decoder(_SettlementData)
_SETTLEMENT_EVENTS = {f"SETTLEMENT_{outcome}" for outcome in ("INITIATED", "SUCCESS", "FAILED", "REVERSED")}
_DATA_DECODERS: dict[str, Decoder[Any]] = {
    **{
        f"PAYMENT_{outcome}_WEBHOOK": Decoder(_PaymentData)
        for outcome in ("SUCCESS", "FAILED", "USER_DROPPED")
    },
    "REFUND_STATUS_WEBHOOK": Decoder(_RefundData),
    "AUTO_REFUND_STATUS_WEBHOOK": Decoder(_AutoRefundData),
    **{f"DISPUTE_{action}": Decoder(_DisputeData) for action in ("CREATED", "UPDATED")},
    "DISPUTE_CLOSED": Decoder(_ClosedDisputeData),
}


def parse_event(body: bytes, event_id: str | None, *, can_fetch: bool) -> ParsedWebhook:
    """Parse a webhook. With `can_fetch`, a poll confirms each capture that the body does not state."""
    event = decode_json(_EVENT_DECODER, body)
    event_type = sanitize_text(event.type)
    if event.type in _SETTLEMENT_EVENTS:
        settlement = decode_json(_SETTLEMENT_DECODER, bytes(event.data)).settlement
        if not (settlement_id := settlement.settlement_id or settlement.cf_settlement_id):
            raise ValueError(f"Event {event.type} has no settlement_id.")
        return ParsedWebhook(event_id, event_type, None, [], (str(settlement_id),))
    decoder = _DATA_DECODERS.get(event.type)
    if decoder is None:
        return ParsedWebhook(event_id, event_type, None, [])
    data = decode_json(decoder, bytes(event.data))
    if isinstance(data, _PaymentData) and not can_fetch:
        data.payment.infer_is_captured()
    return ParsedWebhook(event_id, event_type, None, list(data.to_reports(event.event_time)))
