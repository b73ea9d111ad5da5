"""Calls resolver functions directly, which avoids Strawberry's per-call reflection."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING
from functools import cache, partial
from operator import attrgetter
from typing import Any

from graphql import (
    GraphQLArgument,
    GraphQLField,
    GraphQLInputField,
    GraphQLInputObjectType,
    GraphQLList,
    GraphQLObjectType,
    GraphQLResolveInfo,
    GraphQLSchema,
    get_nullable_type,
    is_abstract_type,
)
from strawberry import Info
from strawberry.schema.schema_converter import GraphQLCoreConverter
from strawberry.types.field import StrawberryField

from paystate.schema.core.fields import get_attribute_path

type Converter = Callable[[Any], Any]


def bind_root_fields(schema: GraphQLSchema) -> None:
    """Bind root fields to their resolvers. Raise `TypeError` if a projection cannot execute the schema."""
    for named_type in schema.type_map.values():
        if is_abstract_type(named_type):
            raise TypeError(f"{named_type}: interfaces and unions are not supported.")
        if not isinstance(named_type, GraphQLObjectType) or named_type.name.startswith("__"):
            continue
        for name, field in named_type.fields.items():
            definition: StrawberryField = _get_definition(field)
            resolver = definition.base_resolver
            if definition.extensions:
                raise TypeError(f"{named_type}.{name}: field extensions and permissions are not supported.")
            if named_type is schema.subscription_type:
                field.subscribe = _build_root_resolver(field)
            elif named_type in (schema.query_type, schema.mutation_type):
                field.resolve = _build_root_resolver(field)
            elif resolver and (resolver.is_async or resolver.info_parameter or not resolver.self_parameter):
                raise TypeError(f"{named_type}.{name}: a nested resolver must be a sync method without info.")


def build_reader(field: GraphQLField, arguments: dict[str, Any]) -> Callable[[Any], Any]:
    """Return a function that reads the nested `field` from its parent object."""
    definition: StrawberryField = _get_definition(field)
    if definition.base_resolver is None:
        return attrgetter(get_attribute_path(definition))
    method: Any = definition.base_resolver.wrapped_func
    keywords = _build_keyword_converter(field.args)(arguments)
    return partial(method, **keywords) if keywords else method


def _build_root_resolver(field: GraphQLField) -> Callable[..., Any]:
    definition: StrawberryField = _get_definition(field)
    resolver = definition.base_resolver
    assert resolver, "a root field must have a resolver"
    function: Any = resolver.wrapped_func
    if resolver.self_parameter:
        function = partial(function, None)
    info_name = resolver.info_parameter.name if resolver.info_parameter else None
    to_keywords = _build_keyword_converter(field.args)

    def resolve(_root: object, info: GraphQLResolveInfo[Any], /, **arguments: Any) -> Any:
        keywords = to_keywords(arguments)
        if info_name:
            keywords[info_name] = Info(info, definition)
        return function(**keywords)

    return resolve


def _build_keyword_converter(inputs: Mapping[str, GraphQLArgument | GraphQLInputField]) -> Converter:
    """Return a function that converts coerced values, keyed by GraphQL name, to keyword arguments."""
    targets = {
        name: (_get_definition(argument).python_name, _build_converter(argument.type))
        for name, argument in inputs.items()
    }

    def to_keywords(values: dict[str, Any]) -> dict[str, Any]:
        keywords = {}
        for name, value in values.items():
            python_name, convert = targets[name]
            keywords[python_name] = value if convert is None or value is None else convert(value)
        return keywords

    return to_keywords


def _build_converter(input_type: Any) -> Converter | None:
    """Return a converter for coerced values of `input_type`, or None if they need no conversion."""
    input_type = get_nullable_type(input_type)
    if isinstance(input_type, GraphQLInputObjectType):
        # Resolved on each call, because an input type can be recursive.
        return lambda values: _build_constructor(input_type)(values)  # noqa: PLW0108
    if isinstance(input_type, GraphQLList) and (convert := _build_converter(input_type.of_type)):
        return lambda items: [None if item is None else convert(item) for item in items]
    return None


@cache
def _build_constructor(input_type: GraphQLInputObjectType) -> Converter:
    definition = _get_definition(input_type)
    to_keywords = _build_keyword_converter(input_type.fields)
    omitted = {
        field.python_name: None
        for field in definition.fields
        if field.default_value is MISSING and field.default_factory is MISSING
    }
    return lambda values: definition.origin(**(omitted | to_keywords(values)))


def _get_definition(element: Any) -> Any:
    return element.extensions[GraphQLCoreConverter.DEFINITION_BACKREF]
