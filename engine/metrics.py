"""Prometheus metrics of one process. No label value comes from a caller or a gateway."""

from collections.abc import Iterable
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import AnomalyKind, Outcome

disable_created_metrics()  # type: ignore[no-untyped-call]

REGISTRY = CollectorRegistry()

TRANSITIONS = Counter(
    "paystate_transitions",
    "Committed status transitions.",
    ["subject", "from_status", "to_status"],
    registry=REGISTRY,
)
ANOMALIES = Counter("paystate_anomalies", "Anomalies opened on orders.", ["kind"], registry=REGISTRY)
WEBHOOKS = Counter(
    "paystate_webhooks", "Gateway webhooks by outcome.", ["gateway", "outcome"], registry=REGISTRY
)
GATEWAY_CALLS = Counter(
    "paystate_gateway_calls",
    "Gateway calls by result.",
    ["gateway", "call", "result"],
    registry=REGISTRY,
)
GATEWAY_SECONDS = Histogram(
    "paystate_gateway_call_seconds",
    "Duration of gateway calls, including the wait for the rate limiter.",
    ["gateway", "call"],
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20),
    registry=REGISTRY,
)
DELIVERIES = Counter(
    "paystate_deliveries",
    "Outbound webhooks: successful and failed attempts, and deliveries that exhausted their retries.",
    ["result"],
    registry=REGISTRY,
)
SUBSCRIBERS = Gauge(
    "paystate_subscribers", "Open subscriptions.", multiprocess_mode="livesum", registry=REGISTRY
)


@cache
def _get_child(counter: Counter, *labels: str) -> Counter:
    """Return the child of `counter` for `labels`. Cached, as `labels()` costs more than the increment."""
    return counter.labels(*(label.lower() for label in labels))


def initialize_counters(gateways: Iterable[str]) -> None:
    """Export rare counters at 0. Prometheus detects no increase in a series that first appears at 1."""
    for kind in AnomalyKind:
        _get_child(ANOMALIES, kind)
    for result in ("delivered", "failed", "given_up"):
        _get_child(DELIVERIES, result)
    for gateway in gateways:
        for outcome in (*Outcome, "bad_signature", "unavailable"):
            _get_child(WEBHOOKS, gateway, outcome)


def count_changes(change_sets: list[ChangeSet]) -> None:
    for change_set in change_sets:
        for event in change_set.events:
            if event.to_status:
                _get_child(TRANSITIONS, event.subject, event.from_status or "none", event.to_status).inc()
            elif event.type == "anomaly.opened" and event.details:
                _get_child(ANOMALIES, event.details["kind"]).inc()


def count_webhook(gateway: str, outcome: str) -> None:
    _get_child(WEBHOOKS, gateway, outcome).inc()


def count_deliveries(**counts: int) -> None:
    for result, count in counts.items():
        _get_child(DELIVERIES, result).inc(count)


def count_gateway_call(gateway: str, call: str, result: str, seconds: float) -> None:
    _get_child(GATEWAY_CALLS, gateway, call, result).inc()
    GATEWAY_SECONDS.labels(gateway, call).observe(seconds)
