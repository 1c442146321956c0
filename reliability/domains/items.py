"""Samples as the API lists them and an export has them. They are read by column, since model instances are slow."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from reliability.models import Mistake, Revision, Sample, changes_in, decode_labels, trace_link
from reliability.schemas import SampleItem, SampleMistake, VerdictItem
from reliability.scoring.score import published
from selfmodel_common.sql.compiled import CompiledQuery, Param

Columns = dict[str, Sequence[Any]]

_NAMES = {field.alias or name: name for name, field in SampleItem.model_fields.items()}
_ELSEWHERE = {"sample_id": "id", "id": "external_id", "reported_by": "reporter", "labels": "label_lines"}
_ELSEWHERE |= {"domain": "domain__name", "host": "host__name", "run": "run__name", "history": "amended_at"}
_SOURCES = {name: _ELSEWHERE.get(name, name) for name in _NAMES.values() if name != "mistakes"}
_SOURCES |= {name: name for name in ("lesson__held", "traced_id", "agent__trace_url")}
_OPTIONAL_TEXTS = ("failure_pattern", "strategy", "model", "session_id", "note", "missing", "task", "url")
_OF_A_MISTAKE = list(SampleMistake.model_fields)

_rows = CompiledQuery(lambda: Sample.objects.filter(pk__in=Param("ids")).values_list(*_SOURCES.values()))
_mistakes = CompiledQuery(
    lambda: Mistake.objects.filter(sample__in=Param("ids")).order_by("id").values_list("sample", *_OF_A_MISTAKE)
)


def columns_of_samples(ids: Sequence[int]) -> Columns:
    """Return each field of an item with its values, in the order of `ids`. A sample that is gone is left out."""
    found = {row[0]: row for row in _rows(ids=set(ids))}
    values = list(zip(*filter(None, map(found.get, ids)), strict=True)) or [()] * len(_SOURCES)
    of: Columns = dict(zip(_SOURCES, values, strict=True))
    mistakes, histories = _mistakes_of(set(found)), _histories_of(of)
    of["mistakes"], of["history"] = ([own.get(pk, ()) for pk in of["sample_id"]] for own in (mistakes, histories))
    of["held"] = [
        held and bool(own) if of_lesson is None else of_lesson
        for held, of_lesson, own in zip(of["held"], of["lesson__held"], of["mistakes"], strict=True)
    ]
    if any(of["agent__trace_url"]):
        links = zip(of["url"], of["agent__trace_url"], of["traced_id"], of["id"], strict=True)
        of["url"] = [url or trace_link(template, traced or own) for url, template, traced, own in links]
    of["score_after"] = [score and published(score) for score in of["score_after"]]
    of["labels"] = list(map({lines: decode_labels(lines) for lines in set(of["labels"])}.get, of["labels"]))
    of |= {name: [text or None for text in of[name]] for name in _OPTIONAL_TEXTS}
    return {alias: of[name] for alias, name in _NAMES.items()}


def rows_of(columns: Columns) -> Iterator[dict[str, Any]]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def as_items(ids: Sequence[int]) -> list[SampleItem]:
    return list(map(SampleItem.model_validate, rows_of(columns_of_samples(ids))))


def _mistakes_of(ids: set[int]) -> Mapping[int, list[SampleMistake]]:
    found = defaultdict(list)
    for sample_id, *values in _mistakes(ids=ids):
        parts = dict(zip(_OF_A_MISTAKE, values, strict=True))
        found[sample_id].append(
            SampleMistake(**parts | {name: parts[name] or None for name in ("rule", "failed", "worked")})
        )
    return found


def _histories_of(of: Columns) -> Mapping[int, list[VerdictItem]]:
    revisions = defaultdict(list)
    amended = [pk for pk, amended_at in zip(of["sample_id"], of["history"], strict=True) if amended_at]
    for revision in Revision.objects.filter(sample__in=amended) if amended else ():
        revisions[revision.sample_id].append(revision)
    return {pk: list(map(_as_verdict, changes_in(own))) for pk, own in revisions.items()}


def _as_verdict(revision: Revision) -> VerdictItem:
    texts = {name: getattr(revision, name) or None for name in ("failure_pattern", "strategy", "note")}
    return VerdictItem(
        success=revision.success, voided=revision.voided, at=revision.at, reported_by=revision.reporter, **texts
    )
