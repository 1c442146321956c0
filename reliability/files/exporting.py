"""Streaming samples as CSV or JSON Lines, oldest first, in a form that imports again."""

import csv
import io
from collections.abc import Iterable, Iterator

from reliability.files.tables import disarm
from reliability.samples import Samples, as_item, oldest_first, with_names
from reliability.schemas import SampleItem

_CHUNK = 1000


def as_json_lines(samples: Samples) -> Iterator[str]:
    for items in _chunks(samples):
        yield "".join(f"{item.model_dump_json(exclude_none=True)}\n" for item in items)


def as_csv(samples: Samples) -> Iterator[str]:
    # Without the byte order mark, Excel reads UTF-8 as Windows-1252.
    yield "\ufeff" + ",".join(field.alias or name for name, field in SampleItem.model_fields.items()) + "\r\n"
    for items in _chunks(samples):
        yield _csv_text([_cell(value) for value in item.model_dump(mode="json").values()] for item in items)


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
