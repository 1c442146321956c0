"""Testing whether a set of samples fails more than the rest. Sets are bit masks, so that a count is one operation."""

from collections.abc import Iterable, Sequence
from math import copysign, log, sqrt
from statistics import NormalDist


def threshold(alpha: float, tried: int) -> float:
    """Return the z that the best of `tried` candidates passes by chance at most `alpha` of the time (Bonferroni)."""
    return -NormalDist().inv_cdf(alpha / tried)


def split(everything: int, masks: Iterable[int]) -> list[int]:
    """Split the samples into groups whose members agree on every mask."""
    groups = [everything]
    for mask in masks:
        groups = [part for group in groups for part in (group & mask, group & ~mask) if part]
    return groups


def excess(mask: int, *, failed: int, groups: Sequence[int]) -> float:
    """Return a z score for how surely `mask` fails more than the rest, comparing samples only within a group."""
    total = variance = 0.0
    for group in groups:
        inside = group & mask
        if inside and inside != group:
            size, everyone = inside.bit_count(), group.bit_count()
            weight = size * (everyone - size) / everyone
            z = _signed_root((inside & failed).bit_count(), size, (group & failed).bit_count(), everyone)
            total += z * sqrt(weight)
            variance += weight
    return total / sqrt(variance) if variance else 0.0


def matched_excess(mask: int, *, failed: int, groups: Sequence[int]) -> float:
    """Return a z score like `excess`, for groups too small to be judged one by one (Mantel and Haenszel)."""
    surplus = variance = 0.0
    for group in groups:
        size, everyone, failures = (group & mask).bit_count(), group.bit_count(), (group & failed).bit_count()
        if 0 < size < everyone:
            surplus += (group & mask & failed).bit_count() - size * failures / everyone
            variance += size * (everyone - size) * failures * (everyone - failures) / (everyone**2 * (everyone - 1))
    return surplus / sqrt(variance) if variance else 0.0


def information(mask: int, groups: Sequence[int]) -> float:
    """Return how much the groups can tell about `mask`: most if it splits each evenly, and 0 if it splits none."""
    sizes = (((group & mask).bit_count(), group.bit_count()) for group in groups)
    return sum(size * (everyone - size) / (everyone - 1) for size, everyone in sizes if everyone > 1)


def _signed_root(failures: int, size: int, all_failures: int, everyone: int) -> float:
    """Return the signed root of the likelihood-ratio statistic for two failure rates against one."""
    expected = size * all_failures / everyone
    surplus = failures - expected
    if abs(surplus) <= 0.5:
        return 0.0
    # Without Yates's correction of half a count, one or two stray failures would look significant.
    inside = failures - copysign(0.5, surplus)
    gain = (
        _log_likelihood(inside, size)
        + _log_likelihood(all_failures - inside, everyone - size)
        - _log_likelihood(all_failures, everyone)
    )
    return copysign(sqrt(2 * max(gain, 0.0)), surplus)


def _log_likelihood(failures: float, size: int) -> float:
    rate = failures / size
    return failures * log(rate) + (size - failures) * log(1 - rate)
