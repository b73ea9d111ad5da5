"""Extracts fenced code blocks from the README and the manual."""

import re
from dataclasses import dataclass
from pathlib import Path

import graphql

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
_FENCE = re.compile(r"^[ \t]*(`{3,})[ \t]*(\w*)[^\n]*\n(.*?)^[ \t]*\1", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    location: str
    text: str


def get_code_blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return [
        Block(f"{page.relative_to(ROOT)}:{len(text[: fence.start()].splitlines()) + 1}", fence[3])
        for fence in _FENCE.finditer(text)
        if fence[2].lower() == language
    ]


def get_prose(page):
    return _FENCE.sub("", page.read_text(encoding="utf-8"))


def get_operations(page):
    """Return `{operation name: document}` for the GraphQL blocks of `page`."""
    return {
        definition.name.value: graphql.print_ast(definition)
        for block in get_code_blocks(page, "graphql")
        for definition in graphql.parse(block.text).definitions
    }
