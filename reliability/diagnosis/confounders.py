"""Allowing for what can mimic a cause: samples that go together, and harder tasks."""

from math import inf

from reliability.diagnosis.candidates import Candidate
from reliability.diagnosis.sample_sets import Window
from reliability.diagnosis.significance import excess, information, matched_excess, threshold
from reliability.scoring.clustering import Part, design_effect, effect_of_names

_CONFIRMED_AT = threshold(0.01, 1)
# A few bad sessions in a row look like a drop, and the worst of many periods is the one that is tested.
_DROP_CAUTION = 2
_WANDER = 0.008  # The drift to allow for, as a share of one sample's variance. It is three or four points of the rate.


def clustering(window: Window, cause: Candidate, groups: list[int]) -> float:
    """Return the design effect of comparing the cause with the rest, from what the cause leaves unexplained."""
    parts, mask = [], cause.mask
    for group in groups:
        share = (group & mask).bit_count() / group.bit_count()
        for side, weight in ((group & mask, 1 - share), (group & ~mask, -share)):
            if members := window.within(side):
                parts.append(Part([each.success for each in members], [each.origin for each in members], weight))
    if cause.is_period:  # The period is itself the change, so no other stretch is excused as a change.
        least = 1 + _DROP_CAUTION * (effect_of_names(parts) - 1) if cause.form == "drop" else 1
        return max(design_effect(parts, shortest_change=inf), least)
    return design_effect(parts, trusts_names=cause.form == "host")


def wandering(window: Window, mask: int, groups: list[int]) -> float:
    """Return the least design effect for a period, since the mix of unnamed tasks may have drifted unseen."""
    unnamed = sum(not each.origin.task for each in window.observations) / len(window.observations)
    return 1 + _WANDER * unnamed * information(mask, groups)


def is_down_to_tasks(window: Window, mask: int, groups: list[int]) -> bool:
    """Return whether harder tasks explain the extra failures in `mask`.

    They do if the same tasks do no worse inside the mask than outside. If few tasks are on both sides, they do if a
    single task accounts for the extra failures.
    """
    tasks = window.by(lambda each: each.origin.task).values()
    if not tasks:
        return False
    matched = [group & task for group in groups for task in tasks]
    if matched_excess(mask, failed=window.failed, groups=matched) >= _CONFIRMED_AT:
        return False
    if information(mask, matched) >= information(mask, groups) / 2:
        return True
    worst = max(tasks, key=lambda task: (task & mask & window.failed).bit_count())
    return excess(mask, failed=window.failed, groups=[group & ~worst for group in groups]) < _CONFIRMED_AT
