"""Picking the results out of an export, with the few facts that they need. Everything else is dropped here."""

import math
from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any, NamedTuple

from opentelemetry.proto.trace.v1.trace_pb2 import Status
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
    is_agents_run,
    merged,
    report_of,
    stated_usage,
    text_of,
    truth_of,
    without_secrets,
)
from reliability.telemetry.usage import CALLS, IS_ROOT, added_up, duration_of, usage_of
from reliability.telemetry.wire import Group, Signal, Unreadable
from selfmodel_common.names import digest, fitted
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import shorten

Kind = TracedResult.Kind
SpanKey = tuple[str, str]  # The ids of the trace and the span.

_EVALUATION = "gen_ai.evaluation.result"
_PROBLEMS_NAMED = 3
_DEEPEST_ANCESTOR = 50
_YEAR_2000 = 946_684_800 * 10**9


class _Span(NamedTuple):
    message: Any
    attributes: Attributes
    resource: Facts
    number: int

    @property
    def has_result(self) -> bool:
        return f"{OURS}success" in self.attributes

    @property
    def has_crashed(self) -> bool:
        return self.message.status.code == Status.STATUS_CODE_ERROR and is_agents_run(self.attributes)

    @property
    def may_be_evaluated(self) -> bool:
        is_marked_root = not self.message.parent_span_id and "domain" in context_of(self.attributes)
        return (
            is_agents_run(self.attributes) or is_marked_root or any(name.startswith(OURS) for name in self.attributes)
        )


class Extract:
    """The results and span facts in one export. `awaited` holds the spans that earlier results are waiting for."""

    def __init__(self, groups: list[Group], signal: Signal, awaited: Collection[SpanKey], now: datetime) -> None:
        self.results: list[TracedResult] = []
        self.facts: list[SpanFacts] = []
        self.records = self.rejected = 0
        self._problems: list[str] = []
        self._noun, self._now = "Span" if signal == "traces" else "Log record", now
        self._spans: dict[SpanKey, _Span] = {}
        self._alike: Counter[str] = Counter()
        for group in groups:
            resource = context_of_resource(attributes_of(group.resource.attributes))
            for record in group.records:
                self.records += 1
                self._take(record, resource, signal)
        self._kept = {key for key, span in self._spans.items() if key in awaited or span.may_be_evaluated}
        self._model_calls: dict[tuple[str, str, str], Facts] = {}
        for key, span in self._spans.items():
            try:
                self._read_span(key, span)
            except ValueError as error:
                self._reject(span.number, f"(id {key[1]}) is refused: {error}")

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
            return
        attributes, key = attributes_of(record.attributes), _key_of(record)
        if signal == "traces" and not all(key):
            self._reject(self.records, "has no valid trace id or span id")
        elif signal == "traces":
            self._spans[key] = _Span(record, attributes, resource, self.records)
        elif _EVALUATION in (record.event_name, attributes.get("event.name")):
            nanoseconds = record.time_unix_nano or record.observed_time_unix_nano
            try:
                self.results.append(self._evaluation(key if all(key) else ("", ""), attributes, resource, nanoseconds))
            except ValueError as error:
                self._reject(self.records, f"is refused: {error}")

    def _read_span(self, key: SpanKey, span: _Span) -> None:
        message, attributes = span.message, span.attributes
        events = [event for event in message.events if event.name == _EVALUATION]
        if key not in self._kept and not events:
            self._note_model_call(key, span)
            return
        context = _checked(merged(span.resource, context_of(attributes)))
        results = [self._evaluation(key, attributes_of(each.attributes), {}, each.time_unix_nano) for each in events]
        if span.has_result:
            results.append(self._own_result(key, span))
        elif span.has_crashed:
            results.append(self._crash(key, span))
        own, stated = usage_of(attributes), stated_usage(attributes)
        used = duration_of(message) | own | (stated and _checked(stated))  # Only what is stated can be out of range.
        self.results += results
        facts = self._keep(key, context | used, is_model_call=False)
        if not message.parent_span_id:
            facts[IS_ROOT] = True
        if own and not is_agents_run(attributes):
            self._add_call(key, facts)

    def _note_model_call(self, key: SpanKey, span: _Span) -> None:
        model = fitted(context_of(span.attributes).get("model", ""), 255) if span.attributes else ""
        if model or usage_of(span.attributes):
            call = (key[0], self._nearest_kept(key), model)
            if call not in self._model_calls:  # One row stands for all the calls of a model under one span.
                facts = merged(span.resource, {"model": model} if model else {})
                self._model_calls[call] = self._keep(key, facts, is_model_call=bool(model))
            self._add_call(key, self._model_calls[call])

    def _add_call(self, key: SpanKey, facts: Facts) -> None:
        span = self._spans[key]
        used, parent = usage_of(span.attributes), self._spans.get((key[0], span.message.parent_span_id.hex()))
        # Two libraries may each make a span for one call. A call that failed used nothing.
        is_nested = parent and usage_of(parent.attributes) and not is_agents_run(parent.attributes)
        if not is_nested and (used or span.message.status.code != Status.STATUS_CODE_ERROR):
            facts[CALLS] = added_up([facts[CALLS], used]) if CALLS in facts else used

    def _keep(self, key: SpanKey, facts: Facts, *, is_model_call: bool) -> Facts:
        parent, facts = self._nearest_kept(key), without_secrets(facts)
        self.facts.append(
            SpanFacts(trace_id=key[0], span_id=key[1], parent_id=parent, is_model_call=is_model_call, facts=facts)
        )
        return facts

    def _nearest_kept(self, key: SpanKey) -> str:
        """Return the id of the span's nearest ancestor that is kept or has yet to arrive, or an empty string."""
        for _ in range(_DEEPEST_ANCESTOR):
            key = key[0], self._spans[key].message.parent_span_id.hex()[:16]
            if key in self._kept or key not in self._spans:
                break
        return key[1] if key[1].strip("0") else ""

    def _evaluation(self, key: SpanKey, attributes: Attributes, resource: Facts, nanoseconds: int) -> TracedResult:
        name, label, explanation = (
            text_of(attributes.get(f"gen_ai.evaluation.{part}")) for part in ("name", "score.label", "explanation")
        )
        if not name:
            raise ValueError("an evaluation needs gen_ai.evaluation.name")
        score = _number(attributes.get("gen_ai.evaluation.score.value"))
        if attributes.get("error.type"):
            label, score = "", None
        own = merged(context_of(attributes), report_of(attributes))
        _checked(merged(resource, own))
        content = ascii([name, label, score, explanation])
        if not key[0]:  # With no span, only time and position tell identical evaluations apart.
            # The id uses unmasked facts, so that it stays the same when a release changes the masking.
            unmasked = merged(context_of(attributes), report_of(attributes, shorten))
            content += ascii([nanoseconds, resource, unmasked])
            self._alike[content] += 1
            content += str(self._alike[content])
        facts = {
            "own": without_secrets(own),
            "resource": without_secrets(resource),
            "explanation": masked(explanation, 2000),
        }
        result = self._result(
            Kind.EVALUATION, key, digest(content)[:16] if key[0] else digest(content), nanoseconds, facts
        )
        result.name, result.label, result.score = fitted(name, 100), masked(label, 100), score
        return result

    def _own_result(self, key: SpanKey, span: _Span) -> TracedResult:
        success = truth_of(span.attributes, "success")
        # The suffix below is part of the sample's id, so changing it would count a resent span again.
        result = self._result(Kind.SPAN, key, "verdict", span.message.end_time_unix_nano, _report_on(span))
        result.label = "pass" if success else "fail"
        if own_id := fitted(text_of(span.attributes.get(f"{OURS}id")), 255):
            result.facts["own"] |= {"id": own_id, "amend": True}  # Of the spans with one id, the latest stands.
        return result

    def _crash(self, key: SpanKey, span: _Span) -> TracedResult:
        result = self._result(Kind.CRASH, key, "crash", span.message.end_time_unix_nano, _report_on(span))
        result.label = "fail"
        return result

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


def _key_of(record: Any) -> SpanKey:
    trace, span = record.trace_id, record.span_id
    return trace.hex() if len(trace) == 16 and any(trace) else "", span.hex() if len(span) == 8 and any(span) else ""


def _checked(facts: Facts) -> Facts:
    try:
        Outcome.model_validate({"domain": "any", "success": True} | facts)
    except ValidationError as error:
        raise ValueError(problem_in(error)) from error
    return facts


def problem_in(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"its {problem['loc'][0]} {explain_outcome(problem)}"


def _number(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        return None


def _report_on(span: _Span) -> Facts:
    ended_in_error = span.message.status.code == Status.STATUS_CODE_ERROR
    own = without_secrets(_checked(report_of(span.attributes)))
    return {"own": own, "error": _error_of(span.message) if ended_in_error else ""}


def _error_of(span: Any) -> str:
    exception = next((attributes_of(each.attributes) for each in span.events if each.name == "exception"), {})
    kind, message = text_of(exception.get("exception.type")), str(exception.get("exception.message") or "")
    text = f"{kind.rpartition('.')[2]}: {message}".strip(": ") or span.status.message
    return masked(text_of(text.partition("\n")[0]), 200)
