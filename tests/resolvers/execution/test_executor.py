import gc

import pytest

from paystate.resolvers.execution import projection
from paystate.resolvers.execution.executor import ProjectingExecutor
from tests.support.sample_schema import Context, get_error_codes


@pytest.fixture
def broken_projection(monkeypatch):
    """Inject a bug into the fast path only. graphql-core would still return the correct result."""
    monkeypatch.setattr(projection, "_compile_enum", lambda _: lambda *_: {}["injected bug"])


def count_executors():
    return sum(type(instance) is ProjectingExecutor for instance in gc.get_objects())


async def test_request_creates_no_reference_cycle(execute):
    """Collecting cycles pauses every request in the process."""
    gc.collect()
    count_before = count_executors()
    gc.disable()
    try:
        result = await execute("{ orders { payments { __typename } } }")
        count_after = count_executors()
    finally:
        gc.enable()

    assert (result.errors, count_after) == (None, count_before)


@pytest.mark.usefixtures("broken_projection")
async def test_projection_bug_in_query_is_reported_and_logged(execute, logs):
    result = await execute("{ orders { status } }")

    assert get_error_codes(result) == ["INTERNAL"]
    assert ["injected bug" in str(entry["exc_info"]) for entry in logs] == [True]


@pytest.mark.usefixtures("broken_projection")
async def test_projection_bug_in_subscription_is_reported_and_logged(api, logs):
    results = await api.stream("subscription { updates(count: 2) { status } }", None, Context())

    assert [get_error_codes(result) async for result in results] == [["INTERNAL"]]
    assert ["injected bug" in str(entry["exc_info"]) for entry in logs] == [True]
