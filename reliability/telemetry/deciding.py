"""Deciding whether each result that has arrived becomes an outcome, waits, or is left out with a reason."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Q
from django.utils import timezone
from pydantic import ValidationError

from reliability.domains.lookup import find_domain
from reliability.models import EvaluationRule, Sample, TracedResult
from reliability.recording.entries import Origin, Report
from reliability.recording.outcomes import record_each
from reliability.schemas import Outcome
from reliability.telemetry.attributes import Facts, merged
from reliability.telemetry.extracting import problem_in
from reliability.telemetry.placing import CARRIER, place
from reliability.telemetry.spans import IS_ROOT, JUDGES, ONLY_ASKED, SpanKey
from reliability.telemetry.traces import INHERITED, USED, Trace, names_work, picked, version_of
from selfmodel_common.errors import Refusal

Kind = TracedResult.Kind
Fate = TracedResult.Fate

PATIENCE = timedelta(minutes=1)
LONGEST_RUN = timedelta(hours=1)
_LATEST_SAMPLES = 100
# "true" and "yes" are left out, since they mean a failure in an evaluation such as "hallucination".
_LABELS = dict.fromkeys(["pass", "passed", "correct", "success"], True)
_LABELS |= dict.fromkeys(["fail", "failed", "incorrect", "failure"], False)
OPEN_FATES = (Fate.NEEDS_MARK, Fate.IGNORED)  # A reviewer's rule may still change these fates.


def decide(agent_id: int, results: Sequence[TracedResult]) -> None:
    """Record the results that count as outcomes, and save every result's fate. Call this inside `writing`."""
    judged = [result for result in results if result.kind != Kind.CRASH]
    if _decide_batch(agent_id, judged):
        now = timezone.now()
        TracedResult.objects.filter(agent=agent_id, due_at__gt=now, kind=Kind.CRASH).update(due_at=now)
    # Crashes are decided last, since whether they count depends on the other results.
    _decide_batch(agent_id, [result for result in results if result.kind == Kind.CRASH])


def _decide_batch(agent_id: int, results: Sequence[TracedResult]) -> bool:
    """Decide and save the results, and return whether any of them counted."""
    judge = _Judge(agent_id, results)
    counted = [(result, outcome) for result in results if (outcome := judge.set_fate(result))]
    if counted:
        ends = record_each([Report(Origin(agent_id, result.reporter), outcome) for result, outcome in counted])
        for (result, outcome), end in zip(counted, ends, strict=True):
            if isinstance(end, Refusal):
                result.fate, result.problem = Fate.REFUSED, end.message
            elif outcome.amend:  # Its own id names no trace. Of the spans with that id, the first did the work.
                is_first = Q(traced_id=None) | Q(occurred_at=result.occurred_at)
                Sample.objects.filter(is_first, pk=end.sample_id).update(traced_id=result.external_id)
    _save(results)
    return bool(counted)


def _save(results: Iterable[TracedResult]) -> None:
    ended = defaultdict(list)
    for result in results:
        if result.fate == Fate.WAITING or result.fate in OPEN_FATES:
            result.save(update_fields=["fate", "due_at", "alias", "facts"])
        else:
            ended[result.fate, result.problem].append(result.pk)
    for (fate, problem), ids in ended.items():
        TracedResult.objects.filter(pk__in=ids).update(fate=fate, problem=problem, due_at=None, facts={})


class _Judge:
    def __init__(self, agent_id: int, results: Sequence[TracedResult]) -> None:
        self.agent_id, self.now = agent_id, timezone.now()
        self.traces = place(agent_id, results)
        self.rules = defaultdict(EvaluationRule, {r.name: r for r in EvaluationRule.objects.filter(agent=agent_id)})
        self.crashed: set[SpanKey] = set()
        self.judged: set[SpanKey] = set()  # These spans have a result that has counted.
        self.failed: dict[SpanKey, set[str]] = defaultdict(set)  # For each run, the kinds of failure that have counted.
        others = TracedResult.objects.filter(agent=agent_id, trace_id__in={each.trace_id for each in results} - {""})
        columns = ("trace_id", "span_id", "kind", "fate", "name", "label", "score")
        for other in others.values_list(*columns, named=True):
            if other.kind == Kind.CRASH and other.label:
                self.crashed.add((other.trace_id, other.span_id))
            if other.fate == Fate.COUNTED:
                self.judged.add((other.trace_id, other.span_id))
                if other.kind != Kind.SPAN and self._success(other.name, other.label, other.score) is False:
                    self.failed[other.trace_id, self.traces[other.trace_id].run_of(other.span_id)].add(other.kind)

    def set_fate(self, result: TracedResult) -> Outcome | None:
        """Set the result's fate, and return its outcome if the result counts."""
        success, trace = self._success(result.name, result.label, result.score), self.traces[result.trace_id]
        deadline = _deadline(result, trace)
        result.fate = self._fate(result, trace, success, may_wait=self.now < deadline)
        result.due_at = deadline if result.fate == Fate.WAITING else None
        if result.fate != Fate.COUNTED:
            return None
        facts = result.facts["resolved"]
        if facts.get(ONLY_ASKED) and result.facts.get("error"):
            # No model answered. Under its undated name, a model would get only the failures and look broken.
            facts = facts | {"model": version_of(facts["model"], self._latest_models)}
        try:
            return _outcome(result, {name: each for name, each in facts.items() if name != ONLY_ASKED}, bool(success))
        except ValidationError as error:
            result.fate, result.problem = Fate.REFUSED, problem_in(error).capitalize()
            return None

    @cached_property
    def _latest_models(self) -> list[str]:
        now = [span.facts.get("model", "") for trace in self.traces.values() for span in trace.spans.values()]
        latest = Sample.objects.filter(agent=self.agent_id).order_by("-occurred_at", "-id")[:_LATEST_SAMPLES]
        return list(dict.fromkeys([*now, *latest.values_list("model", flat=True)]))

    def _success(self, name: str, label: str, score: float | None) -> bool | None:
        success = _LABELS.get(label.casefold())
        return self.rules[name].passes(score) if success is None and score is not None else success

    def _fate(self, result: TracedResult, trace: Trace, success: bool | None, *, may_wait: bool) -> Fate:
        is_ignored = self.rules[result.name].ignored
        if success is None and result.kind != Kind.EVALUATION:
            return Fate.STOPPED
        if success is None and result.score is None:
            return Fate.IGNORED if is_ignored else Fate.BARE_LABEL if result.label else Fate.NO_RESULT
        if "resolved" not in result.facts:
            if may_wait and not _has_its_spans(result, trace):
                return Fate.WAITING
            # Keep the facts with the result, which may still await a pass mark when the span's facts are deleted.
            result.facts["resolved"] = _resolved(result, trace)
        domain = result.facts["resolved"].get("domain") or result.name
        if result.kind == Kind.CRASH:
            return self._fate_of_crash(result, trace, domain, may_wait)
        if is_ignored or success is None or not domain:
            return Fate.IGNORED if is_ignored else Fate.NO_DOMAIN if not domain else Fate.NEEDS_MARK
        has_crashed = Kind.CRASH in self.failed[result.trace_id, trace.run_of(result.span_id)]
        return Fate.JUDGED if has_crashed and not success and result.kind == Kind.EVALUATION else Fate.COUNTED

    def _fate_of_crash(self, result: TracedResult, trace: Trace, domain: str, may_wait: bool) -> Fate:
        """Return a crash's fate. An error passes up through every enclosing span, so only the outermost counts."""
        line = trace.line(result.span_id)
        keys = [(span.trace_id, span.span_id) for span in line]
        if any(JUDGES in span.facts for span in line):
            return Fate.NO_RESULT
        has_counted = self.judged.intersection(keys) or self.failed[result.trace_id, result.span_id]
        if has_counted or any(key in self.crashed and trace.domain_of_crash(key[1]) for key in keys[1:]):
            return Fate.JUDGED
        if not domain:
            return Fate.NO_DOMAIN
        gets_results = (known := find_domain(self.agent_id, domain)) and known.sample_count
        is_whole = line and not line[-1].parent_id
        if may_wait and not (is_whole and gets_results):  # An enclosing span or a first result may still arrive.
            return Fate.WAITING
        return Fate.COUNTED if gets_results else Fate.ONLY_CRASHES


def _deadline(result: TracedResult, trace: Trace) -> datetime:
    """A span is sent when it ends, so the span that names the domain may come long after those within it."""
    is_under_way = "domain" not in result.facts["own"] and trace.is_under_way(result.span_id)
    return result.received_at + (LONGEST_RUN if is_under_way else PATIENCE)


def _has_its_spans(result: TracedResult, trace: Trace) -> bool:
    if result.alias:  # A response that it has not found may yet come, and belong to other work.
        return any(map(names_work, trace.line(result.span_id)[:1]))
    if result.facts.get("scope") and result.trace_id:
        return any(IS_ROOT in span.facts for span in trace.line(trace.root_of(result.span_id)))
    return not result.trace_id or trace.is_known(result.span_id)


def _resolved(result: TracedResult, trace: Trace) -> Facts:
    scope, resource = result.facts.get("scope"), result.facts.get("resource", {})
    found = trace.facts_of(result.span_id)
    if scope == "trace" or not found:
        whole = trace.facts_of(trace.root_of(result.span_id))
        # A trace's root may say less than the span that the evaluation came by, but only the root has the totals.
        found = merged(picked(found, INHERITED), whole if scope else {n: v for n, v in whole.items() if n not in USED})
    if scope == "session":  # Its other traces may have used other models.
        found = picked(found, INHERITED)
    if result.kind == Kind.CRASH and result.span_id in trace.spans:
        found["domain"] = trace.domain_of_crash(result.span_id)
    if found.get("host", resource.get("host")) != resource.get("host"):  # The evaluator is a service of its own.
        resource = picked(resource, ["domain", "run"])
    return merged({"task": result.trace_id}, resource, result.facts.get(CARRIER, {}), found, result.facts["own"])


def _outcome(result: TracedResult, facts: Facts, success: bool) -> Outcome:
    defaults = {"domain": result.name, "id": result.external_id}
    if CARRIER in result.facts and result.trace_id:  # The id links the sample to a trace, which must be the agent's.
        defaults["id"] = f"otel-{result.trace_id}-{result.span_id}-{result.external_id.rpartition('-')[2]}"
    # This text stands in if no attribute gives a lesson. Nobody wrote it as one, so it is captured.
    field, text = "failure_pattern", result.facts.get("error", "")
    if result.kind == Kind.EVALUATION:
        field, text = "strategy" if success else "failure_pattern", result.facts["explanation"]
        defaults["note"] = f"Evaluation: {result.name}" + ("" if result.score is None else f", score {result.score:g}")
    settled = {"success": success, "occurred_at": result.occurred_at}
    outcome = Outcome.model_validate(defaults | {field: text} | facts | settled)
    if "error" in result.facts or result.kind == Kind.EVALUATION:  # Release 2 kept a span's error as a lesson.
        outcome.captured = bool(outcome.captured) or (field not in facts and outcome.would_tell(field))
    return outcome
