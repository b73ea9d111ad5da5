"""Decides which gateway accounts a caller may select for a new payment.

Existing payments are not checked here: their refunds, polls and webhooks do not depend on the owner's grants.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from paystate.domain.auth import Permission, Principal
from paystate.domain.core.enums import ErrorCode
from paystate.domain.core.models import EXTERNAL, Order
from paystate.domain.core.policy import Policy
from paystate.domain.core.results import Refusal
from paystate.domain.grants import GatewayGrants
from paystate.domain.messages.models import Message
from paystate.engine.auth.key_cache import KeyCache
from paystate.engine.core.commands import require_gateway
from paystate.engine.core.errors import ForbiddenError

_MAX_QUOTED_LENGTH = 64


@dataclass(frozen=True, slots=True)
class GatewayAccess:
    """A snapshot of the grants, applied to the configured accounts. It needs no I/O, so jobs can use it."""

    grants: GatewayGrants
    policy: Policy

    def list_for_key(self, principal: Principal) -> list[str]:
        """Return the accounts for the key's own orders. A key that cannot own orders gets all of them."""
        names = filter(principal.can_use_gateway, (*self.policy.gateways, EXTERNAL))
        if not principal.has_permission(Permission.SELL):
            return list(names)
        return [name for name in names if self.grants.allows_owner(principal.name, name)]

    def list_for_checkout(self, order: Order) -> list[str]:
        names = (name for name, capabilities in self.policy.gateways.items() if capabilities.can_transact)
        return self.grants.filter_for_order(order, names)

    def validate_name(self, principal: Principal, gateway: str, field: str = "gateway") -> Refusal | None:
        """Return a refusal if `gateway` is unknown. Raise ForbiddenError if `principal` may not use it."""
        if gateway == EXTERNAL or gateway in self.policy.gateways:
            require_gateway(principal, gateway)
            return None
        allowed = ", ".join(self.list_for_key(principal)) if principal.role else "one of Checkout.gateways"
        message = Message.from_text(
            f"There is no gateway {gateway[:_MAX_QUOTED_LENGTH]!r}. You may use: {allowed}."
        )
        return Refusal(ErrorCode.GATEWAY_UNKNOWN, message, field)

    def validate_selection(self, principal: Principal, gateways: Iterable[str]) -> Refusal | None:
        """Validate the `gateways` of an order that `principal` creates, in the manner of `validate_name`."""
        for gateway in gateways:
            if refusal := self.validate_name(principal, gateway, "gateways"):
                return refusal
            self._require_for_owner(principal.name, gateway)
        return None

    def _require_for_owner(self, owner: str, gateway: str) -> None:
        if not self.grants.allows_owner(owner, gateway):
            raise ForbiddenError(f"The gateway {gateway} is not granted to the owner of this order.")

    def require_for_order(self, order: Order, gateway: str) -> None:
        self._require_for_owner(order.owner, gateway)
        if gateway != EXTERNAL and order.gateways is not None and gateway not in order.gateways:
            raise ForbiddenError(f"The gateway {gateway} is not among the `gateways` of this order.")


@dataclass(frozen=True, slots=True)
class GatewayAccessLoader:
    """Builds a `GatewayAccess` from the cached grants."""

    keys: KeyCache
    policy: Policy

    async def load(self) -> GatewayAccess:
        return GatewayAccess(await self.keys.get_grants(), self.policy)
