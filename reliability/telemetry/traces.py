"""The kept spans of one trace, and what they say of the work that a span is part of."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from reliability.models import SpanFacts
from reliability.telemetry.attributes import Facts, merged
from reliability.telemetry.spans import CALLS, FAILED, IS_ROOT, IS_RUN, JUDGES, ONLY_ASKED, RESOURCE
from reliability.telemetry.usage import added_up

INHERITED = ("domain", "session_id", "host", "task", "run", "url", "labels")
USED = ("seconds", "tokens", "cost")
_DEEPEST = 100
_VERSION = re.compile(r"[-@](\d{4}-\d\d-\d\d|\d{3,8})")


def picked(facts: Facts, names: Iterable[str]) -> Facts:
    return {name: facts[name] for name in names if name in facts}


def names_work(span: SpanFacts) -> bool:
    """Return whether the span says what work it is. A call of a model may only repeat the domain of its run."""
    return "domain" in span.facts and not span.is_model_call


def version_of(asked: str, models: Iterable[str]) -> str:
    """Return the first model that is a dated version of the one asked for, or else the one asked for."""
    return next((each for each in models if each.startswith(asked) and _VERSION.fullmatch(each, len(asked))), asked)


class Trace:
    def __init__(self, spans: Iterable[SpanFacts] = ()) -> None:
        self.spans = {span.span_id: span for span in spans}
        self._children: dict[str, list[SpanFacts]] = defaultdict(list)
        for span in self.spans.values():
            self._children[span.parent_id].append(span)
        # The spans above these have not come, or came first and were not kept.
        self._strays = [span for span in self.spans.values() if span.parent_id and span.parent_id not in self.spans]
        self._known: dict[str, Facts] = {}

    def line(self, span_id: str) -> list[SpanFacts]:
        """Return the span and those that enclose it, from the inside out."""
        line: dict[str, SpanFacts] = {}
        while span_id in self.spans and span_id not in line and len(line) < _DEEPEST:
            line[span_id] = self.spans[span_id]
            span_id = line[span_id].parent_id
        return list(line.values())

    def work(self, span_id: str) -> list[SpanFacts]:
        """Return the span's line as far as the span that names the work. A judge's work is not the agent's."""
        line = self.line(span_id)
        ends = (place + 1 for place, span in enumerate(line) if names_work(span) or JUDGES in span.facts)
        return line[: next(ends, None)]

    def run_of(self, span_id: str) -> str:
        return next((span.span_id for span in self.line(span_id) if IS_RUN in span.facts), span_id)

    def root_of(self, span_id: str) -> str:
        """Return the outermost span above this one. For a span that was not kept, return the trace's one root."""
        roots = self.line(span_id)[-1:] or self._children[""] or [s for s in self._strays if IS_ROOT in s.facts]
        return roots[0].span_id if len(roots) == 1 else span_id

    def is_known(self, span_id: str) -> bool:
        """Return whether every span has come that could say what work this one is part of."""
        return any(names_work(span) or span.facts.keys() & {IS_ROOT, JUDGES} for span in self.work(span_id))

    def is_under_way(self, span_id: str) -> bool:
        """Return whether the span belongs to a run that has yet to end."""
        work = self.work(span_id)
        has_begun = bool(work or self._children[span_id])
        return has_begun and not any("domain" in span.facts or IS_RUN in span.facts for span in work)

    def domain_of_crash(self, span_id: str) -> str:
        """Return the domain whose work the error ended. An enclosing span may have recovered from it."""
        work = self.work(span_id)
        if not work or FAILED not in work[-1].facts or any(IS_RUN in span.facts for span in work[1:]):
            work = work[:1]
        return str(work[-1].facts.get("domain", "")) if work else ""

    def facts_of(self, span_id: str) -> Facts:
        if not (work := self.work(span_id)):
            return {}
        span, run = work[0], next((place for place, each in enumerate(work) if IS_RUN in each.facts), None)
        below = [self._said_below(each) for each in (work if run is None else work[: run + 1])]
        named_below = below[-1]["work"] if run is None and not names_work(work[-1]) else {}
        return merged(
            span.facts.get(RESOURCE, {}),
            *(each["session"] for each in reversed(below)),
            named_below,
            *(picked(each.facts, INHERITED) for each in reversed(work)),
            below[0]["used"] | picked(span.facts, USED),
            next((each["model"] for each in below if each["model"]), {}),
        )

    def _said_below(self, span: SpanFacts) -> Facts:
        """Return what the spans within this one agree on."""
        if span.span_id not in self._known:
            within = list(self._within(span, stop_at=()))
            sessions = [picked(each.facts, ["session_id"]) for each in within if "session_id" in each.facts]
            works = [each for each in self._within(span, stop_at=["domain"]) if "domain" in each.facts]
            self._known[span.span_id] = {
                "session": _agreed(sessions),
                "work": _agreed([picked(each.facts, INHERITED) for each in works]),
                "used": self._used_by(span),
                "model": self._model_of(span, within),
            }
        return self._known[span.span_id]

    def _within(self, span: SpanFacts, *, stop_at: Sequence[str]) -> Iterator[SpanFacts]:
        """Yield the spans within this one, except those of judges and those within a span with one of these facts."""
        level = self._children[span.span_id] + ([] if span.parent_id else self._strays)
        for _ in range(_DEEPEST):
            if not (level := [each for each in level if JUDGES not in each.facts and each is not span]):
                return
            yield from level
            open_spans = (each for each in level if each.facts.keys().isdisjoint(stop_at))
            level = [child for each in open_spans for child in self._children[each.span_id]]

    def _used_by(self, span: SpanFacts) -> Facts:
        """Return what the calls within the span used, or nothing if a call of the trace cannot be placed."""
        above = self.line(span.span_id)[-1].parent_id
        if span.parent_id and any(CALLS in each.facts and each.parent_id != above for each in self._strays):
            return {}
        # Two libraries may each make a span for one call. Count the outer one, unless only the inner has the figures.
        calls = [each for each in self._within(span, stop_at=()) if CALLS in each.facts]
        used, parents = {each.span_id: each.facts[CALLS] for each in calls}, {each.parent_id for each in calls}
        outer = (each.span_id for each in calls if not used.get(each.parent_id))
        return added_up(used[span_id] for span_id in outer if used[span_id] or span_id not in parents)

    def _model_of(self, span: SpanFacts, within: Sequence[SpanFacts]) -> Facts:
        """Return the model that answered the span's own calls, or else its helpers' calls. Several give no name."""
        own = picked(span.facts, ["model", ONLY_ASKED])
        if own and ONLY_ASKED not in own:
            return own
        if not own and (stated := picked(span.facts.get(RESOURCE, {}), ["model"])):
            return stated
        calls = [each for each in self._within(span, stop_at=[IS_RUN]) if "model" in each.facts]
        calls = [each for each in calls if IS_RUN not in each.facts]
        if not calls and not own:
            above = self.line(span.span_id)[-1].parent_id
            calls = [each for each in within if "model" in each.facts]
            calls = calls or [each for each in self._strays if each.is_model_call and each.parent_id != above]
        best = min(map(_doubt, calls), default=None)
        models = {each.facts["model"] for each in calls if _doubt(each) == best}
        if len(models) == 1 and not (own and best and best[0]):
            return {"model": models.pop()} | ({ONLY_ASKED: True} if best and best[1] else {})
        return own and own | {"model": version_of(own["model"], sorted(models))}


def _doubt(call: SpanFacts) -> tuple[bool, bool]:
    return FAILED in call.facts, ONLY_ASKED in call.facts


def _agreed(layers: Sequence[Facts]) -> Facts:
    first, *others = layers or [{}]
    return {name: value for name, value in first.items() if all(each.get(name) == value for each in others)}


def traces_of(agent_id: int, trace_ids: Iterable[str]) -> dict[str, Trace]:
    spans: dict[str, list[SpanFacts]] = {trace_id: [] for trace_id in trace_ids}
    for span in SpanFacts.objects.filter(agent=agent_id, trace_id__in=list(spans)).order_by("id"):
        spans[span.trace_id].append(span)
    return {trace_id: Trace(each) for trace_id, each in spans.items()}
