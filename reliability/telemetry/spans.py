"""One span of an export: what part it plays in an agent's work, and the facts that are kept of it."""

from typing import Any

from opentelemetry.proto.trace.v1.trace_pb2 import SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
from opentelemetry.proto.trace.v1.trace_pb2 import Span as Message

from reliability.models import SpanFacts
from reliability.telemetry.attributes import (
    OURS,
    Facts,
    attributes_of,
    context_of,
    is_agents_run,
    knows_who_answered,
    only_ours,
    operation_of,
    stated_usage,
    text_of,
    without_secrets,
)
from reliability.telemetry.endings import How, ending_of
from reliability.telemetry.evaluations import EVENT, NAME, evaluation_in, listed_evaluations
from reliability.telemetry.usage import duration_of, usage_of
from selfmodel_common.names import digest

SpanKey = tuple[str, str]  # The ids of the trace and the span.

# These keys of a span's facts are no fields of an outcome.
RESOURCE = "resource"
CALLS = "calls"  # What this call used.
JUDGES = "judges"  # The key of the span that this evaluator judges.
IS_ROOT = "is_root"  # It has no parent in its own process.
IS_RUN = "is_run"
FAILED = "failed"
ONLY_ASKED = "only_asked"  # Its model is the one that was asked for. Another may have answered.

_JUDGING = {"evaluator", "evaluation", "evaluate"}
_NOT_ANSWERING = {"embeddings", "embedding", "reranker", "rerank", "retrieval", "create_agent", "guardrail"}
_NOT_ANSWERING |= {"execute_tool", "ai.toolCall", "ai.embed", "ai.embed.doEmbed", "ai.embedMany"}
_NOT_ANSWERING |= {"ai.embedMany.doEmbed", "ai.rerank", "ai.rerank.doRerank"}


def key_of(record: Any) -> SpanKey:
    trace, span = record.trace_id, record.span_id
    return trace.hex() if len(trace) == 16 and any(trace) else "", span.hex() if len(span) == 8 and any(span) else ""


def alias_of(kind: str, value: object) -> str:
    """Return the key by which an evaluation that has only a response's or a session's id finds its span."""
    return digest(f"{kind} {text}") if (text := text_of(value)) else ""


class Span:
    def __init__(self, message: Any, resource: Facts, number: int) -> None:
        self.message, self.resource, self.number = message, resource, number
        self.key, parent = key_of(message), message.parent_span_id
        self.parent: SpanKey = self.key[0], parent.hex()[:16] if any(parent) else ""
        self.attributes = attributes = attributes_of(message.attributes)
        self.ours, self.operation = only_ours(attributes), operation_of(attributes)
        self.is_run = is_agents_run(attributes)
        self.has_result = f"{OURS}success" in attributes
        self.context, self.used = context_of(attributes), usage_of(attributes)
        if self.operation & _NOT_ANSWERING and f"{OURS}model" not in attributes:
            self.context.pop("model", None)
        self.events = [each for each in message.events if each.name == EVENT]
        self.evaluations = listed_evaluations(attributes)
        if NAME in attributes and not self.events:  # Some libraries cannot send events, and send a span for each.
            self.evaluations += [each for each in [evaluation_in(attributes)] if each.label or each.score is not None]
        self.judges = self._judged_span()

    def _judged_span(self) -> SpanKey | None:
        """Return the span that this one judges, if it is an evaluator's own."""
        links = [key for key in map(key_of, self.message.links) if all(key)]
        is_plain = not (self.operation or "domain" in self.context or self.has_result)
        is_evaluator = self.operation & _JUDGING or (is_plain and self.attributes.keys() & {NAME, "evaluator_name"})
        # A span that handles a message links to its sender, and does not judge it.
        may_carry = is_plain and len(links) == 1 and self.message.kind != Message.SPAN_KIND_CONSUMER
        if not (is_evaluator or (may_carry and (self.events or self.evaluations))):
            return None
        return links[0] if len(links) == 1 else self.parent if self.parent[1] and not links else ("", "")

    @property
    def may_give_result(self) -> bool:
        return bool(self.is_run or self.ours or self.events or self.evaluations)

    @property
    def is_worth_keeping(self) -> bool:
        is_marked_root = not self.parent[1] and self.context
        is_call = "model" in self.context or self.used or "gen_ai.response.id" in self.attributes
        return bool(self.may_give_result or self.judges or is_marked_root or is_call)

    def as_row(self) -> SpanFacts:
        attributes, context = self.attributes, without_secrets(self.context)
        if (self.is_run or self.ours) and "domain" in self.resource:
            context = {"domain": self.resource["domain"]} | context
        failed = ending_of(self.message, attributes).how == How.FAILED
        is_model_call = "model" in context and not self.is_run and not self.has_result
        marks = {
            RESOURCE: without_secrets(self.resource),
            JUDGES: self.judges and list(self.judges),
            IS_ROOT: not self.parent[1] or bool(self.message.flags & SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK),
            IS_RUN: self.is_run,
            FAILED: failed,
            ONLY_ASKED: "model" in context and not knows_who_answered(attributes),
        }
        facts = context | duration_of(self.message) | self.used | stated_usage(self.ours)
        if not self.is_run and (self.used or (is_model_call and not failed)):  # A call that failed used nothing.
            facts[CALLS] = self.used
        session = context.get("session_id") if self.is_run or "domain" in context else None
        alias = alias_of("response", attributes.get("gen_ai.response.id")) or alias_of("session", session)
        return SpanFacts(
            trace_id=self.key[0],
            span_id=self.key[1],
            parent_id=self.parent[1],
            alias="" if self.judges else alias,
            is_model_call=is_model_call,
            facts=facts | {name: mark for name, mark in marks.items() if mark},
        )
