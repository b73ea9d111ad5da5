import pytest

from tests.support.sample_schema import Context, get_error_codes


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "GRAPHQL_PARSE_FAILED"),
        ("{ caller", "GRAPHQL_PARSE_FAILED"),
        ('{ fail(how: "\\ud800") }', "GRAPHQL_PARSE_FAILED"),
        ("{ nothing }", "GRAPHQL_VALIDATION_FAILED"),
        ("{ ...A } fragment A on Query { ...A }", "GRAPHQL_VALIDATION_FAILED"),
        ("type A { a: Int }", "GRAPHQL_VALIDATION_FAILED"),
        ("query ($a: Order) { caller }", "GRAPHQL_VALIDATION_FAILED"),
        ("subscription { updates @skip(if: true) { id } }", "GRAPHQL_VALIDATION_FAILED"),
        ("subscription { updates { id } }", "BAD_REQUEST"),
        ('{ orders(first: "one") { id } }', "INVALID_INPUT"),
        pytest.param(f"{{ orders(first: {'9' * 5000}) {{ id }} }}", "INVALID_INPUT", id="long number"),
        ('{ fail(how: "\\u0000") }', "INVALID_INPUT"),
        ("query ($how: String!) { fail(how: $how) }", "INVALID_INPUT"),
        ('{ fail(how: "forbidden") }', "FORBIDDEN"),
        ('{ fail(how: "outage") }', "UNAVAILABLE"),
    ],
)
async def test_expected_error_has_code_and_is_not_logged(execute, logs, text, code):
    result = await execute(text)
    assert set(get_error_codes(result)) == {code}
    assert all(len(error.message) < 500 for error in result.errors)
    assert logs == []


@pytest.mark.parametrize(
    ("declaration", "selection"),
    [
        ("Int = 1", "orders(first: $a) { id }"),
        ("Boolean = true", "caller @skip(if: $a)"),
        ("Int = 1", "probe { payments(limit: $a) { number } }"),
        ("Boolean = true", "probe { id @skip(if: $a) }"),
    ],
)
async def test_explicit_null_for_defaulted_variable_is_invalid_input(execute, declaration, selection):
    assert get_error_codes(await execute(f"query ($a: {declaration}) {{ {selection} }}", {"a": None})) == [
        "INVALID_INPUT"
    ]


async def test_invalid_literal_error_names_argument(execute):
    result = await execute("mutation { pay(input: {orderId: 1, note: 5}) { received } }")
    assert "'input.note'" in result.errors[0].message


async def test_unexpected_exception_is_logged_and_masked(execute, logs):
    result = await execute('{ fail(how: "bug") caller }')
    assert result.data == {"fail": None, "caller": None}
    assert [error.formatted for error in result.errors] == [
        {
            "message": "Internal server error.",
            "locations": [{"line": 1, "column": 3}],
            "path": ["fail"],
            "extensions": {"code": "INTERNAL"},
        }
    ]
    assert ["SELECT" in str(entry["exc_info"]) for entry in logs] == [True]


async def test_exception_in_every_list_item_is_logged_once(execute, logs):
    result = await execute("{ probe { payments { outOfRange } } }")
    assert (get_error_codes(result), len(logs)) == (["INTERNAL"] * 3, 1)


async def test_unexpected_exception_ends_subscription_with_masked_error(api):
    results = await api.stream('subscription { updates(then: "bug") { id } }', None, Context())
    first, last = [result async for result in results]
    assert (first.data, get_error_codes(last)) == ({"updates": {"id": "0"}}, ["INTERNAL"])
    assert "SELECT" not in str(last.errors[0].formatted)
