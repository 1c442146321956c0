"""When a domain is worth a trial, and of which lessons."""

from itertools import pairwise

from reliability.lessons import groups_of, with_lines
from reliability.models import Domain, Lesson
from reliability.samples import newest_first
from reliability.scoring import WINDOW, is_weak
from reliability.shapes import shape_key

MOST_LESSONS = 10
_MOST_CHOSEN = {False: 5, True: 3}  # Of failures, and of strategies.
_CROSSINGS = 3


def recoveries(domain: Domain) -> int:
    """How often it went from weak to healthy in its latest samples. The order of undated ones means nothing."""
    latest = newest_first(domain.samples.filter(voided=False)).values_list("score_after", "undated")[:WINDOW]
    states = [(is_weak(score or 0), undated) for score, undated in latest]
    return sum(was_weak and not weak and not undated for (weak, undated), (was_weak, _) in pairwise(states))


def keeps_crossing(domain: Domain) -> bool:
    return recoveries(domain) >= _CROSSINGS


def untested_lessons(domain: Domain) -> list[Lesson]:
    """The commonest lesson of each of the commonest groups, if none of that group is kept or has had a trial."""
    settled = domain.lessons.exclude(trial=None, kept=False).values("shape")
    tried = [shape_key(text) for texts in domain.trials.values_list("texts", flat=True) for text in texts]
    fresh = domain.lessons.told().exclude(shape__in=settled).exclude(shape__in=tried)
    rows = [row for kind, most in _MOST_CHOSEN.items() for row in groups_of(fresh.filter(success=kind))[:most]]
    chosen = domain.lessons.filter(pk__in=[group.lead_id for group in with_lines(rows)])
    return list(chosen.order_by("success", "-count", "id"))
