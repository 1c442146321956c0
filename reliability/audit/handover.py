"""What a team can hand over: the domains that the evidence shows to succeed at least nine times in ten."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from reliability.audit.sections import Movement, Period, Scope
from reliability.diagnosis.history import HISTORY
from reliability.domains.late_failures import settling_times
from reliability.domains.samples import newest_first
from reliability.models import Sample
from reliability.scoring.clustering import Origin
from reliability.scoring.evidence import WINDOW, Evidence
from reliability.scoring.score import is_weak
from reliability.scoring.settling import in_words
from selfmodel_common.shared.text import fold
from selfmodel_common.sql.compiled import CompiledQuery, Param

TRUSTED_AT = 0.9
_FEWEST = 35  # Even if all succeed, fewer samples cannot show it.

State = Literal["left", "new", "held", "unproven"]
_STANDINGS: dict[State, str] = {
    "left": "No longer ready",
    "new": "Newly ready",
    "held": "Ready",
    "unproven": "Too few samples to say",
}
_ORDER = list(_STANDINGS)


def _latest(count: int) -> CompiledQuery:
    def build() -> Any:
        counted = newest_first(
            Sample.objects.filter(domain=Param("domain_id"), voided=False), (Param("until"), Param("id"))
        )
        return counted.values_list("success", "overturned_at", "task", "session_id")[:count]

    return CompiledQuery(build)


_RECENT, _WHOLE = _latest(WINDOW), _latest(HISTORY)


class HandoverRow(BaseModel):
    domain_id: int
    domain: str
    agent: str
    state: State
    successes: int
    samples: int
    repeats: str  # How many tasks passed every time, if tasks are tried several times.
    remark: str

    @property
    def standing(self) -> str:
        return _STANDINGS[self.state]

    @property
    def sentence(self) -> str:
        counts = f"{self.successes:,} of the last {self.samples:,} succeeded" if self.samples else ""
        return " ".join([*(f"{each}." for each in (counts, self.repeats) if each), self.remark]).strip()


class Handover(BaseModel):
    rows: list[HandoverRow]  # Those that have left come first, then the new, the rest, and the unproven.
    totals: dict[State, int]
    trusted: dict[int, bool]  # By domain id, so that the next review knows what is news.

    @property
    def total(self) -> int:
        return sum(self.totals.values())

    @property
    def ready(self) -> int:
        return self.totals["new"] + self.totals["held"]


class _Proof(NamedTuple):
    evidence: Evidence
    holds: bool


def handover_of(found: Sequence[Movement], period: Period, scope: Scope, *, shown: slice) -> Handover:
    """Judge the domains at the period's end. `shown` picks the rows."""
    review = scope.reviews().filter(period_end=period.start).values_list("handover", flat=True).last()
    before = Handover.model_validate(review).trusted if review else {}
    earlier_waits, waits = (settling_times({each.domain.agent_id for each in found}, at) for at in period)
    judged = [(*_judge(each, period, earlier_waits, waits, before), each) for each in found]
    listed = [(state, evidence, each) for state, evidence, each in judged if state]
    listed.sort(key=lambda row: (_ORDER.index(row[0]), -row[1].low, row[2].domain.pk))
    return Handover(
        rows=[_row(*each, waits.get(each[2].domain.pk)) for each in listed[shown]],
        totals={state: sum(row[0] == state for row in listed) for state in _ORDER},
        trusted={each.domain.pk: state in ("new", "held") for state, _, each in judged},
    )


def _judge(
    movement: Movement,
    period: Period,
    earlier_waits: Mapping[int, timedelta],
    waits: Mapping[int, timedelta],
    before: Mapping[int, bool],
) -> tuple[State | None, Evidence]:
    pk, now = movement.domain.pk, _Proof(movement.evidence, holds=False)
    looks_good = not movement.weak and _is_high(now.evidence)
    if looks_good and now.evidence.samples >= _FEWEST:
        now = _proof(pk, period.end - waits.get(pk, timedelta()), known_at=period.end)
    if pk in before:
        was_trusted = before[pk]
    elif movement.last_sample_at < period.start and pk not in waits:
        was_trusted = now.holds
    else:
        may_have_been = movement.then is not None and movement.evidence.samples >= _FEWEST
        may_have_been = may_have_been and (pk in waits or not is_weak(movement.then or 0))
        settled = period.start - earlier_waits.get(pk, timedelta())
        was_trusted = may_have_been and _proof(pk, settled, known_at=period.start).holds
    if now.holds:
        return "held" if was_trusted else "new", now.evidence
    return "left" if was_trusted else "unproven" if looks_good and _is_high(now.evidence) else None, now.evidence


def _is_high(evidence: Evidence) -> bool:
    return evidence.successes >= TRUSTED_AT * evidence.samples


def _proof(domain_id: int, until: datetime, *, known_at: datetime) -> _Proof:
    """Return the evidence of the last 100 samples or, if those are too few to show it, of the last 1,000."""

    def read(query: CompiledQuery) -> tuple[list[bool], list[Origin]]:
        rows = query(domain_id=domain_id, until=until, id=0)[::-1]
        results = [bool(success or (overturned and overturned > known_at)) for success, overturned, *_ in rows]
        return results, [Origin(task and fold(task), session) for *_, task, session in rows]

    results, origins = read(_RECENT)
    if not _is_high(recent := Evidence(len(results), sum(results))):
        return _Proof(recent, holds=False)
    recent = Evidence.of(results, origins)
    if recent.low < TRUSTED_AT and recent.samples == WINDOW:
        whole = Evidence.of(*read(_WHOLE))
        # A good past vouches for the present only if the latest samples fit it.
        if whole.low >= TRUSTED_AT and recent.high * whole.samples >= whole.successes:
            return _Proof(whole, holds=True)
    return _Proof(recent, holds=recent.low >= TRUSTED_AT)


def _row(state: State, evidence: Evidence, movement: Movement, wait: timedelta | None) -> HandoverRow:
    remarks = []
    if wait:
        remarks.append(f"Failures here come to light late, so a success must have stood for {in_words(wait)}.")
    if state in ("left", "unproven") and not movement.weak and evidence.is_clustered:
        remarks.append("They count for less, since they come in runs or from few tasks or sessions.")
    elif state == "left":
        remarks.append("It is weak now." if movement.weak else "That is not enough to show 90%.")
    elif trouble := movement.assessment.trouble:
        remarks.append(trouble.summary)
    return HandoverRow(
        domain_id=movement.domain.pk,
        domain=movement.domain.name,
        agent=movement.domain.agent.name,
        state=state,
        successes=evidence.successes,
        samples=evidence.samples,
        repeats=str(movement.assessment.repeats or ""),
        remark=" ".join(remarks),
    )
