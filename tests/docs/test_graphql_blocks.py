from functools import cache

import graphql
import pytest

from paystate.resolvers import api
from tests.docs.blocks import PAGES, get_code_blocks

BLOCKS = [block for page in PAGES for block in get_code_blocks(page, "graphql")]


@cache
def build_served_schema():
    return graphql.build_schema(api.schema.as_str())


def get_validation_errors(document):
    return [error.message for error in graphql.validate(build_served_schema(), graphql.parse(document))]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block.location)
def test_documented_operation_is_valid(block):
    assert get_validation_errors(block.text) == []


def test_blocks_exist_and_validation_rejects_unknown_field():
    assert BLOCKS
    assert "colour" in get_validation_errors('{ order(id: "x") { colour } }')[0]
