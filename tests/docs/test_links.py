"""Relative links must point to existing files and headings."""

import re

import pytest

from tests.docs.blocks import PAGES, ROOT, get_prose

_RELATIVE_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]*))?\)")


def get_anchors(page):
    """Return the heading anchors that GitHub generates for `page`."""
    headings = re.findall(r"^#+ (.+)$", get_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def get_links(page):
    links = _RELATIVE_LINK.findall(get_prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in get_links(page)
        if not target.exists() or (anchor and anchor not in get_anchors(target))
    ]
    assert broken == []


def test_readme_links_to_every_page():
    readme = ROOT / "README.md"
    linked = {target for target, _ in get_links(readme)}
    assert {page.resolve() for page in PAGES if page != readme} <= linked
