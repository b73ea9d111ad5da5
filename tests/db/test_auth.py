from datetime import timedelta

import pytest

from paystate.db.auth import create_key, find_keys, hash_key, list_keys, revoke_grant, revoke_keys, rotate_key
from paystate.db.core.errors import OperatorError
from paystate.db.grants import load_grants
from paystate.domain.auth import Role


async def find_key(connection, key):
    return (await find_keys(connection, [hash_key(key)])).get(hash_key(key))


async def test_key_is_stored_only_as_digest(connection):
    key = await create_key(connection, "acme", Role.PARTNER, ["stripe", "razorpay", "stripe"])
    stored_key = await find_key(connection, key)
    assert (stored_key.name, stored_key.role, stored_key.gateways) == (
        "acme",
        Role.PARTNER,
        ("razorpay", "stripe"),
    )
    assert await find_key(connection, key[:-1]) is None
    assert key not in await connection.fetchval("select api_keys::text from api_keys")


async def test_key_name_reuses_stored_spelling(connection):
    for name in ("Acme Shop", "  acme   SHOP "):
        await create_key(connection, name, Role.PARTNER)
    assert [key.name for key in await list_keys(connection)] == ["Acme Shop", "Acme Shop"]


@pytest.mark.parametrize("name", [" ", "x" * 65, "a:b", "a\x1b[2J", "key_1", "KEY_1", "psk_pasted"])
async def test_invalid_key_name_is_rejected(connection, name):
    with pytest.raises(OperatorError, match="A key's name is"):
        await create_key(connection, name, Role.ADMIN)
    assert await list_keys(connection) == []


async def test_gateway_grant_requires_role_that_owns_orders(connection):
    with pytest.raises(OperatorError, match="support role owns no orders"):
        await create_key(connection, "asha", Role.SUPPORT, ["stripe"])


async def test_second_role_under_one_name_requires_option(connection):
    await create_key(connection, "acme", Role.PARTNER)
    with pytest.raises(OperatorError, match="'acme' already has a key with the partner role"):
        await create_key(connection, "ACME", Role.ADMIN)
    [partner_key] = await list_keys(connection)

    await create_key(connection, "acme", Role.ADMIN, allow_different_role=True)
    await rotate_key(connection, partner_key.id, timedelta())
    assert [key.role for key in await list_keys(connection)] == [Role.ADMIN, Role.PARTNER]

    await revoke_keys(connection, "acme")
    await create_key(connection, "acme", Role.VIEWER)
    assert [key.role for key in await list_keys(connection)] == [Role.VIEWER]


async def list_usable_gateways(connection, owner):
    grants = await load_grants(connection)
    return [name for name in ("cashfree", "razorpay", "stripe") if grants.allows_owner(owner, name)]


async def test_partner_uses_only_grants_of_its_active_keys(connection):
    assert await list_usable_gateways(connection, "acme") == ["cashfree", "razorpay", "stripe"]
    await create_key(connection, "acme", Role.VIEWER)
    await create_key(connection, "acme", Role.PARTNER, allow_different_role=True)
    assert await list_usable_gateways(connection, "acme") == []
    await create_key(connection, "acme", Role.PARTNER, ["stripe", "razorpay"], allow_different_role=True)
    await create_key(connection, "bolt", Role.PARTNER, ["cashfree"])
    assert await list_usable_gateways(connection, "acme") == ["razorpay", "stripe"]
    await revoke_keys(connection, "acme")
    assert await list_usable_gateways(connection, "acme") == []
    await create_key(connection, "acme", Role.BACKEND)
    assert await list_usable_gateways(connection, "acme") == ["razorpay", "stripe"]


async def test_revoking_keys_neither_releases_partner_account_nor_drops_shop_grant(connection):
    await create_key(connection, "shop", Role.BACKEND, ["stripe"])
    await create_key(connection, "bolt", Role.PARTNER, ["razorpay", "stripe"])
    for name in ("shop", "bolt"):
        await revoke_keys(connection, name)
    await create_key(connection, "shop", Role.BACKEND)
    assert await list_usable_gateways(connection, "shop") == ["cashfree", "stripe"]
    assert [key.gateways for key in await list_keys(connection)] == [("stripe",)]

    await revoke_grant(connection, "Shop", "stripe")
    await revoke_grant(connection, "bolt", "razorpay")
    assert await list_usable_gateways(connection, "shop") == ["cashfree", "razorpay"]
    with pytest.raises(OperatorError, match="no grant of 'stripe'"):
        await revoke_grant(connection, "shop", "stripe")


async def test_revoke_selects_one_key_by_id_and_all_keys_by_name(connection):
    keys = [await create_key(connection, name, Role.BACKEND) for name in ("shop", "shop", "shop", "other")]
    await revoke_keys(connection, (await find_key(connection, keys[0])).id)
    assert [bool(await find_key(connection, key)) for key in keys] == [False, True, True, True]
    await revoke_keys(connection, " SHOP ")
    assert [bool(await find_key(connection, key)) for key in keys] == [False, False, False, True]


async def test_rotation_preserves_permissions_and_never_extends_expiry(connection):
    old_secret = await create_key(connection, "acme", Role.PARTNER, ["stripe"])
    new_secret = await rotate_key(connection, "acme", timedelta(hours=1))
    expires_at = (await find_key(connection, old_secret)).expires_at
    assert expires_at is not None
    new_key = await find_key(connection, new_secret)
    assert (new_key.name, new_key.role, new_key.gateways, new_key.expires_at) == (
        "acme",
        Role.PARTNER,
        ("stripe",),
        None,
    )
    await rotate_key(connection, "acme", timedelta(days=7))
    assert (await find_key(connection, old_secret)).expires_at == expires_at


async def test_rotation_by_name_rejects_different_permissions(connection):
    for role in (Role.VIEWER, Role.ADMIN):
        await create_key(connection, "ops", role, allow_different_role=True)
    with pytest.raises(OperatorError, match="rotate one by its id"):
        await rotate_key(connection, "ops", timedelta())
    assert len(await list_keys(connection)) == 2
