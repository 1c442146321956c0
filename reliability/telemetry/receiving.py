"""Receiving an export: storing its results and span facts, and deciding the results that are due."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from django.utils import timezone

from inventory.agents.callers import Caller
from inventory.agents.locking import writing
from inventory.agents.pacing import Pacer
from inventory.agents.quota import charge, size_of
from reliability.models import OtlpExport, SpanFacts, TracedResult
from reliability.telemetry.extracting import Extract
from reliability.telemetry.jobs import decide_due
from reliability.telemetry.spans import SpanKey
from reliability.telemetry.wire import Signal, groups_in, unpacked
from selfmodel_common.errors import Refusal
from selfmodel_common.names import digest
from selfmodel_common.sql.storing import insert_unless_there

_USUAL_EXPORT = 512  # By default, the SDKs send at most this many records at once.


class Receipt(NamedTuple):
    rejected: int
    problem: str


def receive(*, caller: Caller, signal: Signal, body: bytes, content_type: str, content_encoding: str = "") -> Receipt:
    """Take in an export. Every result is on disk when this returns, and sending the export again adds nothing."""
    agent_id, now = caller.agent_id, timezone.now()
    export = OtlpExport(agent_id=agent_id, received_at=now, spans=0, logs=0, rejected=0)
    try:
        body = unpacked(body, content_encoding)
        groups = groups_in(body, content_type, signal)
    except Refusal as refusal:
        _note_refusal(agent_id, refusal.message)
        raise
    extract = Extract(groups, signal, partial(_awaited_spans, agent_id), now)
    export.digest, export.rejected, export.problem = _digest(body), extract.rejected, extract.problem
    setattr(export, "spans" if signal == "traces" else "logs", extract.records)
    for result in extract.results:
        result.reporter, result.fate, result.due_at = caller.name, TracedResult.Fate.WAITING, now
    rows: list[SpanFacts | TracedResult | OtlpExport] = [*extract.facts, *extract.results, export]
    for row in rows:
        row.agent_id, row.received_at = agent_id, now
    pacer = Pacer(agent_id, first=_USUAL_EXPORT)
    while rows:
        rows = rows[pacer.turn(partial(_keep_some, agent_id, rows)) :]
    charge(agent_id, _size_of(extract))
    decide_due(agent_id, pacer)
    return Receipt(extract.rejected, extract.problem)


def _size_of(extract: Extract) -> int:
    """A result counts twice, since it also becomes a sample."""
    rows = [*extract.facts, *extract.results, *extract.results]
    return size_of(
        *(str(value) for row in rows for value in vars(row).values() if isinstance(value, str | dict)),
        rows=len(rows) + 1,
    )


def _awaited_spans(agent_id: int, trace_ids: Sequence[str]) -> set[SpanKey]:
    """Return the spans that waiting results need, and the parents of the spans that are kept from these traces."""
    waiting = TracedResult.objects.filter(agent=agent_id, due_at__isnull=False)
    awaited = set(waiting.values_list("trace_id", "span_id"))
    for start in range(0, len(trace_ids), _USUAL_EXPORT):
        kept = SpanFacts.objects.filter(agent=agent_id, trace_id__in=trace_ids[start : start + _USUAL_EXPORT])
        awaited.update(kept.values_list("trace_id", "parent_id"))
    return awaited


def _note_refusal(agent_id: int, message: str) -> None:
    """Store the refusal for the agent's page, since an exporter reports it only in its own log."""
    latest = {"received_at": timezone.now(), "spans": 0, "logs": 0, "rejected": 0, "problem": message}
    with writing(agent_id):
        OtlpExport.objects.update_or_create(agent_id=agent_id, digest=digest(message), defaults=latest)
    charge(agent_id, size_of(message))


def _digest(body: bytes) -> str:
    return hashlib.blake2b(body, digest_size=16).hexdigest()


def _keep_some(agent_id: int, rows: Sequence[Any], size: int) -> int:
    """Store up to `size` rows, make the results that wait for them due, and return the number of rows."""
    some = rows[:size]
    for model in (SpanFacts, TracedResult, OtlpExport):
        insert_unless_there([row for row in some if isinstance(row, model)])
    now, spans = timezone.now(), [row for row in some if isinstance(row, SpanFacts)]
    for field in ("trace_id", "alias"):
        if arrived := {getattr(row, field) for row in spans} - {""}:
            TracedResult.objects.filter(agent=agent_id, due_at__gt=now, **{f"{field}__in": arrived}).update(due_at=now)
    return len(some)
