"""Builds a WHERE clause together with its arguments."""

from typing import Any

from paystate.db.core.scope import Scope, get_scope_owner


class Where:
    """A conjunction of conditions.

    Unused filters are omitted from the SQL, so each combination of filters gets its own plan.
    """

    def __init__(self, arguments: list[Any] | None = None) -> None:
        """Pass the `arguments` of another clause in the same statement to share its parameter numbers."""
        self.arguments = [] if arguments is None else arguments
        self._conditions: list[str] = []

    def bind(self, value: Any) -> str:
        """Add `value` to the arguments, and return its placeholder."""
        self.arguments.append(value)
        return f"${len(self.arguments)}"

    def add(self, condition: str, *values: Any) -> None:
        """Add `condition`, binding one of `values` to each `{}`. Raises ValueError if a value is None."""
        if any(value is None for value in values):
            raise ValueError(f"A value of the condition {condition!r} is None; use add_optional.")
        self._conditions.append(condition.format(*map(self.bind, values)))

    def add_optional(self, condition: str, value: Any) -> None:
        """Add `condition` unless `value` is None."""
        if value is not None:
            self.add(condition, value)

    def add_scope(self, condition: str, scope: Scope) -> None:
        """Add `condition` with the owner bound to its `{}`, unless `scope` is ALL_OWNERS."""
        self.add_optional(condition, get_scope_owner(scope))

    def __str__(self) -> str:
        return " and ".join(self._conditions) or "true"
