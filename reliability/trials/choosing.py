"""Deciding when a domain is worth a trial, and which lessons to try."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from django.db.models import Max, Q

from reliability.domains.samples import newest_first
from reliability.lessons.grouping import groups_of, with_lines
from reliability.lessons.shapes import shape_key
from reliability.models import SINGLED_OUT, Domain, Lesson, LessonQuerySet, Sample, Trial
from reliability.scoring.evidence import WINDOW
from reliability.scoring.score import is_weak
from selfmodel_common.sql.compiled import CompiledQuery, Param

MOST_LESSONS = 10
LIVE = timedelta(hours=1)  # Work that is reported later than this is history.
_MOST_CHOSEN = {False: 5, True: 3}  # The keys are `Lesson.success`: five failure patterns and three strategies.
_CROSSINGS = 3
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def _unsettled(domain_id: int | Param) -> LessonQuerySet:
    """Return the lessons that an agent may read, except groups in which a lesson is kept or has had a trial."""
    lessons = Lesson.objects.filter(domain=domain_id)
    settled = lessons.filter(SINGLED_OUT).exclude(trial=None, kept=False)
    return lessons.told().exclude(shape__in=settled.values("shape"))


# These queries are compiled, since every visit to a domain's page runs them.
_any_unsettled = CompiledQuery(lambda: _unsettled(Param("domain_id")).values_list("id")[:1])
_latest = CompiledQuery(
    lambda: newest_first(
        Sample.objects.filter(domain=Param("domain_id"), voided=False, occurred_at__gte=Param("since"))
    ).values_list("score_after", "undated")[:WINDOW]
)


def recoveries(domain: Domain, since: datetime = _LONG_AGO) -> int:
    """Count the domain's latest moves from weak to healthy, except at undated samples, whose order means nothing."""
    states = [(is_weak(score), undated) for score, undated in _latest(domain_id=domain.pk, since=since)]
    return sum(was_weak and not weak and not undated for (weak, undated), (was_weak, _) in pairwise(states))


def has_live_sessions(domain: Domain) -> bool:
    """Return whether a trial would get sessions. A file, old transcripts and one reused id do not show that."""
    latest = newest_first(domain.samples.filter(voided=False))[:WINDOW]
    rows = latest.values_list("session_id", "imported_in", "occurred_at", "received_at")
    return len({name for name, file, at, received in rows if name and not file and received - at < LIVE}) > 1


def has_lessons_to_try(domain: Domain) -> bool:
    return domain.is_active and bool(_any_unsettled(domain_id=domain.pk))


def is_worth_a_trial(domain: Domain) -> bool:
    """Return whether the domain keeps falling without its lessons, and no trial or kept lesson has answered that."""
    if not has_lessons_to_try(domain) or recoveries(domain) < _CROSSINGS:
        return False
    if domain.lessons.filter(SINGLED_OUT).filter(kept=True).exists():
        return False
    answered_at = domain.trials.exclude(state=Trial.State.STOPPED).aggregate(at=Max("ended_at"))["at"]
    return not answered_at or recoveries(domain, answered_at) >= _CROSSINGS


def untested_lessons(domain: Domain, *, with_mistakes: bool = True) -> list[Lesson]:
    """Return the commonest lesson of each of the commonest groups in which no lesson is kept or has had a trial."""
    tried = [shape_key(text) for texts in domain.trials.values_list("texts", flat=True) for text in texts]
    fresh = _unsettled(domain.pk).exclude(shape__in=tried).filter(Q() if with_mistakes else Q(mistake=""))
    rows = [row for kind, most in _MOST_CHOSEN.items() for row in groups_of(fresh.filter(success=kind))[:most]]
    chosen = domain.lessons.filter(pk__in=[group.lead_id for group in with_lines(rows)])
    return list(chosen.order_by("success", "-count", "id"))
