"""Moving an evaluation to the span that it judges, from an evaluator's own span or by a response's or session's id."""

from collections import defaultdict
from collections.abc import Sequence

from reliability.models import SpanFacts, TracedResult
from reliability.telemetry.spans import IS_RUN, JUDGES, RESOURCE, SpanKey
from reliability.telemetry.traces import Trace, picked, traces_of

# An evaluation that has moved keeps these facts of the span that carried it, for those that its new span lacks.
CARRIER = "carrier"
_CARRIED = ("domain", "session_id", "task", "run", "url", "labels")


def place(agent_id: int, results: Sequence[TracedResult]) -> dict[str, Trace]:
    """Move the evaluations whose spans are known by now, and return the traces of all the results."""
    traces = traces_of(agent_id, {each.trace_id for each in results})
    known_as: dict[str, list[SpanFacts]] = defaultdict(list)
    for span in SpanFacts.objects.filter(agent=agent_id, alias__in={each.alias for each in results} - {""}):
        known_as[span.alias].append(span)
    for result in results:
        if result.kind == TracedResult.Kind.EVALUATION and "resolved" not in result.facts:
            _place(result, traces[result.trace_id], known_as[result.alias])
    return traces | traces_of(agent_id, {each.trace_id for each in results} - set(traces))


def _place(result: TracedResult, trace: Trace, known_by_alias: Sequence[SpanFacts]) -> None:
    """A judge's link says most surely what was judged, then an id, and then the judge's parent."""
    judge = None if CARRIER in result.facts else _judge_of(result.span_id, trace)
    judged = judge and (judge.facts[JUDGES][0], judge.facts[JUDGES][1])
    if judge and judged and judged[1] not in ("", judge.parent_id):
        result.alias, known_by_alias = "", []
    if target := _sought(result, trace, known_by_alias) or judged:
        _move(result, trace, target)


def _sought(result: TracedResult, trace: Trace, spans: Sequence[SpanFacts]) -> SpanKey | None:
    spans = [each for each in spans if each.trace_id == result.trace_id] or spans
    # Some servers give many responses one id, and a session may hold several kinds of work.
    is_session = result.facts.get("scope") == "session"
    if len({each.facts.get("domain") if is_session else each.trace_id for each in spans}) != 1:
        return None
    span, result.alias = max(spans, key=lambda each: each.pk), ""
    line = trace.line(span.span_id) if span.trace_id == result.trace_id else []
    is_there = any(result.span_id in (each.span_id, each.parent_id) for each in line)
    return None if is_there else (span.trace_id, span.span_id)


def _judge_of(span_id: str, trace: Trace) -> SpanFacts | None:
    """Return the evaluator's span that this one is or lies in. An evaluator may also run the agent that it judges."""
    nearest = next((span for span in trace.line(span_id) if span.facts.keys() & {JUDGES, IS_RUN}), None)
    return nearest if nearest and JUDGES in nearest.facts else None


def _move(result: TracedResult, trace: Trace, target: SpanKey) -> None:
    facts = trace.spans[result.span_id].facts if result.span_id in trace.spans else {}
    carried = picked(facts.get(RESOURCE, {}), ["domain", "run"]) | picked(facts, _CARRIED)
    result.facts.setdefault(CARRIER, {"task": target[0] or result.trace_id} | carried)
    result.trace_id, result.span_id = target
    result.save(update_fields=["trace_id", "span_id", "alias", "facts"])
