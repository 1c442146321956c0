"""Bringing stored scores back in line after the past has changed."""

from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime

from reliability import ledger
from reliability.evidence import WINDOW
from reliability.models import Domain, Position, encode_results
from reliability.scoring import START, WARM_UP, next_score

END_OF_TIME: Position = (datetime.max.replace(tzinfo=UTC), 0)

_TOLERANCE = 1e-12
# A change fades by 11/12 a sample, so one page of this size takes it under the tolerance.
_PAGE = 330


def rescore(domain: Domain, changed: Iterable[Position]) -> None:
    """Replay around each place where a sample joined or left the history. The caller saves the domain.

    Samples that joined must have no score yet.
    """
    pending = deque(sorted(changed))
    while pending:
        _replay_until_settled(domain, pending)
    latest = ledger.steps_before(domain.pk, END_OF_TIME, WINDOW)
    domain.recent = encode_results([step.success for step in reversed(latest)])
    domain.last_sample_at = latest[0].occurred_at if latest else None
    domain.score = _score_after(latest)


def _score_after(newest_first: list[ledger.Step]) -> float:
    if not newest_first:
        return START
    assert newest_first[0].score_after is not None
    return newest_first[0].score_after


def _replay_until_settled(domain: Domain, pending: deque[Position]) -> None:
    """Replay from the first pending change until the stored scores are right again, dropping the changes passed."""
    start = pending[0]
    earlier = ledger.steps_before(domain.pk, start, WARM_UP)
    score = _score_after(earlier)
    n = in_both_histories = len(earlier)  # Exact up to the warm-up, past which the count no longer matters.
    while True:
        page = ledger.steps_from(domain.pk, start, _PAGE)
        corrections = []
        for step in page:
            n += 1
            in_both_histories += step.score_after is not None
            score = next_score(score, n, step.success)
            if step.score_after is None or abs(step.score_after - score) > _TOLERANCE:
                corrections.append((score, step.id))
        ledger.save_scores(corrections)
        if len(page) < _PAGE:
            pending.clear()
            return
        last = page[-1]
        start = (last.occurred_at, last.id + 1)
        while pending and pending[0] < start:
            pending.popleft()
        if in_both_histories > WARM_UP and not (corrections and corrections[-1][1] == last.id):
            return
