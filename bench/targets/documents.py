"""Derives GraphQL documents from the committed schema, so that new queries are measured automatically."""

from functools import cache

from graphql import GraphQLNamedType, build_schema, get_named_type, is_leaf_type, is_required_argument

from bench.installation import ROOT

SCHEMA = build_schema((ROOT / "schema" / "schema.graphql").read_text())
QUERIES, MUTATIONS = SCHEMA.query_type.fields, SCHEMA.mutation_type.fields


@cache
def build_mutation_document(name: str, extra_selection: str) -> str:
    input_type = MUTATIONS[name].args["input"].type
    selection = f"outcome userErrors {{ code message }} {extra_selection}"
    return f"mutation ($input: {input_type}) {{ {name}(input: $input) {{ {selection} }} }}"


def list_required_arguments(query_name: str) -> list[str]:
    return [name for name, argument in QUERIES[query_name].args.items() if is_required_argument(argument)]


def build_query_document(query_name: str, argument_names: list[str]) -> str:
    """Build a query that selects every leaf field of the result, and of its nodes if it is a connection."""
    field = QUERIES[query_name]
    selection = _build_selection(get_named_type(field.type))
    if not argument_names:
        return f"{{ {query_name} {selection} }}"
    declarations = ", ".join(f"${name}: {field.args[name].type}" for name in argument_names)
    arguments = ", ".join(f"{name}: ${name}" for name in argument_names)
    return f"query ({declarations}) {{ {query_name}({arguments}) {selection} }}"


def _build_selection(parent_type: GraphQLNamedType) -> str:
    if is_leaf_type(parent_type):
        return ""
    field_types = {name: get_named_type(field.type) for name, field in parent_type.fields.items()}
    leaves = [name for name in field_types if is_leaf_type(field_types[name]) and name != "checkoutToken"]
    nested = [
        f"{name} {_build_selection(field_type)}"
        for name, field_type in field_types.items()
        if name == "nodes" or not leaves
    ]
    return f"{{ {' '.join(leaves + nested)} }}"
