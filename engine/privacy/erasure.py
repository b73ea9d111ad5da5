"""The erasure service, which finds a customer's personal data and removes it."""

import asyncio
from functools import partial
from itertools import batched

import structlog
from msgspec import Struct

from paystate.db.core.pool import Database
from paystate.db.core.replication import wait_for_replication
from paystate.db.core.scope import ALL_OWNERS, OwnerScope, Scope
from paystate.db.erasure import (
    CustomerMatch,
    StoredBody,
    erase_resolutions,
    find_customer_matches,
    find_payer_matches,
    is_phone_ambiguous,
    load_matches,
    replace_bodies,
    stream_bodies,
    stream_resolutions_without_order,
)
from paystate.db.mentions import IDEMPOTENCY_KEYS, erase_source_event_ids, replace_idempotency_keys
from paystate.db.owners import find_owner
from paystate.domain.auth import Principal
from paystate.domain.contacts import PersonalDataMatcher, extract_contacts, is_email
from paystate.domain.core.enums import ErrorCode, Outcome
from paystate.domain.core.results import Refusal
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.redaction import hash_idempotency_key, redact_body
from paystate.domain.search import build_phone_term, normalize_term
from paystate.engine.core.clock import Clock
from paystate.engine.core.errors import RefusedError
from paystate.engine.privacy.backfill import backfill_contacts
from paystate.engine.privacy.mentions import Mention, find_mentions, find_remaining_mentions
from paystate.engine.privacy.orders import CONCURRENCY, OrderEraser

log = structlog.get_logger()


class EraseCustomer(Struct, kw_only=True, frozen=True):
    """The command to erase a customer. Exactly one of the first four fields is set."""

    order_id: str | None = None
    customer_id: str | None = None
    email: str | None = None
    phone: str | None = None
    owner: str | None = None
    reason: str


class ErasureResult(Struct):
    """What an erasure changed."""

    order_ids: list[str] = []
    unmatched_webhook_count: int = 0
    pending_webhook_count: int = 0
    """Webhooks that have not been applied yet, and so keep a redacted body."""
    redacted_order_count: int = 0
    """Orders of other customers, from which only this customer's data was erased."""
    erased_mention_count: int = 0
    retained: set[Mention] | None = None
    """The mentions that could not be erased. None if the erasure did not scan for mentions."""

    @property
    def outcome(self) -> Outcome:
        counts = self.unmatched_webhook_count, self.pending_webhook_count, self.redacted_order_count
        if self.order_ids or self.erased_mention_count or any(counts):
            return Outcome.APPLIED
        return Outcome.IGNORED if self.retained else Outcome.DUPLICATE


class ErasureService:
    """Erases personal data from orders and webhooks. An interrupted erasure can be repeated."""

    def __init__(self, database: Database, clock: Clock, eraser: OrderEraser) -> None:
        self._database, self._clock, self._eraser = database, clock, eraser

    async def erase(self, principal: Principal, command: EraseCustomer) -> ErasureResult:
        scope: Scope = ALL_OWNERS
        if command.owner:
            scope = OwnerScope(await find_owner(self._database, command.owner) or command.owner)
        matches, foreign_matches = await self._find_orders(command, scope)
        contacts = await self._collect_contacts(command, matches)
        await self._validate_command(command, matches, contacts)
        result = ErasureResult(redacted_order_count=len(foreign_matches))
        # The customer's orders last: once they are erased, a retry could not tell what to search for.
        # Names are not unique, so they do not select webhooks.
        if matcher := PersonalDataMatcher(contacts):
            await self._erase_unmatched_webhooks(matcher, contacts, result)
        mentions: set[Mention] = set()
        embedded_matcher = PersonalDataMatcher(contacts, embedded=True)
        if command.email or command.phone:
            mentions, mentioning_orders = await self._find_mentions(embedded_matcher, scope)
            foreign_matches |= mentioning_orders
        if not (matches or mentions) and result.outcome is Outcome.DUPLICATE:
            field = next(name for name in command.__struct_fields__ if getattr(command, name))
            message = Message(MessageCode.ERASURE_NO_MATCH, {"field": field})
            raise RefusedError(Refusal(ErrorCode.NOT_FOUND, message, field))
        for match in foreign_matches:
            own_contacts = PersonalDataMatcher([] if match in matches else [match.email, match.phone])
            other_contacts = {text for text in contacts if not own_contacts.matches(text)}
            await self._eraser.erase_mentions(match.order_id, principal.source, other_contacts)
        await self._erase_request_ids(mentions)
        result.order_ids = await self._erase_orders(principal, command, matches, contacts)
        if command.email or command.phone:
            result.retained = await find_remaining_mentions(self._database, embedded_matcher, mentions)
            result.erased_mention_count = len(mentions - result.retained)
        # The statements that ran outside the job runner, or an earlier request, may not be replicated yet.
        async with self._database.connection() as connection:
            await wait_for_replication(connection)
        log.info(
            "customer_erased",
            by=principal.source,
            orders=len(result.order_ids),
            redacted_orders=result.redacted_order_count,
            unmatched_webhooks=result.unmatched_webhook_count,
            retained_fields=len(result.retained or ()),
        )
        return result

    async def _erase_orders(
        self, principal: Principal, command: EraseCustomer, matches: set[CustomerMatch], contacts: set[str]
    ) -> list[str]:
        """Erase the orders of `matches`, and return the ids of those that were not erased before."""
        erased_ids: list[str] = []
        erase_order = partial(
            self._eraser.erase_order, source=principal.source, reason=command.reason, contacts=contacts
        )
        for order_ids in batched(sorted(match.order_id for match in matches), CONCURRENCY, strict=False):
            outcomes = await asyncio.gather(*map(erase_order, order_ids))
            erased_ids += [
                order_id
                for order_id, outcome in zip(order_ids, outcomes, strict=True)
                if outcome is Outcome.APPLIED
            ]
        return erased_ids

    async def _find_mentions(
        self, matcher: PersonalDataMatcher, scope: Scope
    ) -> tuple[set[Mention], set[CustomerMatch]]:
        """Return the mentions that are in `scope` or have no order, and their orders."""
        mentions = await find_mentions(self._database, matcher)
        orders = await load_matches(self._database, list({m.order_id for m in mentions if m.order_id}), scope)
        order_ids = {None, *(order.order_id for order in orders)}
        return {mention for mention in mentions if mention.order_id in order_ids}, set(orders)

    async def _erase_request_ids(self, mentions: set[Mention]) -> None:
        """Hash the idempotency keys and redact the source event ids among `mentions`."""
        keys = [str(mention.key) for mention in mentions if mention.table == IDEMPOTENCY_KEYS]
        if hashes := {key: key_hash for key in keys if (key_hash := hash_idempotency_key(key))}:
            await replace_idempotency_keys(self._database, hashes)
        if positions := [
            m.key for m in mentions if (m.table.name, m.column) == ("events", "source_event_id")
        ]:
            await erase_source_event_ids(self._database, positions)

    async def _find_orders(
        self, command: EraseCustomer, scope: Scope
    ) -> tuple[set[CustomerMatch], set[CustomerMatch]]:
        """Return the customer's orders, and other customers' orders whose webhooks hold the contact."""
        matches = set(await self._find_by_customer(command, scope))
        if not (contact := command.email or command.phone):
            return matches, set()
        while await backfill_contacts(self._database, self._clock.now()):
            pass
        payer_matches = set(await find_payer_matches(self._database, contact, scope)) - matches
        foreign_matches = {match for match in payer_matches if match.email or match.phone}
        return matches | (payer_matches - foreign_matches), foreign_matches

    async def _find_by_customer(self, command: EraseCustomer, scope: Scope) -> list[CustomerMatch]:
        """Find orders by their customer. Unlike in a search, a customer id does not match a reference."""
        text = command.customer_id or command.email
        term = build_phone_term(command.phone) if command.phone else text and normalize_term(text)
        matches = await find_customer_matches(
            self._database, order_id=command.order_id, term=term, phone=command.phone, scope=scope
        )
        if command.customer_id:
            return [match for match in matches if (match.customer_id or "").strip() == command.customer_id]
        if command.email:
            return [match for match in matches if normalize_term(match.email or "") == term]
        return matches

    async def _collect_contacts(self, command: EraseCustomer, matches: set[CustomerMatch]) -> set[str]:
        """Return the customer's contacts: those that are stated, and the payer's in the orders' webhooks."""
        stated = [command.email, command.phone, *(text for m in matches for text in (m.email, m.phone))]
        contacts = set(filter(None, stated))
        matcher = PersonalDataMatcher(contacts)
        for match in matches:
            async for page in stream_bodies(self._database, match.order_id):
                for found in (extract_contacts(stored.body) for stored in page):
                    # A second address, or a body without a stated contact, may be another person's.
                    is_single_person = len(found) == len(set(map(is_email, found)))
                    if is_single_person and (not matcher or any(map(matcher.matches, found))):
                        contacts.update(found)
        return contacts

    async def _validate_command(
        self, command: EraseCustomer, matches: set[CustomerMatch], contacts: set[str]
    ) -> None:
        owners = sorted({match.owner for match in matches})
        if command.customer_id and len(owners) > 1:
            message = Message(MessageCode.ERASURE_OWNER_AMBIGUOUS, {"owners": " and ".join(owners)})
            raise RefusedError(Refusal(ErrorCode.INVALID_INPUT, message, "owner"))
        phones = {contact for contact in contacts if not is_email(contact)}
        if command.phone and await is_phone_ambiguous(self._database, command.phone, phones):
            message = Message(MessageCode.ERASURE_PHONE_AMBIGUOUS)
            raise RefusedError(Refusal(ErrorCode.INVALID_INPUT, message, "phone"))
        if PersonalDataMatcher(contacts, {match.name for match in matches}).matches(command.reason):
            message = Message(MessageCode.ERASURE_REASON_HAS_PERSONAL_DATA)
            raise RefusedError(Refusal(ErrorCode.INVALID_INPUT, message, "reason"))

    async def _erase_unmatched_webhooks(
        self, matcher: PersonalDataMatcher, contacts: set[str], result: ErasureResult
    ) -> None:
        async for page in stream_bodies(self._database, None):
            # In a thread, because matching a page takes long enough to delay other requests.
            bodies = await asyncio.to_thread(_build_replacements, page, matcher, contacts)
            await replace_bodies(self._database, bodies)
            pending_count = sum(map(bool, bodies.values()))
            result.unmatched_webhook_count += len(bodies) - pending_count
            result.pending_webhook_count += pending_count
        async for resolutions in stream_resolutions_without_order(self._database):
            anomaly_ids = [anomaly_id for anomaly_id, text in resolutions.items() if matcher.matches(text)]
            await erase_resolutions(self._database, anomaly_ids)


def _build_replacements(
    page: list[StoredBody], matcher: PersonalDataMatcher, contacts: set[str]
) -> dict[str, bytes]:
    return {
        webhook_id: redact_body(body, contacts) if is_retry_pending else b""
        for webhook_id, body, is_retry_pending in page
        if matcher.matches(body)
    }
