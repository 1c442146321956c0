"""The interface that every format's reader implements, and the helpers that the readers share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from typing import Any, NamedTuple

from reliability.schemas import MAX_LABEL_NAME, MAX_LABEL_VALUE, MAX_LABELS
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import fitted
from selfmodel_common.shared.secret_shapes import mask, masked
from selfmodel_common.shared.text import clean, fold, one_line, shorten

TWICE = object()  # Stands for the value of a name that appears twice in one record.
MAX_RECORD = 16 * 1024 * 1024  # Characters.
TOO_LONG = f"one record can be {MAX_RECORD // 1024**2} MB at most"

Cells = dict[str, Any]


class Record(NamedTuple):
    place: str  # Such as "Line 3".
    cells: Cells  # The values, keyed by the file's own names.
    fields: Mapping[str, object] = {}  # The outcome's fields that the format itself determines.
    doubt: str = ""


class Fault(NamedTuple):
    """A sign that a run's results are not all there. The run carries it, and the gate does not pass."""

    text: str  # One whole sentence, on one line, with secrets masked.
    failed: bool = False  # True if something is known to have failed, and False if the file only does not add up.
    suite: str = ""  # How the missing tests' domains or tasks would begin. A row for the crash itself has it as task.


Records = Generator[Record, None, None]


class NoResults(InvalidRequest):
    """The file is whole, and of a kind that has no results to read."""


class Source(ABC):
    """A file in a known format. Its records may be read any number of times, but by one reader at a time."""

    format: str
    encoding = ""
    run = ""  # An eval tool's name for its run. Other files have none.
    results: Sequence[str] = ()  # The paths that may hold a result, if the tool does not always use one path.
    remarks: Sequence[str] = ()
    faults: Sequence[Fault] = ()  # Complete once the records have been read to their end.
    parts: Sequence["Source"] = ()  # The files of a zip. Each has its own columns.
    name = ""  # A part's path in its zip.
    plain: "Source | None" = None  # The file as release 2 read it, if that gave its rows other ids.

    @property
    def is_from_tool(self) -> bool:
        return bool(self.run)

    @abstractmethod
    def records(self) -> Records: ...


def as_cells(pairs: Sequence[tuple[str, Any]]) -> Cells:
    cells = dict(pairs)
    if len(cells) < len(pairs):
        cells |= {name: TWICE for name, count in Counter(name for name, _ in pairs).items() if count > 1}
    return cells


def inside(value: object, *path: str) -> Any:
    """Return the value at the path, or None, since a tool's file may lack any part or have another type there."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text_at(value: object, *path: str) -> str:
    found = inside(value, *path)
    return found if isinstance(found, str) else ""


def tool_fields(*, domain: str, task: str, failure: str, detail: str = "", model: str = "") -> dict[str, object]:
    """Return an outcome's fields from an eval tool's texts, cut to fit.

    The texts often quote the expected answer, so they are held back from prompts.
    """
    failure, detail = mask(clean(failure[:20_000])), mask(clean(detail[-20_000:]))[-9_000:]
    first_line = masked(one_line(failure.partition("\n")[0]), 300)
    return {
        "domain": fitted(domain, 100),
        "task": fitted(mask(one_line(task)), 255),
        "model": fitted(model, 255),
        "failurePattern": first_line,
        "note": shorten(detail or (failure if failure != first_line else ""), 10_000),
        "held": True,
    }


def short_labels(metadata: object) -> dict[str, str]:
    """Return the entries of a tool's free-form metadata that are valid as labels."""
    labels: dict[str, tuple[str, str]] = {}
    for name, value in metadata.items() if isinstance(metadata, dict) else ():
        text = str(value).lower() if isinstance(value, bool) else value
        fits = isinstance(text, str) and 0 < len(text) <= MAX_LABEL_VALUE and "\n" not in text
        if fits and 0 < len(one_line(name)) <= MAX_LABEL_NAME and "=" not in name and not name.startswith("_"):
            labels.setdefault(fold(name), (name, text))
    return dict(list(labels.values())[:MAX_LABELS])
