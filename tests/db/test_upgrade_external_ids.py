from paystate.db.admin.migrate import migrate
from paystate.db.core.connection import open_direct_connection
from tests.db.releases import FIXTURE_DIRECTORY, load_dump
from tests.support.postgres import make_key

SHARE_ID = """
update payments p set gateway_payment_id = 'UTR-é' from orders o
where o.id = p.order_id and p.gateway = 'external' and p.amount_captured > 0 and o.owner = 'Acme Shop'
returning o.id, o.status, o.version
"""


async def test_stored_duplicates_are_unchanged_and_claim_their_id(empty_database_url, open_api):
    load_dump(FIXTURE_DIRECTORY / "0.1.0-api.sql", empty_database_url)
    async with open_direct_connection(empty_database_url) as connection:
        orders = {order_id: tuple(state) for order_id, *state in await connection.fetch(SHARE_ID)}
        await migrate(connection)
    assert len(orders) > 1
    api = await open_api(database_url=empty_database_url, sandbox=True)
    api = api.with_token(await make_key(empty_database_url, "partner", "Acme Shop"))

    assert (await api.pay(gatewayPaymentId="UTR-é"))["order"]["status"] == "PAYMENT_PENDING"
    for order_id, expected in orders.items():
        assert tuple((await api.get_order(order_id, "status version")).values()) == expected
