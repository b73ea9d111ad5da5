import hashlib
from datetime import timedelta

from paystate.db.auth import revoke_keys, rotate_key
from paystate.domain.auth import Role
from paystate.web.console import session
from paystate.web.console.actions import ACTIONS
from tests.support.api_client import expect_api_error
from tests.web.console.client import ConsoleClient, extract_form_fields, extract_text


def is_sign_in_redirect(response):
    return response.status_code == 303 and response.headers["location"].startswith("/console/sign-in")


async def test_sign_in_requires_operator_key(api, open_console):
    console, order = await open_console(api), await api.create_order()
    for path in (
        "/",
        "/orders",
        f"/orders/{order['id']}",
        "/overview",
        "/queues/pending",
        "/live",
        "/webhooks/x",
    ):
        assert is_sign_in_redirect(await console.get(path)), path
    for key, expected_error in [
        ("", "incomplete, unknown or revoked"),
        (api.token[:-1], "incomplete, unknown or revoked"),
        (api.token, "for API access only"),
        (order["checkoutToken"], "for API access only"),
    ]:
        response = await console.submit_form("/sign-in", key=key)
        assert response.status_code == 400 and expected_error in extract_text(response)
        assert api.token[:-1] not in response.text
    assert is_sign_in_redirect(await console.get("/orders"))


async def test_sign_in_creates_session_and_sign_out_ends_it(api, open_console):
    console, key = await open_console(api), (await api.as_role("viewer")).token
    response = await console.submit_form("/sign-in?next=/console/overview", key=f' "Bearer {key}"\n')
    assert response.headers["location"] == "/console/overview"
    cookie, *flags = response.headers["set-cookie"].split("; ")
    assert set(flags) == {"HttpOnly", "Path=/console", "SameSite=lax"}

    page = await console.get("/queues/pending")
    assert key not in cookie + page.text
    assert (
        await expect_api_error(api.with_token(cookie.partition("=")[2]).get_order("x"))
    ).code == "UNAUTHENTICATED"
    assert page.headers["cache-control"] == "no-store"
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]

    await console.post("/sign-out", extract_form_fields(page))
    assert is_sign_in_redirect(await console.get("/orders"))
    external_redirect = await console.submit_form("/sign-in?next=//shop.example/console/", key=key)
    assert external_redirect.headers["location"] == "/console/orders"


async def test_cookie_is_secure_behind_tls_proxy(api):
    response = await api.http.get(f"{api.server.url}/console/sign-in", headers={"x-forwarded-proto": "https"})
    assert "Secure" in response.headers["set-cookie"]


async def get_orders_with_cookie(api, cookie):
    headers = {"cookie": f"paystate_console={cookie}"}
    return await api.http.get(f"{api.server.url}/console/orders", headers=headers)


async def test_expired_session_is_rejected_and_pruned(api, open_console, connection, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(session, "SESSION_TTL", timedelta(seconds=-5))
        expired_console = await open_console(api, "viewer", "vik")
    assert is_sign_in_redirect(await expired_console.get("/orders"))

    cookie = (await open_console(api, "support", "asha")).http.cookies["paystate_console"]
    [row] = await connection.fetch("select * from console_sessions")
    assert (row["name"], row["digest"]) == ("asha", hashlib.sha256(cookie.encode()).digest())
    assert row["expires_at"] - row["created_at"] == timedelta(hours=12)
    assert cookie.partition(".")[0] not in str(dict(row))
    for invalid_cookie in (cookie[1:], cookie[:-1], row["digest"].hex(), "1.2.3", ""):
        assert is_sign_in_redirect(await get_orders_with_cookie(api, invalid_cookie))


async def test_sign_out_ends_session_and_stream_on_another_node(api, start_app, open_console):
    console, other_console = await open_console(api, "viewer"), await open_console(api, "support")
    cookie = console.http.cookies["paystate_console"]
    second_node = ConsoleClient(console.http, await start_app())
    async with console.http.stream("GET", f"{second_node.base_url}/live") as stream:
        lines = stream.aiter_lines()
        assert await anext(lines) == "data: refresh"
        await console.post("/sign-out", extract_form_fields(await console.get("/queues/pending")))
        replay = await api.http.get(
            f"{second_node.base_url}/orders", headers={"cookie": f"paystate_console={cookie}"}
        )
        assert is_sign_in_redirect(replay)
        assert {line async for line in lines} <= {"", "data: refresh"}
    assert (await other_console.get("/orders")).status_code == 200


async def test_page_of_earlier_session_signs_out_but_cannot_act(api, open_console):
    console, order = await open_console(api, "support", "asha"), await api.create_order()
    stale_fields = extract_form_fields(await console.get("/queues/pending"))
    cookies = [console.http.cookies["paystate_console"]]
    await console.submit_form("/sign-in", key=(await api.as_role("admin")).token)
    cookies.append(console.http.cookies["paystate_console"])
    assert (await get_orders_with_cookie(api, cookies[1])).status_code == 200

    action_path = f"/actions/cancel/{order['id']}?order={order['id']}"
    assert (await console.post(action_path, stale_fields)).status_code == 403
    assert is_sign_in_redirect(await console.post("/sign-out", stale_fields))
    for cookie in cookies:
        assert is_sign_in_redirect(await get_orders_with_cookie(api, cookie))


async def test_key_expiry_ends_session(api, open_console, connection):
    console = await open_console(api, "viewer", "vik")
    await rotate_key(connection, "vik", timedelta(hours=1))
    assert (await console.get("/orders")).status_code == 200
    await rotate_key(connection, "vik", timedelta(0))
    assert is_sign_in_redirect(await console.get("/orders"))


async def test_only_operator_roles_can_sign_in(api, open_console):
    signed_in_roles = set()
    for role in Role:
        console, key = await open_console(api), (await api.as_role(role.lower())).token
        if (await console.submit_form("/sign-in", key=key)).status_code == 303:
            signed_in_roles.add(role)
    assert signed_in_roles == {Role.VIEWER, Role.SUPPORT, Role.ADMIN}


async def test_browser_without_fetch_metadata_cannot_sign_in(api, open_console):
    console, key = await open_console(api), (await api.as_role("support")).token
    fields = extract_form_fields(await console.get("/sign-in")) | {"key": key}
    response = await console.post("/sign-in", fields, headers={"origin": "null"})
    assert response.status_code == 400 and "over HTTPS or on localhost" in extract_text(response)
    assert is_sign_in_redirect(await console.get("/orders"))


async def test_key_revocation_ends_session_and_stream(api, open_console, connection):
    console = await open_console(api, "viewer", "vik")
    async with console.http.stream("GET", f"{console.base_url}/live") as stream:
        lines = stream.aiter_lines()
        assert await anext(lines) == "data: refresh"
        await revoke_keys(connection, "vik")
        assert {line async for line in lines} <= {"", "data: refresh"}
    assert is_sign_in_redirect(await console.get("/orders"))


async def test_form_without_valid_csrf_token_or_origin_is_rejected(api, open_console):
    console, other_console = (
        await open_console(api, "support", "asha"),
        await open_console(api, "support", "ravi"),
    )
    order = await api.create_order()
    path = f"/actions/cancel/{order['id']}?order={order['id']}"
    fields = extract_form_fields(await console.get(path)) | {"reason": "Customer request", "step": "confirm"}
    for token in ("", "é", extract_form_fields(await other_console.get(path))["csrf_token"]):
        for target in (path, "/sign-out", "/sign-in"):
            assert (await console.post(target, fields | {"csrf_token": token})).status_code == 403
    for site in ("cross-site", "same-site"):
        assert (await console.post(path, fields, headers={"sec-fetch-site": site})).status_code == 403
    assert (await console.post(path, fields | {"reason": "x" * 70_000})).status_code == 413
    assert (await api.get_order(order["id"]))["status"] == "PENDING_PAYMENT"

    assert (await console.post(path, fields)).status_code == 303
    assert (await api.get_order(order["id"]))["status"] == "CANCELLED"


async def test_viewer_is_forbidden_from_all_actions(api, open_console):
    console, payment = await open_console(api, "viewer"), await api.pay()
    order = payment["order"]
    page = await console.get(f"/orders/{order['id']}")
    assert "/actions/" not in page.text
    fields = extract_form_fields(page) | {
        "reason": "Ticket 7",
        "step": "confirm",
        "amount": "1",
        "idempotency_key": "k",
    }
    for name in ACTIONS:
        subject = order if name == "cancel" else payment
        path = f"/actions/{name}/{subject['id']}?order={order['id']}"
        response = await console.post(path, fields | {"version": order["version"]})
        assert response.status_code == 403 and "Your key is read-only" in extract_text(response)
    assert (await api.get_order(order["id"]))["version"] == order["version"]
