"""One order and a clock, without a database. Each step runs as a job would, then checks the invariants."""

from datetime import UTC, datetime, timedelta
from itertools import count

from paystate.domain.audit import find_inconsistencies
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import DisputeKind, DisputeStatus, PaymentStatus, RefundStatus
from paystate.domain.core.models import EXTERNAL, Order, OrderAggregate
from paystate.domain.core.origin import Origin
from paystate.domain.core.policy import GatewayCapabilities, Policy
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.orders.creation import record_order_creation
from paystate.domain.orders.timeouts import apply_timeouts
from paystate.domain.payments.creation import attach_payment, record_gateway_order, start_payment
from paystate.domain.refunds.commands import create_refund
from paystate.domain.refunds.reservations import transition_refund
from paystate.domain.reports.ingestion import finalize_change, ingest_reports
from paystate.domain.reports.models import DisputeReport, PaymentReport, RefundReport
from tests.domain import invariants

START = datetime(2030, 1, 1, tzinfo=UTC)
REPORT_EPOCH = START - timedelta(hours=1)  # A report that is dated after the clock counts as now.
POLICY = Policy(
    gateways={
        "card": GatewayCapabilities(
            can_fetch=True, can_transact=True, can_void=True, can_close=True, can_capture_partially=True
        ),
        "plain": GatewayCapabilities(can_fetch=True, can_transact=True),
        "by_order": GatewayCapabilities(can_fetch=True, can_transact=True, refunds_by_order=True),
        "observer": GatewayCapabilities(can_fetch=True),
    }
)
_id_counter = count(1)


def new_id(prefix):
    return f"{prefix}_{next(_id_counter):032x}"


def _build_report_fields(payment, at, fields):
    """Return the common report fields. The default gateway order is o1, and `at` counts from REPORT_EPOCH."""
    occurred_at = None if at is None else REPORT_EPOCH + timedelta(seconds=at)
    return {"gateway_order_id": "o1", "gateway_payment_id": payment, "occurred_at": occurred_at} | fields


def build_payment_report(status, id="A", amount=None, at=None, **fields):
    return PaymentReport(status=PaymentStatus(status), amount=amount, **_build_report_fields(id, at, fields))


def build_refund_report(status, amount, id="r1", of="A", at=None, **fields):
    return RefundReport(
        status=RefundStatus(status),
        amount=amount,
        gateway_refund_id=id,
        **_build_report_fields(of, at, fields),
    )


def build_dispute_report(status, amount=10_000, id="d1", of="A", at=None, kind="CHARGEBACK", **fields):
    return DisputeReport(
        status=DisputeStatus(status),
        kind=DisputeKind(kind),
        amount=amount,
        gateway_dispute_id=id,
        **_build_report_fields(of, at, fields),
    )


class OrderScenario:
    """Runs commands and reports on one order, and accumulates its events and ledger entries."""

    def __init__(self, amount=10_000, gateway="card", currency="INR", policy=POLICY, **fields):
        self.now, self.gateway, self.policy = START, gateway, policy
        self.events, self.entries, self.unparked = [], [], []
        deadlines = {"hold_until": START + POLICY.stock_reservation, "expires_at": START + POLICY.expiry}
        self.order = Order(
            id=new_id("ord"),
            owner="shop",
            reference="42",
            fingerprint="",
            amount=amount,
            currency=currency,
            created_at=START,
            **deadlines | fields,
        )
        self.aggregate = OrderAggregate(self.order)
        self.run_command(record_order_creation)

    def create_change_set(self, source="api:shop", event_id=None):
        return ChangeSet(self.aggregate, self.now, self.policy, new_id, Origin(source, event_id))

    def run_command(self, command, *arguments, source="api:shop", event_id=None, **options):
        change_set = self.create_change_set(source, event_id)
        result = command(change_set, *arguments, **options)
        finalize_change(change_set, result)
        self.events += change_set.events
        self.entries += change_set.entries
        self.unparked += change_set.unparked
        invariants.check_history(self.aggregate, self.events, self.entries)
        invariants.check_state(self.aggregate, invariants.sum_balances(self.entries))
        assert find_inconsistencies(self.aggregate, self.events, self.entries) == []
        invariants.check_recalculation_is_idempotent(
            ChangeSet(self.aggregate.copy(), self.now, self.policy, new_id, Origin(source))
        )
        return result

    def start_payment(self, gateway=None, force=False, amount=None):
        """Start an attempt, or attach one on a read-only account. Gateway order ids are o1, o2, etc."""
        gateway = gateway or self.gateway
        if gateway != EXTERNAL and not self.policy.get_capabilities(gateway).can_transact:
            result = self.run_command(attach_payment, gateway, f"o{len(self.aggregate.gateway_orders) + 1}")
            return self.aggregate.get_payment(result.subject_id)
        result = self.run_command(start_payment, gateway, force=force, amount=amount)
        assert result.refusal is None
        if gateway != EXTERNAL:
            self.run_command(
                record_gateway_order, result.subject_id, f"o{len(self.aggregate.gateway_orders)}", {}
            )
        return self.aggregate.get_payment(result.subject_id)

    def receive_reports(self, *reports, gateway=None, event_id="event"):
        """Ingest each report as a separate webhook, and return the last outcome."""
        gateway = gateway or self.gateway
        for report in reports:
            result = self.run_command(ingest_reports, gateway, [report], source=gateway, event_id=event_id)
        return result.outcome

    def complete_poll(self, *reports, gateway_order_index=0, polled_at_version=None):
        """Complete a poll of one gateway order with `reports`, and return the outcome."""
        polled = self.aggregate.gateway_orders[gateway_order_index]

        def complete_poll(change_set):
            change_set = change_set.with_origin(
                Origin.polled("system", polled_at_version or self.order.version)
            )
            polled.polls_completed = polled.polls_requested
            polled.last_checked_at, polled.next_check_at = self.now, None
            return ingest_reports(change_set, polled.gateway, reports)

        return self.run_command(complete_poll, source="system").outcome

    def pay_part(self, id, amount, **fields):
        """Start an attempt for `amount`, and capture it under the gateway payment id `id`."""
        payment = self.start_payment(force=True, amount=amount)
        fields |= {"gateway_order_id": payment.gateway_order_id}
        self.receive_reports(build_payment_report("CAPTURED", id, **fields))
        return payment

    def request_refund(self, amount, of="A"):
        return self.aggregate.get_refund(
            self.run_command(create_refund, self[of], amount, "Asked for.").subject_id
        )

    def send_refund(self, refund):
        assert refund.is_sendable

        def mark_sent(change_set):
            transition_refund(change_set, refund, RefundStatus.PENDING, TransitionTrigger.SENDING)

        self.run_command(mark_sent, source="system")

    def advance_clock(self, **duration):
        """Advance the clock, applying timeouts only when the order is due, as the scheduler does."""
        end = self.now + timedelta(**duration)
        while self.order.due_at and self.order.due_at <= end:
            self.now = max(self.now, self.order.due_at)
            self.run_command(apply_timeouts, source="system")
        self.now = end

    def __getitem__(self, gateway_payment_id):
        (match,) = (
            payment for payment in self.aggregate.payments if payment.gateway_payment_id == gateway_payment_id
        )
        return match

    @property
    def status(self):
        return self.order.status

    @property
    def amount_net(self):
        return sum(payment.amount_net for payment in self.aggregate.payments)

    @property
    def balances(self):
        return {account: amount for (account, _), amount in invariants.sum_balances(self.entries).items()}

    @property
    def postings(self):
        """The type, effective time and amounts by account of each posting."""
        postings = {}
        for entry in self.entries:
            posting = postings.setdefault(entry.posting_id, (entry.type, entry.effective_at, {}))
            posting[2][entry.account] = entry.amount
        return list(postings.values())

    @property
    def refunds(self):
        return [(refund.origin, refund.status, refund.amount) for refund in self.aggregate.refunds]

    @property
    def open_anomalies(self):
        return [anomaly for anomaly in self.aggregate.anomalies if anomaly.open]

    @property
    def open_anomaly_kinds(self):
        return sorted(anomaly.kind for anomaly in self.open_anomalies)

    @property
    def closed_anomaly_kinds(self):
        return [anomaly.kind for anomaly in self.aggregate.anomalies if anomaly.key is None]

    @property
    def has_pending_poll(self):
        return any(
            gateway_order.polls_requested > gateway_order.polls_completed
            for gateway_order in self.aggregate.gateway_orders
        )

    def get_events(self, event_type):
        return [event for event in self.events if event.type == event_type]


def create_started_order(*reports, **options):
    """Return a scenario with one attempt that has received `reports`."""
    scenario = OrderScenario(**options)
    scenario.start_payment()
    if reports:
        scenario.receive_reports(*reports)
    return scenario


def create_paid_order(*reports, **options):
    """Return a scenario whose attempt A was captured and then received `reports`."""
    return create_started_order(build_payment_report("CAPTURED"), *reports, **options)


def get_error_code(result):
    return result.refusal.code if result.refusal else None
