import asyncio
from datetime import timedelta

import jwt
import pytest

from paystate.db.auth import revoke_keys, rotate_key
from paystate.db.core.pool import UnavailableError
from paystate.domain.auth import Principal, Role
from paystate.engine.auth import key_cache
from paystate.engine.auth.service import AuthenticationError
from tests.support.engine_driver import open_engine_driver
from tests.support.waiting import wait_until_async


@pytest.fixture
async def services(start_app, proxy):
    return (await start_app(database_url=proxy.url)).app.services


@pytest.fixture
async def order(database_url):
    async with open_engine_driver(database_url) as engine_driver:
        return (await engine_driver.create_order()).aggregate.order


@pytest.fixture
def lookup_sizes(monkeypatch):
    """The number of keys in each lookup query."""
    sizes, find_keys = [], key_cache.find_keys

    async def record_lookup(connection, digests):
        sizes.append(len(digests))
        return await find_keys(connection, digests)

    monkeypatch.setattr(key_cache, "find_keys", record_lookup)
    return sizes


async def wait_until_rejected(services, key):
    async with asyncio.timeout(30):
        while True:
            try:
                await services.authenticator.authenticate_header(key)
            except AuthenticationError:
                return True
            except UnavailableError:
                pass
            await asyncio.sleep(0.005)


async def test_header_variants_authenticate_with_one_query(services, make_key, lookup_sizes):
    key = await make_key("backend", name="shop")

    for header_format in ("Bearer {}", "bearer {}", "BEARER   {} ", "{}", " {}\n"):
        assert await services.authenticator.authenticate_header(header_format.format(key)) == Principal(
            "shop", Role.BACKEND
        )
    assert lookup_sizes == [1]


async def test_only_partner_has_gateway_restriction(services, make_key):
    keys = [await make_key("partner", gateways=["razorpay"]), await make_key("partner"), await make_key()]

    principals = await asyncio.gather(*map(services.authenticator.authenticate_header, keys))

    assert [principal.gateways for principal in principals] == [("razorpay",), (), None]


async def test_malformed_header_is_rejected_without_query(services, make_key, lookup_sizes):
    key = await make_key()

    for text in (
        None,
        "",
        "Bearer",
        f"Basic {key}",
        f"{key} x",
        key[:-1],
        "a.b.c",
        "\0",
        "\ud800",
        "a" * 10**5,
    ):
        with pytest.raises(AuthenticationError) as exception_info:
            await services.authenticator.authenticate_header(text)
        assert key[:-1] not in str(exception_info.value)
    assert lookup_sizes == []


async def test_unknown_keys_share_one_query_and_do_not_block_valid_key(services, make_key, lookup_sizes):
    keys = [f"psk_{number:040}" for number in range(1_000)] + [await make_key()]

    *errors, principal = await asyncio.gather(
        *map(services.authenticator.authenticate_header, keys), return_exceptions=True
    )

    assert {type(error) for error in errors} == {AuthenticationError}
    assert (principal.role, lookup_sizes) == (Role.ADMIN, [1_001])


@pytest.mark.parametrize("is_notified", [True, False], ids=["notified", "during outage"])
async def test_revoked_key_is_evicted_from_cache(
    services, make_key, connection, proxy, monkeypatch, is_notified
):
    monkeypatch.setattr(key_cache, "TTL_SECONDS", 3_600)
    key = await make_key()
    await services.authenticator.authenticate_header(key)

    if not is_notified:
        proxy.refuse()
    await revoke_keys(connection, "admin")
    proxy.restore()

    assert await wait_until_rejected(services, key)


async def test_revoked_key_expires_without_notification(services, make_key, connection, monkeypatch):
    monkeypatch.setattr(key_cache, "TTL_SECONDS", 0.1)
    key = await make_key()
    await services.authenticator.authenticate_header(key)

    await connection.execute("update api_keys set revoked_at = now()")

    assert await wait_until_rejected(services, key)


async def test_rotated_key_expires_after_grace_period(services, make_key, connection, monkeypatch):
    monkeypatch.setattr(key_cache, "TTL_SECONDS", 3_600)
    old_key = await make_key()
    await services.authenticator.authenticate_header(old_key)

    new_key = await rotate_key(connection, "admin", timedelta(seconds=0.3))

    assert await wait_until_rejected(services, old_key)
    assert (await services.authenticator.authenticate_header(new_key)).name == "admin"


async def test_revocation_during_lookup_rejects_key(services, make_key, connection, monkeypatch):
    key, find_keys, notifications = await make_key(), key_cache.find_keys, []
    services.notifications.on("keys", notifications.append)

    async def revoke_during_lookup(pool_connection, digests):
        if keys := await find_keys(pool_connection, digests):
            await revoke_keys(connection, "admin")
            await wait_until_async(lambda: [] in notifications)
        return keys

    monkeypatch.setattr(key_cache, "find_keys", revoke_during_lookup)

    with pytest.raises(AuthenticationError):
        await services.authenticator.authenticate_header(key)


async def test_cache_evicts_oldest_key(services, make_key, lookup_sizes, monkeypatch):
    monkeypatch.setattr(key_cache, "MAX_KEYS", 2)
    first, second, third = [await make_key() for _ in range(3)]

    for key in (first, second, third, second, third, first):
        await services.authenticator.authenticate_header(key)

    assert len(lookup_sizes) == 4


async def test_checkout_token_is_valid_for_one_week_after_order_expiry(services, order):
    authenticator, clock = services.authenticator, services.clock
    token = authenticator.issue_checkout_token(order)
    clock.offset = order.expires_at - clock.now() + timedelta(days=7, minutes=-1)

    principal = await authenticator.authenticate_header(f"Bearer {token}")
    assert (principal.name, principal.role) == (order.id, None)

    clock.offset += timedelta(minutes=1)
    with pytest.raises(AuthenticationError, match="expired"):
        await authenticator.authenticate_header(token)
    assert (
        await authenticator.authenticate_header(authenticator.issue_checkout_token(order))
    ).name == order.id


async def test_token_with_invalid_signature_is_rejected(services, order):
    token = services.authenticator.issue_checkout_token(order)
    claims = jwt.decode(token, options={"verify_signature": False})
    other_secret = jwt.Key.load(b"k" * 64, "HS256")
    tampered_payload = jwt.encode(claims | {"sub": "ord_other"}, other_secret).rpartition(".")[0]

    for forged in (
        jwt.encode(claims, other_secret),
        jwt.encode(claims, None, "none") + "x",
        f"{tampered_payload}.{token.rpartition('.')[2]}",
    ):
        with pytest.raises(AuthenticationError, match="invalid signature"):
            await services.authenticator.authenticate_header(forged)
