"""Reading the reports of NUnit, xUnit.net and `dotnet test`, which differ in little but their names."""

import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from reliability.imports.formats.reports.cases import (
    KEPT_OF_A_TEXT,
    MAX_PROPERTIES,
    Case,
    Parts,
    Result,
    Suite,
    result_named,
)
from reliability.imports.formats.source import Cells
from reliability.imports.formats.xml_stream import End, Event, Start
from selfmodel_common.shared.text import one_line


class Names(NamedTuple):
    format: str
    suites: tuple[str, ...]
    tests: tuple[str, ...]
    totals: Mapping[str, str]
    crash: str = ""  # An element that, outside a test, means that its suite crashed.


_NUNIT = {"total": "tests", "failed": "failures", "failures": "failures", "errors": "errors"}
_XUNIT = Names("xUnit.net XML", ("assemblies", "assembly", "collection", "class"), ("test",), _NUNIT, "failure")
ROOTS = {
    "test-run": Names("NUnit XML", ("test-run", "test-suite"), ("test-case",), _NUNIT | {"skipped": "skipped"}),
    "test-results": Names("NUnit XML", ("test-results", "test-suite"), ("test-case",), _NUNIT),
    "assemblies": _XUNIT,
    "assembly": _XUNIT,
    "TestRun": Names(
        "TRX",
        ("TestRun",),
        ("UnitTestResult", "WebTestResult", "GenericTestResult", "ManualTestResult", "TestResultAggregation"),
        {"total": "tests"} | dict.fromkeys(("failed", "error", "timeout", "aborted"), "failures"),
    ),
}
_TEXTS = {
    "message": "message",
    "Message": "message",
    "stack-trace": "detail",
    "StackTrace": "detail",
    "Text": "message",
}
_CLASS = re.compile(r"([^\s(]+)\.[^.]")
_CLEANUP = re.compile(r"\[Test [\w ]+ Cleanup Failure \((.+)\)\].*")  # xUnit.net lists this as a test.
_TIME_SPAN = re.compile(r"(\d\d):(\d\d):(\d\d(?:\.\d+)?)")


@dataclass
class _Scope:
    """An open suite or test."""

    cells: Cells
    suite: Suite
    line: int = 0  # Only a test has one.
    rows: Result | None = None  # The worst result among the tests within this test.


def trx_classes(events: Iterable[Event]) -> dict[str, str]:
    """Return each test's class by its id. A TRX file may define its tests after their results."""
    classes, test = {}, ""
    for event in events:
        match event:
            case Start("UnitTest", attributes):
                test = attributes.get("id", "")
            case Start("TestMethod", attributes):
                classes[test] = sys.intern(attributes.get("className", "").partition(", ")[0])
    return classes


def dotnet_parts(events: Iterable[Event], names: Names, classes: Mapping[str, str]) -> Parts:
    scopes: list[_Scope] = []
    run, kept = {"name": names.format.removesuffix(" XML")}, ""
    for event in events:
        match event:
            case str():
                if kept:
                    scopes[-1].cells[kept] = (scopes[-1].cells.get(kept, "") + event)[:KEPT_OF_A_TEXT]
            case Start(tag, attributes, line) if tag in names.tests:
                run = run | {"hostname": attributes["computerName"]} if "computerName" in attributes else run
                own = {name: value for name, value in attributes.items() if name not in _TEXTS.values()}
                cells = own | {"suite": run, "properties": dict(scopes[-1].cells["properties"])}
                scopes.append(_Scope(cells, scopes[-1].suite, line))
            case Start(tag, attributes) if tag in names.suites:
                scopes.append(_suite(attributes, names, scopes[-1] if scopes else None))
                run = run | _time_and_host(attributes) if "timestamp" not in run else run
            case Start("environment" | "Times", attributes):
                run = run | _time_and_host(attributes)
            case Start(tag) if tag in _TEXTS:
                if not (scopes[-1].line and _TEXTS[tag] in scopes[-1].cells):  # A test's first message says most.
                    kept = _TEXTS[tag]
                    scopes[-1].cells[kept] = ""
            case Start():
                _note(event, names, scopes[-1])
            case End(tag) if tag in _TEXTS:
                kept, suite, text = "", scopes[-1].suite, scopes[-1].cells.get("message", "")
                if not scopes[-1].line and not (suite.has_crashed and suite.message):
                    suite.message = text
                    suite.has_crashed |= "test run was aborted" in text
            case End(tag) if tag in names.tests:
                kept, test = "", scopes.pop()
                yield from _ended_test(test, scopes[-1], classes)
            case End(tag) if tag in names.suites:
                kept = ""
                yield scopes.pop().suite


def _suite(attributes: dict[str, str], names: Names, outer: _Scope | None) -> _Scope:
    name = attributes.get("fullname") or attributes.get("name", "")
    if name.lower().endswith((".dll", ".exe")):
        name = re.split(r"[/\\]", name)[-1]
    suite = Suite(name.removeprefix("Test collection for ") if outer else "", outer.suite if outer else None)
    suite.read_totals(attributes, names.totals)
    suite.has_failed = result_named(attributes.get("result", "")) is Result.FAILED
    suite.has_crashed = suite.has_failed and attributes.get("site") == "TearDown"
    return _Scope({"properties": dict(outer.cells["properties"]) if outer else {}}, suite)


def _time_and_host(attributes: dict[str, str]) -> dict[str, str]:
    get = attributes.get
    day = get("run-date") or get("date")
    at = f"{day} {get('run-time') or get('start-time') or get('time', '')}" if day else get("start-time", get("start"))
    found = {"timestamp": at, "hostname": get("machine-name", get("computer"))}
    return {name: value for name, value in found.items() if value}


def _note(start: Start, names: Names, scope: _Scope) -> None:
    tag, attributes, properties = start.tag, start.attributes, scope.cells["properties"]
    if tag in ("property", "trait") and len(properties) < MAX_PROPERTIES:
        properties[one_line(attributes.get("name", ""))] = attributes.get("value", "")
    elif scope.line:
        if tag == "failure":
            scope.cells.setdefault("success", "False")
    elif tag == names.crash:
        scope.suite.has_crashed = True
    elif tag == "Counters":
        scope.suite.read_totals(attributes, names.totals)
    elif tag == "ResultSummary":
        scope.suite.has_failed = result_named(attributes.get("outcome", "")) is Result.FAILED
        scope.suite.has_crashed = attributes.get("outcome") == "Aborted"


def _ended_test(test: _Scope, outer: _Scope, classes: Mapping[str, str]) -> Parts:
    cells = test.cells
    word = cells.get("result") or cells.get("outcome") or cells.get("success") or cells.get("executed", "")
    result = Result.SKIPPED if cells.get("executed", "").lower() == "false" else result_named(word)
    test.suite.count(result)
    outer.rows = max(outer.rows or result, result)
    if test.rows and (test.rows is Result.FAILED or result is not Result.FAILED):
        return  # It only sums up its rows of data.
    cells["time"] = _seconds(cells.get("duration") or cells.get("time", ""))
    name = cells.get("testName") or cells.get("name", "")
    group = cells.get("type") or classes.get(cells.get("testId", "")) or _class_of(cells, name, test.suite)
    cleanup = _CLEANUP.fullmatch(name) if result is Result.FAILED else None
    task = cleanup[1] if cleanup else f"{group}::{name.removeprefix(f'{group}.')}"
    yield Case(test.line, cells, test.suite, group, task, result, is_crash=bool(cleanup))


def _class_of(cells: Cells, name: str, suite: Suite) -> str:
    whole: str = cells.get("fullname") or name
    if whole.endswith(f".{name}"):
        return whole.removesuffix(f".{name}")  # Unlike `classname`, this has a fixture's arguments.
    before, fixture, _ = f".{whole}".partition(f".{suite.name}.")
    if fixture:
        return f"{before}{fixture}".strip(".")
    found = _CLASS.match(whole)
    return cells.get("classname") or (found[1] if found else suite.name or "tests")


def _seconds(text: str) -> str:
    if span := _TIME_SPAN.fullmatch(text):
        return f"{int(span[1]) * 3600 + int(span[2]) * 60 + float(span[3]):.6f}"
    return re.sub(r"^(\d+),(\d+)$", r"\1.\2", text)  # Older runners write the machine's decimal comma.
