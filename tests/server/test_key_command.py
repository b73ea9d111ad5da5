import re
from functools import partial

import pytest

from paystate.db.auth import find_keys, hash_key
from tests.support.servers import get_error_message


@pytest.fixture
def run_key_command(paystate, database_url):
    return partial(paystate, "key", env={"PAYSTATE_DATABASE_URL": database_url})


def test_key_is_created_listed_without_secret_and_revoked(run_key_command):
    created = run_key_command("create", "acme", "--role", " Partner", "--gateway", "Stripe, razorpay")
    assert re.fullmatch(r"psk_\w{40}\n", created.stdout), created.stderr
    _, row = run_key_command("list").stdout.splitlines()
    key_id, *columns = row.split()
    assert columns == ["acme", "partner", "razorpay,stripe", "never"]
    assert run_key_command("revoke", "acme").stdout == f"Revoked {key_id} of acme.\n"
    assert get_error_message(run_key_command("revoke", "acme")).startswith(
        "No active key has that id or name"
    )


async def test_grant_commands_print_who_can_use_gateway(run_key_command, make_key):
    await make_key("backend", "shop", ["razorpay"])
    await make_key("backend", "outlet")
    created = run_key_command("create", "bolt", "--role", "partner", "--gateway", "razorpay")
    assert created.stderr == "razorpay can be used only by: bolt, shop.\n"
    revoked = run_key_command("revoke-gateway", "shop", "Razorpay")
    assert revoked.stdout == "razorpay can be used only by: bolt.\n"
    created = run_key_command("create", "Shop", "--role", "admin", "--allow-different-role")
    assert created.stderr.startswith("shop cannot use razorpay, which is granted to a partner.")


async def test_rotated_key_is_valid_until_grace_period_ends(run_key_command, make_key, connection):
    first = await make_key("backend", name="shop")
    second = run_key_command("rotate", "shop").stdout.strip()
    assert (await find_keys(connection, [hash_key(first)]))[hash_key(first)].expires_at
    third = run_key_command("rotate", "shop", "--grace", "0").stdout.strip()
    is_valid = [bool(await find_keys(connection, [hash_key(key)])) for key in (first, second, third)]
    assert is_valid == [False, False, True]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["create", "acme", "--role", "boss"], "'boss' is not one of"),
        (["rotate", "acme", "--grace", "5"], "'5' must be a number with a unit"),
    ],
)
def test_invalid_option_error_lists_valid_values(run_key_command, arguments, expected_message):
    process = run_key_command(*arguments)
    assert (process.returncode, process.stdout) == (2, "")
    assert expected_message in process.stderr
