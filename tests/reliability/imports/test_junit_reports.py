"""JUnit XML in each runner's own shape. tests/tools runs the runners themselves."""

import io
from xml.sax.saxutils import quoteattr

import pytest

from reliability.imports.formats import xml_stream
from reliability.imports.formats.recognising import source_of
from reliability.imports.options import ImportOptions
from reliability.models import Import
from tests.api_cast import samples

FAIL, ERROR, SKIP = '<failure message="no"/>', '<error message="no"/>', "<skipped/>"
GO = '<properties><property name="go.version" value="go1.26"/></properties>'
GRADLE = {"tests": 2, "skipped": 0, "failures": 1, "errors": 0, "timestamp": "", "hostname": "", "time": 1}


def element(tag, inner, attributes):
    return f"<{tag} {' '.join(f'{name}={quoteattr(str(value))}' for name, value in attributes.items())}>{inner}</{tag}>"


def case(name, inner="", classname="shop", **more):
    return element("testcase", inner, {"classname": classname, "name": name} | more)


def suite(*inner, name="shop", **more):
    return element("testsuite", "".join(inner), {"name": name} | more)


def root(*inner, **attributes):
    return element("testsuites", "".join(inner), attributes)


def jest(name, inner="", time="0.002"):
    return case(name, inner, name, time=time)


def node(name, *inner, tests=1):
    return suite(*inner, name=name, time=0, disabled=0, errors=0, tests=tests, failures=0, skipped=0)


def read(report):
    return source_of(io.BytesIO(report.encode()), ImportOptions())


def rows(report, *names):
    return [tuple(record.fields[name] for name in names) for record in read(report).records()]


def results(report):
    found = rows(report, "task", "success")
    assert len(dict(found)) == len(found)
    return dict(found)


def faults(report):
    return [tuple(each) for each in read(report).faults]


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (suite(case("a"), case("a"), case("a", FAIL), name="pytest"), [False]),
        (suite(case("a"), case("a"), name="pytest"), [True]),
        (suite(case("a"), case("a", SKIP), name="pytest"), []),
        (suite(case("a", FAIL), case("a", ERROR), name="pytest"), [False]),
        (suite(case("a"), case("a", FAIL), tests=1), [False]),
        (suite(case("a", FAIL), case("b"), case("a"), tests=2), [True, True]),
        (suite(case("a", FAIL), case("b", FAIL), case("a"), tests=3, failures=1), [False, True]),
        (suite(case("adds()", FAIL), case("adds()"), **GRADLE), [True]),
        (suite(case("a", FAIL), case("a", FAIL), tests=2, failures=2), [False]),
        (suite(case("a", FAIL), case("a", SKIP)), [False]),
        (suite(case("a", "<flakyFailure><stackTrace/></flakyFailure>"), tests=2, failures=1), [True]),
        (suite(case("a", FAIL + "<rerunFailure/>" * 2), tests=3, failures=3), [False]),
        (suite(GO, case("TestA", FAIL), case("TestB"), case("TestA")), [True, True]),
        (suite(case("initializationError", FAIL), case("a"), case("initializationError"), failures=1), [True]),
    ],
)
def test_the_tries_of_one_test_are_one_result(report, expected):
    assert (list(results(report).values()), faults(report)) == (expected, [])


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (suite(case("a"), case("a", FAIL), tests=2), [True, False]),
        (suite(case("a"), case("a", FAIL), case("a"), tests=3), [True, False, True]),
        *(
            (suite(case("a", FAIL), case("a"), **runner), [False, True])
            for runner in ({"name": "rspec"}, {"assertions": 2}, {"xsi:noNamespaceSchemaLocation": "surefire.xsd"})
        ),
        (suite(case("[1] 5", FAIL), case("[1] 5")), [False, True]),
        (suite(jest("a", FAIL), jest("a")), [False, True]),
        (root(suite(jest("a", FAIL)), suite(jest("a")), name="jest tests"), [False, True]),
        (root(suite(case("a", FAIL), case("a")), name="vitest tests"), [False, True]),
        (root(node("shop", case("a", FAIL, "test"), case("a", "", "test"))), [False, True]),
        (suite(GO, case("TestA", FAIL), case("TestA"), case("TestB"), case("TestB")), [False, True, True, True]),
    ],
)
def test_different_tests_of_one_name_stay_apart(report, expected):
    assert list(results(report).values()) == expected


@pytest.mark.parametrize("totals", [{}, {"tests": 2, "failures": 1}, GRADLE])
def test_a_pass_after_a_failure_does_not_pass_the_gate_if_it_may_be_another_test(api, run_import, totals):
    run_import(suite(case("it adds", FAIL), case("it adds"), **totals), "--run=x")
    gate = api.read("runs/gate", run="x", minRate=1)
    assert (gate["answer"], [each["success"] for each in samples(api)]) == ("cannot tell", [True])
    assert "“shop” lists “it adds” as failed and then as passed" in gate["text"]


@pytest.mark.parametrize(
    "other",
    [
        *(case("b", status=word) for word in ("disabled", "untested", "ignored", "notrun", "Pending", "not run")),
        case("b", status="run", result="suppressed"),
        case("b", "<ignored/>"),
        case("b", FAIL, status="disabled"),
        case("b", '<skipped type="todo"/>' + FAIL),
        case("b", '<skipped message="SKIP_RETURN_CODE=77"/>', "b", status="notrun"),
    ],
)
def test_a_test_that_did_not_run_is_left_out(other):
    report = suite(case("a"), other, tests=2)
    assert (results(report), faults(report)) == ({"shop::a": True}, [])
    assert read(report).remarks == ["Left out: 1 skipped test."]


def test_an_assumption_that_ant_lists_as_aborted_is_no_failure():
    report = suite(case("a"), case("b", '<aborted message="no network"/>'), tests=2, failures=0, skipped=0, aborted=1)
    assert (results(report), faults(report)) == ({"shop::a": True}, [])


def test_a_failure_needs_no_element_and_outweighs_a_skip():
    assert results(suite(case("a", status="failed"), case("b", SKIP + ERROR))) == {"shop::a": False, "shop::b": False}


def test_a_last_try_keeps_the_name_and_needs_no_other_element():
    report = suite(case("a", SKIP), case("a", FAIL), case("b", "<rerunFailure/>"))
    assert results(report) == {"shop::a": False, "shop::b": False}


def test_an_unknown_status_is_no_pass():
    report = suite(case("a", status="queued"))
    assert results(report) == {}
    assert faults(report) == [("“shop::a” has no result that is known: queued.", False, "shop::a")]


def jest_file(*cases, todos=1):
    totals = {"tests": 1 + len(cases) - todos, "failures": "".join(cases).count(FAIL)}
    return root(suite(jest("shop slow"), *cases, **totals), name="jest tests")


def test_jests_todo_is_known_by_the_totals():
    assert results(jest_file(jest("shop later", time=0))) == {"shop::slow": True}


def test_a_test_that_may_be_a_todo_is_no_pass_under_its_name(api, run_import):
    run_import(jest_file(jest("shop later", time=0), jest("shop quick", time=0)))
    found = sorted((each["task"] or "", "voided" if each["voided"] else each["success"]) for each in samples(api))
    assert found == [("", True), ("shop::later", "voided"), ("shop::quick", "voided"), ("shop::slow", True)]


def test_the_gate_says_nothing_false_of_the_tests_beside_a_todo(api, run_import):
    def gate(name, *cases, todos):
        run_import(jest_file(*cases, todos=todos), f"--run={name}")
        return api.read("runs/gate", run=name, against="first")

    quick = [jest(f"shop quick {n}", time=0) for n in range(7)]
    run_import(jest_file(jest("shop later", time=0), *quick), "--run=first")
    assert gate("no todo", *quick, todos=0)["answer"] == "passes"
    assert "Broke" not in gate("written", jest("shop later", FAIL), *quick, todos=0)["text"]
    broken = gate("broken", *(jest(f"shop quick {n}", FAIL) for n in range(7)), todos=0)
    assert broken["answer"] == "cannot tell"
    assert "More of its tests fail" in broken["text"]


PLAYWRIGHT = {"timestamp": "", "hostname": "webkit", "tests": 1, "failures": 0, "skipped": 0, "time": 1, "errors": 0}
KARMA = dict.fromkeys(["package", "timestamp", "id", "hostname", "tests", "errors", "failures", "time"], "")


@pytest.mark.parametrize(
    ("report", "domain", "name"),
    [
        (suite(case("test_up[A]", classname="tests.test_a"), name="pytest"), "tests.test_a", "test_up[A]"),
        (suite(case("test_up", classname="test"), name="pytest"), "test", "test_up"),
        (suite(case("adds", classname="a.CartTest$Empty"), name="a.CartTest"), "a.CartTest$Empty", "adds"),
        (suite(jest("shop adds")), "shop", "adds"),
        (suite(jest(" adds"), name="undefined"), "tests", "adds"),
        (suite(case("cart > adds", classname="a.test.ts"), name="a.test.ts"), "a.test.ts", "cart > adds"),
        (suite(case("shop when empty adds", classname="adds"), name="when empty"), "shop when empty", "adds"),
        (suite(case("adds", classname="shop adds")), "shop", "adds"),
        (suite(case("opens the shop")), "shop", "opens the shop"),
        (root(node("shop", node("cart", case("adds", classname="test")))), "shop", "cart > adds"),
        (root(case("adds", classname="test", file="/build/7/a.test.js")), "a.test.js", "adds"),
        (suite(GO, case("TestAdd/one", classname="x.test/shop")), "x.test/shop", "TestAdd/one"),
        (suite(case("adds", classname="adds", status="run"), name="(empty)"), "tests", "adds"),
        (suite(case("adds", classname="a.spec.ts"), name="a.spec.ts", **PLAYWRIGHT), "a.spec.ts", "[webkit] adds"),
        (suite(case("Cart adds", classname="Edge_9_1_(Linux).Cart"), name="Edge 9.1 (Linux)", **KARMA), "Cart", "adds"),
    ],
)
def test_the_suite_is_the_domain(report, domain, name):
    assert rows(report, "domain", "task") == [(domain, f"{domain}::{name}")]


@pytest.mark.parametrize(
    ("broken", "text", "failed"),
    [
        (suite(tests=3, errors=3), "counts 3 failures, but lists 0", True),
        (suite(case("a", FAIL), case("b"), tests=2, failures=2), "counts 2 failures, but lists 1", True),
        (suite(ERROR, tests=1, errors=1), "failed outside its tests: no", True),
        (suite("<failure>\nno room\nat all</failure>", case("a")), "failed outside its tests: no room", True),
        (suite(case("a"), tests=4), "counts 4 tests, but lists 1", False),
        (suite(case("a"), case("b"), tests=2, skipped=1), "counts 1 skipped test, but marks 0", False),
    ],
)
def test_a_suite_that_does_not_add_up_is_named_once(broken, text, failed):
    report = root(suite(case("a"), name="other"), suite(broken, name="outer", tests=1, errors=int(failed)))
    assert faults(report) == [(f"“shop” {text}.", failed, "shop")]


@pytest.mark.parametrize(
    ("report", "text"),
    [
        (root(suite(case("a"), tests=1), tests=3), "The report counts 3 tests, but lists 1."),
        (root(suite(case("a"), tests=1), name="Mocha Tests", tests=9), "The report counts 9 tests, but lists 1."),
        (root(suite(case("a")), errors=1), "The report counts 1 failure, but lists 0."),
        (suite('<property name="SuiteSucceeded" value="false"/>', case("a")), "“shop” failed outside its tests."),
        (suite(name="pytest", tests=2), "“pytest” counts 2 tests, but lists 0."),
        (suite(case("a"), '<testcase time="0"/>', name="pytest"), "The report is of a run that was interrupted."),
        (
            root(node("shop", case("a", classname="test")), "<!-- fail 1 --><!-- cancelled 0 -->"),
            "The report has a failure outside its tests.",
        ),
        (
            suite(case("a", '<skipped message="Unable to find executable"/>', "a", status="notrun")),
            "“shop::a” could not be run: Unable to find executable.",
        ),
        (
            suite(case("TestA", "<failure>panic: nil map\n\ngoroutine 7 [running]:</failure>")),
            "“shop” stopped before its end: panic: nil map.",
        ),
        (suite(GO, case("TestA", FAIL, time="-0.000000")), "“shop” stopped before its end: TestA never ended."),
        (
            suite(GO, case("TestMain", '<failure message="Failed">panic: no db\n\ngoroutine 1 [running]:</failure>')),
            "“shop” failed outside its tests: panic: no db.",
        ),
        (
            suite(case("a", '<error message="Forked Java VM exited abnormally. Please note the time"/>')),
            "“shop” stopped before its end: Forked Java VM exited abnormally.",
        ),
    ],
)
def test_other_signs_of_lost_tests(report, text):
    assert [each[0] for each in faults(report)] == [text]


@pytest.mark.parametrize(
    ("report", "crashed"),
    [
        (suite(case("tests.test_a", '<error message="collection failure"/>', ""), name="pytest"), "tests.test_a"),
        (suite(*(case("a.js", each, "Test suite failed to run") for each in (ERROR, FAIL))), "a.js"),
        (root(suite(case("a.js", FAIL, "a.js"), name="a.js"), name="vitest tests"), "a.js"),
        (suite(case('shop "before all" hook for "a"', FAIL, '"before all" hook for "a"')), "shop"),
        (root(case("/build/a.test.js", '<failure message="test failed"/>', "test")), "a.test.js"),
        (suite(GO, case("TestMain", FAIL, ""), tests=0), "shop"),
        (suite(case("[build failed]", ERROR)), "shop"),
        (suite(case("initializationError", FAIL)), "shop"),
        (suite(case("a.Cart", ERROR, "junit.framework.TestSuite"), name="a.Cart"), "a.Cart"),
        (suite(case("", ERROR)), "shop"),
        (suite(case("", FAIL, "")), "shop"),
        (suite(case("BeforeSuite", FAIL)), "shop"),
        (suite(case("setUpClass (a.Cart)", ERROR, "")), "a.Cart"),
    ],
)
def test_a_crash_that_is_listed_as_a_test_is_a_failure_and_a_fault(report, crashed):
    assert results(report) == {crashed: False}
    assert [each[1:] for each in faults(report)] == [(True, crashed)]


@pytest.mark.parametrize(
    "report",
    [
        root(suite(suite(case("a"), case("b", FAIL), tests=2, failures=1), case("c"), tests=3, failures=1), tests=3),
        root(node("shop", node("cart", case("a", FAIL)), tests=1), "<!-- fail 2 -->"),
        root(suite(case("a"), case("b", FAIL * 2), name="pytest", tests=9, failures=2), tests=9),
        root(suite(case("a"), hostname="tbd", tests=40)),
        root(suite(name="Root Suite", tests=1), suite(case("a"), tests=4), name="Mocha Tests", tests=5, skipped=2),
        root(suite(case("a"), tests=1), suite(name="no checks", tests=0), tests=2),
        suite(case("a"), tests=3, skipped=2),
        suite(case("a", FAIL), tests=1, failures=0, errors=1),
        suite(case("a", FAIL), tests=1, failures=1, errors=1),
        suite(case("a"), case("b"), tests=0),
        suite(case("a"), tests="", failures="many", errors="9" * 5000),
        suite(tests=0),
    ],
    ids=lambda report: report[:80],
)
def test_a_whole_report_has_no_fault_however_it_counts(report):
    assert faults(report) == []


def test_faults_are_masked_and_limited():
    token = "ghp_" + "a1B2" * 9
    short = (suite(name=f"s{number}", tests=1) for number in range(150))
    found = faults(root(*short, suite(f'<error message="refused {token}"/>')))
    assert (len(found), found[-1][1:]) == (101, (True, "shop"))
    assert token not in found[-1][0]


@pytest.mark.parametrize("escape", ["\x1b", "&#27;", "&#x1B;", "&#x1b;", "#x1B", "&amp;amp#27;"])
@pytest.mark.parametrize("piece", [64, 67, 71, 1000])
def test_colour_codes_and_control_characters_are_read(monkeypatch, escape, piece):
    monkeypatch.setattr(xml_stream, "_READ", piece)
    failure = f'<failure message="{escape}[1;31mred{escape}[0m &#233;">a\x07b&#0;&#xD83D;c&#10;d</failure>'
    report = suite(case("a", failure + "<system-out><![CDATA[]]\x08>\x00]]></system-out>"))
    assert rows(report, "failurePattern", "note") == [("red é", "abc\nd")]


def test_gos_failure_text_is_what_the_test_logged():
    failure = '<failure message="Failed">=== RUN TestA\n    a_test.go:9: got 2\n--- FAIL: TestA</failure>'
    assert rows(suite(case("TestA", failure)), "failurePattern") == [("got 2",)]


@pytest.mark.parametrize("time", ["2026-05-01T09:00:00 CET", "0001-01-01T00:00:00", "1970-01-01T00:00:00Z", "soon"])
def test_a_report_whose_time_is_of_no_use_counts_as_of_now(api, run_import, time):
    run_import(suite(case("a"), timestamp=time))
    assert [each["occurredAt"] > "2026-06" for each in samples(api)] == [True]


AT = "2026-05-01T09:00:00"
RERUN = suite(case("a"), case("a", "<failure><![CDATA[&#27;]]></failure>"), case("b"), name="pytest", timestamp=AT)
JEST = suite(jest("shop adds"), timestamp=AT)


def test_what_release_2_imported_keeps_its_ids(api, run_import):
    stored = [
        "shop::a,junit-d292bf1edd1c299dde1358d3-0,1",
        "shop::a,junit-d292bf1edd1c299dde1358d3-1,0",
        "shop::b,junit-d292bf1edd1c299dde1358d3-2,1",
    ]
    run_import("task,id,success\n" + "\n".join(stored), "--domain=shop", "--run=old")
    run_import(
        "task,id,success\nshop adds::shop adds,junit-7834f5b50cbbba4fc1402464-0,1", "--domain=shop adds", "--run=older"
    )
    Import.objects.update(stored_at=None)  # As release 2 left them.
    assert run_import(RERUN, "--run=old").startswith("Recorded 0 ")
    assert run_import(JEST, "--run=older").startswith("Recorded 0 ")
    assert len(samples(api)) == 4
