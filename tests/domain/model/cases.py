"""Sets of steps that can occur on one order, in any order and any number of times."""

from dataclasses import dataclass

from paystate.domain.core.enums import LatePayment
from tests.domain.harness import build_dispute_report, build_payment_report, build_refund_report
from tests.domain.model.order import AttemptModel, OrderModel
from tests.domain.model.steps import Cancel, PassDeadline, Receive, SettleAutomaticRefunds


@dataclass(frozen=True)
class Case:
    requested_amounts: dict
    """The `amount` of each attempt's paymentStart, by attempt name. None requests the whole order."""
    steps: list
    late_payment: LatePayment = LatePayment.ACCEPT

    def create_model(self):
        attempts = {name: AttemptModel(amount) for name, amount in self.requested_amounts.items()}
        return OrderModel(attempts, refunds_late_payments=self.late_payment is LatePayment.REFUND)


def build_capture(name, amount, discount=0, surcharge=0, *, is_polled=False):
    amounts = {"amount_discount": discount, "amount_surcharge": surcharge}
    report = build_payment_report("CAPTURED", name, amount, at=1 + "ABC".index(name), **amounts)
    return Receive(report, is_polled)


def build_refund(name, status, amount, at):
    return Receive(build_refund_report(status, amount, f"r{name}", name, at=at))


def build_chargeback(name, status, amount, at):
    return Receive(build_dispute_report(status, amount, f"d{name}", name, at=at))


CANCEL, SETTLE = Cancel(), SettleAutomaticRefunds()
RELEASE_HOLD, EXPIRE = PassDeadline(is_expiry=False), PassDeadline(is_expiry=True)

CASES = {
    "exact_parts": Case(
        {"A": 5_000, "B": 3_000, "C": 2_000},
        [
            build_capture("A", 4_500, discount=500),
            build_capture("B", 3_070, surcharge=70),
            build_capture("C", 2_000),
            build_refund("A", "SUCCEEDED", 1_000, at=10),
            build_refund("A", "FAILED", 1_000, at=20),
            CANCEL,
        ],
    ),
    "authorized_part": Case(
        {"A": 6_000, "B": 4_000},
        [
            *[
                Receive(build_payment_report(status, "A", 6_000))
                for status in ("PENDING", "AUTHORIZED", "VOIDED")
            ],
            build_capture("A", 6_000),
            build_capture("B", 4_000),
        ],
    ),
    "overshooting_parts": Case(
        {"A": 7_000, "B": 6_000, "C": 3_500},
        [build_capture("A", 7_000), build_capture("B", 6_000), build_capture("C", 3_500), SETTLE, CANCEL],
    ),
    "overshoot_with_adjustments": Case(
        {"A": 7_000, "B": 6_000},
        [build_capture("A", 6_500, discount=500), build_capture("B", 6_140, surcharge=140), SETTLE, EXPIRE],
    ),
    "unrequested_parts_and_full_capture": Case(
        {"A": None, "B": None, "C": None},
        [build_capture("A", 6_000), build_capture("B", 4_000), build_capture("C", 10_000), SETTLE, EXPIRE],
    ),
    "part_and_overpayment": Case(
        {"A": 6_000, "B": None},
        [build_capture("A", 6_000), build_capture("B", 12_000), SETTLE, CANCEL],
    ),
    "refunded_parts": Case(
        {"A": 6_000, "B": 4_000},
        [
            build_capture("A", 6_000),
            build_capture("B", 4_000),
            build_refund("A", "PENDING", 6_000, at=10),
            build_refund("A", "SUCCEEDED", 6_000, at=20),
            build_refund("B", "SUCCEEDED", 4_000, at=30),
            EXPIRE,
        ],
    ),
    "refund_made_up_by_third_part": Case(
        {"A": 6_000, "B": 4_000, "C": 3_000},
        [
            build_capture("A", 6_000),
            build_capture("B", 4_000),
            build_capture("C", 3_000),
            build_refund("A", "SUCCEEDED", 2_000, at=10),
        ],
    ),
    "disputed_part_with_revised_cost": Case(
        {"A": 6_000, "B": 4_000},
        [
            build_capture("A", 6_000),
            build_capture("B", 4_000),
            build_chargeback("A", "OPEN", 5_000, at=10),
            build_chargeback("A", "LOST", 5_000, at=20),
            build_chargeback("A", "LOST", 3_000, at=30),
            build_chargeback("A", "WON", 3_000, at=40),
        ],
    ),
    "late_parts_are_refunded": Case(
        {"A": 6_000, "B": 4_000},
        [build_capture("A", 6_000), build_capture("B", 4_000), RELEASE_HOLD, EXPIRE, SETTLE, CANCEL],
        LatePayment.REFUND,
    ),
    "poll_revises_capture_to_discount": Case(
        {"A": None, "B": None},
        [
            build_capture("A", 10_000),
            build_capture("A", 9_000, discount=1_000, is_polled=True),
            build_capture("B", 10_236, surcharge=236),
            build_refund("A", "SUCCEEDED", 3_000, at=10),
            CANCEL,
        ],
    ),
    "poll_explains_mismatched_amounts": Case(
        {"A": 6_000, "B": 4_000},
        [
            build_capture("A", 5_000),
            build_capture("A", 5_000, discount=1_000, is_polled=True),
            build_capture("B", 4_000),
            build_capture("B", 4_094, surcharge=94, is_polled=True),
            CANCEL,
        ],
    ),
    "polls_revise_credits_of_parts": Case(
        {"A": 6_000, "B": 4_000},
        [
            build_capture("A", 6_000),
            build_capture("A", 5_000, is_polled=True),
            build_capture("B", 4_000),
            build_capture("B", 5_000, is_polled=True),
        ],
    ),
    "surcharge_does_not_cover_order": Case(
        {"A": 9_900, "B": 100},
        [
            build_capture("A", 10_136, surcharge=236),
            build_capture("B", 100),
            build_refund("A", "SUCCEEDED", 10_136, at=10),
            build_refund("B", "SUCCEEDED", 100, at=20),
        ],
    ),
}
