"""Loads an order with all the fields that the console displays."""

from paystate.web.console.request_context import Node, PageError, RequestContext

_ORDER_QUERY = """
query ($id: ID!) {
  order(id: $id) {
    id reference description status version amount amountDue currency amountCaptured amountRefunded amountNet
    createdAt paidAt holdUntil expiresAt metadata
    paidBy { id }
    customer { externalId name email phone }
    payments {
      id status gateway gatewayOrderId gatewayPaymentId method bankReference failureReason
      amount currency amountCaptured amountDiscount amountSurcharge amountRefundable paysOrder
      createdAt pendingSince lastCheckedAt nextCheckAt
      fee feeTax feeCurrency settlement { id status gatewaySettlementId }
      refunds {
        id status origin amount reason failureReason gatewayRefundId bankReference createdAt succeededAt
      }
      disputes { id status kind amount reason gatewayDisputeId respondBy }
    }
    events { version type subject subjectId fromStatus toStatus source details createdAt }
    anomalies { ...AnomalyFields }
    webhooks { id gateway eventType outcome body receivedAt }
    ledgerEntries { postingId type account amount currency createdAt effectiveAt originalEffectiveAt }
    parkedReports { id summary }
  }
  anomalies(mismatchedOrderId: $id, open: true) { nodes { ...AnomalyFields } }
}
fragment AnomalyFields on Anomaly {
  id kind message open source createdAt payment { id } settlement { id }
}"""


async def load_order(context: RequestContext, order_id: str) -> Node:
    data = await context.execute_graphql(_ORDER_QUERY, id=order_id)
    order: Node | None = data["order"]
    if order is None:
        message = "Search by its reference, gateway id, bank reference, email address or phone number."
        raise PageError(404, "Order not found", message)
    return order | {"anomalies": order["anomalies"] + data["anomalies"]["nodes"]}
