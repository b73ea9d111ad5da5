"""Converts intents, charges and refunds to reports. An intent is a gateway order, a charge an attempt."""

import re
from collections.abc import Container, Sequence
from datetime import datetime

from msgspec.structs import replace

from paystate.domain.core.enums import PaymentStatus, RefundStatus
from paystate.domain.reports.models import PaymentReport, RefundReport, Report
from paystate.gateways.parsing import sanitize_text
from paystate.gateways.stripe.amounts import from_stripe_amount
from paystate.gateways.stripe.entities import (
    Charge,
    Id,
    Intent,
    Refund,
    get_id,
    parse_optional,
    parse_text,
    parse_time,
)

REFUND_METADATA_KEY = "paystate_refund_id"
"""The metadata key that stores the Paystate refund id."""
_REFUND_ID = re.compile("ref_[0-9a-f]{32}")

# None means that the intent requires customer action. No funds are in flight, and a retry uses the same
# intent, so an abandoned 3-D Secure challenge does not block the order.
_INTENT_STATUSES = {
    "requires_payment_method": None,
    "requires_confirmation": None,
    "requires_action": None,
    "requires_source": None,
    "requires_source_action": None,
    "processing": PaymentStatus.PENDING,
    "requires_capture": PaymentStatus.AUTHORIZED,
    "succeeded": PaymentStatus.CAPTURED,
    "canceled": PaymentStatus.VOIDED,
}
_CHARGE_STATUSES = {
    "pending": PaymentStatus.PENDING,
    "succeeded": PaymentStatus.CAPTURED,
    "failed": PaymentStatus.FAILED,
}
_REFUND_STATUSES = {
    None: RefundStatus.PENDING,
    "pending": RefundStatus.PENDING,
    "requires_action": RefundStatus.PENDING,
    "succeeded": RefundStatus.SUCCEEDED,
    "failed": RefundStatus.FAILED,
    "canceled": RefundStatus.FAILED,
}
_DELAYED_METHODS = frozenset(
    {"ach_debit", "acss_debit", "au_becs_debit", "bacs_debit"}
    | {"nz_bank_account", "sepa_debit", "sofort", "us_bank_account"}
    | {"boleto", "customer_balance", "konbini", "multibanco", "oxxo"}
)
# The customer completes these outside the checkout over days, and Stripe may have no charge until then.
_DELAYED_ACTION_METHODS = {
    "boleto_display_details": "boleto",
    "display_bank_transfer_instructions": "customer_balance",
    "konbini_display_details": "konbini",
    "multibanco_display_details": "multibanco",
    "oxxo_display_details": "oxxo",
    "verify_with_microdeposits": None,
}
# After these errors, `latest_charge` may belong to an earlier attempt.
_ERRORS_WITHOUT_CHARGE = (
    "payment_intent_authentication_failure",
    "payment_intent_payment_attempt_expired",
    "payment_method_microdeposit_",
)


def get_embedded_charges(intent: Intent) -> list[Charge]:
    """Return the charges embedded in `intent`, newest first."""
    if intent.charges:
        return intent.charges.data
    return [intent.latest_charge] if isinstance(intent.latest_charge, Charge) else []


def build_intent_reports(
    intent: Intent, charges: Sequence[Charge], occurred_at: datetime | None = None
) -> list[Report]:
    """Build one report per attempt, oldest first. `occurred_at` is the time of the last status change."""
    is_legacy = intent.charges is not None
    attempts: dict[str | None, PaymentReport] = {
        charge.id: build_charge_report(charge, intent=intent, may_include_release=is_legacy)
        for charge in reversed(charges)
    }
    action = parse_text(intent.next_action, "type")
    if intent.status == "requires_action" and action in _DELAYED_ACTION_METHODS:
        # The report has no id, so that the later charge is bound to the same attempt.
        report = _build_current_attempt_report(intent, PaymentStatus.PENDING, None, None, occurred_at)
        method = _DELAYED_ACTION_METHODS[action]
        return [*attempts.values(), replace(report, method=method, is_delayed_method=True)]
    status = _INTENT_STATUSES.get(intent.status, PaymentStatus.PENDING)
    latest_id = _get_latest_attempt_id(intent, charges) if status else _get_failed_attempt_id(intent, charges)
    if status or latest_id:
        is_declined = latest_id in attempts and attempts[latest_id].status is PaymentStatus.FAILED
        if is_declined and status in (PaymentStatus.PENDING, PaymentStatus.VOIDED):
            # The latest charge has failed, so this status belongs to an attempt with no charge.
            latest_id = None
        attempts[latest_id] = _build_current_attempt_report(
            intent, status or PaymentStatus.FAILED, latest_id, attempts.get(latest_id), occurred_at
        )
    return list(attempts.values())


def _get_latest_attempt_id(intent: Intent, charges: Sequence[Charge]) -> str | None:
    return get_id(intent.latest_charge or next(iter(charges), None))


def _get_failed_attempt_id(intent: Intent, charges: Sequence[Charge]) -> str | None:
    error = intent.last_payment_error
    if not isinstance(error, dict):
        return None
    # Only card errors include a charge id.
    charge_id: str | None = parse_optional(Id, error, "charge")
    if not (parse_text(error, "code") or "").startswith(_ERRORS_WITHOUT_CHARGE):
        charge_id = charge_id or _get_latest_attempt_id(intent, charges)
    # A failure needs a unique id. Otherwise it would also match every later attempt.
    return charge_id or f"{intent.id}:{parse_optional(Id, error, 'payment_method', 'id') or 'failed'}"


def _build_current_attempt_report(
    intent: Intent,
    status: PaymentStatus,
    attempt_id: str | None,
    charge: PaymentReport | None,
    occurred_at: datetime | None,
) -> PaymentReport:
    currency = intent.currency.upper()
    amount = _get_intent_amount(intent, status)
    if status is PaymentStatus.FAILED:
        error = intent.last_payment_error
        reason = parse_text(error, "message") or parse_text(error, "code")
    else:
        reason = parse_text(intent.cancellation_reason)
    method = charge.method if charge else None
    possible_methods = [method] if method else parse_optional(list[str], intent.payment_method_types) or []
    charge = charge if charge and charge.status is status else None
    occurred_at = occurred_at or (charge.occurred_at if charge else None)
    if occurred_at is None and status is not PaymentStatus.CAPTURED:
        occurred_at = parse_time(intent.canceled_at) or parse_time(intent.created)
    return PaymentReport(
        gateway_order_id=intent.id,
        gateway_payment_id=attempt_id,
        status=status,
        amount=None if amount is None else from_stripe_amount(amount, currency),
        amount_discount=None if amount is None else 0,
        amount_surcharge=None if amount is None else 0,
        amount_refunded=charge.amount_refunded if charge else None,
        currency=currency,
        occurred_at=occurred_at,
        reason=reason,
        method=method,
        is_delayed_method=status is PaymentStatus.PENDING
        and not _DELAYED_METHODS.isdisjoint(possible_methods),
        unknown_status=get_unknown_status(intent.status, _INTENT_STATUSES),
    )


def _get_intent_amount(intent: Intent, status: PaymentStatus) -> int | None:
    if status is PaymentStatus.AUTHORIZED:
        return intent.amount_capturable or intent.amount
    if status is not PaymentStatus.CAPTURED:
        return None
    if intent.amount_received is None and intent.capture_method != "manual":
        return intent.amount
    return intent.amount_received


def build_charge_report(
    charge: Charge,
    occurred_at: datetime | None = None,
    *,
    intent: Intent | None = None,
    is_expired: bool = False,
    may_include_release: bool = False,
) -> PaymentReport:
    """Build a report. With `may_include_release`, `amount_refunded` counts an uncaptured remainder."""
    if isinstance(charge.payment_intent, Intent):
        intent = charge.payment_intent
    status, amount = _CHARGE_STATUSES.get(charge.status, PaymentStatus.PENDING), None
    amount_refunded = 0
    if status is PaymentStatus.CAPTURED:
        if charge.paid is False:
            status = PaymentStatus.PENDING
        elif charge.captured:
            amount = charge.amount if charge.amount_captured is None else charge.amount_captured
            released_amount = max(charge.amount - amount, 0) if may_include_release else 0
            amount_refunded = (charge.amount_refunded or 0) - released_amount
        elif is_expired or charge.refunded is True or (intent and intent.status == "canceled"):
            status = PaymentStatus.VOIDED
        else:
            status, amount = PaymentStatus.AUTHORIZED, charge.amount
    currency = charge.currency.upper()
    method = parse_text(charge.payment_method_details, "type")
    reason = parse_text(charge.failure_message) or parse_text(charge.failure_code)
    return PaymentReport(
        gateway_order_id=get_id(intent or charge.payment_intent),
        gateway_payment_id=charge.id,
        status=status,
        amount=None if amount is None else from_stripe_amount(amount, currency),
        amount_discount=None if amount is None else 0,
        amount_surcharge=None if amount is None else 0,
        amount_refunded=from_stripe_amount(amount_refunded, currency) if amount_refunded > 0 else None,
        currency=currency,
        occurred_at=occurred_at or _get_status_time(charge, status, intent, method),
        reason="expired" if is_expired else reason,
        method=method,
        is_delayed_method=method in _DELAYED_METHODS,
        unknown_status=get_unknown_status(charge.status, _CHARGE_STATUSES),
    )


def _get_status_time(
    charge: Charge, status: PaymentStatus, intent: Intent | None, method: str | None
) -> datetime | None:
    """Return when `charge` reached `status`. `charge.created` is not the time of a later capture."""
    is_manual_capture = intent is not None and intent.capture_method == "manual"
    if status is PaymentStatus.CAPTURED and (is_manual_capture or method in _DELAYED_METHODS):
        return parse_time(charge.balance_transaction, "created")
    canceled_at = parse_time(intent.canceled_at) if intent and status is PaymentStatus.VOIDED else None
    return canceled_at or parse_time(charge.created)


def get_paystate_refund_id(refund: Refund) -> str | None:
    refund_id = parse_text(refund.metadata, REFUND_METADATA_KEY)
    return refund_id if refund_id and _REFUND_ID.fullmatch(refund_id) else None


def build_refund_report(
    refund: Refund,
    occurred_at: datetime | None = None,
    *,
    intent_id: str | None = None,
    may_be_release: bool = False,
) -> RefundReport | PaymentReport:
    currency = refund.currency.upper()
    intent_id, created_at = refund.payment_intent or intent_id, parse_time(refund.created)
    if refund.reason == "expired_uncaptured_charge":
        return PaymentReport(
            gateway_order_id=intent_id,
            gateway_payment_id=get_id(refund.charge),
            status=PaymentStatus.VOIDED,
            occurred_at=occurred_at or created_at,
            reason="expired",
        )
    status = _REFUND_STATUSES.get(refund.status, RefundStatus.PENDING)
    refund_id = get_paystate_refund_id(refund)
    if status is RefundStatus.FAILED:
        occurred_at = parse_time(refund.failure_balance_transaction, "created") or occurred_at
        reason = parse_text(refund.failure_reason) or refund.status
    else:
        # Stripe debits a refund at its creation. A later event may only add the bank's reference.
        occurred_at, reason = created_at or occurred_at, parse_text(refund.reason)
    return RefundReport(
        gateway_order_id=intent_id,
        gateway_payment_id=get_id(refund.charge),
        gateway_refund_id=refund.id,
        refund_id=refund_id,
        status=status,
        amount=from_stripe_amount(refund.amount, currency),
        currency=currency,
        occurred_at=occurred_at,
        reason=reason,
        bank_reference=_get_bank_reference(refund),
        may_be_release=may_be_release and refund_id is None,
        unknown_status=get_unknown_status(refund.status, _REFUND_STATUSES),
    )


def _get_bank_reference(refund: Refund) -> str | None:
    destinations = parse_optional(dict, refund.destination_details) or {}
    return next(filter(None, (parse_text(details, "reference") for details in destinations.values())), None)


def get_unknown_status(status: str | None, known_statuses: Container[str | None]) -> str | None:
    return None if status in known_statuses else sanitize_text(status) or "(blank)"
