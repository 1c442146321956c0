"""What could make a set of samples fail more, with no cause: samples that go together, and harder tasks."""

from math import inf

from reliability.diagnosis.candidates import Candidate
from reliability.diagnosis.sample_sets import Window
from reliability.diagnosis.significance import excess, information, matched_excess, threshold
from reliability.scoring.clustering import Part, design_effect

_CONFIRMED_AT = threshold(0.01, 1)
_WANDER = 0.008  # As a share of one sample's variance: three or four points of the rate.


def clustering(window: Window, cause: Candidate, groups: list[int]) -> float:
    """The design effect of comparing it with the rest, from what is left to explain once it is allowed for."""
    parts, mask = [], cause.mask
    for group in groups:
        share = (group & mask).bit_count() / group.bit_count()
        for side, weight in ((group & mask, 1 - share), (group & ~mask, -share)):
            if members := window.within(side):
                parts.append(Part([each.success for each in members], [each.origin for each in members], weight))
    if cause.is_period:  # It is the change.
        return design_effect(parts, shortest_change=inf)
    return design_effect(parts)


def wandering(window: Window, mask: int, groups: list[int]) -> float:
    """The least design effect for a period. Where tasks have no names, their mix may have shifted a little unseen."""
    unnamed = sum(not each.origin.task for each in window.observations) / len(window.observations)
    return 1 + _WANDER * unnamed * information(mask, groups)


def is_down_to_tasks(window: Window, mask: int, groups: list[int]) -> bool:
    """Whether the same tasks do no worse inside `mask` than outside or, if few are on both sides, one does it all."""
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
