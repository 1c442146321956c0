"""Streaming samples as CSV or JSON Lines, oldest first, in a form that can be imported again."""

import json
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain

from pydantic_core import to_json, to_jsonable_python

from reliability.domains.items import Columns, columns_of_samples, rows_of
from reliability.domains.samples import Samples, oldest_first
from reliability.models import decode_labels
from reliability.schemas import SampleItem
from selfmodel_common.shared.text import fold
from selfmodel_common.transactions import consistent_read

_CHUNK = 1000
_INCOMPLETE = "This export is incomplete: samples were deleted while it was being sent. Download it again."
_MAX_LABEL_COLUMNS = 200
_FORMULA = re.compile(r"'*[=+\-@＝＋－＠]")


class IncompleteExport(Exception):
    """Raised to cut a download off, so that no client mistakes a partial export for a whole one."""


def as_json_lines(samples: Samples) -> Iterator[str]:
    def write(columns: Columns) -> str:
        present = ({name: value for name, value in row.items() if value is not None} for row in rows_of(columns))
        return b"".join([to_json(row, by_alias=True, exclude_none=True) + b"\n" for row in present]).decode()

    with consistent_read():
        return _stream(_ids_of(samples), write)


def as_csv(samples: Samples) -> Iterator[str]:
    with consistent_read():
        ids, names = _ids_of(samples), _label_names(samples)
    fields = [field.alias or name for name, field in SampleItem.model_fields.items() if name != "labels"]
    more = ["labels"] if names is None else [f"label.{name}" for name in names.values()]
    # Without the byte order mark, Excel reads UTF-8 as Windows-1252.
    header = "\ufeff" + ",".join(fields) + ("," + _csv_text([list(map(_cell, more))]) if more else "\r\n")
    return chain([header], _stream(ids, lambda columns: _csv_text(_cells(columns, names))))


def _ids_of(samples: Samples) -> Sequence[int]:
    """Return the ids to export. They are fixed at the start, so that a merge cannot move rows out of the download."""
    return array("q", oldest_first(samples).values_list("id", flat=True).iterator())


def _label_names(samples: Samples) -> dict[str, str] | None:
    """Return the label names, keyed by their folded form, or None if there are too many to have a column each."""
    names: dict[str, str] = {}
    for lines in samples.exclude(label_lines="").order_by().values_list("label_lines", flat=True).iterator():
        for name in decode_labels(lines):
            names.setdefault(fold(name), name)
        if len(names) > _MAX_LABEL_COLUMNS:
            return None
    return dict(sorted(names.items()))


def _cells(columns: Columns, label_names: dict[str, str] | None) -> Iterator[Sequence[str]]:
    labels = columns.pop("labels")
    for name in ("mistakes", "history"):
        columns[name] = [_as_json(items) if items else None for items in columns[name]]
    values = list(columns.values())
    if label_names is None:
        values.append([json.dumps(own, ensure_ascii=False) for own in labels])
    elif label_names:
        folded = [{fold(name): value for name, value in own.items()} for own in labels]
        values += [[own.get(name) for own in folded] for name in label_names]
    # Most columns have few distinct values, so each of those is written once.
    return zip(
        *(map({each: _cell(each) for each in set(column)}.__getitem__, column) for column in values), strict=True
    )


def _stream(ids: Sequence[int], write: Callable[[Columns], str]) -> Iterator[str]:
    """Fetch each chunk with its own short read, so that a slow download holds nothing open in the database."""
    for start in range(0, len(ids), _CHUNK):
        wanted = list(ids[start : start + _CHUNK])
        with consistent_read():
            columns = columns_of_samples(wanted)
        if len(columns["id"]) < len(wanted):
            yield f"{_INCOMPLETE}\n"
            raise IncompleteExport(_INCOMPLETE)
        yield write(columns)


def _cell(value: object) -> str:
    """Quote every cell, so that a spreadsheet that splits on semicolons cannot start one in the middle of a text."""
    if isinstance(value, str):
        return '"' + disarm(value).replace('"', '""') + '"'
    if isinstance(value, datetime):
        return to_json(value).decode()
    return '""' if value is None else f'"{value}"'.lower()


def _as_json(items: Sequence[object]) -> str:
    plain = to_jsonable_python(items, by_alias=True)
    kept = [{name: part for name, part in each.items() if part or name == "success"} for each in plain]
    return json.dumps(kept, ensure_ascii=False)


def _csv_text(rows: Iterable[Sequence[str]]) -> str:
    return "".join([",".join(cells) + "\r\n" for cells in rows])


def disarm(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula. `rearm` undoes it exactly."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def rearm(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
