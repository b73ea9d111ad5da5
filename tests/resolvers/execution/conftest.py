import pytest
from structlog.testing import capture_logs

from tests.support import sample_schema


@pytest.fixture(autouse=True)
def logs():
    """Capture log entries, which also avoids the cost of rendering tracebacks."""
    with capture_logs() as entries:
        yield entries


@pytest.fixture
def api():
    return sample_schema.build_api()


@pytest.fixture
def execute(api):
    async def execute_operation(query, variables=None, **options):
        return await api.execute(query, variables, sample_schema.Context(), **options)

    return execute_operation
