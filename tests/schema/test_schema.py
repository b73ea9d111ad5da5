from pathlib import Path

from graphql import (
    build_schema,
    is_introspection_type,
    is_specified_scalar_type,
)

from paystate.resolvers.api import schema

ROOT = Path(__file__).parents[2]
SERVED_SCHEMA = build_schema(schema.as_str())


def test_committed_sdl_matches_served_schema():
    committed = (ROOT / "schema" / "schema.graphql").read_text()
    assert committed.strip() == schema.as_str().strip(), "run: paystate schema > schema/schema.graphql"


def test_every_type_field_and_enum_value_has_description():
    undescribed = []
    for name, named_type in SERVED_SCHEMA.type_map.items():
        if not (is_introspection_type(named_type) or is_specified_scalar_type(named_type)):
            members = getattr(named_type, "fields", None) or getattr(named_type, "values", {})
            elements = {name: named_type} | {f"{name}.{key}": member for key, member in members.items()}
            undescribed += [key for key, element in elements.items() if not element.description]
    assert undescribed == []
