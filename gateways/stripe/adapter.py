"""The adapter for Stripe's PaymentIntents API."""

from collections.abc import AsyncIterator, Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from paystate.domain.core.enums import CaptureMode
from paystate.domain.core.ids import strip_id_prefix
from paystate.domain.core.models import GatewayOrder, Order, OrderAggregate, Payment, Refund
from paystate.domain.core.policy import GatewayCapabilities
from paystate.domain.reports.models import Report
from paystate.domain.settlements.reports import SettlementLineReport, SettlementReport
from paystate.gateways.base import (
    Account,
    AcquireRateLimit,
    CreateOrderResponse,
    Gateway,
    GatewayUnavailableError,
    ParsedWebhook,
    RejectedError,
    RetryPolicy,
    UnreadableEntry,
    keep_partial_reports,
)
from paystate.gateways.http import validate_key_mode
from paystate.gateways.list_entries import convert_parse_errors
from paystate.gateways.stripe import entities, settlements
from paystate.gateways.stripe.amounts import to_stripe_amount
from paystate.gateways.stripe.disputes import build_dispute_report
from paystate.gateways.stripe.entities import DISPLAY_NAME, Charge, Dispute, Intent, parse_text, validate_mode
from paystate.gateways.stripe.intent_ids import build_path, resolve_intent_id
from paystate.gateways.stripe.listing import TransactionLister
from paystate.gateways.stripe.reports import (
    REFUND_METADATA_KEY,
    build_intent_reports,
    build_refund_report,
    get_embedded_charges,
    get_paystate_refund_id,
)
from paystate.gateways.stripe.signatures import verify_signature_header
from paystate.gateways.stripe.webhooks import parse_event
from paystate.gateways.text import fit_text

# The SDK is slow to import, and most installations do not use Stripe.
lazy from paystate.gateways.stripe.client import StripeClient

_PAYMENT_METADATA_KEY = "paystate_payment_id"
_MAX_DESCRIPTION_LENGTH = 500
_IDEMPOTENCY_KEY_TTL = timedelta(hours=23)
_MAX_CLOCK_SKEW = timedelta(minutes=10)


class Stripe(Gateway):
    """The adapter for one Stripe account."""

    calls_per_second = 20
    """Below Stripe's lowest limits: 25 per endpoint, and 25 per account in test mode."""

    def __init__(self, account: Account, acquire_rate_limit: AcquireRateLimit) -> None:
        super().__init__(account, acquire_rate_limit)
        _validate_keys(account)
        can_transact = bool(account.key_secret) and not account.observe_only
        self.capabilities = GatewayCapabilities(
            can_fetch=bool(account.key_secret),
            can_transact=can_transact,
            can_void=can_transact,
            can_close=can_transact,
            can_capture_partially=can_transact,
            can_list_settlements=bool(account.key_secret),
        )
        self._api: StripeClient | None = None
        if account.key_secret:
            self._api = StripeClient(account, account.key_secret, acquire_rate_limit)

    def verify_signature(self, body: bytes, headers: Mapping[str, str]) -> bool:
        header = headers.get("stripe-signature", "")
        return verify_signature_header(
            body, header, self.account.webhook_secrets, self.get_time().timestamp()
        )

    def parse_webhook(self, body: bytes, headers: Mapping[str, str]) -> ParsedWebhook:
        return parse_event(body)

    async def create(self, order: Order, payment: Payment) -> CreateOrderResponse:
        intent = await self._find_existing_intent(payment) or await self._write_client.post_bypassing_replay(
            Intent,
            "payment_intents",
            strip_id_prefix(payment.first_attempt_id),
            amount=to_stripe_amount(payment.amount, payment.currency),
            currency=payment.currency.lower(),
            description=_build_description(order),
            capture_method="manual" if order.capture_mode is CaptureMode.MANUAL else "automatic",
            metadata={_PAYMENT_METADATA_KEY: payment.first_attempt_id, "paystate_order_id": order.id},
        )
        validate_mode(intent, live=self.account.live)
        if not (client_secret := parse_text(intent.client_secret)):
            raise GatewayUnavailableError("Stripe's response has no client_secret.")
        params = {
            "kind": "stripe",
            "publishableKey": self.account.key_id,
            "clientSecret": client_secret,
        }
        return CreateOrderResponse(intent.id, params)

    async def _find_existing_intent(self, payment: Payment) -> Intent | None:
        """Find the intent created by an earlier request whose idempotency key may have expired."""
        if self.get_time() - payment.created_at < _IDEMPOTENCY_KEY_TTL:
            return None
        since = {"gte": int((payment.created_at - _MAX_CLOCK_SKEW).timestamp())}
        async for intent in self._write_client.paginate(Intent, "payment_intents", created=since):
            if parse_text(intent.metadata, _PAYMENT_METADATA_KEY) == payment.first_attempt_id:
                return intent
        return None

    async def resolve_order_id(self, id: str) -> str:
        return await resolve_intent_id(id, self._api)

    async def fetch(self, gateway_order: GatewayOrder, aggregate: OrderAggregate) -> list[Report]:
        return await self._fetch_reports(
            gateway_order.gateway_order_id, has_disputes=bool(aggregate.disputes)
        )

    async def _fetch_reports(self, intent_id: str | None, *, has_disputes: bool = False) -> list[Report]:
        return await self._fetch_intent_reports(
            await self._fetch_intent(intent_id), has_disputes=has_disputes
        )

    async def _fetch_intent(self, intent_id: str | None) -> Intent:
        intent = await self._read_client.get(Intent, build_path("payment_intents", intent_id))
        validate_mode(intent, live=self.account.live)
        return intent

    async def _fetch_intent_reports(self, intent: Intent, *, has_disputes: bool = False) -> list[Report]:
        api = self._read_client
        charges = get_embedded_charges(intent)
        if intent.latest_charge and intent.charges is None:
            listing = api.paginate(
                Charge, "charges", payment_intent=intent.id, expand=["data.balance_transaction"]
            )
            charges = [charge async for charge in listing]
        reports: list[Report] = []
        with keep_partial_reports(reports), convert_parse_errors(DISPLAY_NAME):
            reports += build_intent_reports(intent, charges)
            for charge in charges:
                if charge.captured and charge.status == "succeeded":
                    reports += await self._fetch_refund_reports(charge, intent)
            if has_disputes or any(charge.disputed for charge in charges):
                disputes = [
                    dispute async for dispute in api.paginate(Dispute, "disputes", payment_intent=intent.id)
                ]
                charges_by_id = {charge.id: charge for charge in charges}
                for dispute in reversed(disputes):
                    reports.append(build_dispute_report(dispute, charge=charges_by_id.get(dispute.charge)))
        return reports

    async def _fetch_refund_reports(self, charge: Charge, intent: Intent) -> list[Report]:
        listing = partial(self._read_client.paginate, entities.Refund, "refunds", charge=charge.id)
        refunds = [entity async for entity in listing()]
        if any(isinstance(refund.failure_balance_transaction, str) for refund in refunds):
            refunds = [entity async for entity in listing(expand=["data.failure_balance_transaction"])]
        # Older API versions record the uncaptured remainder as a refund, which amount_refunded excludes.
        listed_amount = sum(
            refund.amount for refund in refunds if refund.status not in ("failed", "canceled")
        )
        may_be_release = listed_amount > (charge.amount_refunded or 0) or intent.charges is not None
        return [
            build_refund_report(refund, intent_id=intent.id, may_be_release=may_be_release)
            for refund in reversed(refunds)
        ]

    async def capture(self, payment: Payment) -> list[Report]:
        amount = to_stripe_amount(payment.capture_requested or payment.amount, payment.currency)
        idempotency_key = f"{strip_id_prefix(payment.id)}-capture-{amount}"
        return await self._finalize_intent(
            payment.gateway_order_id, "capture", idempotency_key, amount_to_capture=amount
        )

    async def void(self, payment: Payment) -> list[Report]:
        return await self._finalize_intent(
            payment.gateway_order_id, "cancel", f"{strip_id_prefix(payment.id)}-void"
        )

    async def close(self, gateway_order: GatewayOrder) -> list[Report]:
        return await self._finalize_intent(
            gateway_order.gateway_order_id, "cancel", f"{strip_id_prefix(gateway_order.id)}-close"
        )

    async def _finalize_intent(
        self, intent_id: str | None, action: str, idempotency_key: str, **params: Any
    ) -> list[Report]:
        """Capture or cancel the intent. If it is already in a terminal status, report that status."""
        expand = ["latest_charge.balance_transaction" if action == "capture" else "latest_charge"]
        api, path = self._write_client, f"{build_path('payment_intents', intent_id)}/{action}"
        try:
            intent = await api.post_bypassing_replay(Intent, path, idempotency_key, expand=expand, **params)
        except RejectedError:
            intent = await self._fetch_intent(intent_id)
            if intent.status not in ("succeeded", "canceled"):
                raise
            return await self._fetch_intent_reports(intent)
        validate_mode(intent, live=self.account.live)
        with convert_parse_errors(DISPLAY_NAME):
            return build_intent_reports(intent, get_embedded_charges(intent))

    async def refund(self, payment: Payment, refund: Refund) -> list[Report]:
        api, amount = self._write_client, to_stripe_amount(refund.amount, payment.currency)
        payment_params: dict[str, Any] = {"charge": payment.gateway_payment_id}
        if payment.gateway_payment_id is None:
            payment_params = {"payment_intent": payment.gateway_order_id}
        # Look for an existing refund first, because idempotency keys expire.
        try:
            existing_refunds = [
                entity async for entity in api.paginate(entities.Refund, "refunds", **payment_params)
            ]
        except RejectedError as rejection:
            raise GatewayUnavailableError(f"The refund's outcome is unknown. {rejection}") from None
        reference = refund.gateway_reference
        matches = (entity for entity in existing_refunds if get_paystate_refund_id(entity) == reference)
        refund_entity = next(matches, None) or await api.post(
            entities.Refund,
            "refunds",
            strip_id_prefix(reference),
            amount=amount,
            metadata={REFUND_METADATA_KEY: reference},
            **payment_params,
        )
        with convert_parse_errors(DISPLAY_NAME):
            return [build_refund_report(refund_entity, intent_id=payment.gateway_order_id)]

    def list_transactions(
        self, since: datetime, before: datetime, retry: RetryPolicy
    ) -> AsyncIterator[list[Report] | UnreadableEntry]:
        lister = TransactionLister(self._read_client, retry, self._fetch_reports, live=self.account.live)
        return lister.list_transactions(since, before)

    def list_settlements(
        self, since: datetime, before: datetime, retry: RetryPolicy
    ) -> AsyncIterator[SettlementReport]:
        return settlements.list_settlements(self._read_client, since, before, retry, live=self.account.live)

    async def fetch_settlement(self, gateway_settlement_id: str, retry: RetryPolicy) -> SettlementReport:
        return await settlements.fetch_settlement(
            self._read_client, gateway_settlement_id, retry, live=self.account.live
        )

    def list_settlement_lines(
        self, settlement: SettlementReport, retry: RetryPolicy
    ) -> AsyncIterator[list[SettlementLineReport]]:
        return settlements.list_lines(self._read_client, settlement.gateway_settlement_id, retry)

    async def aclose(self) -> None:
        if self._api:
            await self._api.aclose()

    @property
    def _read_client(self) -> StripeClient:
        if self._api is None:
            raise RejectedError(
                f"Stripe account {self.account.name} has no secret key, so it cannot call the API."
            )
        return self._api

    @property
    def _write_client(self) -> StripeClient:
        if self.account.observe_only:
            raise RejectedError(f"Stripe account {self.account.name} is observe-only.")
        return self._read_client


def _validate_keys(account: Account) -> None:
    if account.key_id and not account.key_id.startswith("pk_"):
        variable = f"PAYSTATE_GATEWAYS__{account.name.upper()}__KEY_ID"
        raise ValueError(f"{variable} is sent to browsers, so it must be the publishable key (pk_...).")
    for kind in ("pk", "sk", "rk"):
        keys = [account.key_id, account.key_secret]
        validate_key_mode(account, keys, live=f"{kind}_live_", test=f"{kind}_test_")


def _build_description(order: Order) -> str:
    """Return a description, without which an Indian account refuses foreign cards."""
    texts = (order.description, f"Order {order.reference}")
    return next(filter(None, (fit_text(text, _MAX_DESCRIPTION_LENGTH) for text in texts)))
