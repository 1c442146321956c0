"""All that a domain's recent samples say, told as one story."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from reliability.causes.history import evidence_of, findings_for
from reliability.diagnosis import Finding, Observation
from reliability.scoring import WINDOW, Evidence, ScoreVerdict, judge


@dataclass(frozen=True)
class Assessment:
    evidence: Evidence
    verdict: ScoreVerdict | None
    findings: list[Finding]
    until: datetime | None  # When the last of its samples occurred.

    @classmethod
    def of(cls, history: Sequence[Observation], *, weak: bool) -> "Assessment":
        latest, findings = history[-WINDOW:], findings_for(history)
        results, origins = [each.success for each in latest], [each.origin for each in latest]
        verdict = judge(results, weak=weak, origins=origins, dated=not any(each.undated for each in latest))
        if verdict and verdict.kind == "unclear" and any(finding.ongoing for finding in findings):
            verdict = None  # The rate alone cannot tell, but the finding can.
        return cls(evidence_of(latest), verdict, findings, latest[-1].occurred_at if latest else None)

    @property
    def trouble(self) -> Finding | None:
        return next((finding for finding in self.findings if finding.ongoing), None)
