"""Unexpected exceptions are logged with their stack frames, but not their text, which may hold secrets."""

from structlog.testing import capture_logs

from tests.support.gateway_driver import parametrize_gateways

SECRET = "card 4111111111111111"


def raise_with_secret(*_):
    raise ValueError(SECRET)


def assert_logs_frames_without_secret(log_entries, event):
    [entry] = [entry for entry in log_entries if entry["event"] == event]
    assert (entry["gateway"], entry["cause"]) == ("razorpay", "ValueError")
    assert "test_error_logs.py" in entry["frames"][-1]
    assert entry["frames"][-1].endswith(" in raise_with_secret")
    assert "exc_info" not in entry
    assert SECRET not in repr(log_entries)


@parametrize_gateways("razorpay")
async def test_failed_webhook_logs_frames_without_exception_text(driver, gateway, monkeypatch):
    adapter = driver.api.server.app.services.gateways["razorpay"]
    monkeypatch.setattr(adapter, "parse_webhook", raise_with_secret)

    with capture_logs() as log_entries:
        url = f"{driver.api.server.url}/webhooks/razorpay"
        assert await gateway.deliver(url, [gateway.sign(SECRET.encode())]) == [200]

    assert_logs_frames_without_secret(log_entries, "webhook_failed")


@parametrize_gateways("razorpay")
async def test_failed_gateway_call_logs_frames_without_exception_text(driver, monkeypatch):
    async def fetch(*_):
        raise_with_secret()

    payment = await driver.start()
    monkeypatch.setattr(driver.api.server.app.services.gateways["razorpay"], "fetch", fetch)

    with capture_logs() as log_entries:
        payload = await driver.api.mutate("paymentCheck", paymentId=payment["id"])

    assert_logs_frames_without_secret(log_entries, "gateway_call_failed")
    assert SECRET not in repr(payload)
