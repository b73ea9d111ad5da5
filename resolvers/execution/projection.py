"""Compiles selection sets to projections: plain functions that map an object to its response data.

A projection implements only the success path. If it raises one of `FIELD_ERRORS`, graphql-core executes
that object again, so error paths and null propagation are graphql-core's. Any other exception is a bug.
"""

from collections.abc import Callable
from typing import Any

from graphql import (
    GraphQLEnumType,
    GraphQLError,
    GraphQLID,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLSchema,
    GraphQLString,
    OperationDefinitionNode,
    get_argument_values,
    get_nullable_type,
)
from graphql.execution.collect_fields import (
    FieldDetailsList,
    FragmentDetails,
    collect_fields,
    collect_subfields,
)
from graphql.execution.values import VariableValues

from paystate.resolvers.execution.binding import build_reader
from paystate.resolvers.execution.limits import BYTES_PER_VALUE, ResultSizeLimit

type Projection = Callable[[Any, ResultSizeLimit], Any]
"""The first argument must not be None."""

# Building an object takes about as long as serializing this many values.
_OBJECT_COST = 4


class NullViolationError(Exception):
    """A non-null field or list item resolved to null."""


FIELD_ERRORS = (GraphQLError, NullViolationError)
"""Expected errors: an `ApiError`, an invalid argument, an unserializable scalar or an invalid null."""


class Plan:
    """The root fields and cached projections of an operation, for one set of variable values."""

    def __init__(
        self,
        schema: GraphQLSchema,
        operation: OperationDefinitionNode,
        root_type: GraphQLObjectType,
        fragments: dict[str, FragmentDetails],
        variables: VariableValues,
    ) -> None:
        self._schema = schema
        self._operation = operation
        self._fragments = fragments
        self._variables = variables
        self._projections: dict[tuple[int, ...], Projection] = {}
        self.root_fields = collect_fields(
            schema, fragments, variables, root_type, operation
        ).grouped_field_set

    def get_projection(self, output_type: Any, fields: FieldDetailsList) -> Projection:
        """Return the projection of `output_type` for `fields`, which have the same response path."""
        output_type = get_nullable_type(output_type)
        if isinstance(output_type, GraphQLObjectType):
            key = tuple([id(field.node) for field in fields])
            if key not in self._projections:
                self._projections[key] = self._compile_object(output_type, fields)
            return self._projections[key]
        if isinstance(output_type, GraphQLList):
            item_type = output_type.of_type
            return _compile_list(
                self.get_projection(item_type, fields), isinstance(item_type, GraphQLNonNull)
            )
        if isinstance(output_type, GraphQLEnumType):
            return _compile_enum(output_type)
        return _compile_scalar(
            output_type.coerce_output_value, is_text=output_type in (GraphQLString, GraphQLID)
        )

    def _compile_object(self, object_type: GraphQLObjectType, fields: FieldDetailsList) -> Projection:
        subfields = collect_subfields(
            self._schema, self._fragments, self._variables, self._operation, object_type, fields
        ).grouped_field_set
        steps = [(key, *self._compile_field(object_type, details)) for key, details in subfields.items()]
        cost = _OBJECT_COST + len(steps)

        def project(source: Any, size_limit: ResultSizeLimit) -> dict[str, Any]:
            size_limit.consume(cost)
            result: dict[str, Any] = {}
            for key, read, complete, is_required in steps:
                value = read(source)
                if value is not None:
                    result[key] = complete(value, size_limit)
                elif is_required:
                    raise NullViolationError
                else:
                    result[key] = None
            return result

        return project

    def _compile_field(
        self, parent: GraphQLObjectType, fields: FieldDetailsList
    ) -> tuple[Callable[[Any], Any], Projection, bool]:
        node = fields[0].node
        if node.name.value == "__typename":
            return lambda _: parent.name, self.get_projection(GraphQLString, fields), True
        field = parent.fields[node.name.value]
        read = build_reader(field, get_argument_values(field, node, self._variables))
        return read, self.get_projection(field.type, fields), isinstance(field.type, GraphQLNonNull)


def _compile_list(complete: Projection, are_items_required: bool) -> Projection:
    def project(items: Any, size_limit: ResultSizeLimit) -> list[Any]:
        if isinstance(items, (str, bytes, dict)):
            raise TypeError(f"Expected a list, but got {type(items).__name__}.")
        size_limit.consume(len(items))
        result = [None if item is None else complete(item, size_limit) for item in items]
        if are_items_required and None in result:
            raise NullViolationError
        return result

    return project


def _compile_enum(enum_type: GraphQLEnumType) -> Projection:
    # A StrEnum member hashes as its value, so the lookup accepts both members and plain strings.
    names = {member.value: name for name, member in enum_type.values.items()}
    return lambda value, _size_limit: names[value]


def _compile_scalar(serialize: Callable[[Any], Any], *, is_text: bool) -> Projection:
    def project(value: Any, size_limit: ResultSizeLimit) -> Any:
        if not (is_text and type(value) is str):
            value = serialize(value)
        if type(value) is str:
            if len(value) > BYTES_PER_VALUE:
                size_limit.consume_bytes(value)
        elif value is None:
            raise NullViolationError
        elif not isinstance(value, int):
            size_limit.consume_bytes(value)
        return value

    return project
