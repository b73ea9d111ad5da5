"""Principals, roles and permissions."""

from datetime import datetime
from enum import StrEnum, auto

from msgspec import Struct

from paystate.domain.core.models import EXTERNAL

CHECKOUT_SOURCE = "checkout"


class Role(StrEnum):
    METRICS = "METRICS"
    VIEWER = "VIEWER"
    SUPPORT = "SUPPORT"
    PARTNER = "PARTNER"
    BACKEND = "BACKEND"
    ADMIN = "ADMIN"


class Permission(StrEnum):
    CHECKOUT = auto()
    READ = auto()
    READ_WEBHOOKS = auto()
    READ_METRICS = auto()
    READ_SETTLEMENTS = auto()
    ASSIST = auto()
    """Poll and accept payments, refund, and cancel orders."""
    RESOLVE = auto()
    SELL = auto()
    """Create orders, take payment for them, fulfill them, and report on `external` attempts."""
    ATTACH = auto()
    ADMINISTER = auto()


_PARTNER_PERMISSIONS = frozenset({Permission.READ, Permission.ASSIST, Permission.RESOLVE, Permission.SELL})
_VIEWER_PERMISSIONS = frozenset(
    {Permission.READ, Permission.READ_WEBHOOKS, Permission.READ_METRICS, Permission.READ_SETTLEMENTS}
)

PERMISSIONS: dict[Role | None, frozenset[Permission]] = {
    None: frozenset({Permission.CHECKOUT}),
    Role.METRICS: frozenset({Permission.READ_METRICS}),
    Role.VIEWER: _VIEWER_PERMISSIONS,
    Role.SUPPORT: _VIEWER_PERMISSIONS | {Permission.ASSIST, Permission.RESOLVE},
    Role.PARTNER: _PARTNER_PERMISSIONS,
    Role.BACKEND: _PARTNER_PERMISSIONS | _VIEWER_PERMISSIONS | {Permission.ATTACH},
    Role.ADMIN: frozenset(Permission) - {Permission.CHECKOUT},
}


def list_roles(permission: Permission) -> list[Role]:
    return [role for role in Role if permission in PERMISSIONS[role]]


OWNER_ROLES = list_roles(Permission.SELL)
"""The roles whose keys create orders, and so can be granted gateway accounts."""


class Principal(Struct, frozen=True):
    """An authenticated API key, or a checkout token, which has no role and is named after its order."""

    name: str
    role: Role | None
    gateways: tuple[str, ...] | None = None
    """The grants of a partner's key. None if only the grants of each order's owner apply."""
    expires_at: datetime | None = None
    owner_hash: str = ""
    """The same for all checkout tokens of one owner. Empty for a key, and for a token of release 0.1.0."""

    @property
    def source(self) -> str:
        """The `source` of this principal's events."""
        if self.role is None:
            return CHECKOUT_SOURCE
        return f"api:{self.name}" if self.role in (Role.PARTNER, Role.BACKEND) else f"ops:{self.name}"

    @property
    def owner(self) -> str | None:
        """The only owner whose orders the principal may read, or None if it may read all."""
        return self.name if self.role is Role.PARTNER else None

    def has_permission(self, permission: Permission) -> bool:
        return permission in PERMISSIONS[self.role]

    def can_report_on(self, gateway: str) -> bool:
        """Return whether the principal may submit reports about attempts on `gateway`."""
        return gateway == EXTERNAL or self.has_permission(Permission.ADMINISTER)

    def can_use_gateway(self, gateway: str) -> bool:
        if gateway == EXTERNAL:
            return self.role is not None
        return self.gateways is None or gateway in self.gateways
