"""Sends a refund to its gateway."""

from paystate.domain.core.models import OrderAggregate
from paystate.domain.reports.models import Report
from paystate.gateways.base import Gateway


async def send_refund(gateway: Gateway, aggregate: OrderAggregate, refund_id: str) -> list[Report]:
    """Send a reserved refund, and return the gateway's reports about it.

    Only a GatewaySynchronizer that holds the gateway order's lease may call this. It first polls the gateway
    and commits the refund as PENDING, so a crash or a lost response cannot cause a second refund.
    """
    refund = aggregate.get_refund(refund_id)
    return await gateway.refund(aggregate.get_payment(refund.payment_id), refund)
