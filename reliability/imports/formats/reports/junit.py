"""Reading JUnit XML, as pytest and most other test runners write it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count

from reliability.imports.formats.reports import runners
from reliability.imports.formats.reports.cases import (
    KEPT_OF_A_TEXT,
    MAX_PROPERTIES,
    Case,
    Parts,
    Result,
    Suite,
    fault,
    result_named,
)
from reliability.imports.formats.reports.runners import Runner
from reliability.imports.formats.source import Cells
from reliability.imports.formats.xml_stream import Comment, End, Event, Start
from selfmodel_common.shared.text import one_line

ROOTS = ("testsuites", "testsuite")
_FAILURES = ("failure", "error")
_RETRIES = {"flakyFailure": "passed", "flakyError": "passed", "rerunFailure": "failed", "rerunError": "failed"}
_RESERVED_KEYS = {"message", "detail", "skipped"}
_TOTALS = {name: name for name in ("tests", "failures", "errors", "skipped")} | {"skips": "skipped"}
_NODE_TOTAL = re.compile(r" (fail|cancelled) (\d+) ")


@dataclass
class _Scope:
    """An open suite or test."""

    # A report's id is a digest of its tests' cells. So any change to them would double what is imported again.
    cells: Cells
    suite: Suite
    runner: Runner
    line: int = 0  # Only a test has one.
    tags: Counter[str] = field(default_factory=Counter)
    skip: dict[str, str] = field(default_factory=dict)
    marked: Result = Result.PASSED  # By other elements than those that `cells` tells of.
    passes: int = 0


def junit_parts(events: Iterable[Event]) -> Parts:
    scopes: list[_Scope] = []
    numbers, in_failure = count(), False
    for event in events:
        match event:
            case str():
                if in_failure:
                    _add_text(scopes[-1], event)
            case Start("testsuites" | "testsuite"):
                scopes.append(_suite(event, scopes[-1] if scopes else None))
            case Start("testcase"):
                scopes.append(_test(event, scopes[-1]))
            case Start():
                in_failure |= _note(event, scopes[-1])
            case End("testcase"):
                test = scopes.pop()
                yield from _ended_test(test, scopes[-1], next(numbers))
            case End("testsuites" | "testsuite"):
                yield _ended_suite(scopes.pop())
            case End(tag) if tag in _FAILURES:
                in_failure = False
            case Comment(text) if len(scopes) == 1 and (total := _NODE_TOTAL.fullmatch(text)):
                # Only these comments tell of a test of Node's that fails after its subtests have passed.
                scopes[0].tags[total[1]] = bool(total[2].strip("0"))


def _suite(start: Start, outer: _Scope | None) -> _Scope:
    attributes = start.attributes
    cells = outer.cells if outer else {"suite": {}, "properties": {}}
    suite = Suite(attributes.get("name", "") if start.tag == "testsuite" else "", outer.suite if outer else None)
    suite.read_totals(attributes, _TOTALS)
    runner = runners.runner_of(attributes, outer.runner if outer else Runner.OTHER)
    return _Scope({"suite": cells["suite"] | attributes, "properties": dict(cells["properties"])}, suite, runner)


def _test(start: Start, outer: _Scope) -> _Scope:
    own = {name: value for name, value in start.attributes.items() if name not in _RESERVED_KEYS}
    cells = own | {"suite": outer.cells["suite"], "properties": dict(outer.cells["properties"])}
    is_nodes = not cells["suite"] and own.get("classname") == "test"  # It puts tests straight under the root.
    return _Scope(cells, outer.suite, Runner.NODE if is_nodes else outer.runner, start.line)


def _note(start: Start, scope: _Scope) -> bool:
    """Note an element within a suite or test. Return whether it is the first failure, whose text is kept."""
    tag, attributes, cells = start.tag, start.attributes, scope.cells
    if tag == "property" and len(cells["properties"]) < MAX_PROPERTIES:
        cells["properties"][one_line(attributes.get("name", ""))] = attributes.get("value", "")
    elif tag == "skipped":
        cells["skipped"], scope.skip = True, attributes
        scope.tags["skips"] += 1
    elif tag in _RETRIES:
        scope.tags["retries"] += 1
        scope.marked = max(scope.marked, result_named(_RETRIES[tag]))
    elif tag in _FAILURES:
        scope.tags["failures"] += 1
        if "message" not in cells:
            cells |= {"message": attributes.get("message", ""), "detail": ""}
            return True
    elif tag == "aborted" and "aborted" in cells["suite"]:  # Ant's word for a JUnit 5 assumption that did not hold.
        scope.marked = max(scope.marked, Result.SKIPPED)
    elif result_named(tag) is not Result.UNKNOWN:  # Such as TestNG's <ignored/>.
        scope.marked = max(scope.marked, result_named(tag))
    return False


def _add_text(scope: _Scope, text: str) -> None:
    scope.cells["detail"] = (scope.cells.get("detail", "") + text)[-KEPT_OF_A_TEXT:]


def _result(test: _Scope) -> Result:
    cells = test.cells
    if test.skip.get("type") == "todo" or cells.get("status") == "disabled":
        return Result.SKIPPED  # Its failure was expected, and does not fail the build.
    if "message" in cells:
        return Result.FAILED
    if "skipped" in cells:
        return Result.SKIPPED
    words = (cells.get(name, "") for name in ("status", "result"))
    return max([test.marked, *(result_named(word) for word in words if any(map(str.isalpha, word)))])


def _ended_test(test: _Scope, outer: _Scope, number: int) -> Parts:
    cells, suite, runner, tags, result = test.cells, test.suite, test.runner, test.tags, _result(test)
    named = runners.named(runner, cells, suite)
    domain, task, crashed = named.group, f"{named.group}::{named.name}", ""
    if result is Result.FAILED:
        crashed = runners.crashed_suite(runner, cells, named)
        if crashed and runner in (Runner.JEST, Runner.NODE):
            domain = crashed
        if not crashed and (cause := runners.what_stopped(cells)):
            yield fault(domain, "stopped before its end", cause, failed=True)
    elif result is Result.PASSED and named.name in ("initializationError", "executionError"):
        crashed = domain  # Gradle tried the class again.
    elif runner is Runner.PYTEST and result is Result.PASSED and "name" not in cells:
        result = Result.SKIPPED  # All that pytest writes of the test during which it was stopped.
        yield fault("", "is of a run that was interrupted", failed=False)
    elif cells.get("status") == "notrun" and cells.get("name") == cells.get("classname"):
        # CTest fails the build for a test that it cannot start, and yet writes it as skipped.
        if (why := test.skip.get("message")) and not why.startswith(("SKIP_", "Disabled")):
            yield fault(task, "could not be run", why, failed=True)
    elif runner is Runner.JEST and result is Result.PASSED:
        outer.passes += 1
        if cells.get("time") in ("0", "NaN"):
            suite.instant.append(number)
    suite.count(result, failures=tags["failures"], skips=tags["skips"], retries=tags["retries"])
    yield Case(
        test.line, cells, suite, domain, crashed or task, result, runners.repeats_of(runner, cells), bool(crashed)
    )


def _ended_suite(scope: _Scope) -> Suite:
    suite, cells, said = scope.suite, scope.cells, scope.suite.said
    suite.counts_tests = runners.counts_tests(scope.runner, suite)
    suite.has_crashed, suite.message = "message" in cells, cells.get("message") or cells.get("detail", "")
    ginkgos_verdict = cells["properties"].get("SuiteSucceeded")
    suite.has_failed = bool(scope.tags["fail"] or scope.tags["cancelled"]) or ginkgos_verdict == "false"
    # jest-junit writes a todo just like a pass, and leaves it out of the totals.
    if "tests" in said:
        suite.todos = max(0, scope.passes - (said["tests"] - said["failures"] - said["skipped"]))
    return suite
