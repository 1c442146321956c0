"""The rules for when a domain deserves an alert. Opening takes strong evidence, and closing takes clear evidence."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from math import log
from typing import Literal, NamedTuple

from reliability.diagnosis.findings import Finding, Observation
from reliability.diagnosis.search import diagnose
from reliability.scoring.clustering import Part, design_effect, effect_on_rate
from reliability.scoring.evidence import WINDOW
from reliability.scoring.score import WEAK_LINE

RATE = "rate"  # Turning weak and a drop share this key, because they are the same trouble.
_NEWS_FOR = timedelta(days=1)
_EVIDENCE_FOR = timedelta(days=30)

# A fall is a stretch that fits the poor rate better than the good rate by `_FALLEN_AT` in log-likelihood (a CUSUM).
_POOR, _GOOD, _FALLEN_AT = 0.6, 0.85, 6.0
_FORGOTTEN_AFTER = 8.0  # A fall is forgotten once the CUSUM has come down this far from its peak.
_MOST_DISCOUNTED = 8  # The design effect is capped, so that an endless session or a stuck task alerts in the end.

_BETTER_RATES = (0.82, 0.9, 0.98)
_RECOVERED_AT = 7.0


class Cause(NamedTuple):
    kind: Literal["weak", "finding", "regression", "run"]
    key: str
    summary: str
    began_at: datetime


def is_news(at: datetime | None, now: datetime) -> bool:
    return at is not None and at > now - _NEWS_FOR


def causes_of(
    history: Sequence[Observation],
    findings: Sequence[Finding],
    *,
    weak: bool,
    raised: Sequence[Cause],
    cleared_at: datetime | None,
    now: datetime,
) -> list[Cause]:
    """Return the current causes for an alert, the most informative first.

    `raised` holds the causes of the open alert. `cleared_at` is the time of the latest sample when the previous alert
    was over.
    """
    # An undated row from a file may be of any age. A row in a run counts, since the run's time is real.
    timed = [each for each in history if not each.undated or each.in_run]
    horizon = max(filter(None, [cleared_at, now - _EVIDENCE_FOR]))
    fresh = [each for each in timed if each.occurred_at > horizon]
    has_news = any(not each.success and is_news(each.occurred_at, now) for each in fresh[-WINDOW:])
    has_news |= any(is_news(each.overturned_at, now) for each in fresh)
    known, ongoing = {cause.key: cause for cause in raised}, [finding for finding in findings if finding.ongoing]
    found: dict[str, Cause] = {}
    for finding in ongoing:
        key, began_at = _key(finding), finding.since or history[0].occurred_at
        if key in known:  # Only a drop can begin anew. Other findings only seem to, as old samples leave the history.
            began_at = began_at if key == RATE and finding.strong else known[key].began_at
        elif not (has_news and is_news(finding.last_failure_at, now) and _is_strong(finding, fresh, horizon)):
            continue
        found.setdefault(key, Cause("finding", key, finding.summary, began_at))
    if found:
        return sorted(found.values(), key=lambda cause: cause.key == RATE)
    if fall := known.get(RATE):
        since = [each for each in timed if each.occurred_at >= fall.began_at]
        if has_recovered(since) or all(each.success for each in since):
            return []
        return [fall._replace(summary=_fall(timed, len(timed) - len(since), ongoing, weak=weak))]
    start = start_of_fall(fresh) if weak and has_news else None
    if start is None:
        return []
    return [Cause("weak", RATE, _fall(fresh, start, ongoing, weak=weak), fresh[start].occurred_at)]


def _key(finding: Finding) -> str:
    return RATE if finding.kind == "drop" else f"{finding.kind}:{finding.subject.casefold()}"


def _is_strong(finding: Finding, fresh: list[Observation], horizon: datetime) -> bool:
    """Return whether the finding is strong enough for an alert.

    A finding that reaches back into the last incident or old history counts only if the fresh samples show trouble too.
    """
    if not finding.strong or (finding.since and finding.since > horizon):
        return finding.strong
    return any(each.strong and each.ongoing for each in diagnose(fresh, zone=UTC))


def _fall(history: list[Observation], start: int, ongoing: list[Finding], *, weak: bool) -> str:
    """Return the summary of a fall that began at the index `start`."""
    poor, before = ([each.success for each in part] for part in (history[start:], history[:start][-WINDOW:]))
    has_turned = len(before) >= len(poor)
    state = "It has yet to recover for sure" if not weak else "It has turned weak" if has_turned else "It is weak"
    against = f", against {100 * sum(before) // len(before)}% before" if has_turned else ""
    summary = f"{state}: {sum(poor):,} of {len(poor):,} succeeded{against}."
    return " ".join([summary, *(finding.summary for finding in ongoing if finding.kind != "drop")][:2])


def _step(success: bool, rate: float, against: float) -> float:
    return log(rate / against) if success else log((1 - rate) / (1 - against))


def start_of_fall(history: Sequence[Observation]) -> int | None:
    """Return the index at which the poor stretch at the end of the history began, or None if there is none."""
    steps = {success: _step(success, _POOR, _GOOD) for success in (True, False)}
    total = peak = 0.0
    start = 0
    for index, observation in enumerate(history):
        total += steps[observation.success]
        peak = max(peak, total)
        if total <= max(0.0, peak - _FORGOTTEN_AFTER):
            total, peak, start = 0.0, 0.0, index + 1
    if total < _FALLEN_AT:
        return None
    return start if total / min(_clustering(history, start), _MOST_DISCOUNTED) >= _FALLEN_AT else None


def _clustering(history: Sequence[Observation], start: int) -> float:
    results, origins = [each.success for each in history], [each.origin for each in history]
    if start < len(history) - start:
        return effect_on_rate(results[start:], origins[start:])
    share = 1 - start / len(history)
    return design_effect(
        [Part(results[:start], origins[:start], -share), Part(results[start:], origins[start:], 1 - share)]
    )


def has_recovered(since_the_fall: Sequence[Observation]) -> bool:
    """Return whether the latest samples are clearly above the weak line.

    The evidence needed grows with the number of samples, or luck alone would close the alert in the end.
    """
    needed = _RECOVERED_AT + 2 * log(1 + len(since_the_fall) / 200)
    for rate in _BETTER_RATES:
        steps = {success: _step(success, rate, WEAK_LINE) for success in (True, False)}
        total = 0.0
        for observation in since_the_fall:
            total = max(0.0, total + steps[observation.success])
        if total >= needed:
            return True
    return False
