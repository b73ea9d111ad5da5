"""The owners whose data a read may return."""

from dataclasses import dataclass
from typing import Final

from paystate.domain.auth import Principal, Role


@dataclass(frozen=True, slots=True)
class OwnerScope:
    """Restricts a read to one owner."""

    owner: str

    def __post_init__(self) -> None:
        if not self.owner:
            raise ValueError(f"owner must be a name, got {self.owner!r}; use ALL_OWNERS for every owner.")

    def includes(self, owner: str) -> bool:
        return owner == self.owner


@dataclass(frozen=True, slots=True)
class AllOwners:
    """Lets a read return the data of every owner, and data that has no owner."""

    def includes(self, owner: str) -> bool:
        return True


type Scope = OwnerScope | AllOwners

ALL_OWNERS: Final = AllOwners()


def get_scope(principal: Principal) -> Scope:
    """Return the scope of `principal`. The caller must also restrict a checkout token to its own order."""
    return OwnerScope(principal.name) if principal.role is Role.PARTNER else ALL_OWNERS


def get_scope_owner(scope: Scope) -> str | None:
    """Return the owner to filter by, or None for ALL_OWNERS. Raises TypeError for any other value."""
    if isinstance(scope, OwnerScope):
        return scope.owner
    if isinstance(scope, AllOwners):
        return None
    raise TypeError(f"scope must be an OwnerScope or ALL_OWNERS, got {scope!r}.")
