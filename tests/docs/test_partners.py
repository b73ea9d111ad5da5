"""Runs the partner guide and its example against a real server."""

import asyncio
import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing

from tests.docs.blocks import ROOT, get_code_blocks, get_operations
from tests.support.receiver import Receiver
from tests.support.waiting import wait_until_async

GUIDE = ROOT / "docs" / "partners.md"


async def test_partner_guide_operations_behave_as_documented(open_api):
    api = await open_api(delivery_networks="127.0.0.1")
    acme, admin = await api.as_role("partner", "acme"), await api.as_role("admin")
    operations, executed = get_operations(GUIDE), set()

    async def run_operation(client, name, **variables):
        executed.add(name)
        [result] = (await client.query(operations[name], **variables)).values()
        assert name == "Ship" or not result.get("userErrors"), result
        return result

    receiver = await Receiver().start()
    try:
        receiver.status = lambda message: 500 if message.data["type"] == "order.created" else 200
        registered = await run_operation(admin, "Register", url=receiver.url)
        for outcome in ("APPLIED", "DUPLICATE"):
            order_id = (await run_operation(acme, "CreateOrder"))["order"]["id"]
            payment_id = (await run_operation(acme, "StartPayment", orderId=order_id))["payment"]["id"]
            assert (await run_operation(acme, "ReportCapture", paymentId=payment_id))["outcome"] == outcome
        events = (await run_operation(acme, "ReadFeed"))["nodes"]
        [paid] = [event for event in events if event["type"] == "order.paid"]
        assert (await run_operation(acme, "ReadFeed", after=events[-1]["cursor"]))["nodes"] == []
        fulfillments = [
            await run_operation(acme, "Ship", orderId=order_id, key=key) for key in ("a", "a", "b")
        ]
        assert [payload["outcome"] for payload in fulfillments] == ["APPLIED", "DUPLICATE", "REFUSED"]

        await wait_until_async(lambda: paid["id"] in receiver.accepted)
        message = next(message for message in receiver.messages if message.id == paid["id"])
        [verification_block], [sample] = get_code_blocks(GUIDE, "python"), get_code_blocks(GUIDE, "json")
        namespace = {"secret": registered["secret"], "body": message.body, "headers": message.headers}
        exec(verification_block.text, namespace)
        documented_event = json.loads(sample.text)["data"]
        variable_fields = dict.fromkeys(["id", "orderId", "subjectId", "createdAt", "details"])
        assert namespace["event"] | variable_fields == documented_event | variable_fields
        assert (namespace["event"]["details"] or {}).keys() == (documented_event["details"] or {}).keys()

        async def list_failing_deliveries():
            return (await run_operation(admin, "Failing"))["nodes"]

        [delivery] = await wait_until_async(list_failing_deliveries)
        endpoint = {"endpointId": registered["endpoint"]["id"]}
        receiver.status = 200
        await run_operation(admin, "ReplayOne", deliveryId=delivery["id"])
        await wait_until_async(lambda: events[0]["id"] in receiver.accepted)
        await run_operation(admin, "RetryFailing", **endpoint)
        await run_operation(admin, "ReplaySince", **endpoint, since="2020-01-01T00:00:00Z")
        await wait_until_async(lambda: receiver.accepted[paid["id"]] == 2)
        for name in ("Rotate", "Disable", "Delete"):
            await run_operation(admin, name, **endpoint)
    finally:
        await receiver.stop()
    assert executed == operations.keys() - {"StartDeposit", "RefundOrder"}


async def test_part_payment_operations_behave_as_documented(api):
    operations, order = get_operations(GUIDE), await api.create_order(49_900)
    deposit = (await api.query(operations["StartDeposit"], orderId=order["id"]))["paymentStart"]["payment"]
    assert (await api.report_payment(deposit))["payment"]["order"]["status"] == "PARTIALLY_PAID"
    assert (await api.pay(order))["order"]["status"] == "PAID"
    payload = (await api.query(operations["RefundOrder"], orderId=order["id"]))["refundCreate"]
    assert [refund["amount"] for refund in payload["refunds"]] == [39_900, 5100]


async def test_example_ships_each_paid_order_once(api, tmp_path):
    acme = await api.as_role("partner", "acme")
    shipments_path = tmp_path / "shipments.sqlite"

    async def run_example(reference):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, ROOT / "examples" / "ship_once.py", reference, "--url", api.server.url),
            cwd=tmp_path,
            env=os.environ | {"PAYSTATE_API_KEY": acme.token, "no_proxy": "*"},
            stdout=asyncio.subprocess.PIPE,
        )
        output, _ = await process.communicate()
        assert process.returncode == 0
        return output.decode().splitlines()

    canceled = (await acme.pay())["order"]
    await acme.mutate("orderCancel", orderId=canceled["id"])
    assert await run_example("A-1") == ["Shipped A-1"]
    backup_path = shutil.copy(shipments_path, tmp_path / "before")
    assert sorted(await asyncio.gather(run_example("A-2"), run_example("A-2"))) == [[], ["Shipped A-2"]]
    # Simulate a crash between orderFulfill and storing the shipment.
    shutil.copy(backup_path, shipments_path)
    assert await run_example("A-2") == ["Shipped A-2"]
    assert await run_example("A-1") == []
    with closing(sqlite3.connect(shipments_path)) as database:
        shipments = database.execute("select order_id, reference from shipments order by 2").fetchall()
    assert [reference for _, reference in shipments] == ["A-1", "A-2"]
    for order_id, _ in shipments:
        types = [event["type"] for event in (await acme.get_order(order_id, "events { type }"))["events"]]
        assert types.count("order.fulfilled") == 1
