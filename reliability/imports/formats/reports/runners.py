"""What each test runner means by the JUnit XML that it writes."""

import re
from enum import Enum, auto
from typing import NamedTuple

from reliability.imports.formats.reports.cases import Repeats, Suite
from reliability.imports.formats.source import Cells


class Runner(Enum):
    PYTEST = auto()
    JEST = auto()
    VITEST = auto()
    MOCHA = auto()
    NODE = auto()
    PLAYWRIGHT = auto()
    CATCH = auto()  # Catch2 and doctest.
    KARMA = auto()
    GRADLE = auto()
    NO_RETRIES = auto()  # All that sets it apart is that it lists each test once.
    OTHER = auto()


_BY_NAME = {
    "pytest": Runner.PYTEST,
    "pytest tests": Runner.PYTEST,
    "jest tests": Runner.JEST,
    "vitest tests": Runner.VITEST,
    "Mocha Tests": Runner.MOCHA,
    "bun test": Runner.NO_RETRIES,
    "rspec": Runner.NO_RETRIES,
    "AllTests": Runner.NO_RETRIES,  # GoogleTest.
}
# A team can change those names, but each runner also has its own order of a suite's attributes.
_BY_ATTRIBUTES = {
    "name errors failures skipped tests time timestamp hostname": Runner.PYTEST,
    "name errors failures skipped timestamp time tests": Runner.JEST,
    "name timestamp hostname tests failures errors skipped time": Runner.VITEST,
    "name timestamp tests file time failures": Runner.MOCHA,
    "name timestamp tests time failures": Runner.MOCHA,
    "name time disabled errors tests failures skipped": Runner.NODE,
    "name timestamp hostname tests failures skipped time errors": Runner.PLAYWRIGHT,
    "name package timestamp id hostname tests errors failures time": Runner.KARMA,
    "name tests skipped failures errors timestamp hostname time": Runner.GRADLE,
    "name tests skipped failures errors time timestamp hostname": Runner.NO_RETRIES,  # RSpec.
    "name package tests disabled skipped errors failures": Runner.NO_RETRIES,  # Ginkgo.
}
_MOCHA_HOOK = r'"(?:before|after) (?:all|each)" hook\b.*'
# The names under which runners list a failure of a whole suite, as if it were a test.
_NO_TEST = re.compile(
    rf"{_MOCHA_HOOK}|Uncaught error outside test suite|An uncaught error was detected outside of a test"
    r"|Test execution failure: could be caused by test hooks.*|\(unhandled error\)|\(unnamed\)"
    r"|initializationError|executionError|classMethod|TestMain|\[(?:build|setup) failed\]"
    r"|(?:setUp|tearDown)(?:Class|Module)(?: \((?P<suite>.+)\))?"
    r"|(?:Before|After)Suite|\[(?:(?:Synchronized|Report)?(?:Before|After)Suite|DeferCleanup \(Suite\))\].*"
)
_ANT_CLASS = "junit.framework.TestSuite"  # Ant lists a failure of a whole class under this.
_ANT_STOP = re.compile(r"(Forked Java VM exited abnormally|Timeout occurred)\. Please note")
GO_PANIC = re.compile(r"^panic: .*(?=(?:\n.*){0,20}\ngoroutine \d+)", re.MULTILINE)
_SCRIPT = re.compile(r".*\.[cm]?[jt]sx?")
# JUnit 5 and Gradle leave the method out of these names, so several methods of a class share them.
_NUMBERED = re.compile(r"\[\d+\]|repetition \d+ of")
_METHOD = re.compile(r"[\w$]+(?:\(.*\))?(?:\[.*\])?")  # Unlike a display name, this is one test's alone.


class Test(NamedTuple):
    group: str
    name: str


def runner_of(attributes: dict[str, str], outer: Runner) -> Runner:
    if outer is not Runner.OTHER:
        return outer
    if attributes.get("hostname") == "tbd" or "doctest_version" in attributes:
        return Runner.CATCH
    if "assertions" in attributes or "surefire" in attributes.get("xsi:noNamespaceSchemaLocation", ""):
        return Runner.NO_RETRIES  # PHPUnit and Minitest, or Surefire, which lists a test's tries within it.
    order = " ".join(attributes)
    by_order = next((runner for start, runner in _BY_ATTRIBUTES.items() if order.startswith(start)), outer)
    return _BY_NAME.get(attributes.get("name", ""), by_order)


def counts_tests(runner: Runner, suite: Suite) -> bool:
    if runner is Runner.MOCHA:
        return not suite.parent  # A suite's total has tests that are pending, or that a filter left out.
    # pytest's total has subtests, and Catch2's is of assertions.
    return not (runner in (Runner.PYTEST, Runner.CATCH) and suite.listed["tests"])


def repeats_of(runner: Runner, case: Cells) -> Repeats:
    name = case.get("name", "")
    if runner is Runner.PYTEST:
        return Repeats.RETRIES  # pytest-rerunfailures writes a failed try just like a pass.
    if (
        runner not in (Runner.OTHER, Runner.GRADLE)
        or not name
        or name == case.get("classname")
        or _NUMBERED.match(name)
    ):
        return Repeats.OTHER_TESTS
    if "go.version" in case["properties"]:
        return Repeats.RETRIES_OR_ROUNDS
    return Repeats.RETRIES_OF_FAILURES if runner is Runner.GRADLE and _METHOD.fullmatch(name) else Repeats.UNKNOWN


def named(runner: Runner, case: Cells, suite: Suite) -> Test:
    """Return the test's group and name. Many runners fill `classname` with the test's own name, or with a constant."""
    group, name, around = case.get("classname", ""), case.get("name", ""), case["suite"].get("name", "").strip()
    if runner is Runner.PYTEST:
        return Test(group or around, name)
    if group == _ANT_CLASS:
        return Test(name, name)
    if runner is Runner.NODE:
        top, *inner = _path(suite) or [_file_name(case.get("file", "")) or "tests"]
        return Test(top, " > ".join([*inner, name]))
    if runner is Runner.PLAYWRIGHT and (project := case["suite"].get("hostname")):
        return Test(group or around, name if name.startswith(f"[{project}]") else f"[{project}] {name}")
    if runner is Runner.KARMA:  # The browser's version would rename every test at each upgrade.
        group = group.removeprefix(f"{re.sub('[ .]', '_', around)}.") or "tests"
        return Test(group, name.removeprefix(f"{group} "))
    for whole, title in ((name, group), (group, name)):  # Mocha's title, after those of the suites around it.
        path = whole.removesuffix(title).strip() if title and whole.endswith(f" {title}") else ""
        if path and (path.endswith(around) or around.replace(".", " ").endswith(path) or re.match(_MOCHA_HOOK, title)):
            return Test(path, title)
    if group.strip() and group != name:
        return Test(group, name)
    if around in ("", "undefined", "(empty)"):  # The last two are Jest's and CTest's.
        around = _file_name(case.get("file") or case["suite"].get("file", "")) or "tests"
    return Test(around, name.strip().removeprefix(f"{around} "))


def crashed_suite(runner: Runner, case: Cells, test: Test) -> str:
    """Return the suite that this failure stands for, or "" if it is a test's own."""
    group, name, message = case.get("classname", ""), case.get("name", ""), case.get("message", "")
    if message == "collection failure" or group in ("Test suite failed to run", "unittest.loader._FailedTest"):
        return str(name or group)
    if runner is Runner.NODE:
        return _file_name(name) if message == "test failed" and _SCRIPT.fullmatch(name) else ""
    if found := _NO_TEST.fullmatch(test.name):
        return found["suite"] or test.group
    is_named_as_suite = name == group == case["suite"].get("name")
    is_crash = (
        (is_named_as_suite and (runner is Runner.VITEST or "java.version" in case["properties"]))
        or (not name and (group or "name" in case))
        or group in ("vitest unhandled errors", _ANT_CLASS)
        or (group, name) == ("pytest", "internal")
        or (name, message) == ("Failure", "Runtime error")  # These two are go-junit-report's.
        or message == "Build error"
    )
    return test.group if is_crash else ""


def what_stopped(case: Cells) -> str:
    """Return what ended the process during this failed test, so that later tests never ran, or "" if nothing did."""
    if case.get("name", "").startswith("Test") and (panic := GO_PANIC.search(case.get("detail", ""))):
        return panic[0]
    if case.get("time", "").startswith("-") and "go.version" in case["properties"]:  # So gotestsum marks it.
        return f"{case.get('name')} never ended"
    found = _ANT_STOP.match(case.get("message", ""))
    return found[1] if found else ""


def _path(suite: Suite) -> list[str]:
    return [*_path(suite.parent), suite.name] if suite.parent else []


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]  # The folder differs from one machine to the next.
