"""The baseline's storage: one transaction per event, and one shared read per notification."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator

import asyncpg

from bench.baseline import statements

READ_ORDER = "select id, status, version, amount from orders where id = $1"


class Store:
    async def open(self, url: str) -> None:
        self._pool = await asyncpg.create_pool(url)
        self._queues: dict[int, set[asyncio.Queue]] = defaultdict(set)
        self._listener = await asyncpg.connect(url)
        await self._listener.add_listener("orders", self._handle_notification)

    async def capture_payment(self, lock: statements.Statement, **values: object) -> tuple[str, dict, dict]:
        """Capture the payment that `lock` selects, and return (outcome, payment, order)."""
        async with self._pool.acquire() as connection, connection.transaction():
            payment = dict(await connection.fetchrow(*lock.bind_parameters(values)))
            values |= {"payment": payment["id"], "order": payment["order_id"], "amount": payment["amount"]}
            order = dict(await connection.fetchrow(*statements.LOCK_ORDER.bind_parameters(values)))
            if await connection.fetchval(*statements.FIND_EVENT.bind_parameters(values)):
                return "DUPLICATE", payment, order
            if payment["status"] not in ("CREATED", "PENDING", "AUTHORIZED", "FAILED"):
                return "REFUSED", payment, order
            values |= {"payment_status": payment["status"], "order_status": order["status"]}
            for statement in statements.WRITES:
                await connection.execute(*statement.bind_parameters(values))
        order_changes = {"status": "PAID", "version": order["version"] + 1}
        return "APPLIED", payment | {"status": "CAPTURED"}, order | order_changes

    async def amend_order(self, order_id: int, amount: int) -> None:
        async with self._pool.acquire() as connection, connection.transaction():
            sql = "update orders set amount = $2, version = version + 1 where id = $1"
            await connection.execute(sql, order_id, amount)
            await connection.execute(*statements.NOTIFY.bind_parameters({"order": order_id}))

    async def subscribe_to_order(self, order_id: int) -> AsyncIterator[asyncpg.Record]:
        queue: asyncio.Queue = asyncio.Queue()
        self._queues[order_id].add(queue)
        try:
            yield await self._pool.fetchrow(READ_ORDER, order_id)
            while True:
                yield await queue.get()
        finally:
            self._queues[order_id].discard(queue)

    async def _handle_notification(
        self, _connection: object, _pid: int, _channel: str, order_id: str
    ) -> None:
        if queues := self._queues.get(int(order_id)):
            order = await self._pool.fetchrow(READ_ORDER, int(order_id))
            for queue in queues:
                queue.put_nowait(order)
