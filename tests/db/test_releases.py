import json
from datetime import datetime

import pytest

from paystate.db.core.connection import open_direct_connection
from tests.db.releases import FIXTURE_DIRECTORY, list_empty_tables, load_dump
from tests.support.gateway_driver import DAY, advance_clock
from tests.support.postgres import make_key

ORDERS = """{ orders(first: 50) { nodes {
    id reference status payments { id } refunds { id } disputes { id } anomalies { kind } events { type }
} } }"""
SET_CLOCK = "update installation set clock_offset_seconds = ceil(extract(epoch from $1::timestamptz - now()))"


def parametrize_fixtures(pattern):
    return pytest.mark.parametrize(
        "path", sorted(FIXTURE_DIRECTORY.glob(pattern)), ids=lambda path: path.stem
    )


@pytest.fixture
async def release_url(path, empty_database_url, paystate):
    """The URL of the release's database, migrated to the current schema."""
    load_dump(path.with_suffix(".sql"), empty_database_url)
    async with open_direct_connection(empty_database_url) as connection:
        assert await list_empty_tables(connection) == []
    result = paystate("migrate", env={"PAYSTATE_DATABASE_URL": empty_database_url})
    assert result.returncode == 0, result.stderr
    return empty_database_url


@parametrize_fixtures("*.sql")
async def test_released_database_accepts_writes_and_passes_verify(release_url, open_api, paystate):
    api = (await open_api(database_url=release_url, sandbox=True)).with_token(await make_key(release_url))
    orders = {order["reference"]: order for order in (await api.query(ORDERS))["orders"]["nodes"]}
    assert {"PAID", "DISPUTED"} < {order["status"] for order in orders.values()}
    assert orders["short"]["anomalies"] == [{"kind": "AMOUNT_MISMATCH"}]

    payload = await api.report_payment(orders["pending"]["payments"][0])
    assert payload["payment"]["order"]["status"] == "PAID"
    await advance_clock(api, 2 * DAY)

    result = paystate("verify", env={"PAYSTATE_DATABASE_URL": release_url})
    assert result.returncode == 0, result.stdout
    assert f"Orders replayed: {len(orders)}." in result.stdout


@parametrize_fixtures("*.json")
async def test_released_credentials_cursors_and_keys_give_same_responses(path, release_url, open_api):
    recording = json.loads(path.read_text())
    async with open_direct_connection(release_url) as connection:
        await connection.execute(SET_CLOCK, datetime.fromisoformat(recording["recorded_at"]))
    api = await open_api(database_url=release_url, sandbox=True)

    for request in recording["requests"]:
        # The changelog's upgrade step, with an alias that keeps the recorded response comparable.
        query = request["query"].replace("customer { id ", "customer { id: externalId ")
        response = await api.with_token(request["token"]).query(query, **request["variables"])
        assert response == request["expected"], request["name"]
