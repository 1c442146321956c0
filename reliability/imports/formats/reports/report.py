"""Turning a test report of any kind into a run's outcomes and faults."""

import hashlib
import re
from collections.abc import Iterator
from copy import copy
from functools import lru_cache
from itertools import islice
from typing import IO

from reliability.imports.formats.reports import dotnet, junit
from reliability.imports.formats.reports.cases import Case, Parts, Result, Suite, crash, fault
from reliability.imports.formats.reports.retries import Retries
from reliability.imports.formats.reports.runners import GO_PANIC
from reliability.imports.formats.reports.totals import close_suite
from reliability.imports.formats.source import Fault, Record, Records, Source, text_at, tool_fields
from reliability.imports.formats.xml_stream import Event, NotXml, Start, lenient_xml_events, xml_events
from selfmodel_common.decoding import as_text
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import digest, fitted
from selfmodel_common.shared.dates import AmbiguousDate, read_date
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import counted, one_line, shorten

MAX_FAULTS = 100
# pytest, Surefire and others spell out the character that starts a colour code, since XML forbids it.
_SPELLED_COLOUR = re.compile(r"(?:#x1B|&(?:amp)?#27;|\\u001[bB]|\\x1[bB]|[\u241b\ufffd])\[[0-9;]*m")
_GO_LOG = re.compile(r"^[ \t]+\w+\.go:\d+: (.+)", re.MULTILINE)
_WHICH_TODO = "jest-junit writes a todo like a pass, so such tests are voided, and their passes count without a name."
_TRY_OR_TWIN = "lists “{}” as failed and then as passed, and does not say whether that is a retry or another test"


class XmlReport(Source):
    def __init__(self, file: IO[bytes], encoding: str, chosen_run: str, *, in_folder: bool) -> None:
        self.file, self.encoding, self._chosen_run, self._in_folder = file, encoding, chosen_run, in_folder
        self._is_lenient = self._is_renamed = self._has_former_names = False
        try:
            self._survey()
        except NotXml:
            # Valid XML is read as it stands, so that a report's id never changes.
            self._is_lenient = True
            self._survey()
        if not (self._names or self._is_lenient) and (self._is_renamed or self._retries.places):
            former = copy(self)
            former._has_former_names = True
            self.plain = former

    def _survey(self) -> None:
        """Read the whole report, since a later test or total can change what an earlier test means."""
        self._read_root()
        self._retries, self._todo, self._maybe_todo = Retries(), set[int](), set[int]()
        whole, first, skipped = hashlib.blake2b(digest_size=12), dict[str, str](), 0
        faults: dict[Fault, None] = {}
        for part in self._parts():
            if isinstance(part, Case):
                whole.update(ascii(part.cells).encode())
                first, skipped = first or part.cells["suite"], skipped + (part.result is Result.SKIPPED)
                self._is_renamed |= (part.domain.strip(), part.task) != _in_release_2(part)
                if part.is_crash and part.result is Result.PASSED:
                    faults = {each: None for each in faults if each.suite != part.task}
                found = _fault_of(part) if self._retries.add(part) else None
            elif isinstance(part, Suite):
                self._retries.close(part)
                if part.todos:
                    self._todo.update(part.instant[-part.todos :])
                    self._maybe_todo.update(part.instant if len(part.instant) > part.todos else ())
                found = close_suite(part)
            else:
                found = part
            # Past the limit, the only news is that something is known to have failed.
            if found and (len(faults) < MAX_FAULTS or (found.failed and not any(each.failed for each in faults))):
                faults[found] = None
        self.faults = [*faults, *islice(self._doubts(), max(0, MAX_FAULTS - len(faults)))]
        if not self._retries.cases:
            whole.update(ascii(self.faults).encode())
        # A report has no ids, so its content identifies it. Two builds may give equal reports if there is no timestamp
        # either, or if a build cache gives back some of a folder's reports. Then the run's name tells them apart.
        is_of_one_build = first.get("timestamp") and not self._in_folder
        self.id = whole.hexdigest() + ("" if is_of_one_build else digest(self._chosen_run)[:8])
        self.run = fitted(f"{first.get('name', 'tests')} {first.get('timestamp', '')[:16]} {self.id[:6]}", 255)
        left_out = {"skipped test": skipped + len(self._todo), "repeated result": len(self._retries.replaced)}
        self.remarks = [f"Left out: {counted(count, what)}." for what, count in left_out.items() if count]
        if self._maybe_todo:
            unnamed = counted(len(self._maybe_todo), "test")
            self.remarks.append(f"{unnamed} took no time, and some are todos. {_WHICH_TODO}")

    def _doubts(self) -> Iterator[Fault]:
        for number, case in self._cases() if self._retries.in_doubt else ():
            if number in self._retries.in_doubt:
                name = masked(one_line(case.task.removeprefix(f"{case.domain}::")), 200)
                yield fault(case.domain, _TRY_OR_TWIN.format(name), failed=False)

    def _cases(self) -> Iterator[tuple[int, Case]]:
        return enumerate(part for part in self._parts() if isinstance(part, Case))

    def _read_root(self) -> None:
        root = next(event.tag for event in self._events() if isinstance(event, Start))
        if root not in junit.ROOTS and root not in dotnet.ROOTS:
            raise InvalidRequest(
                f"This XML is no JUnit, NUnit, xUnit.net or TRX report: it starts with <{shorten(root, 40)}>."
            )
        self._names = dotnet.ROOTS.get(root)
        self._classes = dotnet.trx_classes(self._events()) if root == "TestRun" else {}
        self.format = self._names.format if self._names else "JUnit XML"

    def records(self) -> Records:
        for number, case in self._cases():
            if case.result not in (Result.PASSED, Result.FAILED) or number in self._retries.replaced:
                continue
            cells, suite, place = case.cells, case.cells["suite"], self._retries.places.get(number)
            message, detail = _texts(case)
            domain, task = case.domain.strip() or "tests", f"{case.task} ({place})" if place else case.task
            if self._has_former_names:
                domain, task = _in_release_2(case)
            fields = tool_fields(
                domain=domain,
                task=task,
                failure=message,
                detail=detail,
                model=text_at(cells, "properties", "model"),
            ) | {
                "id": f"junit-{self.id}-{number}",
                "success": case.result is Result.PASSED,
                "occurredAt": _usable_time(suite.get("timestamp", "")),
                "seconds": cells.get("time"),
                "host": fitted(suite.get("hostname", ""), 255),
            }
            where = f"Test {number + 1}" + (f" (line {case.line})" if case.line > 1 else "")
            if number in self._maybe_todo and not self._has_former_names:
                unknown = {"id": f"{fields['id']}-todo", "success": False, "voided": True, "note": _WHICH_TODO}
                yield Record(where, cells, fields | unknown)
                fields["task"] = ""
            if number not in self._todo:
                yield Record(where, cells, fields)

    def _parts(self) -> Parts:
        events = self._events()
        return dotnet.dotnet_parts(events, self._names, self._classes) if self._names else junit.junit_parts(events)

    def _events(self) -> Iterator[Event]:
        with as_text(self.file, self.encoding) as text:
            yield from lenient_xml_events(text) if self._is_lenient else xml_events(text)


@lru_cache(maxsize=64)
def _usable_time(text: str) -> str:
    """Return the text, or "" for a time that would only get the report refused, or put it before every other run."""
    try:
        return text if read_date(one_line(text), day_first=None).year >= 2000 else ""
    except AmbiguousDate:
        return text
    except ValueError:  # Such as TestNG's "CET".
        return ""


def _in_release_2(case: Case) -> tuple[str, str]:
    """Return the domain and task that release 2 gave the test. Under others, a report of its would count again."""
    group, name = case.cells.get("classname", ""), case.cells.get("name")
    return group.strip() or case.cells["suite"].get("name", "").strip() or "tests", "::".join(
        filter(None, [group, name])
    )


def _texts(case: Case) -> tuple[str, str]:
    if case.result is not Result.FAILED:
        return "", ""
    message, detail = (_SPELLED_COLOUR.sub("", case.cells.get(name, "")) for name in ("message", "detail"))
    # Go's reporters give every failure that message.
    if message == "Failed" and (said := GO_PANIC.findall(detail)[:1] or _GO_LOG.findall(detail)):
        message = said[-1]
    return message or detail, detail


def _fault_of(case: Case) -> Fault | None:
    if case.result is Result.UNKNOWN:
        word = next(filter(None, map(case.cells.get, ("outcome", "result", "status"))), "")
        return fault(case.task, "has no result that is known", word, failed=False)
    return crash(case.task, _texts(case)[0]) if case.is_crash else None
