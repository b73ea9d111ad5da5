from tests.gateways.fakes.cashfree import FakeCashfree
from tests.gateways.fakes.razorpay import FakeRazorpay
from tests.gateways.fakes.stripe import FakeStripe

FAKE_GATEWAYS = [FakeRazorpay, FakeCashfree, FakeStripe]
"""The contract tests run against each of these."""
