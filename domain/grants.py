"""Which gateway accounts may receive each owner's payments."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from paystate.domain.core.models import EXTERNAL, Order


class GatewayGrants(Struct, frozen=True):
    """A partner uses only its grants. Any other owner also uses the accounts that are not reserved."""

    by_owner: Mapping[str, frozenset[str]]
    """Has an entry for every name that has had a key that can create orders."""
    partners: frozenset[str]
    reserved_gateways: frozenset[str]
    """The accounts that are granted to a partner, even if its keys are no longer active."""

    def allows_owner(self, owner: str, gateway: str) -> bool:
        if gateway == EXTERNAL or gateway in self.by_owner.get(owner, ()):
            return True
        return owner not in self.partners and gateway not in self.reserved_gateways

    def filter_for_order(self, order: Order, gateways: Iterable[str]) -> list[str]:
        """Return the accounts among `gateways` that may start a payment for `order`, in checkout order."""
        allowed = [gateway for gateway in gateways if self.allows_owner(order.owner, gateway)]
        return allowed if order.gateways is None else [name for name in order.gateways if name in allowed]

    def list_owners(self, gateway: str) -> list[str]:
        return sorted(owner for owner in self.by_owner if self.allows_owner(owner, gateway))
