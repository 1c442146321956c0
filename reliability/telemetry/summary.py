"""A summary of the telemetry that an agent has sent in the last days, and of what became of each result."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Min, Q, Sum

from inventory.models import Agent
from reliability.models import EvaluationRule, TracedResult

Kind = TracedResult.Kind
Fate = TracedResult.Fate

_PROBLEMS_SHOWN = 5


@dataclass
class Reason:
    text: str
    count: int
    example: str
    needs_a_person: bool


@dataclass
class Stream:
    """The evaluations of one name, or all results of another kind."""

    title: str
    is_evaluation: bool
    last_at: datetime
    rule: EvaluationRule | None
    arrived: int = 0
    counted: int = 0
    needs_mark: bool = False
    reasons: list[Reason] = field(default_factory=list)


def arrivals(agent: Agent) -> dict[str, Any]:
    exports = agent.otlp_exports.all()
    totals = exports.aggregate(
        last_at=Max("received_at", filter=Q(spans__gt=0) | Q(logs__gt=0)),
        span_count=Sum("spans", default=0),
        log_count=Sum("logs", default=0),
    )
    return totals | {"problems": list(exports.exclude(problem="").order_by("-received_at")[:_PROBLEMS_SHOWN])}


def streams_of(agent: Agent) -> list[Stream]:
    """Return the agent's streams of results, the busiest first."""
    rules = {rule.name: rule for rule in agent.evaluation_rules.all()}
    groups = agent.traced_results.values("kind", "name", "fate").annotate(
        count=Count("id"),
        last_at=Max("received_at"),
        low=Min("score"),
        high=Max("score"),
        some_label=Max("label"),
        some_problem=Max("problem"),
    )
    found: dict[tuple[str, str], Stream] = {}
    for group in sorted(groups, key=lambda each: (-each["count"], each["fate"])):
        kind, name, fate = Kind(group["kind"]), group["name"], Fate(group["fate"])
        new = Stream(name or kind.label, kind == Kind.EVALUATION, group["last_at"], rules.get(name))
        stream = found.setdefault((kind, name), new)
        stream.arrived += group["count"]
        stream.last_at = max(stream.last_at, group["last_at"])
        stream.needs_mark |= fate == Fate.NEEDS_MARK
        if fate == Fate.COUNTED:
            stream.counted += group["count"]
        else:
            text = (
                "Waiting for a result, or for its run to end"
                if (kind, fate) == (Kind.CRASH, Fate.WAITING)
                else fate.label
            )
            needs_a_person = fate in (Fate.NEEDS_MARK, Fate.NO_DOMAIN, Fate.REFUSED)
            stream.reasons.append(Reason(text, group["count"], _example(fate, group), needs_a_person))
    return sorted(found.values(), key=lambda stream: (-stream.arrived, stream.title))


def _example(fate: Fate, group: Any) -> str:
    if fate == Fate.NEEDS_MARK:
        return f"Seen from {group['low']:.4g} to {group['high']:.4g}"
    return f"Such as “{group['some_label']}”" if fate == Fate.BARE_LABEL else str(group["some_problem"])
