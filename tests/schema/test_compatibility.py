"""A breaking change to the released schema must be listed in the newest section of CHANGELOG.md."""

import re
from pathlib import Path

import pytest
from graphql import build_schema, find_breaking_changes

from paystate.resolvers.api import schema

CHANGELOG_PATH = Path(__file__).parents[2] / "CHANGELOG.md"
RELEASE_DIRECTORY = Path(__file__).parent / "releases"

OLD_SDL = """
    type Query { order(id: ID, filter: Filter): Order }
    type Order { id: ID! note: String status: Status }
    type Legacy { id: ID }
    input Filter { text: String }
    enum Status { OPEN PAID }
"""


def read_latest_release():
    paths = RELEASE_DIRECTORY.glob("*.graphql")
    return max(paths, key=lambda path: tuple(map(int, path.stem.split(".")))).read_text()


def get_changed_name(change):
    """Return the `Type.field`, `Enum.VALUE` or `Type` in the description of a breaking change."""
    if match := re.search(r"\w+\.\w+", change.description):
        return match[0]
    if match := re.search(r"(\w+) (?:was removed from enum|on input) type (\w+)", change.description):
        return f"{match[2]}.{match[1]}"
    return re.search(r"(@?\w+) (?:was|changed)", change.description)[1]


def find_unlisted_changes(old_sdl, new_sdl, changelog):
    """Return the names with breaking changes that the newest section of `changelog` does not list."""
    newest_section = re.split(r"^## ", changelog, flags=re.MULTILINE)[1]
    listed_names = re.findall(r"`([@\w.]+)[`(]", newest_section)
    changes = find_breaking_changes(build_schema(old_sdl), build_schema(new_sdl))
    return sorted({get_changed_name(change) for change in changes} - set(listed_names))


def test_changelog_lists_every_breaking_change_since_latest_release():
    unlisted_names = find_unlisted_changes(read_latest_release(), schema.as_str(), CHANGELOG_PATH.read_text())
    assert unlisted_names == [], "revert these breaking changes, or list each in backticks in CHANGELOG.md"


@pytest.mark.parametrize(
    ("old_text", "new_text", "name"),
    [
        ("note: String", "", "Order.note"),
        ("id: ID!", "id: ID", "Order.id"),
        ("id: ID,", "", "Query.order"),
        ("id: ID,", "id: ID!,", "Query.order"),
        ("id: ID,", "id: ID, owner: String!,", "Query.order"),
        ("text: String", "text: String limit: Int!", "Filter.limit"),
        ("OPEN PAID", "OPEN", "Status.PAID"),
        ("type Legacy { id: ID }", "", "Legacy"),
    ],
)
def test_breaking_change_fails_check_unless_newest_section_lists_it(old_text, new_text, name):
    new_sdl = OLD_SDL.replace(old_text, new_text)

    def check_changelog(newest_section, older_section=""):
        changelog = f"# Changelog\n\n## 0.3.0\n{newest_section}\n\n## 0.2.0\n{older_section}\n"
        return find_unlisted_changes(OLD_SDL, new_sdl, changelog)

    assert check_changelog("") == [name]
    assert check_changelog("", older_section=f"- `{name}` changed.") == [name]
    assert check_changelog(f"- `{name}Suffix` changed.") == [name]
    assert check_changelog(f"- `{name}` changed.") == []
