"""What the latest samples say, beside the quick and noisy score."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from reliability.scoring.score import WEAK_LINE

WINDOW = 100
_Z = 1.959964
_LATELY = 20
_FEWEST_TO_CONFIRM = 5


@dataclass(frozen=True)
class Evidence:
    """A success rate with its 95% Wilson interval."""

    samples: int
    successes: int

    @classmethod
    def of(cls, results: Sequence[bool]) -> "Evidence":
        return cls(len(results), sum(results))

    @property
    def percent(self) -> int:
        return self.successes * 100 // self.samples if self.samples else 0

    @property
    def low(self) -> float:
        return self._bound(-1) if self.successes else 0.0

    @property
    def high(self) -> float:
        return self._bound(+1) if self.successes < self.samples else 1.0

    @property
    def interval(self) -> str:
        return f"{math.floor(self.low * 100)}–{math.floor(self.high * 100)}%"

    def _bound(self, side: int) -> float:
        n, k = self.samples, self.successes
        return (k + _Z**2 / 2 + side * _Z * math.sqrt(k * (n - k) / n + _Z**2 / 4)) / (n + _Z**2)


class ScoreVerdict(NamedTuple):
    kind: Literal["confirmed", "drop", "unclear", "hidden"]
    title: str
    reason: str


def judge(results: Sequence[bool], *, weak: bool, are_dated: Callable[[], bool] = lambda: True) -> ScoreVerdict | None:
    """Whether to believe a weak score, or to doubt a healthy one. `results` run oldest first.

    `are_dated` is asked only before a drop is reported, since the answer costs a query.
    """
    whole = Evidence.of(results)
    rate = f"{whole.successes} of the last {whole.samples} succeeded"
    if not weak:
        if whole.samples >= _LATELY and whole.successes < WEAK_LINE * whole.samples:
            return ScoreVerdict(
                "hidden", "Healthy score, poor rate", f"A good streak lifts the score, but only {rate}."
            )
        return None
    if whole.samples >= _FEWEST_TO_CONFIRM and whole.high < WEAK_LINE:
        return ScoreVerdict("confirmed", "Confirmed", f"{rate}, which bad luck does not explain.")
    before, lately = Evidence.of(results[:-_LATELY]), Evidence.of(results[-_LATELY:])
    if before.samples >= _LATELY and (whole.low >= WEAK_LINE or lately.high < before.successes / before.samples):
        if not are_dated():
            return ScoreVerdict("unclear", "Cannot tell", f"{rate}, and some have no time of their own to show a drop.")
        reason = f"{lately.successes} of the last {lately.samples} succeeded, "
        reason += f"against {before.percent}% of the {before.samples} before them."
        return ScoreVerdict("drop", "A recent drop", reason)
    if whole.samples < _FEWEST_TO_CONFIRM:
        return ScoreVerdict(
            "unclear", "Too few samples to tell", f"{whole.successes} of {whole.samples} succeeded so far."
        )
    return ScoreVerdict("unclear", "Too few samples to tell", f"{rate}, which could be bad luck.")
