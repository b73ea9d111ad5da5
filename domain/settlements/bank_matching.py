"""Matches bank statement lines with payouts: by bank reference, else by a unique amount and date."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo

from paystate.domain.settlements.models import Settlement
from paystate.domain.settlements.reports import SettlementStatus
from paystate.domain.settlements.statements import BankLine, BankMatch, StatementPeriod, StoredBankLine

MAX_DAYS_EARLY, MAX_DAYS_LATE = timedelta(days=1), timedelta(days=5)
MIN_EMBEDDED_REFERENCE_LENGTH = 6
"""A shorter reference matches only a whole field, because it could occur in a description by chance."""

_split_tokens = re.compile(r"[A-Z]+|[0-9]+").findall


class PayoutIndex:
    """Finds the payouts that a bank line may belong to."""

    def __init__(self, settlements: Iterable[Settlement]) -> None:
        self._by_reference: defaultdict[str, list[Settlement]] = defaultdict(list)
        self._by_amount: defaultdict[tuple[str, int], list[Settlement]] = defaultdict(list)
        for settlement in settlements:
            self._by_amount[settlement.currency, abs(settlement.net)].append(settlement)
            if reference := _normalize_reference(settlement.bank_reference):
                self._by_reference[reference].append(settlement)
        self._max_length = max(map(len, self._by_reference), default=0)

    def find_by_amount(self, line: BankLine) -> list[Settlement]:
        return self._by_amount.get((line.currency, abs(line.amount)), [])

    def find_by_reference(self, line: BankLine) -> list[Settlement]:
        return self._by_reference.get(_normalize_reference(line.reference)) or [
            settlement
            for text in (line.reference, line.description)
            for reference in self._list_embedded_references(text or "")
            for settlement in self._by_reference.get(reference, ())
        ]

    def is_candidate(self, line: BankLine) -> bool:
        return bool(line.amount and (self.find_by_amount(line) or self.find_by_reference(line)))

    def _list_embedded_references(self, text: str) -> Iterator[str]:
        """Yield each run of whole tokens, because banks add prefixes, separators and line breaks."""
        tokens = _split_tokens(text.upper())
        for start in range(len(tokens)):
            joined = ""
            for token in tokens[start : start + self._max_length]:
                joined = (joined + token).lstrip("0")
                if len(joined) > self._max_length:
                    break
                if len(joined) >= MIN_EMBEDDED_REFERENCE_LENGTH:
                    yield joined


class BankMatcher:
    """Matches one statement. A line with the date and amount of a stored one is that line again."""

    def __init__(self, settlements: Sequence[Settlement], stored_lines: Iterable[StoredBankLine]) -> None:
        self.matches: list[BankMatch] = []
        self.ambiguous_lines: list[BankLine] = []
        self.superseded_lines: list[StoredBankLine] = []
        """Stored lines that this statement corrects."""
        self._index = PayoutIndex(settlements)
        self._settlements = {settlement.id: settlement for settlement in settlements}
        self._unseen: defaultdict[tuple[date, int, str], list[str]] = defaultdict(list)
        self._used: defaultdict[str, list[StoredBankLine]] = defaultdict(list)
        for line in stored_lines:
            self._unseen[line.date, line.amount, line.currency].append(line.settlement_id)
            self._used[line.settlement_id].append(line)

    def match_lines(self, lines: Iterable[BankLine], periods: Sequence[StatementPeriod] = ()) -> None:
        """Match `lines`. `periods` are the dates for which the statement lists every line."""
        unreferenced = []
        for line in sorted(lines, key=lambda line: (line.date, -line.amount)):
            if candidates := self._index.find_by_reference(line):
                self._match_by_reference(line, candidates)
            else:
                unreferenced.append(line)
        referenced = list(self.matches)
        self._supersede_excess(referenced, lambda stored: not stored.is_by_reference)
        remaining = [line for line in unreferenced if not self._match_stored(line, None)]
        self._supersede_excess(referenced, lambda stored: any(period.contains(stored) for period in periods))
        self._supersede_amount_matches()
        # Credits go first, so that a debit can take back a credit of the same statement.
        self._match_by_amount([line for line in remaining if line.amount > 0])
        self._match_by_amount([line for line in remaining if line.amount < 0])
        self.matches.sort(key=lambda match: match.line.date)

    def list_used_lines(self) -> list[StoredBankLine]:
        """Return the lines that are stored once the matches are."""
        return [line for lines in self._used.values() for line in lines]

    def _match_stored(self, line: BankLine, settlement_id: str | None) -> bool:
        """Consume an equal stored line of `settlement_id`, or of any settlement if that is None."""
        stored_ids = self._unseen.get((line.date, line.amount, line.currency), [])
        matching_id = next(
            (stored_id for stored_id in stored_ids if settlement_id in (None, stored_id)), None
        )
        if matching_id:
            stored_ids.remove(matching_id)
            self._add_match(
                line, self._settlements[matching_id], is_by_reference=bool(settlement_id), is_new=False
            )
        return matching_id is not None

    def _match_by_reference(self, line: BankLine, candidates: list[Settlement]) -> None:
        def rank(settlement: Settlement) -> tuple[bool, bool, timedelta]:
            is_expected = self._is_expected(line, settlement)
            return not is_expected, abs(line.amount) != settlement.net, abs(line.date - settlement.bank_date)

        if not any(self._match_stored(line, settlement.id) for settlement in candidates):
            self._add_match(line, min(candidates, key=rank), is_by_reference=True, is_new=True)

    def _supersede_amount_matches(self) -> None:
        """Supersede the lines that were matched by amount, and whose reference now names another payout."""
        for line in (match.line for match in self.matches if match.is_new):
            stored_ids = self._unseen.get((line.date, line.amount, line.currency), [])
            for settlement_id in stored_ids:
                stored = StoredBankLine(settlement_id, line.date, line.amount, line.currency, False)
                if stored in self._used[settlement_id]:
                    self._supersede(stored)
                    break

    def _supersede_excess(
        self, matches: Iterable[BankMatch], is_replaceable: Callable[[StoredBankLine], bool]
    ) -> None:
        """Supersede the unseen stored lines with which `matches` would exceed their payouts."""
        for match in matches:
            settlement_id, is_credit = match.settlement_id, match.line.amount > 0
            lines = [line for line in self._used[settlement_id] if (line.amount > 0) == is_credit]
            excess = abs(sum(line.amount for line in lines)) - abs(self._settlements[settlement_id].net)
            for line in lines:
                is_unseen = settlement_id in self._unseen.get((line.date, line.amount, line.currency), ())
                if excess > 0 and is_unseen and is_replaceable(line):
                    self._supersede(line)
                    excess -= abs(line.amount)

    def _supersede(self, stored: StoredBankLine) -> None:
        self._used[stored.settlement_id].remove(stored)
        self._unseen[stored.date, stored.amount, stored.currency].remove(stored.settlement_id)
        self.superseded_lines.append(stored)

    def _match_by_amount(self, lines: list[BankLine]) -> None:
        candidates = [
            [
                settlement
                for settlement in self._index.find_by_amount(line)
                if self._is_expected(line, settlement)
            ]
            for line in lines
        ]
        line_counts = Counter(settlement.id for settlements in candidates for settlement in settlements)
        for line, settlements in zip(lines, candidates, strict=True):
            if len(settlements) == 1 and line_counts[settlements[0].id] == 1:
                self._add_match(line, settlements[0], is_by_reference=False, is_new=True)
            elif settlements:
                self.ambiguous_lines.append(line)

    def _is_expected(self, line: BankLine, settlement: Settlement) -> bool:
        """Return whether `line` has the amount and date of the payout's credit, or of its reversal."""
        used = self._used[settlement.id]
        if balance := sum(stored.amount for stored in used):
            is_later = line.date >= max(stored.date for stored in used)
            return settlement.is_failed and line.amount == -balance and is_later
        return (
            line.amount == settlement.net
            and settlement.status is not SettlementStatus.FAILED
            and not (used and settlement.is_failed)
            and -MAX_DAYS_EARLY <= line.date - settlement.bank_date <= MAX_DAYS_LATE
        )

    def _add_match(
        self, line: BankLine, settlement: Settlement, *, is_by_reference: bool, is_new: bool
    ) -> None:
        if is_new:
            self._used[settlement.id].append(
                StoredBankLine(settlement.id, line.date, line.amount, line.currency)
            )
        match = BankMatch(
            line=line,
            settlement_id=settlement.id,
            gateway=settlement.gateway,
            gateway_settlement_id=settlement.gateway_settlement_id,
            is_by_reference=is_by_reference,
            is_new=is_new,
        )
        self.matches.append(match)


def get_effective_time(line_date: date, time_zone: tzinfo, now: datetime) -> datetime:
    """Return noon on `line_date`, which is the same date in nearby time zones, or `now` if it is earlier."""
    start, noon = (datetime.combine(line_date, time(hour), time_zone) for hour in (0, 12))
    return max(start, min(noon, now))


def _normalize_reference(reference: str | None) -> str:
    return "".join(_split_tokens((reference or "").upper())).lstrip("0")
