"""Deciding whether each result that has arrived becomes an outcome, waits, or is left out with a reason."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.utils import timezone
from pydantic import ValidationError

from reliability.domains.lookup import find_domain
from reliability.models import EvaluationRule, SpanFacts, TracedResult
from reliability.recording.entries import Origin, Report
from reliability.recording.outcomes import record_each
from reliability.schemas import Outcome
from reliability.telemetry.attributes import Facts, merged
from reliability.telemetry.extracting import problem_in
from reliability.telemetry.usage import CALLS, IS_ROOT, used_under
from selfmodel_common.errors import Refusal

Kind = TracedResult.Kind
Fate = TracedResult.Fate

PATIENCE = timedelta(minutes=1)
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
        for (result, _), end in zip(counted, ends, strict=True):
            if isinstance(end, Refusal):
                result.fate, result.problem = Fate.REFUSED, end.message
    _save(results)
    return bool(counted)


def _save(results: Iterable[TracedResult]) -> None:
    ended = defaultdict(list)
    for result in results:
        if result.fate == Fate.WAITING or result.fate in OPEN_FATES:
            result.save(update_fields=["fate", "due_at", "facts"])
        else:
            ended[result.fate, result.problem].append(result.pk)
    for (fate, problem), ids in ended.items():
        TracedResult.objects.filter(pk__in=ids).update(fate=fate, problem=problem, due_at=None, facts={})


class _Judge:
    def __init__(self, agent_id: int, results: Sequence[TracedResult]) -> None:
        self.agent_id, self.now = agent_id, timezone.now()
        rules = EvaluationRule.objects.filter(agent=agent_id, name__in={each.name for each in results} - {""})
        self.rules = {rule.name: rule for rule in rules}
        self.traces: dict[str, dict[str, SpanFacts]] = defaultdict(dict)
        for span in SpanFacts.objects.filter(agent=agent_id, trace_id__in={each.trace_id for each in results}):
            self.traces[span.trace_id][span.span_id] = span
        # For each span, this holds the kinds of result that have already counted.
        self.counted: dict[tuple[str, str], set[str]] = defaultdict(set)
        self.crashed: set[tuple[str, str]] = set()
        others = TracedResult.objects.filter(agent=agent_id, trace_id__in={each.trace_id for each in results} - {""})
        for trace_id, span_id, kind, fate in others.values_list("trace_id", "span_id", "kind", "fate"):
            if fate == Fate.COUNTED:
                self.counted[trace_id, span_id].add(kind)
            if kind == Kind.CRASH:
                self.crashed.add((trace_id, span_id))

    def set_fate(self, result: TracedResult) -> Outcome | None:
        """Set the result's fate, and return its outcome if the result counts."""
        rule = self.rules.get(result.name) or EvaluationRule()
        success = _LABELS.get(result.label.casefold())
        if success is None and result.score is not None:
            success = rule.passes(result.score)
        result.fate = self._fate(result, rule, success)
        result.due_at = _deadline(result) if result.fate == Fate.WAITING else None
        if result.fate != Fate.COUNTED:
            return None
        try:
            return _outcome(result, bool(success))
        except ValidationError as error:
            result.fate, result.problem = Fate.REFUSED, problem_in(error).capitalize()
            return None

    def _fate(self, result: TracedResult, rule: EvaluationRule, success: bool | None) -> Fate:
        if success is None and result.score is None:
            return Fate.IGNORED if rule.ignored else Fate.BARE_LABEL if result.label else Fate.NO_RESULT
        may_wait, trace = self.now < _deadline(result), self.traces[result.trace_id]
        if "resolved" not in result.facts:
            if result.trace_id and result.span_id not in trace and may_wait:
                return Fate.WAITING
            # Keep the facts with the result, which may still await a pass mark when the span's facts are deleted.
            result.facts["resolved"] = _resolved(result, trace)
        domain = result.facts["resolved"].get("domain") or result.name
        if rule.ignored or success is None or not domain:
            return Fate.IGNORED if rule.ignored else Fate.NO_DOMAIN if not domain else Fate.NEEDS_MARK
        if result.kind == Kind.CRASH:
            return self._fate_of_crash(result, domain, may_wait)
        is_counted_as_crash = not success and Kind.CRASH in self.counted[result.trace_id, result.span_id]
        return Fate.JUDGED if is_counted_as_crash else Fate.COUNTED

    def _fate_of_crash(self, result: TracedResult, domain: str, may_wait: bool) -> Fate:
        """Return a crash's fate. An error passes up through every enclosing span, so only the outermost counts."""
        trace, span_id = self.traces[result.trace_id], result.span_id
        line: list[SpanFacts] = []
        while span_id in trace and trace[span_id] not in line:
            line.append(trace[span_id])
            span_id = trace[span_id].parent_id
        has_result = any(self.counted[span.trace_id, span.span_id] for span in line)
        if has_result or any(
            (span.trace_id, span.span_id) in self.crashed and "domain" in span.facts for span in line[1:]
        ):
            return Fate.JUDGED
        gets_results = (known := find_domain(self.agent_id, domain)) and known.sample_count
        if may_wait and (span_id or not gets_results):  # An enclosing span or a first result may still arrive.
            return Fate.WAITING
        return Fate.COUNTED if gets_results else Fate.ONLY_CRASHES


def _deadline(result: TracedResult) -> datetime:
    return result.received_at + PATIENCE


def _resolved(result: TracedResult, trace: dict[str, SpanFacts]) -> Facts:
    span = trace.get(result.span_id)
    defaults = {"task": result.trace_id, "model": _model_under(result.span_id, trace)}
    used = used_under(span, trace) if span else {}
    of_span = {name: value for name, value in span.facts.items() if name not in (CALLS, IS_ROOT)} if span else {}
    return merged(defaults | used, result.facts.get("resource", {}), of_span, result.facts["own"])


def _model_under(span_id: str, trace: dict[str, SpanFacts]) -> str:
    """Return the model that the span called, directly or else through other agents. Several models give no name."""
    level, seen = {span_id}, {span_id}
    while children := [each for each in trace.values() if each.parent_id in level and each.span_id not in seen]:
        if models := {each.facts["model"] for each in children if "model" in each.facts}:
            return str(models.pop()) if len(models) == 1 else ""
        seen |= (level := {each.span_id for each in children})
    # The spans between this span and its model calls may have come in another export, and were then not kept.
    models = {each.facts["model"] for each in trace.values() if each.is_model_call and each.parent_id not in trace}
    return str(models.pop()) if len(models) == 1 else ""


def _outcome(result: TracedResult, success: bool) -> Outcome:
    facts, defaults = result.facts["resolved"], {"domain": result.name, "id": result.external_id}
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
