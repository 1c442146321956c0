"""The audit's row for one domain, in plain values that a finished review can store."""

from typing import Any

from django.utils import timezone

from reliability.audit.sections import Movement, Period, matters
from reliability.diagnosis.history import samples_behind
from reliability.lessons.grouping import top_failure
from reliability.scoring.evidence import LATELY, Evidence, recovery_in
from reliability.scoring.score import is_too_new
from selfmodel_common.shared.text import shorten

Row = dict[str, Any]

_VERDICTS = {
    "confirmed": "It fails more often than bad luck explains",
    "drop": "It has failed more often of late",
    "unclear": "The samples cannot yet tell this from bad luck",
    "hidden": "A good streak hides a poor success rate",
}


def row_for(movement: Movement, period: Period) -> Row:
    domain, assessment = movement.domain, movement.assessment
    evidence, verdict = assessment.evidence, assessment.verdict
    finding = max(assessment.findings, key=lambda each: matters(each, period), default=None)  # Ongoing ones are first.
    in_period = top_failure(domain.pk, *period)
    pattern, pattern_count = in_period or top_failure(domain.pk, end=period.end) or ("", 0)
    telling = finding.summary if finding and matters(finding, period) else ""
    return {
        "domain_id": domain.pk,
        "domain": domain.name,
        "agent": domain.agent.name,
        "owner": domain.owner,
        "then": movement.then,
        "now": movement.now,
        "weak": movement.weak,
        "silent": movement.is_silent(period),
        "too_new": is_too_new(movement.now, evidence.samples),
        "sentence": _sentence(movement, period, telling, pattern if in_period or movement.weak else ""),
        "evidence": f"{evidence.successes} of {evidence.samples}",
        "repeats": str(assessment.repeats or ""),
        "verdict": verdict._asdict() if verdict else None,
        "pattern": pattern,
        "pattern_count": pattern_count,
        "pattern_is_earlier": not in_period,
        "finding": finding.summary if finding else "",
        "is_over": bool(telling and finding and not finding.ongoing and finding.kind != "rise"),
        "finding_url": samples_behind(domain, finding, assessment.until) if finding else "",
    }


def _sentence(movement: Movement, period: Period, finding: str, pattern: str) -> str:
    if movement.is_silent(period) and not movement.weak:
        last = timezone.localtime(movement.last_sample_at)
        return f"It has had no sample since {last.day} {last:%B %Y}."
    if finding:
        return finding
    if movement.verdict is None:
        return "It is weak." if movement.weak else _recovery(movement.results)
    failure = f"; the top failure is “{shorten(pattern, 70)}”" if pattern else ""
    return f"{_VERDICTS[movement.verdict.kind]}{failure}."


def _recovery(results: list[bool]) -> str:
    lately = recovery_in(results) or Evidence(len(results[-LATELY:]), sum(results[-LATELY:]))
    return f"It is no longer weak: {lately.successes} of the last {lately.samples} succeeded."
