"""The reasons for a domain's alert. Raising one takes strong evidence, and it then stands until it is clearly over."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from reliability.diagnosis import Finding, Observation, diagnose
from reliability.incidents.turning import has_recovered, start_of_fall
from reliability.scoring import WINDOW

RATE = "rate"  # The key of turning weak, and of a drop: they are one trouble.
_NEWS_FOR = timedelta(days=1)


class Cause(NamedTuple):
    kind: Literal["weak", "finding", "regression"]
    key: str
    summary: str
    raised_at: datetime  # The time of the latest sample then.


def is_news(at: datetime, now: datetime) -> bool:
    return at > now - _NEWS_FOR


def causes_of(
    history: Sequence[Observation],
    findings: Sequence[Finding],
    *,
    weak: bool,
    raised: Sequence[Cause],
    cleared_at: datetime | None,
    now: datetime,
) -> list[Cause]:
    """The causes that stand, the most telling first.

    `raised` are those of the open alert. `cleared_at` is the time of the latest sample when the last one closed.
    """
    # An undated row of a file may be of any age. A run at least was done at the time that it has.
    timed = [each for each in history if not each.undated or each.in_run]
    fresh = [each for each in timed if not cleared_at or each.occurred_at > cleared_at]
    has_news = any(not each.success and is_news(each.occurred_at, now) for each in fresh[-WINDOW:])
    ongoing = [finding for finding in findings if finding.ongoing]
    strong = set(_strong_since(cleared_at, fresh, ongoing)) if has_news else set()
    since = {cause.key: cause.raised_at for cause in raised}
    latest = history[-1].occurred_at
    found = [(_key(each), each.summary) for each in ongoing if _key(each) in {*since, *strong}]
    if found:
        causes = (Cause("finding", key, summary, since.get(key, latest)) for key, summary in found)
        return sorted(causes, key=lambda cause: cause.key == RATE)
    if RATE in since:
        is_over = has_recovered([each for each in timed if each.occurred_at > since[RATE]])
        return [] if is_over else [cause for cause in raised if cause.key == RATE]
    start = start_of_fall(fresh) if weak and has_news else None
    return [] if start is None else [Cause("weak", RATE, _fall(fresh, start, ongoing), latest)]


def _key(finding: Finding) -> str:
    return RATE if finding.kind == "drop" else f"{finding.kind}:{finding.subject.casefold()}"


def _strong_since(cleared_at: datetime | None, fresh: list[Observation], ongoing: list[Finding]) -> Iterator[str]:
    """A finding that reaches back into the last incident counts only if the samples since then show trouble too."""
    for finding in ongoing:
        if finding.strong and (
            not cleared_at
            or (finding.since and finding.since > cleared_at)
            or any(each.strong and each.ongoing for each in diagnose(fresh, zone=UTC))
        ):
            yield _key(finding)


def _fall(history: list[Observation], start: int, ongoing: list[Finding]) -> str:
    poor, before = ([each.success for each in part] for part in (history[start:], history[:start][-WINDOW:]))
    summary = f"It is weak: {sum(poor):,} of {len(poor):,} succeeded."
    if len(before) >= len(poor):
        summary = f"It has turned weak: {sum(poor):,} of {len(poor):,} succeeded, "
        summary += f"against {100 * sum(before) // len(before)}% before."
    return " ".join([summary, *(finding.summary for finding in ongoing if finding.kind != "drop")][:2])
