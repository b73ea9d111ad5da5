"""A temporary file of settlement lines, by payout."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from os import SEEK_END
from tempfile import SpooledTemporaryFile

from msgspec import msgpack

from paystate.domain.settlements.reports import SettlementLineReport, SettlementReport

_MAX_MEMORY_BYTES = 2**20
_DECODER = msgpack.Decoder(list[SettlementLineReport])


class LineCache:
    """Holds the lines of a day's other payouts until they are requested, each at most once."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_MAX_MEMORY_BYTES)  # noqa: SIM115
        self._extents: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        self._net_totals: Counter[str] = Counter()

    def add_page(self, gateway_settlement_id: str, lines: list[SettlementLineReport]) -> None:
        offset = self._file.seek(0, SEEK_END)
        self._extents[gateway_settlement_id].append((offset, self._file.write(msgpack.encode(lines))))
        self._net_totals[gateway_settlement_id] += sum(line.net for line in lines)

    def has_all_lines(self, settlement: SettlementReport) -> bool:
        """Return whether the cached lines add up. If not, Razorpay's report may have been incomplete."""
        payout_id = settlement.gateway_settlement_id
        return payout_id in self._extents and self._net_totals[payout_id] == settlement.net

    def pop_pages(self, gateway_settlement_id: str) -> Iterator[list[SettlementLineReport]]:
        for offset, size in self._extents.pop(gateway_settlement_id):
            self._file.seek(offset)
            yield _DECODER.decode(self._file.read(size))

    def close(self) -> None:
        self._file.close()
