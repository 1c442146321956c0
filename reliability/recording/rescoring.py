"""Correcting the stored scores after samples have been added to or removed from a domain's past."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import QuerySet

from reliability.domains.samples import newest_first, oldest_first
from reliability.domains.stretches import forget_stretches
from reliability.models import Domain, Position, Sample, encode_results
from reliability.scoring.evidence import WINDOW
from reliability.scoring.score import START, WARM_UP, next_score
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.sql.statements import Statement, run_together
from selfmodel_common.sql.storing import update_rows

END_OF_TIME: Position = (datetime.max.replace(tzinfo=UTC), 0)

_TOLERANCE = 1e-12
# Each later sample shrinks a change to 11/12 of its size, so one page this long takes the change under the tolerance.
_PAGE = 330
_SIDE_BY_SIDE = 20  # Domains. More would make statements so long that a slow step could not be stopped in time.

_Corrections = list[tuple[float, int]]  # Scores to store, each with its sample's id.
# A replay yields the statements that it needs next. They run after its corrections so far have been stored.
_Replay = Iterator[list[Statement[Any]]]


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


def _steps(query: CompiledQuery, domain: Domain, position: Position) -> Statement[list[Step]]:
    at, pk = position
    return query.statement(lambda rows: list(map(Step._make, rows)), domain_id=domain.pk, at=at, id=pk)


def rescore(changed: Mapping[Domain, Iterable[Position]]) -> None:
    """Replay around each place where a sample joined or left a domain's history. The caller saves the domains.

    Samples that joined must have no score yet. The domains are replayed side by side, so that they share round trips.
    """
    corrections: _Corrections = []
    replays = (_replay(domain, deque(sorted(positions)), corrections) for domain, positions in changed.items())
    while some := list(islice(replays, _SIDE_BY_SIDE)):
        while statements := [statement for replay in some for statement in next(replay, ())]:
            update_rows(Sample, ["score_after"], corrections)
            corrections.clear()
            run_together(*statements)


def _replay(domain: Domain, pending: deque[Position], corrections: _Corrections) -> _Replay:
    forgetting = forget_stretches(domain, since=pending[0][0])
    while pending:
        yield from _replay_until_settled(domain, pending, corrections)
    yield [forgetting, window := _steps(_window_before, domain, END_OF_TIME)]
    latest = window.result
    domain.recent = encode_results([step.success for step in reversed(latest)])
    domain.last_sample_at = latest[0].occurred_at if latest else None
    domain.score = _score_after(latest)


def _score_after(newest_first: list[Step]) -> float:
    if not newest_first:
        return START
    assert newest_first[0].score_after is not None
    return newest_first[0].score_after


def _replay_until_settled(domain: Domain, pending: deque[Position], corrections: _Corrections) -> _Replay:
    """Replay from the first pending change until the stored scores are right again.

    Each change that the replay passes is removed from `pending`.
    """
    at, pk = pending[0]
    earlier, page = _steps(_warm_up_before, domain, (at, pk)), _steps(_page_after, domain, (at, pk - 1))
    yield [earlier, page]
    score = _score_after(earlier.result)
    # The count is exact only up to the warm-up. Past the warm-up, the score does not depend on the count.
    n = in_both_histories = len(earlier.result)
    while True:
        for step in page.result:
            n += 1
            in_both_histories += step.score_after is not None
            score = next_score(score, n, step.success)
            if is_wrong := step.score_after is None or abs(step.score_after - score) > _TOLERANCE:
                corrections.append((score, step.id))
        if len(page.result) < _PAGE:
            pending.clear()
            return
        after = step.occurred_at, step.id
        while pending and pending[0] <= after:
            pending.popleft()
        if in_both_histories > WARM_UP and not is_wrong:
            return
        yield [page := _steps(_page_after, domain, after)]
