import pytest

from paystate.resolvers.execution import limits
from tests.support.sample_schema import get_error_codes

PAY = "mutation ($input: PayInput!) { pay(input: $input) { received } }"


def build_metadata_mutation(literal):
    return f"mutation {{ pay(input: {{orderId: 1, metadata: {literal}}}) {{ received }} }}"


def build_nested_query(levels):
    path = ["orders", *["payments(limit: 1)", "order"] * levels][: levels - 1]
    return "{" + "{".join(path) + "{ __typename" + "}" * levels


def build_fragment_chain(count, spreads=1):
    fragments = [f"fragment F{n} on Order {{ {f'...F{n + 1} ' * spreads} }}" for n in range(1, count)]
    return f"{{ probe {{ ...F1 }} }} {' '.join(fragments)} fragment F{count} on Order {{ id }}"


def repeat_template(template, count):
    return " ".join(template.format(n=n) for n in range(count))


DOCUMENTS = {
    "tokens": (limits.MAX_TOKENS, 100_000, lambda n: build_metadata_mutation(f"[{'1 ' * (n - 20)}]")),
    "tokens, comments too": (limits.MAX_TOKENS, 100_000, lambda n: "#\n" * (n - 3) + "{ caller }"),
    "levels of brackets": (
        limits.MAX_NESTING,
        2_000,
        lambda n: build_metadata_mutation("[" * (n - 2) + "]" * (n - 2)),
    ),
    "levels of, in fields": (limits.MAX_DEPTH, 1_000, build_nested_query),
    "levels of fragments": (limits.MAX_FRAGMENT_DEPTH, 90, build_fragment_chain),
    "fragments": (
        limits.MAX_FRAGMENTS,
        300,
        lambda n: (
            f"{{ probe {{ {repeat_template('...F{n}', n)} }} }}"
            + repeat_template("fragment F{n} on Order {{a{n}: id}}", n)
        ),
    ),
    "aliases": (limits.MAX_ALIASES, 1_500, lambda n: f"{{ probe {{ {repeat_template('a{n}: id', n)} }} }}"),
    "characters in an alias": (limits.MAX_ALIAS_LENGTH, 100_000, lambda n: f"{{ {'a' * n}: caller }}"),
    "root fields": (limits.MAX_ROOT_FIELDS, 90, lambda n: f"{{ {repeat_template('a{n}: caller', n)} }}"),
    "repeats": (limits.MAX_REPEATS, 4_000, lambda n: f"{{ {'caller ' * n} }}"),
    "repeats, with arguments": (
        limits.MAX_REPEATS_WITH_ARGUMENTS,
        400,
        lambda n: "{" + "orders(first: 1) { id } " * n + "}",
    ),
}


@pytest.mark.parametrize("name", DOCUMENTS)
async def test_document_is_accepted_at_limit_and_rejected_above_it(execute, name):
    limit, large_size, build_document = DOCUMENTS[name]
    assert not (await execute(build_document(limit))).errors
    for size in (limit + 1, large_size):
        result = await execute(build_document(size))
        assert get_error_codes(result) == ["QUERY_TOO_COMPLEX"]
        assert name.partition(",")[0] in result.errors[0].message


async def test_exponential_fragments_are_rejected_before_expansion(execute):
    assert get_error_codes(await execute(build_fragment_chain(19, spreads=10))) == ["QUERY_TOO_COMPLEX"]


async def test_variable_depth_is_limited(execute):
    async def send_metadata(levels):
        metadata = []
        for _ in range(levels - 2):
            metadata = [metadata]
        return await execute(PAY, {"input": {"orderId": "1", "metadata": metadata}})

    assert not (await send_metadata(limits.MAX_VARIABLE_DEPTH)).errors
    for levels in (limits.MAX_VARIABLE_DEPTH + 1, 50_000):
        result = await send_metadata(levels)
        assert get_error_codes(result) == ["INVALID_INPUT"]
        assert "$input.metadata" in result.errors[0].message


async def test_result_size_is_limited(execute):
    text = """query ($n: Int!) {
        orders(first: 1) { payments(limit: $n) { order { payments(limit: $n) { number } } } } }"""
    # A payment counts as six values.
    assert len((await execute(text, {"n": 285})).data["orders"][0]["payments"]) == 285
    for count in (290, 20_000):
        result = await execute(text, {"n": count})
        assert (result.data, get_error_codes(result)) == (None, ["RESULT_TOO_LARGE"])


@pytest.mark.parametrize("leaves", ["outOfRange", "order { note }"], ids=["errors", "long text"])
async def test_errors_and_long_strings_count_toward_result_size(execute, leaves):
    result = await execute(
        f"{{ orders(first: 1, noteLength: 100000) {{ payments(limit: 20000) {{ {leaves} }} }} }}"
    )
    assert get_error_codes(result) == ["RESULT_TOO_LARGE"]
