"""Estimating the design effect: the factor by which samples are worth less than independent samples.

Retries, epochs and the tasks of one session succeed and fail together. The design effect is the variance of a rate, or
of a difference, divided by the variance that independent samples would give.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from math import sqrt
from operator import mul
from typing import NamedTuple

# How alike the samples of one task, and of one session, are taken to be until the samples themselves show it.
_ASSUMED_LIKENESS = {"task": 0.7, "session": 0.2}
_REACHES = (2, 4, 8, 16, 32, 64)
_TOO_FEW_NEIGHBOURS = 20
# These are in standard errors. The agreement of neighbours begins to count at `_NOTICED_AT`, and counts in full at
# `_BELIEVED_AT`. `_CAUTION` is then added, because the agreement is only an estimate.
_NOTICED_AT, _BELIEVED_AT, _CAUTION = 2.0, 4.0, 1.1
_CLEAR_CHANGE = 4.0


class Origin(NamedTuple):
    """The task and the session that a sample may share with other samples. Each is empty when not reported."""

    task: str = ""
    session: str = ""


class Part:
    """Samples that share one rate, oldest first. `weight` is each sample's weight in the figure being judged."""

    def __init__(self, results: Sequence[bool], origins: Sequence[Origin] = (), weight: float = 1.0) -> None:
        self.size, self.results, self.origins, self.weight = len(results), results, origins, weight
        rate = sum(results) / self.size
        self.variance = rate * (1 - rate)
        self.residuals = [result - rate for result in results]

    @cached_property
    def running_sums(self) -> list[float]:
        return list(accumulate(self.residuals))

    def cut(self, *places: int) -> list["Part"]:
        pieces = (slice(*ends) for ends in pairwise(sorted({0, *places, self.size})))
        return [Part(self.results[piece], self.origins[piece], self.weight) for piece in pieces]


def design_effect(parts: Sequence[Part], *, shortest_change: float = 20, trusts_names: bool = False) -> float:
    """Return the design effect, which is never under 1.

    One stretch of at least `shortest_change` samples that clearly differs from the rest is a change, not clustering.
    With `trusts_names`, neighbours count only if they clearly agree more than their tasks and sessions explain.
    """
    effect = _largest_estimate(parts, trusts_names)
    stretches = [(*_odd_stretch(part), place) for place, part in enumerate(parts) if part.variance and effect > 1]
    z, start, end, place = max(stretches, default=(0.0, 0, 0, 0))
    if not z or min(end - start, parts[place].size - end + start) < shortest_change:
        return effect
    apart = _largest_estimate([*parts[:place], *parts[place].cut(start, end), *parts[place + 1 :]], trusts_names)
    return min(effect, apart) if z / sqrt(apart) >= _CLEAR_CHANGE else effect


def effect_on_rate(results: Sequence[bool], origins: Sequence[Origin] = ()) -> float:
    return design_effect([Part(results, origins)], shortest_change=5) if results else 1.0


def _odd_stretch(part: Part) -> tuple[float, int, int]:
    """Find the stretch between the running sum's extremes. Return its z against the rest, its start and its end."""
    sums = [0.0, *part.running_sums]
    start, end = sorted([sums.index(min(sums)), sums.index(max(sums))])
    size = end - start
    return (max(sums) - min(sums)) / sqrt(part.variance * size * (1 - size / part.size)), start, end


def _largest_estimate(parts: Sequence[Part], trusts_names: bool) -> float:
    """Return the largest of the estimates by neighbours, by task and by session, without looking for a change."""
    named = effect_of_names(parts)
    return max(named, _among_neighbours(parts, explained=named if trusts_names else 1.0))


def effect_of_names(parts: Sequence[Part]) -> float:
    return max(1.0, *(_by_name(parts, field) for field in _ASSUMED_LIKENESS))


def _by_name(parts: Sequence[Part], field: str) -> float:
    """Estimate the effect of a shared task or session by Kish's formula. A name on both sides cancels out."""
    named = [name for part in parts for origin in part.origins if (name := getattr(origin, field))]
    if len(set(named)) == len(named):
        return 1.0
    weights: dict[str, float] = defaultdict(float)
    squares = surplus = evidence = 0.0
    pair_counts = []
    for part in parts:
        names = [getattr(origin, field) for origin in part.origins]
        sums: dict[str | int, float] = defaultdict(float)
        for place, name in enumerate(names):
            sums[name or place] += part.residuals[place]
        sizes = Counter(name or place for place, name in enumerate(names))
        for unit, size in sizes.items():
            # A group that makes up much of its part largely sets the part's rate, so its residual shows little.
            expected = part.variance * size * (1 - size / part.size)
            surplus += sums[unit] ** 2 - expected
            evidence += expected * (size - 1)
            pair_counts.append(size * (size - 1))
            if isinstance(unit, str):
                weights[unit] += size * part.weight
                squares += size * part.weight**2
    if not any(pair_counts):
        return 1.0
    variance = sum(part.variance * part.size for part in parts) / sum(part.size for part in parts)
    one_group = (variance or 1.0) * sum(map(mul, pair_counts, pair_counts)) / sum(pair_counts)
    likeness = (surplus + one_group * _ASSUMED_LIKENESS[field]) / (evidence + one_group)
    alike = (sum(weight**2 for weight in weights.values()) - squares) / sum(p.size * p.weight**2 for p in parts)
    return 1 + min(max(likeness, 0.0), 1.0) * alike


class _Estimate(NamedTuple):
    effect: float
    error: float  # The standard error that the effect would have if the samples were independent.


def _among_neighbours(parts: Sequence[Part], *, explained: float) -> float:
    """Find the distance at which neighbours most clearly agree, and count their agreement to twice that distance."""
    varied = [part for part in parts if part.variance]
    longest = max((part.size for part in varied), default=0)
    if longest <= _TOO_FEW_NEIGHBOURS:
        return 1.0
    estimates = [_within_reach(varied, reach) for reach in _REACHES if reach <= longest // 4]
    clearness = [(each.effect / explained - 1) / each.error for each in estimates]
    if max(clearness) < _NOTICED_AT:
        return 1.0
    belief = min(1.0, (max(clearness) - _NOTICED_AT) / (_BELIEVED_AT - _NOTICED_AT))
    clearest = clearness.index(max(clearness))
    effect, error = max(estimates[clearest : clearest + 2])
    return explained + belief * (effect * (1 + _CAUTION * error) - explained)


def _within_reach(parts: Sequence[Part], reach: int) -> _Estimate:
    observed = expected = noise = 0.0
    for part in parts:
        size, sums, near = part.size, part.running_sums, min(reach, part.size - 1)
        ahead = [*sums[near:], *[sums[-1]] * near]
        products = sum(map(mul, part.residuals, ahead)) - sum(map(mul, part.residuals, sums))
        pairs = near * (2 * size - near - 1)
        left = 1 - (size + pairs) / size**2  # The share of the variance that is left after fitting the rate.
        observed += part.variance * size + 2 * products
        expected += part.variance * size * left
        noise += 2 * part.variance**2 * pairs * left
    return _Estimate(observed / expected, sqrt(noise) / expected)
