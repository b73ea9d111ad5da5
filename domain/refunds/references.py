"""References: the ids under which gateways know Paystate's refunds.

A reference is derived from values that survive a database restore. A request that is repeated after one
therefore finds its refund at the gateway, instead of making another.
"""

from itertools import count

from paystate.domain.core.enums import RefundStatus
from paystate.domain.core.ids import IdPrefix, compute_fingerprint, format_id
from paystate.domain.core.index import REQUEST_PREFIX_LENGTH
from paystate.domain.core.models import Payment
from paystate.domain.payments.captures import Capture

_REFERENCE_LENGTH = 36


def build_request_prefix(request_key: str) -> str:
    """Return the prefix of every reference of a request. `request_key` includes the caller's name."""
    return format_id(IdPrefix.REFUND, compute_fingerprint("request", request_key))[:REQUEST_PREFIX_LENGTH]


def build_requested_reference(request_prefix: str, payment: Payment) -> str:
    return (request_prefix + compute_fingerprint(_get_stable_id(payment)))[:_REFERENCE_LENGTH]


def build_automatic_reference(capture: Capture) -> str:
    """Return the first unused reference in the sequence of `capture`. A withdrawn refund uses none."""
    used = {refund.reference for refund in capture.refunds if refund.status is not RefundStatus.WITHDRAWN}
    references = (
        format_id(IdPrefix.REFUND, compute_fingerprint("automatic", _get_stable_id(capture.payment), number))
        for number in count(1)
    )
    return next(reference for reference in references if reference not in used)


def _get_stable_id(payment: Payment) -> str:
    # A restore may lose the attempt, which is then recreated under another id.
    return payment.gateway_payment_id or payment.id
