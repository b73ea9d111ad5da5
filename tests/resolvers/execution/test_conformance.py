"""Compares the executor, which depends on graphql-core's internals, with the default executor."""

import random

import pytest
import strawberry
from graphql import get_introspection_query, get_named_type, is_leaf_type
from strawberry.extensions import ParserCache, ValidationCache

from tests.support import sample_schema

REFERENCE_SCHEMA = strawberry.Schema(
    sample_schema.Query,
    sample_schema.Mutation,
    sample_schema.Subscription,
    extensions=[ParserCache, ValidationCache],
)
REFERENCE_SCHEMA.process_errors = lambda *_: None
DECLARATIONS = {"yes": "Boolean!", "maybe": "Boolean! = true", "count": "Int", "few": "Int = 1"}


class DocumentGenerator:
    """Generates a random valid document. A response key always maps to the same field and arguments."""

    def __init__(self, rng):
        self.rng = rng
        self.fragments = []

    def generate_operation(self, kind, root):
        closing_braces = "}" * (root.count("{") - root.count("}"))
        text = f"{{ {root} {self.generate_selection_set('Order', 3)} {closing_braces} }} "
        text += " ".join(
            f"fragment F{n} on {type_name} {body}" for n, (type_name, body) in enumerate(self.fragments)
        )
        declarations = [
            f"${name}: {declaration}" for name, declaration in DECLARATIONS.items() if f"${name}" in text
        ]
        return f"{kind} ({', '.join(declarations)}) {text}" if declarations else f"{kind} {text}"

    def generate_selection_set(self, type_name, depth):
        return (
            "{ "
            + " ".join(self.generate_selection(type_name, depth) for _ in range(self.rng.randint(1, 4)))
            + " }"
        )

    def generate_selection(self, type_name, depth):
        choose = self.rng.choice
        directive = ""
        if self.rng.random() < 0.15:
            directive = f"@{choose(['skip', 'include'])}(if: {choose(['true', 'false', '$yes', '$maybe'])})"
        if depth and self.rng.random() < 0.25:
            fragment_indexes = [
                number for number, (kind, _) in enumerate(self.fragments) if kind == type_name
            ]
            if fragment_indexes and choose([True, False]):
                return f"...F{choose(fragment_indexes)} {directive}"
            body = self.generate_selection_set(type_name, depth - 1)
            if choose([True, False]):
                return f"... {choose(['', f'on {type_name}'])} {directive} {body}"
            self.fragments.append((type_name, body))
            return f"...F{len(self.fragments) - 1} {directive}"
        fields = REFERENCE_SCHEMA._schema.type_map[type_name].fields
        types = {name: get_named_type(field.type) for name, field in fields.items()}
        leaves = ["__typename", *(name for name in types if is_leaf_type(types[name]))]
        branches = [name for name in types if name not in leaves]
        if not depth or self.rng.random() < 0.6:
            name = choose(leaves)
            return f"{choose(['', '', f'my{name}:'])} {name} {directive}"
        name = head = choose(branches)
        if name == "payments" and (limit := choose([None, "0", "1", "$count", "$few"])):
            head = f"p{limit.strip('$')}: payments(limit: {limit})"
        return f"{head} {directive} {self.generate_selection_set(types[name].name, depth - 1)}"

    def generate_variables(self):
        choose = self.rng.choice
        optional = {
            "maybe": choose([True, False]),
            "count": choose([0, 1, 2, None]),
            "few": choose([2, None]),
        }
        return {"yes": choose([True, False])} | {k: v for k, v in optional.items() if choose([True, False])}


def summarize_result(result):
    """Return the data with its key order, and the errors without their messages, which are masked."""
    return repr(result.data), [(error.path, error.locations) for error in result.errors or ()]


@pytest.mark.parametrize(
    ("kind", "root"), [("query", "orders"), ("mutation", 'pay(input: {orderId: "1"}) { order')]
)
async def test_random_operation_matches_reference_executor(execute, kind, root):
    result_kinds = set()
    for seed in range(120):
        generator = DocumentGenerator(random.Random(f"{kind}{seed}"))
        text = generator.generate_operation(kind, root)
        # The second execution uses what the first one cached.
        for variables in (generator.generate_variables(), generator.generate_variables()):
            actual = await execute(text, variables)
            assert summarize_result(actual) == summarize_result(
                await REFERENCE_SCHEMA.execute(text, variables)
            ), (text, variables)
            result_kinds.add((bool(actual.data), bool(actual.errors)))
    assert result_kinds == {(True, False), (True, True), (False, True)}


async def test_random_subscription_matches_reference_executor(api):
    for seed in range(60):
        generator = DocumentGenerator(random.Random(seed))
        text = generator.generate_operation("subscription", "updates(count: 3, noteLength: 1)")
        variables = generator.generate_variables()
        actual = [
            summarize_result(result)
            async for result in await api.stream(text, variables, sample_schema.Context())
        ]
        expected = [
            summarize_result(result)
            async for result in await REFERENCE_SCHEMA.subscribe(text, variables, sample_schema.Context())
        ]
        assert actual == expected, (text, variables)


@pytest.mark.parametrize(
    "input_value",
    [
        {"orderId": 7},
        {"orderId": "7", "status": "OPEN", "note": None, "metadata": {"a": [1, None]}},
        {"orderId": "7", "lines": [None, {"unitPrice": 1, "parts": [{"unitPrice": 2, "label": "x"}]}]},
        {"orderId": "7", "lines": {"unitPrice": 1}},
        {"orderId": "7", "lines": [{"unitPrice": 2**40}]},
        {"orderId": "7", "status": "paid"},
        {"orderId": "7", "unknown": 1},
        {"orderId": None},
        {},
        None,
    ],
)
async def test_input_coercion_matches_reference_executor(execute, input_value):
    text = "mutation ($input: PayInput!) { pay(input: $input) { received } }"
    actual, expected = (
        await execute(text, {"input": input_value}),
        await REFERENCE_SCHEMA.execute(text, {"input": input_value}),
    )
    assert summarize_result(actual) == summarize_result(expected)
    assert [error.message for error in actual.errors or ()] == [
        error.message for error in expected.errors or ()
    ]


@pytest.mark.parametrize("variables", [{}, {"note": None}, {"note": "hi", "id": "2"}])
async def test_variables_in_literal_match_reference_executor(execute, variables):
    text = """mutation ($id: ID = "1", $note: String) {
        pay(input: {orderId: $id, note: $note, metadata: {note: $note}}) { received } }"""
    assert summarize_result(await execute(text, variables)) == summarize_result(
        await REFERENCE_SCHEMA.execute(text, variables)
    )


async def test_introspection_query_is_within_limits(execute):
    text = get_introspection_query(specified_by_url=True, input_value_deprecation=True)
    result = await execute(text)
    assert not result.errors
    assert result.data == (await REFERENCE_SCHEMA.execute(text)).data


async def test_get_selected_fields_returns_nested_coordinates(execute):
    result = await execute(
        "{ a: probe { note ...F } b: probe { note } } fragment F on Order { nullablePayments { number } }"
    )
    assert result.data["a"]["note"] == "Order.note Order.nullablePayments Payment.number"
    assert result.data["b"]["note"] == "Order.note"
