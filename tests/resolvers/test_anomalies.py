from tests.support.api_client import get_user_error
from tests.support.webhook_only import WebhookOnlyRazorpay

ANOMALIES = "anomalies { id kind open }"


async def test_anomaly_resolve_is_validated_and_idempotent(api):
    payment = await api.pay()
    await api.report_payment(payment, "PENDING")
    await api.report_payment(payment, amount=5)
    closed_anomaly, conflict = (await api.get_order(payment["order"]["id"], ANOMALIES))["anomalies"]

    async def resolve_anomaly(anomaly, reason="Data entry error"):
        return await api.mutate("anomalyResolve", anomalyId=anomaly["id"], reason=reason)

    assert get_user_error(await resolve_anomaly(conflict, "")) == ("INVALID_INPUT", "reason")
    assert get_user_error(await resolve_anomaly({"id": "ano_none"})) == ("NOT_FOUND", "anomalyId")
    first, retry, already_closed = (
        await resolve_anomaly(conflict),
        await resolve_anomaly(conflict, "Other"),
        await resolve_anomaly(closed_anomaly),
    )
    assert [payload["outcome"] for payload in (first, retry, already_closed)] == [
        "APPLIED",
        "DUPLICATE",
        "DUPLICATE",
    ]
    resolution = {"open": False, "resolvedBy": "api:backend", "resolution": "Data entry error"}
    assert first["anomaly"] == retry["anomaly"] == conflict | resolution
    assert already_closed["anomaly"]["kind"] == "STALE_REPORT"


async def test_anomaly_without_order_is_resolved_by_staff_only(open_api, connection):
    razorpay = WebhookOnlyRazorpay()
    api = await open_api(**razorpay.settings)
    await razorpay.send(api, [razorpay.sign(b"not \xff json")])
    fields = {"anomalyId": await connection.fetchval("select id from anomalies"), "reason": "A test"}
    partner, support = await api.as_role("partner"), await api.as_role("support")
    assert get_user_error(await partner.mutate("anomalyResolve", **fields)) == ("NOT_FOUND", "anomalyId")

    select = "anomaly { kind open resolvedBy order { id } payment { id } webhook { body } }"
    first, retry = [await support.mutate("anomalyResolve", select, **fields) for _ in range(2)]
    assert (first["outcome"], retry["outcome"]) == ("APPLIED", "DUPLICATE")
    assert first["anomaly"] == retry["anomaly"]
    assert first["anomaly"] == {
        "kind": "WEBHOOK_FAILED",
        "open": False,
        "resolvedBy": "ops:support",
        "order": None,
        "payment": None,
        "webhook": {"body": "not \ufffd json"},
    }
