"""The success rate of the latest samples, and the verdict that it gives on the quick and noisy score."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from reliability.scoring.clustering import Origin, effect_on_rate
from reliability.scoring.score import WEAK_LINE

WINDOW = 100
_Z = 1.959964
_LATELY = 20
_FEWEST_TO_CONFIRM, _LEAST_WORTH = 5, 3
_TOO_FEW = "Too few samples to tell"


@dataclass(frozen=True)
class Evidence:
    """A success rate with its 95% Wilson interval, widened to allow for samples that go together."""

    samples: int
    successes: int
    design_effect: float = field(default=1.0, compare=False)

    @classmethod
    def of(cls, results: Sequence[bool], origins: Sequence[Origin] = ()) -> "Evidence":
        """Build the evidence from results that are oldest first."""
        return cls(len(results), sum(results), min(effect_on_rate(results, origins), len(results) or 1))

    @property
    def is_clustered(self) -> bool:
        return self.design_effect >= 1.5

    @property
    def worth(self) -> int:
        return round(self.samples / self.design_effect)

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
        n, k = self.samples / self.design_effect, self.successes / self.design_effect
        return (k + _Z**2 / 2 + side * _Z * math.sqrt(k * (n - k) / n + _Z**2 / 4)) / (n + _Z**2)


class Verdict(NamedTuple):
    kind: Literal["confirmed", "drop", "unclear", "hidden"]
    title: str
    reason: str


def hides_a_poor_rate(results: Sequence[bool]) -> bool:
    """Return whether the results are too poor for the healthy score that they ended with."""
    return len(results) >= _LATELY and sum(results) < WEAK_LINE * len(results)


def verdict_on(
    results: Sequence[bool], *, weak: bool, origins: Sequence[Origin] = (), dated: bool = True, explained: bool = False
) -> Verdict | None:
    """Return the verdict on whether to believe a weak score or doubt a healthy score. `results` are oldest first.

    `explained` says that a finding accounts for the failures, so that doubt about the rate alone would mislead.
    """
    rate = f"{sum(results)} of the last {len(results)} succeeded"
    if not weak:
        hidden = Verdict("hidden", "Healthy score, poor rate", f"A good streak lifts the score, but only {rate}.")
        return hidden if hides_a_poor_rate(results) else None
    verdict = _verdict_on_weak(results, origins, dated, rate)
    return None if explained and verdict.kind == "unclear" else verdict


def _verdict_on_weak(results: Sequence[bool], origins: Sequence[Origin], dated: bool, rate: str) -> Verdict:
    whole = Evidence.of(results, origins)
    if whole.samples < _FEWEST_TO_CONFIRM:
        return Verdict("unclear", _TOO_FEW, f"{whole.successes} of {whole.samples} succeeded so far.")
    if whole.high < WEAK_LINE and whole.worth >= _LEAST_WORTH:
        return Verdict("confirmed", "Confirmed", f"{rate}, which bad luck does not explain.")
    before, lately = Evidence.of(results[:-_LATELY]), Evidence.of(results[-_LATELY:], origins[-_LATELY:])
    lately = replace(lately, design_effect=max(lately.design_effect, before.design_effect))
    was_healthy = whole.low >= WEAK_LINE and not lately.is_clustered
    is_lower = before.samples >= _LATELY and (was_healthy or lately.high < before.successes / before.samples)
    if is_lower and not _is_one_new_task(results, origins):
        if not dated:
            return Verdict("unclear", "Cannot tell", f"{rate}, and some have no time of their own to show a drop.")
        reason = f"{lately.successes} of the last {lately.samples} succeeded, "
        reason += f"against {before.percent}% of the {before.samples} before them."
        return Verdict("drop", "A recent drop", reason)
    return Verdict("unclear", _TOO_FEW, f"{rate}, which could be bad luck.")


def _is_one_new_task(results: Sequence[bool], origins: Sequence[Origin]) -> bool:
    """Return whether most of the latest failures are tries of one task that had not come up before."""
    failed = Counter(
        origin.task for success, origin in [*zip(results, origins, strict=False)][-_LATELY:] if not success
    )
    earlier = {"", *(origin.task for origin in origins[:-_LATELY])}
    return any(task not in earlier and 2 * count > failed.total() for task, count in failed.items())
