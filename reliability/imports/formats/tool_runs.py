"""What the readers of eval tools and benchmarks share. A reader says where its rows are, and what one row means."""

import hashlib
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from reliability.imports.formats.json_rows import Objects, OpenJson, objects_at
from reliability.imports.formats.json_stream import LongList
from reliability.imports.formats.source import (
    Fault,
    Record,
    Records,
    Source,
    inside,
    short_labels,
    text_at,
    tool_fields,
)
from reliability.imports.options import ImportOptions
from reliability.recording.loose_values import whole_number
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import fitted


class JsonFile(NamedTuple):
    opened: OpenJson
    outline: dict[str, Any]  # If the file is a list, this is its first item.
    options: ImportOptions
    name: str = ""  # Its path, if it is in a zip.
    beside: Callable[[str], object] = lambda name: None  # Returns the outline of another file in its folder.


class Result(NamedTuple):
    """One row in our terms. Its numbers are text, as the JSON reader leaves them."""

    id: str
    task: str
    success: object  # None if it is at one of the source's `results` paths.
    failure: str = ""
    voided: bool = False
    domain: str = ""  # If it is not the whole file's.
    model: str = ""
    at: str = ""
    seconds: str = ""
    tokens: str = ""
    cost: str = ""
    labels: object = None
    cut_short: bool = False  # The run was stopped before this task ended.


@dataclass
class Tally:
    rows: int = 0
    passed: int = 0
    tries: Counter[str] = field(default_factory=Counter)  # By task.


class ToolRun(Source):
    noun = "Result"
    path = ""  # Of the list of rows.
    domain = ""
    in_a_list = False  # The whole file is a list, and not an object.
    # These tell a zip's reader how files overlap, so that it counts each result once.
    fills_in = False  # The file's rows count only where no other file has them.
    same_by = "id"  # The field by which to tell that.
    owns_subfolders = False  # The folders beside the file hold its logs, and whatever the agent wrote.
    series = ""  # Files of one series are states of one run, and only the one with the greatest `stage` counts.
    stage = ""

    def __init__(self, file: JsonFile) -> None:
        self.file, self.outline = file, file.outline
        self.prepare()

    @staticmethod
    @abstractmethod
    def reads(file: JsonFile) -> bool: ...

    @abstractmethod
    def prepare(self) -> None:
        """Set `run`, and whatever else holds for the whole file."""

    @abstractmethod
    def result(self, row: dict[str, Any], number: int) -> Result: ...

    @abstractmethod
    def check(self, tally: Tally) -> Iterator[str]:
        """Yield a sentence for each way in which the rows are not what the file says of itself."""

    def rows(self) -> Objects:
        return objects_at(self.file.opened, self.noun, self.path)

    def records(self) -> Records:
        tally, cut_short = Tally(), 0
        for place, row in self.rows():
            try:
                result = self.result(row, tally.rows)
            except ValueError as error:
                raise InvalidRequest(f"{place}: {error}.") from error
            tally.rows += 1
            tally.passed += result.success is True
            tally.tries[result.task] += 1
            cut_short += result.cut_short
            yield Record(place, row, self._fields(result))
        stopped = [f"The run was stopped before {cut_short:,} of its results had ended."] if cut_short else []
        self.faults = [Fault(text) for text in [*stopped, *self.check(tally)]]

    def _fields(self, result: Result) -> dict[str, object]:
        failure = "" if result.success is True else result.failure
        fields = tool_fields(domain=result.domain or self.domain, task=result.task, failure=failure, model=result.model)
        verdict = {} if result.success is None else {"success": result.success}
        return fields | verdict | {
            "id": fitted(result.id, 255),
            "voided": result.voided,
            "occurredAt": result.at,
            "seconds": result.seconds,
            "tokens": result.tokens,
            "cost": result.cost,
            "labels": short_labels(result.labels),
        }  # fmt: skip

    @cached_property
    def content_id(self) -> str:
        """Identifies a file that has no id of its own."""
        whole = hashlib.blake2b(digest_size=12)
        for _, row in self.rows():
            whole.update(ascii(row).encode())
        return whole.hexdigest()

    def only_row(self) -> Objects:
        with self.file.opened() as stream:
            stream.peek_past_comments()
            yield self.noun, stream.value()


def count_at(value: object, *path: str) -> int | None:
    """Return the whole number at the path, or the length of the list there."""
    found = inside(value, *path)
    if isinstance(found, LongList):
        return found.length
    if isinstance(found, list):
        return len(found)
    with suppress(ValueError):
        return whole_number(found) if isinstance(found, str) else None
    return None


def disagreement(what: str, stated: int | None, found: int) -> Iterator[str]:
    if stated is not None and stated != found:
        yield f"The file's count of {what} is {stated:,}, but it lists {found:,}."


def shortfall(planned: int | None, found: int) -> Iterator[str]:
    if planned is not None and found < planned:
        yield f"The run has {found:,} of the {planned:,} results that were planned."


def total(*counts: int | None) -> str:
    """Return the sum of a row's counts, as text. Harnesses write 0 for what they do not know."""
    return str(sum(filter(None, counts)) or "")


def seconds_between(row: object, start: str, end: str) -> str:
    try:
        taken = datetime.fromisoformat(text_at(row, end)) - datetime.fromisoformat(text_at(row, start))
    except (TypeError, ValueError):
        return ""
    return f"{taken.total_seconds():.4f}" if taken.days >= 0 else ""
