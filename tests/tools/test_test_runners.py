"""Each test runner runs for real, with its defaults. Selfmodel's totals and its gate must agree with the runner.

Each has a suite "desk" with a skipped test, and a suite "billing" of ten tests. BUILD=red breaks eight of those, and
BUILD=crashed keeps all of them from running.
"""

import re
from typing import NamedTuple

import pytest

from tests.tools.conftest import INSTALLED

PYTEST = {
    "test_desk.py": """
import pytest
tries = []
def test_works(): pass
def test_is_flaky():
    tries.append(1)
    assert len(tries) > 1
def test_has_subtests(subtests):
    for n in range(3):
        with subtests.test(n=n): pass
@pytest.mark.skip
def test_later(): pass
""",
    "test_billing.py": """
import os, pytest
if os.environ["BUILD"] == "crashed":
    import absent
@pytest.mark.parametrize("n", range(10))
def test_sums(n): assert n < 2 or os.environ["BUILD"] != "red"
""",
}
DESK = """
describe("desk", () => {
  it.todo ? it.todo("some day") : it("some day");
  it("works", () => {});
  it("works", () => {});
  it.skip("later", () => {});
  describe("at night", () => { it("works", () => new Promise((done) => setTimeout(done, 5))); });
});"""
BILLING = """
describe("billing", () => {
  %s
  for (let n = 0; n < 10; n++) it(`sums ${n}`, () => { if (n > 1 && process.env.BUILD === "red") throw Error("no"); });
});"""
CRASH = 'if (process.env.BUILD === "crashed") require("absent");'
NODE = 'const { describe, it } = require("node:test");'
CMAKE = """
cmake_minimum_required(VERSION 3.21)
project(shop NONE)
enable_testing()
add_test(NAME desk_works COMMAND true)
add_test(NAME desk_later COMMAND false)
add_test(NAME desk_elsewhere COMMAND sh -c "exit 77")
set_tests_properties(desk_later PROPERTIES DISABLED TRUE)
set_tests_properties(desk_elsewhere PROPERTIES SKIP_RETURN_CODE 77)
foreach(n RANGE 9)
  if("$ENV{BUILD}" STREQUAL "crashed")
    add_test(NAME billing_sums_${n} COMMAND ./absent)
  else()
    add_test(NAME billing_sums_${n} COMMAND test ${n} -lt 2 -o $ENV{BUILD} != red)
  endif()
endforeach()
"""


class Runner(NamedTuple):
    files: dict[str, str]
    command: str  # It prints its own account, and writes `report`.
    report: str
    passed: str  # Each match in that account is a number of tests, or else one test.
    failed: str
    domains: set[str]
    gate_after_crash: int = 1


def mocha(reporter, report):
    # Mocha writes no report if a file does not load, so the crash is in a hook. It takes one reporter at a time.
    files = {"test/desk.js": DESK, "test/billing.js": BILLING % f"before(() => {{ {CRASH} }});"}
    domains = {"desk", "desk at night", "billing"}
    return Runner(files, f"mocha; mocha --reporter {reporter}", report, r"(\d+) passing", r"(\d+) failing", domains)


RUNNERS = {
    "pytest": Runner(
        PYTEST,
        "pytest --reruns 2 --junitxml=report.xml",
        "report.xml",
        r"(\d+) passed.* in ",
        r"(\d+) (?:failed|error).* in \d",
        {"test_desk", "test_billing"},
    ),
    "jest": Runner(
        {"package.json": "{}", "desk.test.js": DESK, "billing.test.js": CRASH + BILLING % ""},
        "jest --reporters=default --reporters=jest-junit",
        "junit.xml",
        r"Tests:.* (\d+) passed",
        r"Tests: +(\d+) failed",
        {"desk", "billing"},
        gate_after_crash=3,  # Its report has no trace of the file, so the gate knows only that tests are missing.
    ),
    "mocha-junit-reporter": mocha("mocha-junit-reporter", "test-results.xml"),
    "mocha": mocha("xunit > report.xml", "report.xml"),
    "node": Runner(
        {"desk.test.js": NODE + DESK, "billing.test.js": NODE + CRASH + BILLING % ""},
        "node --test --test-reporter=tap --test-reporter-destination=stdout"
        " --test-reporter=junit --test-reporter-destination=report.xml",
        "report.xml",
        r"# pass (\d+)",
        r"# fail (\d+)",
        {"desk", "billing"},
    ),
    "ctest": Runner(
        {"CMakeLists.txt": CMAKE},
        "cmake -B build && ctest --test-dir build --output-junit report.xml",
        "build/report.xml",
        r"\. +Passed ()",
        r"\*\*\*Failed ()",
        {"tests"},
    ),
}


@pytest.mark.parametrize("runner", RUNNERS.values(), ids=RUNNERS)
def test_totals_and_the_gate_agree_with_the_runner(run, site, tmp_path, runner):
    (tmp_path / "test").mkdir()
    (tmp_path / "node_modules").symlink_to(INSTALLED / "node_modules")
    for name, content in runner.files.items():
        (tmp_path / name).write_text(content)

    def build(name, *options, gate):
        """Return the number of failures, and what the gate says."""
        (tmp_path / runner.report).unlink(missing_ok=True)
        said = run("sh", "-c", f"({runner.command}) 2>&1; echo exit $?", BUILD=name).stdout
        assert said.endswith("exit 0\n") == (gate == 0), said
        run("selfmodel", "import", runner.report, "--run", name)
        [stored] = [each for each in site.call("runs")["items"] if each["name"] == name]
        own = [sum(int(count or 1) for count in re.findall(each, said)) for each in (runner.passed, runner.failed)]
        assert [stored["successes"], stored["samples"] - stored["successes"]] == own, said
        return own[1], run("selfmodel", "gate", "--run", name, *options, status=gate).stdout

    assert build("first", "--min-rate=1", gate=0)[0] == 0
    samples = site.call("self-model/samples")["items"]
    assert {each["domain"] for each in samples} == runner.domains
    named = [each for each in samples if each["task"]]
    assert len({each["task"] for each in named}) == len(named) > 10
    assert not [each for each in named if "some day" in each["task"] and not each["voided"]]

    failures, answer = build("red", gate=1)
    assert failures == answer.partition("Broke:")[2].count("sums") == 8

    _, answer = build("crashed", gate=runner.gate_after_crash)
    assert answer.partition("Missing:")[2].count("sums") == 10

    assert build("mended", gate=0)[0] == 0
