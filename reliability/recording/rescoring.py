"""Correcting the stored scores after samples have been added to or removed from a domain's past."""

from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet

from reliability.domains.samples import newest_first, oldest_first
from reliability.domains.stretches import forget_stretches
from reliability.models import Domain, Position, Sample, encode_results
from reliability.scoring.evidence import WINDOW
from reliability.scoring.score import START, WARM_UP, next_score
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.sql.storing import update_rows

END_OF_TIME: Position = (datetime.max.replace(tzinfo=UTC), 0)

_TOLERANCE = 1e-12
# Each later sample shrinks a change to 11/12 of its size, so one page this long takes the change under the tolerance.
_PAGE = 330


class Step(NamedTuple):
    occurred_at: datetime
    id: int
    success: bool
    score_after: float | None


def _history() -> QuerySet[Sample, Any]:
    return Sample.objects.filter(domain=Param("domain_id"), voided=False).values_list(*Step._fields)


_POSITION = Param("at"), Param("id")
_window_before = CompiledQuery(lambda: newest_first(_history(), _POSITION)[:WINDOW])
_warm_up_before = CompiledQuery(lambda: newest_first(_history(), _POSITION)[:WARM_UP])
_page_after = CompiledQuery(lambda: oldest_first(_history(), _POSITION)[:_PAGE])


def _steps(query: CompiledQuery, domain: Domain, position: Position) -> list[Step]:
    return [Step(*row) for row in query(domain_id=domain.pk, at=position[0], id=position[1])]


def rescore(domain: Domain, changed: Iterable[Position]) -> None:
    """Replay around each place where a sample joined or left the history. The caller saves the domain.

    Samples that joined must have no score yet.
    """
    pending = deque(sorted(changed))
    if pending:
        forget_stretches(domain, since=pending[0][0])
    while pending:
        _replay_until_settled(domain, pending)
    latest = _steps(_window_before, domain, END_OF_TIME)
    domain.recent = encode_results([step.success for step in reversed(latest)])
    domain.last_sample_at = latest[0].occurred_at if latest else None
    domain.score = _score_after(latest)


def _score_after(newest_first: list[Step]) -> float:
    if not newest_first:
        return START
    assert newest_first[0].score_after is not None
    return newest_first[0].score_after


def _replay_until_settled(domain: Domain, pending: deque[Position]) -> None:
    """Replay from the first pending change until the stored scores are right again.

    Each change that the replay passes is removed from `pending`.
    """
    start = pending[0]
    earlier = _steps(_warm_up_before, domain, start)
    score, after = _score_after(earlier), (start[0], start[1] - 1)
    # The count is exact only up to the warm-up. Past the warm-up, the score does not depend on the count.
    n = in_both_histories = len(earlier)
    while True:
        page = _steps(_page_after, domain, after)
        corrections = []
        for step in page:
            n += 1
            in_both_histories += step.score_after is not None
            score = next_score(score, n, step.success)
            if step.score_after is None or abs(step.score_after - score) > _TOLERANCE:
                corrections.append((score, step.id))
        update_rows(Sample, ["score_after"], corrections)
        if len(page) < _PAGE:
            pending.clear()
            return
        last = page[-1]
        after = (last.occurred_at, last.id)
        while pending and pending[0] <= after:
            pending.popleft()
        if in_both_histories > WARM_UP and not (corrections and corrections[-1][1] == last.id):
            return
