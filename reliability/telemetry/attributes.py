"""Reading an outcome's fields from OpenTelemetry attributes."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from reliability.recording.loose_values import dollars, mistakes_in, seconds, whole_number
from reliability.schemas import masked_labels
from selfmodel_common.names import fitted
from selfmodel_common.shared.mistakes import MOST_PER_OUTCOME
from selfmodel_common.shared.secret_shapes import mask_url, masked
from selfmodel_common.shared.text import clean, one_line, shorten

Attributes = Mapping[str, Any]
Facts = dict[str, Any]  # The keys are the names of an outcome's fields.

OURS, _LABEL, _MISTAKES = "selfmodel.", "selfmodel.label.", "selfmodel.mistakes"
_ANSWERED = ("gen_ai.response.model", "llm.response.model_name", "ai.response.model")
_ASKED = ("model_name", "gen_ai.request.model", "llm.model_name", "llm.request.model_name", "ai.model.id")
# Vercel's AI SDK puts these before the keys of a call's metadata (up to version 6) or runtime context.
_VERCEL = ("ai.telemetry.metadata.", "ai.settings.context.")
_VERCEL_RUNS = {"ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject"}
_FROM_METADATA = {"domain": "metadata.domain", "sessionId": "session.id", "session_id": "session.id"}
# Each field is read from `selfmodel.FIELD`, or else from the attributes that are listed here.
_CONTEXT = {
    "domain": (),
    "host": ("host.name",),
    "model": (*_ANSWERED, *_ASKED),
    "session_id": ("gen_ai.conversation.id", "session.id"),
    "task": (),
    "run": (),
    "url": (),
}
_TEXTS = {"failure_pattern": 2000, "strategy": 2000, "note": 10_000}
_AMOUNTS = {"seconds": seconds, "tokens": whole_number, "cost": dollars}
_MISTAKE_TEXTS = {"text": 2000, "rule": 255, "failed": 2000, "worked": 2000}
_WANTED = (
    *(OURS, "gen_ai.evaluation.", "gen_ai.operation.name", "openinference.span.kind", "metadata", "service."),
    *("gen_ai.usage.", "gen_ai.aggregated_usage.", "llm.token_count.", "llm.cost.total", "operation.cost"),
    *("evaluations.", "annotations.", "trace.evaluations.", "trace.annotations.", "session.evaluations."),
    *("session.annotations.", "evaluator_name", "gen_ai.response.id", "ai.response.finishReason"),
    *("ai.operationId", *(prefix + name for prefix in _VERCEL for name in (OURS, *_FROM_METADATA))),
    *("event.name", "error.type", "exception.type", "exception.message"),
    *(name for names in _CONTEXT.values() for name in names),
)
_SCALARS = {"string_value", "bool_value", "int_value", "double_value"}
_LONGEST_METADATA = 100_000


def is_wanted(key: str) -> bool:
    return key.startswith(_WANTED)


def attributes_of(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    """Return only the attributes that Selfmodel uses. Prompts and completions are dropped here."""
    found = {}
    for pair in pairs:
        if is_wanted(pair.key) and (kind := pair.value.WhichOneof("value")):
            if kind in _SCALARS:
                found[pair.key] = getattr(pair.value, kind)
            else:
                found[pair.key] = _nested(pair.value) if pair.key == _MISTAKES else None
    return _with_vercels_metadata(found) if "ai.operationId" in found or "gen_ai.operation.name" in found else found


def _with_vercels_metadata(attributes: dict[str, Any]) -> dict[str, Any]:
    """Give the metadata its usual names. The SDK repeats it on the run's inner spans, where it must not count again."""
    theirs = [(key.split(".", 3)[3], value) for key, value in attributes.items() if key.startswith(_VERCEL)]
    if not theirs or not is_agents_run(attributes):
        return attributes
    return {_FROM_METADATA.get(name, name): value for name, value in theirs} | attributes


def _nested(value: AnyValue) -> object:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return list(map(_nested, value.array_value.values))
    if kind == "kvlist_value":
        return {pair.key: _nested(pair.value) for pair in value.kvlist_value.values}
    return getattr(value, kind) if kind in _SCALARS else None


def text_of(value: object) -> str:
    return "" if value is None else one_line(str(value).lower() if isinstance(value, bool) else str(value)[:20_000])


def operation_of(attributes: Attributes) -> set[str]:
    """Return what each convention calls the span's work, in lower case but for Vercel's names."""
    names = [text_of(attributes.get(name)).lower() for name in ("gen_ai.operation.name", "openinference.span.kind")]
    return {*names, text_of(attributes.get("ai.operationId"))} - {""}


def is_agents_run(attributes: Attributes) -> bool:
    return not operation_of(attributes).isdisjoint({"invoke_agent", "invoke_workflow", "agent", *_VERCEL_RUNS})


def only_ours(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if name.startswith(OURS)}


def knows_who_answered(attributes: Attributes) -> bool:
    return any(attributes.get(name) for name in (f"{OURS}model", *_ANSWERED))


def context_of(attributes: Attributes) -> Facts:
    """Return the facts about where and how the work was done, which an evaluation inherits from its span."""
    facts: Facts = {}
    for field, names in _CONTEXT.items():
        theirs = (fitted(text_of(attributes[name]), 255) for name in names if name in attributes)
        if value := text_of(attributes.get(OURS + field)) or next(filter(None, theirs), ""):
            facts[field] = value
    if "domain" not in facts and (domain := _domain_in_metadata(attributes)):
        facts["domain"] = fitted(domain, 255)
    labels = {
        text_of(name.removeprefix(_LABEL)): text_of(value)
        for name, value in attributes.items()
        if name.startswith(_LABEL)
    }
    return facts | ({"labels": labels} if labels else {})


def _domain_in_metadata(attributes: Attributes) -> str:
    metadata = attributes.get("metadata")
    if isinstance(metadata, str) and '"domain"' in metadata and len(metadata) <= _LONGEST_METADATA:
        with suppress(ValueError, RecursionError, TypeError, KeyError):
            domain = json.loads(metadata)["domain"]
            return text_of(domain) if isinstance(domain, str) else ""
    return text_of(attributes.get("metadata.domain"))


def context_of_resource(attributes: Attributes) -> Facts:
    service, version = (fitted(text_of(attributes.get(f"service.{name}")), 255) for name in ("name", "version"))
    defaults: Facts = {"labels": {"version": version}} if version else {}
    if service and not service.startswith("unknown_service"):  # An SDK sends this for an unnamed service.
        defaults["host"] = service
    return merged(defaults, context_of(attributes))


def report_of(attributes: Attributes, fit: Callable[[str, int], str] = masked) -> Facts:
    """Return the facts that only the record with the result may give, such as the failure pattern and the note."""
    facts: Facts = {
        field: fit(clean(str(attributes[OURS + field])[: 2 * limit]), limit)
        for field, limit in _TEXTS.items()
        if attributes.get(OURS + field)
    }
    if missing := text_of(attributes.get(f"{OURS}missing")):
        facts["missing"] = missing
    for field in ("voided", "first_time", "captured"):
        if OURS + field in attributes:
            facts[field] = truth_of(attributes, field)
    if _MISTAKES in attributes:
        mistakes = _read(attributes, "mistakes", mistakes_in)[:MOST_PER_OUTCOME]
        facts["mistakes"] = [_fitted_mistake(each, fit) for each in mistakes]
    return facts | stated_usage(attributes)


def stated_usage(attributes: Attributes) -> Facts:
    stated = {field: _read(attributes, field, read) for field, read in _AMOUNTS.items() if OURS + field in attributes}
    return {field: amount for field, amount in stated.items() if amount is not None}


def _read(attributes: Attributes, field: str, reader: Callable[[object], Any]) -> Any:
    try:
        return reader(attributes[OURS + field])
    except ValueError as error:
        raise ValueError(f"{OURS}{field} {error}") from error


def _fitted_mistake(mistake: Facts, fit: Callable[[str, int], str]) -> Facts:
    return mistake | {
        name: fit(one_line(text[: 2 * limit]), limit)
        for name, limit in _MISTAKE_TEXTS.items()
        if isinstance(text := mistake.get(name), str)
    }


def truth_of(attributes: Attributes, field: str) -> bool:
    text = text_of(attributes[OURS + field]).lower()
    if text not in ("true", "false", "1", "0", "1.0", "0.0"):
        raise ValueError(f"{OURS}{field} must be true or false, not “{masked(text, 40)}”")
    return text in ("true", "1", "1.0")


def without_secrets(facts: Facts) -> Facts:
    """Mask the facts, which are stored before they become an outcome. `report_of` has already masked what it cut."""
    hidden: Facts = {field: masked(facts[field], 255) for field in ("task", "missing") if field in facts}
    if "url" in facts:
        hidden["url"] = shorten(mask_url(facts["url"]), 2000)
    if "labels" in facts:
        hidden["labels"] = masked_labels(facts["labels"])
    return facts | hidden


def merged(*layers: Facts) -> Facts:
    """Merge the layers of facts, including their labels. A later layer overrides an earlier layer."""
    labels = {name: value for layer in layers for name, value in layer.get("labels", {}).items()}
    return {name: value for layer in layers for name, value in layer.items()} | ({"labels": labels} if labels else {})
