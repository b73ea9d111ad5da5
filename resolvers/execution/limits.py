"""Per-request resource limits, and the checks that enforce them."""

from collections import Counter
from typing import Any

import msgspec
from graphql import (
    DocumentNode,
    ExecutableDefinitionNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    InlineFragmentNode,
    Lexer,
    SelectionSetNode,
    Source,
    TokenKind,
)

from paystate.schema.core.errors import ApiError

MAX_TOKENS = 5_000
MAX_NESTING = 50
MAX_DEPTH = 20
MAX_FRAGMENT_DEPTH = 20
MAX_FRAGMENTS = 100
MAX_SELECTIONS = 2_000
MAX_ROOT_FIELDS = 20
MAX_ALIASES = 100
MAX_ALIAS_LENGTH = 100
# Validation compares every pair of fields that have the same response path, including their arguments.
MAX_REPEATS = 30
MAX_REPEATS_WITH_ARGUMENTS = 5
MAX_VARIABLE_DEPTH = 32
MAX_RESULT_VALUES = 500_000
BYTES_PER_VALUE = 64
# Without credentials only introspection works. These allow a few times the standard query.
MAX_ANONYMOUS_CHARACTERS = 8_000
MAX_ANONYMOUS_RESULT_VALUES = 150_000

NUL_ERROR_MESSAGE = "Strings must not contain the NUL character."

_NESTING_DELTAS = {
    TokenKind.BRACE_L: 1,
    TokenKind.BRACKET_L: 1,
    TokenKind.BRACE_R: -1,
    TokenKind.BRACKET_R: -1,
}


class ResultSizeError(BaseException):
    """Aborts the operation. It is not an `Exception`, which would only set one field to null."""


class ResultSizeLimit:
    """Counts the values in one result, and raises `ResultSizeError` above `max_values`."""

    __slots__ = ("remaining",)

    def __init__(self, max_values: int | None = None) -> None:
        self.remaining = max_values or MAX_RESULT_VALUES

    def consume(self, value_count: int) -> None:
        self.remaining -= value_count
        if self.remaining < 0:
            raise ResultSizeError

    def consume_bytes(self, leaf: object) -> None:
        """Count a long string or JSON leaf as one value per `BYTES_PER_VALUE` bytes."""
        self.consume(len(leaf if isinstance(leaf, str) else msgspec.json.encode(leaf)) // BYTES_PER_VALUE)


def check_text(text: str) -> None:
    """Check token count and nesting before the recursive parser runs. Can raise `GraphQLSyntaxError`."""
    lexer = Lexer(Source(text))
    token = lexer.token
    token_count = nesting = 0
    # Comments count: they stay in memory with the parsed document.
    while (token := lexer.read_next_token(token.end)).kind is not TokenKind.EOF:
        token_count += 1
        _check_limit(MAX_TOKENS, token_count, "tokens")
        nesting += _NESTING_DELTAS.get(token.kind, 0)
        _check_limit(MAX_NESTING, nesting, "levels of brackets")


def check_document(document: DocumentNode) -> None:
    """Check the structural limits. They bound the cost of validation, so `document` can be invalid."""
    definitions = [node for node in document.definitions if isinstance(node, ExecutableDefinitionNode)]
    fragments = [node for node in definitions if isinstance(node, FragmentDefinitionNode)]
    _check_limit(MAX_FRAGMENTS, len(fragments), "fragments")
    counter = _SelectionCounter({fragment.name.value: fragment for fragment in fragments})
    operations = [node for node in definitions if not isinstance(node, FragmentDefinitionNode)]
    for operation in operations:
        path_counts = counter.count_paths(operation)
        _check_limit(
            MAX_ROOT_FIELDS, sum(len(path) == 1 for path in path_counts), "root fields in one operation"
        )
    for fragment in fragments:
        if id(fragment) not in counter.spread_fragment_ids:
            counter.count_paths(fragment)


def check_variables(value: Any, path: tuple[str | int, ...] = ()) -> None:
    """Reject values that PostgreSQL cannot store: NUL characters and deeply nested JSON."""
    if len(path) > MAX_VARIABLE_DEPTH:
        raise _build_variable_error(path[:2], f"It is nested more than {MAX_VARIABLE_DEPTH} levels deep.")
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if (isinstance(item, str) and "\0" in item) or (isinstance(key, str) and "\0" in key):
            raise _build_variable_error((*path, key), NUL_ERROR_MESSAGE)
        if isinstance(item, (dict, list)):
            check_variables(item, (*path, key))


def _build_variable_error(path: tuple[str | int, ...], reason: str) -> ApiError:
    name = ".".join(str(key)[:40] for key in path)
    return ApiError("INVALID_INPUT", f"Variable '${name}' has invalid value: {reason}")


def _check_limit(limit: int, count: int, unit: str) -> None:
    if count > limit:
        raise ApiError("QUERY_TOO_COMPLEX", f"The document has more than {limit:,} {unit}.")


class _SelectionCounter:
    """Counts a document's selections as if every fragment spread were expanded inline."""

    def __init__(self, fragments: dict[str, FragmentDefinitionNode]) -> None:
        self.spread_fragment_ids: set[int] = set()
        self._fragments = fragments
        self._selection_count = 0
        self._alias_count = 0
        self._path_counts: Counter[tuple[str, ...]] = Counter()

    def count_paths(self, definition: ExecutableDefinitionNode) -> Counter[tuple[str, ...]]:
        self._path_counts = Counter()
        self._walk(definition.selection_set, (), ())
        return self._path_counts

    def _walk(
        self, selections: SelectionSetNode, path: tuple[str, ...], fragment_stack: tuple[int, ...]
    ) -> None:
        _check_limit(MAX_FRAGMENT_DEPTH, len(fragment_stack), "levels of fragments")
        for node in selections.selections:
            self._selection_count += 1
            _check_limit(MAX_SELECTIONS, self._selection_count, "selections after fragment expansion")
            if isinstance(node, FieldNode):
                self._count_field(node, path, fragment_stack)
            elif isinstance(node, InlineFragmentNode):
                self._walk(node.selection_set, path, (*fragment_stack, id(node)))
            elif isinstance(node, FragmentSpreadNode):
                fragment = self._fragments.get(node.name.value)
                # Skip unknown and circular fragments: validation reports them with a clearer message.
                if fragment and id(fragment) not in fragment_stack:
                    self.spread_fragment_ids.add(id(fragment))
                    self._walk(fragment.selection_set, path, (*fragment_stack, id(fragment)))

    def _count_field(self, node: FieldNode, parent: tuple[str, ...], fragment_stack: tuple[int, ...]) -> None:
        path = (*parent, (node.alias or node.name).value)
        _check_limit(MAX_DEPTH, len(path), "levels of fields")
        self._path_counts[path] += 1
        max_repeats = MAX_REPEATS_WITH_ARGUMENTS if node.arguments else MAX_REPEATS
        _check_limit(max_repeats, self._path_counts[path], "repeats of one field")
        if node.alias:
            self._alias_count += 1
            _check_limit(MAX_ALIASES, self._alias_count, "aliases")
            _check_limit(MAX_ALIAS_LENGTH, len(node.alias.value), "characters in an alias")
        if node.selection_set:
            self._walk(node.selection_set, path, fragment_stack)
