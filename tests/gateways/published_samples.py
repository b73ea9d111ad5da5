"""Locates the gateways' published webhook payloads, which are not part of the repository."""

from pathlib import Path

import pytest

PAYLOAD_DIRECTORY = Path(__file__).parents[3] / "shared" / "payloads"


def find_samples(*patterns):
    """Return the paths under PAYLOAD_DIRECTORY that match the glob `patterns`.

    Skips the calling test if the directory is missing, and fails it if a pattern matches nothing.
    Mark the test with `@pytest.mark.published_samples`.
    """
    if not PAYLOAD_DIRECTORY.is_dir():
        pytest.skip(f"{PAYLOAD_DIRECTORY} does not exist")
    paths = []
    for pattern in patterns:
        matches = sorted(PAYLOAD_DIRECTORY.glob(pattern))
        assert matches, f"no file in {PAYLOAD_DIRECTORY} matches {pattern!r}"
        paths += matches
    return paths


def parametrize_samples(*patterns):
    """Parametrize a test's `path` over the matching samples, or over one skipped case if there are none."""
    if PAYLOAD_DIRECTORY.is_dir():
        cases = [pytest.param(path, id=path.stem) for path in find_samples(*patterns)]
    else:
        skip = pytest.mark.skip(reason=f"{PAYLOAD_DIRECTORY} does not exist")
        cases = [pytest.param(None, id="missing", marks=skip)]
    return pytest.mark.parametrize("path", cases)
