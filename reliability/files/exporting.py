"""Streaming samples as CSV or JSON Lines, oldest first, in a form that imports again."""

import csv
import io
import json
from collections.abc import Iterable, Iterator

from reliability.files.formats import disarm
from reliability.models import Sample, decode_labels
from reliability.samples import Samples, as_item, oldest_first, with_names
from reliability.schemas import SampleItem
from selfmodel_common.text import fold

_CHUNK = 1000
_MAX_LABEL_COLUMNS = 200


def as_json_lines(samples: Samples) -> Iterator[str]:
    for items in _chunks(samples):
        yield "".join(f"{item.model_dump_json(exclude_none=True)}\n" for item in items)


def as_csv(samples: Samples) -> Iterator[str]:
    samples = samples.filter(pk__lte=Sample.objects.order_by("-id").values_list("id", flat=True).first() or 0)
    names = _label_names(samples)  # Samples that arrive from here on might have others.
    fields = [field.alias or name for name, field in SampleItem.model_fields.items() if name != "labels"]
    more = ["labels"] if names is None else [f"label.{name}" for name in names.values()]
    # Without the byte order mark, Excel reads UTF-8 as Windows-1252.
    yield "\ufeff" + ",".join(fields) + ("," + _csv_text([more]) if more else "\r\n")
    for items in _chunks(samples):
        yield _csv_text(_cells(item, names) for item in items)


def _label_names(samples: Samples) -> dict[str, str] | None:
    """By their folded form. None if they are too many to have a column each."""
    names: dict[str, str] = {}
    for lines in samples.exclude(label_lines="").order_by().values_list("label_lines", flat=True).iterator():
        for name in decode_labels(lines):
            names.setdefault(fold(name), name)
        if len(names) > _MAX_LABEL_COLUMNS:
            return None
    return dict(sorted(names.items()))


def _cells(item: SampleItem, label_names: dict[str, str] | None) -> list[str]:
    values = list(item.model_dump(mode="json", exclude={"labels"}).values())
    if label_names is None:
        values.append(json.dumps(item.labels, ensure_ascii=False))
    else:
        labels = {fold(name): value for name, value in item.labels.items()}
        values += map(labels.get, label_names)
    return list(map(_cell, values))


def _chunks(samples: Samples) -> Iterator[list[SampleItem]]:
    """Fetch each chunk with its own short query, so that a slow download holds nothing open in the database."""
    after = None
    while chunk := list(oldest_first(with_names(samples), after)[:_CHUNK]):
        yield [as_item(sample) for sample in chunk]
        after = chunk[-1].position


def _cell(value: object) -> str:
    if isinstance(value, str):
        return disarm(value)
    return "" if value is None else str(value).lower()


def _csv_text(rows: Iterable[list[str]]) -> str:
    text = io.StringIO()
    # All quoted, so that a spreadsheet that splits on semicolons cannot start a cell in the middle of a text.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()
