"""Parses, validates and caches GraphQL documents."""

import math
from collections import OrderedDict
from typing import Any

from graphql import (
    ArgumentNode,
    DocumentNode,
    FieldNode,
    FloatValueNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLError,
    GraphQLObjectType,
    GraphQLSchema,
    GraphQLSyntaxError,
    InlineFragmentNode,
    Node,
    ObjectFieldNode,
    OperationDefinitionNode,
    SelectionSetNode,
    StringValueNode,
    ValueNode,
    VariableNode,
    Visitor,
    get_named_type,
    parse,
    validate,
    visit,
)
from graphql.execution.collect_fields import FragmentDetails
from graphql.execution.values import VariableValues
from strawberry.types.graphql import OperationType

from paystate.resolvers.execution import limits
from paystate.resolvers.execution.errors import MAX_REQUEST_ERRORS, InvalidRequestError, add_error_code
from paystate.resolvers.execution.projection import Plan
from paystate.resolvers.execution.variables import VariableCoercer
from paystate.schema.core.errors import ApiError

MAX_CACHED_DOCUMENTS = 1_000
MAX_CACHED_CHARACTERS = 500_000


class Operation:
    """A validated operation, with the data that all of its executions share."""

    def __init__(
        self,
        schema: GraphQLSchema,
        node: OperationDefinitionNode,
        fragments: dict[str, FragmentDefinitionNode],
    ) -> None:
        root_type = schema.get_root_type(node.operation)
        assert root_type, "validation rejects an operation type that the schema lacks"
        self.node = node
        self.kind = OperationType(node.operation.value)
        self.root_type = root_type
        self.variable_coercer = VariableCoercer(schema, node)
        self.fragment_definitions = fragments
        self.fragments = {name: FragmentDetails(fragment) for name, fragment in fragments.items()}
        self.selected_fields: dict[str, frozenset[str]] = {}
        """The "Type.field" coordinates below each root field, by response key."""
        self._plan_uses_variables = False
        """Whether a directive or nested field uses a variable, so that executions cannot share a plan."""
        self._schema = schema
        self._shared_plan: Plan | None = None
        self._collect_selections(root_type, node.selection_set, None)

    def get_plan(self, variables: VariableValues) -> Plan:
        """Return the plan for `variables`. It is cached unless it depends on their values."""
        if self._plan_uses_variables:
            return self._build_plan(variables)
        if self._shared_plan is None:
            # A shared plan outlives its first request, so it must not retain that request's variables.
            self._shared_plan = self._build_plan(VariableValues({}, {}))
        return self._shared_plan

    def _build_plan(self, variables: VariableValues) -> Plan:
        return Plan(self._schema, self.node, self.root_type, self.fragments, variables)

    def _collect_selections(
        self,
        parent: GraphQLObjectType,
        selections: SelectionSetNode,
        root_key: str | None,
    ) -> None:
        for node in selections.selections:
            self._plan_uses_variables |= any(map(_has_variable, node.directives or ()))
            if isinstance(node, FragmentSpreadNode):
                fragment = self.fragment_definitions[node.name.value]
                self._collect_selections(parent, fragment.selection_set, root_key)
            elif isinstance(node, InlineFragmentNode):
                self._collect_selections(parent, node.selection_set, root_key)
            elif isinstance(node, FieldNode):
                key = root_key or (node.alias or node.name).value
                self.selected_fields.setdefault(key, frozenset())
                if root_key:
                    self.selected_fields[key] |= {f"{parent.name}.{node.name.value}"}
                    self._plan_uses_variables |= any(map(_has_variable, node.arguments or ()))
                field = self._schema.get_field(parent, node.name.value)
                if field and node.selection_set:
                    child = get_named_type(field.type)
                    assert isinstance(child, GraphQLObjectType)
                    self._collect_selections(child, node.selection_set, key)


class DocumentCache:
    """An LRU cache of validated documents, keyed by their source text."""

    def __init__(self, schema: GraphQLSchema) -> None:
        self._schema = schema
        self._cache: OrderedDict[str, dict[str | None, Operation]] = OrderedDict()
        self._character_count = 0

    def get_operation(self, text: str, name: str | None) -> Operation:
        operations = self._cache.get(text)
        if operations is None:
            operations = self._compile_document(text)
            self._store(text, operations)
        else:
            self._cache.move_to_end(text)
        if operation := operations.get(name):
            return operation
        if name is None:
            raise ApiError(
                "BAD_REQUEST", "The document has multiple operations, so operationName is required."
            )
        raise ApiError("BAD_REQUEST", f"The document has no operation named {name[:100]!r}.")

    def _store(self, text: str, operations: dict[str | None, Operation]) -> None:
        self._cache[text] = operations
        self._character_count += len(text)
        while len(self._cache) > MAX_CACHED_DOCUMENTS or self._character_count > MAX_CACHED_CHARACTERS:
            oldest_text, _ = self._cache.popitem(last=False)
            self._character_count -= len(oldest_text)

    def _compile_document(self, text: str) -> dict[str | None, Operation]:
        document = _parse_document(text)
        limits.check_document(document)
        _validate_document(self._schema, document)
        fragments = {
            node.name.value: node for node in document.definitions if isinstance(node, FragmentDefinitionNode)
        }
        operations = {
            node.name.value if node.name else None: Operation(self._schema, node, fragments)
            for node in document.definitions
            if isinstance(node, OperationDefinitionNode)
        }
        if len(operations) == 1:
            (operations[None],) = operations.values()
        return operations


def _parse_document(text: str) -> DocumentNode:
    try:
        limits.check_text(text)
        return parse(text)
    except GraphQLSyntaxError as error:
        raise InvalidRequestError([add_error_code("GRAPHQL_PARSE_FAILED", error)]) from None


def _validate_document(schema: GraphQLSchema, document: DocumentNode) -> None:
    literal_visitor = _LiteralVisitor()
    visit(document, literal_visitor)
    errors = literal_visitor.errors or validate(schema, document, max_errors=MAX_REQUEST_ERRORS)
    if errors:
        raise InvalidRequestError(map(literal_visitor.classify_error, errors[:MAX_REQUEST_ERRORS]))


class _LiteralVisitor(Visitor):
    """Checks literals and records their argument paths, which graphql-core's error messages omit."""

    def __init__(self) -> None:
        super().__init__()
        self.errors: list[GraphQLError] = []
        self._names: list[str] = []
        self._argument_paths: dict[int, tuple[str, ...]] = {}

    def enter(self, node: Node, *_: Any) -> None:
        if isinstance(node, ArgumentNode | ObjectFieldNode):
            self._names.append(node.name.value)
        is_literal = isinstance(node, ValueNode | ObjectFieldNode) and not isinstance(node, VariableNode)
        if self._names and is_literal:
            self._argument_paths[id(node)] = tuple(self._names)
        if isinstance(node, StringValueNode) and "\0" in node.value and not self.errors:
            self.errors.append(GraphQLError(limits.NUL_ERROR_MESSAGE, node))
        # JSON cannot represent infinity, so the value would be stored as null.
        if isinstance(node, FloatValueNode) and math.isinf(float(node.value)):
            self.errors.append(GraphQLError("The number is out of range.", node))

    def leave(self, node: Node, *_: Any) -> None:
        if isinstance(node, ArgumentNode | ObjectFieldNode):
            self._names.pop()

    def classify_error(self, error: GraphQLError) -> GraphQLError:
        if error.nodes and (argument_path := self._argument_paths.get(id(error.nodes[0]))):
            return add_error_code(
                "INVALID_INPUT", error, f"Argument '{'.'.join(argument_path)}' has invalid value: "
            )
        return add_error_code("GRAPHQL_VALIDATION_FAILED", error)


class _VariableFinder(Visitor):
    has_variable = False

    def enter_variable(self, *_: Any) -> None:
        self.has_variable = True


def _has_variable(node: Node) -> bool:
    finder = _VariableFinder()
    visit(node, finder)
    return finder.has_variable
