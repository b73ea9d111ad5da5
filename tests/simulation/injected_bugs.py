"""Bugs that the simulation must detect. Each patches a server process, and asserts that the patch applies."""

import asyncio
import inspect
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple


class Bug(NamedTuple):
    """A patch, and the invariant whose violation counts as detecting it."""

    inject: Callable[[], None]
    violated_invariant: str


def inject_response_before_commit():
    from paystate.engine.core.transaction import Transaction

    original_run, original_commit, pending_commits = Transaction.run, Transaction._commit, []

    async def defer_commit(self):
        pending_commits.append(asyncio.create_task(original_commit(self)))

    async def run_with_deferred_commit(self, *arguments):
        if pending_commits:
            with suppress(Exception):
                await pending_commits.pop()
        return await original_run(self, *arguments)

    Transaction.run, Transaction._commit = run_with_deferred_commit, defer_commit


def inject_missing_lock():
    from paystate.db.orders import aggregates

    clause = " for no key update skip locked"
    assert clause in aggregates._LOCK, f"aggregates._LOCK does not contain {clause!r}"
    assert "_LOCK" in aggregates.lock_orders.__code__.co_names, "lock_orders does not use _LOCK"
    aggregates._LOCK = aggregates._LOCK.replace(clause, "")


def inject_random_idempotency_key():
    from paystate.gateways.http import JsonClient

    original_call = JsonClient.call
    assert "headers" in inspect.signature(original_call).parameters, (
        "JsonClient.call has no headers parameter"
    )

    def call_with_random_key(self, *arguments, headers=None, **options):
        random_headers = headers and {name: secrets.token_hex(16) for name in headers}
        return original_call(self, *arguments, headers=random_headers, **options)

    JsonClient.call = call_with_random_key


def inject_random_refund_reference():
    from paystate.domain.refunds import commands

    original_build_prefix = commands.build_request_prefix
    commands.build_request_prefix = lambda _request_key: original_build_prefix(secrets.token_hex(16))


def inject_unreplicated_duplicate():
    from paystate.engine.core import transaction

    assert "WAIT_FOR_REPLICATION" in transaction.Transaction._roll_back.__code__.co_names, (
        "Transaction._roll_back does not use WAIT_FOR_REPLICATION"
    )
    transaction.WAIT_FOR_REPLICATION = "select"


BUGS = {
    "response-before-commit": Bug(inject_response_before_commit, "durability"),
    "missing-lock": Bug(inject_missing_lock, "single writer"),
    "random-idempotency-key": Bug(inject_random_idempotency_key, "refund idempotency"),
    "random-refund-reference": Bug(inject_random_refund_reference, "refund idempotency"),
    "unreplicated-duplicate": Bug(inject_unreplicated_duplicate, "durability"),
}
