"""The options of a run."""

from dataclasses import dataclass

MIN_ROUNDS = 3
MIN_ROUND_SECONDS = 1


@dataclass(frozen=True)
class Options:
    """The defaults are the sizes for which the performance goals are defined."""

    seconds: float = 2
    rounds: int = MIN_ROUNDS
    vendure: bool = False
    idle_checkouts: int = 10_000
    idle_seconds: float = 20
    subscribers: int = 1_000
    small: int = 10_000
    large: int = 1_000_000
    only: str = ""

    @property
    def has_full_rounds(self) -> bool:
        return self.rounds >= MIN_ROUNDS and self.seconds >= MIN_ROUND_SECONDS
