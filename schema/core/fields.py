"""Field declarations that need no resolver."""

from operator import attrgetter
from typing import Any

import strawberry
from strawberry.types.field import StrawberryField


class _StoredField(StrawberryField):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.init = self.repr = self.compare = False

    def get_result(self, source: Any, info: Any, args: list[Any], kwargs: Any) -> Any:
        return attrgetter(get_attribute_path(self))(source)


def stored(description: str, *, attribute: str | None = None) -> Any:
    """Declare a field that reads the attribute of `self.row` with its name, or the dotted `attribute`."""
    return _StoredField(description=description, metadata={"attribute": attribute})


def described(description: str, **options: Any) -> Any:
    """Declare a field that is a constructor argument. An omitted optional input field is None."""
    return strawberry.field(description=description, **options)


def get_attribute_path(field: StrawberryField) -> str:
    """Return the dotted path from an object to the value of `field`, which has no resolver."""
    if isinstance(field, _StoredField):
        return f"row.{field.metadata['attribute'] or field.python_name}"
    return field.python_name
