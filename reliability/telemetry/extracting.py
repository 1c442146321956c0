"""Picking the results out of an export, with the few facts that they need. Everything else is dropped here."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from reliability.models import SpanFacts, TracedResult
from reliability.recording.loose_values import explain_outcome
from reliability.schemas import Outcome
from reliability.telemetry.attributes import (
    OURS,
    Attributes,
    Facts,
    attributes_of,
    context_of,
    context_of_resource,
    merged,
    only_ours,
    report_of,
    stated_usage,
    text_of,
    truth_of,
    without_secrets,
)
from reliability.telemetry.endings import How, ending_of
from reliability.telemetry.evaluations import EVENT, NAME, Evaluation, evaluation_in
from reliability.telemetry.spans import Span, SpanKey, alias_of, key_of
from reliability.telemetry.wire import Group, Signal, Unreadable
from selfmodel_common.names import digest, fitted
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import shorten

Kind = TracedResult.Kind
Awaited = Callable[[Sequence[str]], Collection[SpanKey]]  # Gives the spans of these traces that earlier exports need.

_NO_SPAN = "0" * 16
_PROBLEMS_NAMED = 3
_YEAR_2000 = 946_684_800 * 10**9


class Extract:
    """The results and span facts in one export."""

    def __init__(self, groups: list[Group], signal: Signal, awaited: Awaited, now: datetime) -> None:
        self.results: list[TracedResult] = []
        self.facts: list[SpanFacts] = []
        self.records = self.rejected = 0
        self._problems: list[str] = []
        self._noun, self._now = "Span" if signal == "traces" else "Log record", now
        self._spans: dict[SpanKey, Span] = {}
        self._alike: Counter[str] = Counter()
        for group in groups:
            resource = context_of_resource(attributes_of(group.resource.attributes))
            for record in group.records:
                self.records += 1
                self._take(record, resource, signal)
        for span in self._needed(awaited):
            try:
                self.results += self._results_of(span) if span.may_give_result else []
                self.facts.append(span.as_row())
            except ValueError as error:
                self._reject(span.number, f"(id {span.key[1]}) is refused: {error}")

    @property
    def problem(self) -> str:
        more = self.rejected - len(self._problems)
        return " ".join(self._problems) + (f" And {more:,} more." if more else "")

    def _reject(self, number: int, why: str) -> None:
        self.rejected += 1
        if len(self._problems) < _PROBLEMS_NAMED:
            self._problems.append(f"{self._noun} {number} {why}.")

    def _take(self, record: Any, resource: Facts, signal: Signal) -> None:
        if isinstance(record, Unreadable):
            self._reject(self.records, record.why)
        elif signal == "logs":
            self._take_log(record, resource)
        elif all(key_of(record)):
            span = Span(record, resource, self.records)
            self._spans[span.key] = span
        else:
            self._reject(self.records, "has no valid trace id or span id")

    def _take_log(self, record: Any, resource: Facts) -> None:
        attributes, (trace_id, span_id) = attributes_of(record.attributes), key_of(record)
        names = {record.event_name, text_of(attributes.get("event.name"))} - {""}
        if EVENT in names or (NAME in attributes and not names):  # A bridge from a logging library names no event.
            found, at = evaluation_in(attributes), record.time_unix_nano or record.observed_time_unix_nano
            key = (trace_id, span_id or _NO_SPAN) if trace_id else ("", "")
            found = found._replace(scope="trace") if key[1] == _NO_SPAN else found
            try:
                self.results.append(self._evaluation(key, found, attributes, resource, at))
            except ValueError as error:
                self._reject(self.records, f"is refused: {error}")

    def _needed(self, awaited: Awaited) -> list[Span]:
        """Return the spans that an evaluation may need, with those that enclose them."""
        spans = self._spans
        wanted = [key for key, span in spans.items() if span.is_worth_keeping]
        wanted += [span.judges for span in spans.values() if span.judges]
        if others := sorted({trace_id for trace_id, _ in spans.keys() - wanted}):
            wanted += awaited(others)
        needed = set()
        for key in wanted:
            while key in spans and key not in needed:
                needed.add(key)
                key = spans[key].parent
        return [span for key, span in spans.items() if key in needed]

    def _results_of(self, span: Span) -> list[TracedResult]:
        _checked(merged(span.resource, span.context, stated_usage(span.ours)))
        # What the caller wrote on the span still holds if the evaluation turns out to judge another span.
        written = context_of(span.ours)
        results = []
        for event in span.events:
            attributes = attributes_of(event.attributes)
            results.append(self._evaluation(span.key, evaluation_in(attributes), attributes, {}, event.time_unix_nano))
        for found in span.evaluations:
            # A span's `selfmodel.failure_pattern` and the like are for its own result, if it has one.
            attributes = {} if span.has_result else dict(span.ours)
            if span.judges and "model" not in span.context:  # Or else the response is the judge's own.
                attributes["gen_ai.response.id"] = span.attributes.get("gen_ai.response.id")
            results.append(self._evaluation(span.key, found, attributes, {}, span.message.end_time_unix_nano))
            if found.scope == "session" and (session := span.context.get("session_id")):
                results[-1].alias, results[-1].facts["own"]["session_id"] = alias_of("session", session), session
        for result in results:
            result.facts["own"] = merged(without_secrets(written), result.facts["own"])
        return results + self._own_result(span)

    def _evaluation(
        self, key: SpanKey, found: Evaluation, attributes: Attributes, resource: Facts, nanoseconds: int
    ) -> TracedResult:
        if not found.name:
            raise ValueError(f"an evaluation needs {NAME}")
        own = merged(context_of(attributes), report_of(attributes))
        _checked(merged(resource, own))
        alias = alias_of("response", attributes.get("gen_ai.response.id"))
        content, has_span = ascii(list(found[:4])) + alias, key[1].strip("0")
        if not has_span:  # With no span, only time and position tell identical evaluations apart.
            # The id uses unmasked facts, so that it stays the same when a release changes the masking.
            unmasked = merged(context_of(attributes), report_of(attributes, shorten))
            content += ascii([nanoseconds, resource, unmasked])
            self._alike[content] += 1
            content += str(self._alike[content])
        if "model" in own and "model" not in context_of(only_ours(attributes)):  # It may be the judge's.
            resource = {"model": own.pop("model")} | resource
        facts = {
            "own": without_secrets(own),
            "resource": without_secrets(resource),
            "explanation": masked(found.explanation, 2000),
            "scope": found.scope,
        }
        result = self._result(Kind.EVALUATION, key, digest(content)[: 16 if has_span else None], nanoseconds, facts)
        result.name, result.label, result.score = fitted(found.name, 100), masked(found.label, 100), found.score
        result.alias = alias
        return result

    def _own_result(self, span: Span) -> list[TracedResult]:
        """Return the result that the span states, or else its crash. Work that only stopped gets no label."""
        how, error = ending_of(span.message, span.attributes)
        if not span.has_result and not (span.is_run and how != How.ENDED):
            return []
        facts = {"own": without_secrets(_checked(report_of(span.ours))), "error": error}
        # The suffix is part of the sample's id, so changing it would count a resent span again.
        kind, suffix = (Kind.SPAN, "verdict") if span.has_result else (Kind.CRASH, "crash")
        result = self._result(kind, span.key, suffix, span.message.end_time_unix_nano, facts)
        if not span.has_result:
            result.label = "fail" if how == How.FAILED else ""
            return [result]
        # A span may start as a failure, so that an exception leaves it one. A pause is no such exception.
        result.label = "pass" if truth_of(span.ours, "success") else "" if how == How.PAUSED else "fail"
        if own_id := fitted(text_of(span.ours.get(f"{OURS}id")), 255):
            result.facts["own"] |= {"id": own_id, "amend": True}  # Of the spans with one id, the latest stands.
        return [result]

    def _result(self, kind: Kind, key: SpanKey, suffix: str, nanoseconds: int, facts: Facts) -> TracedResult:
        # If the sender's clock is far out, use the present time rather than lose the result.
        at = datetime.fromtimestamp(nanoseconds / 10**9, UTC) if nanoseconds > _YEAR_2000 else self._now
        return TracedResult(
            external_id="-".join(filter(None, ["otel", *key, suffix])),
            trace_id=key[0],
            span_id=key[1],
            kind=kind,
            facts=facts,
            occurred_at=min(at, self._now),
        )


def _checked(facts: Facts) -> Facts:
    try:
        Outcome.model_validate({"domain": "any", "success": True} | facts)
    except ValidationError as error:
        raise ValueError(problem_in(error)) from error
    return facts


def problem_in(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"its {problem['loc'][0]} {explain_outcome(problem)}"
