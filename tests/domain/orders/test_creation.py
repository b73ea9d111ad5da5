from datetime import timedelta

from msgspec.structs import replace

from paystate.domain.orders.creation import OrderTerms, build_order, check_repeated_creation
from tests.domain.harness import POLICY, START, get_error_code

TERMS = OrderTerms(
    owner="shop",
    reference="42",
    amount=500,
    currency="INR",
    metadata={"b": 1, "a": 2},
    customer_email="ann@example.com",
    expires_at=START + timedelta(days=1),
)


def test_fingerprint_equals_that_of_release_0_1_0():
    assert TERMS.fingerprint == "e820041d21a6c07165a352873fb15c2c"


def test_repeated_creation_is_duplicate_only_with_same_terms():
    order = build_order(TERMS, "ord_1", START, POLICY)
    assert check_repeated_creation(order, TERMS).outcome == "DUPLICATE"
    assert (
        get_error_code(check_repeated_creation(order, replace(TERMS, amount=501))) == "IDEMPOTENCY_CONFLICT"
    )
