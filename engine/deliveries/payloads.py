"""Builds and signs delivery payloads according to the Standard Webhooks specification."""

import base64
import secrets
from typing import Any

import msgspec
from standardwebhooks import Webhook

from paystate.db.deliveries.queue import PendingDelivery
from paystate.domain.core.models import Anomaly
from paystate.domain.events import Event
from paystate.engine.core.clock import get_real_time


def generate_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def build_body(delivery: PendingDelivery) -> bytes:
    """Build the request body, which is identical on every attempt. `data` has the API's Event fields."""
    if delivery.event:
        data = _serialize_event(delivery.event)
    else:
        assert delivery.anomaly
        data = _serialize_anomaly(delivery.anomaly)
    data = {"id": delivery.event_id, **data}
    return msgspec.json.encode({"type": data["type"], "timestamp": data["createdAt"], "data": data})


def build_signature_headers(event_id: str, body: bytes, signing_secrets: list[str]) -> dict[str, str]:
    # Use the real time, not the sandbox clock: the receiver compares the timestamp with its own.
    now = get_real_time()
    return {
        "webhook-id": event_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(
            Webhook(secret).sign(event_id, now, body) for secret in signing_secrets
        ),
    }


def _serialize_event(event: Event) -> dict[str, Any]:
    return {
        "type": event.type,
        "orderId": event.order_id,
        "orderReference": event.order_reference,
        "version": event.version,
        "subject": event.subject,
        "subjectId": event.subject_id,
        "fromStatus": event.from_status,
        "toStatus": event.to_status,
        "source": event.source,
        "sourceEventId": event.source_event_id,
        "details": event.details,
        "createdAt": event.created_at,
    }


def _serialize_anomaly(anomaly: Anomaly) -> dict[str, Any]:
    order_fields = (
        "orderId",
        "orderReference",
        "version",
        "subject",
        "subjectId",
        "fromStatus",
        "toStatus",
    )
    return {
        "type": "anomaly.opened",
        **dict.fromkeys(order_fields),
        "source": anomaly.source,
        "sourceEventId": None,
        "details": {"anomalyId": anomaly.id, "kind": anomaly.kind, "message": anomaly.message},
        "createdAt": anomaly.created_at,
    }
