"""Coerces operation variables with graphql-core, and caches their signatures and default values."""

from functools import cache
from typing import Any

from graphql import (
    GraphQLError,
    GraphQLInputObjectType,
    GraphQLNonNull,
    GraphQLSchema,
    OperationDefinitionNode,
    Undefined,
    coerce_input_value,
    get_variable_values,
    is_required_input_field,
)
from graphql.execution.get_variable_signature import get_variable_signature
from graphql.execution.values import VariableValues, VariableValueSource
from graphql.utilities.coerce_input_value import coerce_default_value

from paystate.resolvers.execution.errors import MAX_REQUEST_ERRORS, InvalidRequestError, add_error_code
from paystate.resolvers.execution.limits import check_variables


class VariableCoercer:
    """Coerces the variables of one operation."""

    def __init__(self, schema: GraphQLSchema, operation: OperationDefinitionNode) -> None:
        self._schema = schema
        self._definitions = operation.variable_definitions or ()
        self._signatures = []
        for definition in self._definitions:
            signature = get_variable_signature(schema, definition)
            assert not isinstance(signature, GraphQLError), "validation rejects a variable of an output type"
            is_optional = not (definition.default_value or isinstance(signature.type, GraphQLNonNull))
            self._signatures.append((signature, is_optional))

    def coerce(self, raw_values: dict[str, Any]) -> VariableValues:
        check_variables(raw_values)
        values = VariableValues({}, {})
        for signature, is_optional in self._signatures:
            value = raw_values.get(signature.name, Undefined)
            values.sources[signature.name] = VariableValueSource(signature, value)
            if value is Undefined and is_optional:
                continue
            if value is Undefined or (value := _coerce_value(value, signature.type)) is Undefined:
                return self._coerce_with_graphql_core(raw_values)
            values.coerced[signature.name] = value
        return values

    def _coerce_with_graphql_core(self, raw_values: dict[str, Any]) -> VariableValues:
        """Use the slow path, which applies default values and builds the error messages."""
        values = get_variable_values(self._schema, self._definitions, raw_values, MAX_REQUEST_ERRORS)
        if isinstance(values, list):
            raise InvalidRequestError(add_error_code("INVALID_INPUT", error) for error in values)
        return values


def _coerce_value(value: Any, declared_type: Any) -> Any:
    """Coerce like `coerce_input_value`, but visit only the input object fields that are present."""
    input_type = declared_type.of_type if type(declared_type) is GraphQLNonNull else declared_type
    if not (type(value) is dict and type(input_type) is GraphQLInputObjectType) or input_type.is_one_of:
        return coerce_input_value(value, declared_type)
    fields, (required, defaults) = input_type.fields, _get_required_fields_and_defaults(input_type)
    if not required <= value.keys() <= fields.keys():
        return Undefined
    coerced = defaults.copy()
    for name, item in value.items():
        coerced[name] = _coerce_value(item, fields[name].type)
        if coerced[name] is Undefined:
            return Undefined
    return coerced


@cache
def _get_required_fields_and_defaults(input_type: GraphQLInputObjectType) -> tuple[set[str], dict[str, Any]]:
    required = {name for name, field in input_type.fields.items() if is_required_input_field(field)}
    defaults = {name: coerce_default_value(field) for name, field in input_type.fields.items()}
    return required, {name: value for name, value in defaults.items() if value is not Undefined}
