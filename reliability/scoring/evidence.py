"""The success rate of the latest samples, and the verdict that it gives on the quick and noisy score."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Literal, NamedTuple

from reliability.scoring.clustering import Origin, effect_on_rate
from reliability.scoring.score import WEAK_LINE
from selfmodel_common.shared.text import counted

WINDOW = 100
_Z = 1.959964
LATELY = 20
_RECOVERED_AT = 0.8  # Above the weak line, since the best of many stretches is chosen. It takes 20 of 20, or 29 of 30.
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

    def _bound(self, side: int) -> float:
        n, k = self.samples / self.design_effect, self.successes / self.design_effect
        return (k + _Z**2 / 2 + side * _Z * math.sqrt(k * (n - k) / n + _Z**2 / 4)) / (n + _Z**2)


class Repeats(NamedTuple):
    """The tasks that were tried several times, and those of them that passed every time."""

    tasks: int
    always: int

    @classmethod
    def of(cls, results: Sequence[bool], origins: Sequence[Origin]) -> "Repeats | None":
        """Return None if tasks are only tried again after a failure, when none of them could pass every time."""
        tries = defaultdict(list)
        for success, origin in zip(results, origins, strict=True):
            tries[origin.task].append(success)
        repeated = [each for task, each in tries.items() if task and len(each) > 1]
        tried_after_passing = sum(any(each[:-1]) or not any(each) for each in repeated)
        is_by_design = any(any(each[:-1]) for each in repeated) and 2 * tried_after_passing >= len(repeated)
        return cls(len(repeated), sum(map(all, repeated))) if is_by_design else None

    def __str__(self) -> str:
        return f"{self.always:,} of {counted(self.tasks, 'repeated task')} passed every time"


class Verdict(NamedTuple):
    kind: Literal["confirmed", "drop", "unclear", "hidden"]
    title: str
    reason: str


def hides_a_poor_rate(results: Sequence[bool]) -> bool:
    """Return whether the results are too poor for the healthy score that they ended with."""
    return len(results) >= LATELY and sum(results) < WEAK_LINE * len(results) and not recovery_in(results)


def recovery_in(results: Sequence[bool]) -> Evidence | None:
    """Return the latest stretch of results, if it is too long and too good to be a weak domain's lucky streak."""
    wins = list(accumulate(reversed(results)))
    stretches = (Evidence(count, wins[count - 1]) for count in range(LATELY, len(results) + 1))
    best = max(stretches, key=lambda each: each.low, default=None)
    return best if best and best.low >= _RECOVERED_AT else None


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
    before, lately = Evidence.of(results[:-LATELY]), Evidence.of(results[-LATELY:], origins[-LATELY:])
    lately = replace(lately, design_effect=max(lately.design_effect, before.design_effect))
    was_healthy = whole.low >= WEAK_LINE and not lately.is_clustered
    is_lower = before.samples >= LATELY and (was_healthy or lately.high < before.successes / before.samples)
    if is_lower and not _is_one_new_task(results, origins):
        if not dated:
            return Verdict("unclear", "Cannot tell", f"{rate}, and some have no time of their own to show a drop.")
        reason = f"{lately.successes} of the last {lately.samples} succeeded, "
        reason += f"against {before.percent}% of the {before.samples} before them."
        return Verdict("drop", "A recent drop", reason)
    return Verdict("unclear", _TOO_FEW, f"{rate}, which could be bad luck.")


def _is_one_new_task(results: Sequence[bool], origins: Sequence[Origin]) -> bool:
    """Return whether most of the latest failures are tries of one task that had not come up before."""
    failed = Counter(origin.task for success, origin in [*zip(results, origins, strict=False)][-LATELY:] if not success)
    earlier = {"", *(origin.task for origin in origins[:-LATELY])}
    return any(task not in earlier and 2 * count > failed.total() for task, count in failed.items())
