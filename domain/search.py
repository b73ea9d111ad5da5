"""Search terms and queries, normalized so that formatting does not affect matching."""

import re
import unicodedata

from msgspec import Struct

from paystate.domain.contacts import is_email
from paystate.domain.core.models import Dispute, Order, ParkedReport, Payment, Record, Refund, Webhook
from paystate.domain.phones import normalize_characters, normalize_phone, remove_extension
from paystate.domain.reports.models import DisputeReport, RefundReport

# The last 8 digits are the same with or without a country code or a leading zero.
PHONE_DIGITS = 8

_SEPARATORS = re.compile(r"[\W_]+")


def normalize_term(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold().strip()
    return folded if "@" in folded else _SEPARATORS.sub("", folded) or folded


def build_phone_term(phone: str) -> str:
    return build_contact_term(normalize_phone(phone))


def build_contact_term(contact: str) -> str:
    """Return the term of a normalized contact, as the database function of the same name does."""
    return contact if is_email(contact) else f"tel:{contact.removeprefix('+')[-PHONE_DIGITS:]}"


def get_searchable_texts(record: Record) -> tuple[str | None, ...]:
    """Return the indexed values of `record`. Paystate's ids are omitted: they are primary keys."""
    if isinstance(record, Payment):
        return record.gateway_order_id, record.gateway_payment_id, record.bank_reference
    if isinstance(record, Order):
        return record.reference, record.customer_id, record.customer_name, record.customer_email
    if isinstance(record, Refund):
        return record.gateway_refund_id, record.bank_reference
    if isinstance(record, Dispute):
        return (record.gateway_dispute_id,)
    if isinstance(record, ParkedReport):
        report = record.report
        ids = report.gateway_order_id, report.gateway_payment_id
        if isinstance(report, DisputeReport):
            return *ids, report.gateway_dispute_id
        refund_id = report.gateway_refund_id if isinstance(report, RefundReport) else None
        return *ids, report.bank_reference, refund_id
    return ()


def get_new_terms(record: Record, previous: Record | None) -> set[str]:
    """Return the search terms of `record` that its `previous` version lacks."""
    if isinstance(record, Webhook):
        return set(map(build_contact_term, (record.contacts or "").split()))
    previous_texts = get_searchable_texts(previous) if previous else ()
    terms = {
        normalize_term(text) for text in get_searchable_texts(record) if text and text not in previous_texts
    }
    if previous is None and isinstance(record, Order) and record.customer_phone:
        terms.add(build_phone_term(record.customer_phone))
    return terms


# Gateway dashboards show Paystate's ids without their prefix, and an event's id ends in its version.
_PAYSTATE_ID = re.compile(r"(?:[a-z]{3})?([0-9a-f]{32})[0-9]*")
_EMAIL = re.compile(r"[^\s<>:,;\"()]+@[^\s<>,;\"()]*[^\s<>,;\"().]")
_PHONE = re.compile(r"(?:tel:)?[\W0-9]+", re.IGNORECASE)
_MIN_PHONE_DIGITS = 5
_LABELS = re.compile(
    r"(?:(?:order|payment|invoice|bank|upi|utr|rrn|txn|transaction|ref|reference|phone|mobile|no|number|id)"
    r"\b\W*)+",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[\w-]{6,}")
_MAX_FRAGMENTS = 4


class SearchQuery(Struct, frozen=True):
    """Search input, with each interpretation of it: terms, an id, an email address and a phone number."""

    text: str
    terms: list[str]
    bare_id: str | None
    email: str | None
    phone: str | None

    @property
    def phone_term(self) -> str | None:
        return self.phone and build_phone_term(self.phone)


def parse_search_query(raw_text: str) -> SearchQuery:
    text = normalize_characters(raw_text).strip()
    id_match = _PAYSTATE_ID.fullmatch(normalize_term(text))
    email = normalize_term(email_match[0]) if (email_match := _EMAIL.search(text)) else None
    is_phone = _PHONE.fullmatch(remove_extension(text)) and sum(map(str.isdecimal, text)) >= _MIN_PHONE_DIGITS
    return SearchQuery(
        text=text,
        terms=sorted({normalize_term(raw_text), normalize_term(text), email or normalize_term(text)}),
        bare_id=id_match[1] if id_match else None,
        email=email,
        phone=normalize_phone(text) if is_phone else None,
    )


def extract_search_fragments(raw_text: str) -> list[str]:
    """Return the probable identifiers in text such as "UTR: 4123 4567 8901" or a link, best first."""
    text = parse_search_query(raw_text).text
    unlabeled = text[labels.end() :] if (labels := _LABELS.match(text)) else text
    words_with_digits = [word for word in _WORDS.findall(text) if any(map(str.isdecimal, word))]
    fragments = dict.fromkeys([unlabeled, *sorted(words_with_digits, key=len, reverse=True)])
    return [fragment for fragment in fragments if fragment and fragment != text][:_MAX_FRAGMENTS]
