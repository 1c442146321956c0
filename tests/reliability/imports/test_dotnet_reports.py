"""The reports of NUnit, xUnit.net and `dotnet test`."""

import pytest

from tests.api_cast import samples
from tests.reliability.imports.test_junit_reports import faults, results

FAILURE = "<failure><message>Expected 3</message><stack-trace>at Cart.cs</stack-trace></failure>"
NUNIT_3 = f"""<test-run result="Failed" total="4" failed="1" skipped="1" start-time="2026-05-01 09:00:00Z">
<test-suite type="Assembly" fullname="C:/b/Shop.dll" result="Failed" site="Child"><environment machine-name="ci"/>
<failure><message>A child failed</message></failure>
<test-suite type="TestFixture" name="Cart" fullname="Shop.Cart" result="Failed" site="Child" total="4" failed="1">
<test-case name="Adds(1.5)" fullname="Shop.Cart.Adds(1.5)" result="Passed" duration="1.5"/>
<test-case name="Sums" fullname="Shop.Cart.Sums" result="Failed" label="Error">{FAILURE}</test-case>
<test-case name="Later" fullname="Shop.Cart.Later" result="Skipped"><reason><message>no</message></reason></test-case>
<test-case name="Maybe" fullname="Shop.Cart.Maybe" result="Inconclusive"/>
</test-suite></test-suite></test-run>"""
NUNIT_2 = f"""<test-results total="2" failures="1" not-run="1" date="2026-05-01" time="09:00:00">
<environment machine-name="ci"/><test-suite name="Cart" success="False"><results>
<test-suite name="Adds"><results>
<test-case name="Shop.Cart.Adds(1.5)" executed="True" success="True" time="1,500"/></results></test-suite>
<test-case name="Shop.Cart.Sums" executed="True" result="Failure" success="False">{FAILURE}</test-case>
<test-case name="Shop.Cart.Later" executed="False"/>
</results></test-suite></test-results>"""
XUNIT = f"""<assemblies computer="ci">
<assembly name="/b/Shop.dll" run-date="2026-05-01" run-time="09:00:00" total="4" failed="1" errors="0"><errors/>
<collection name="Test collection for Shop.Cart" total="4" failed="1">
<test name="Shop.Cart.Adds(1.5)" type="Shop.Cart" result="Pass" time="1.5"/>
<test name="Shop.Cart.Sums" type="Shop.Cart" result="Fail">{FAILURE}</test>
<test name="Shop.Cart.Later" type="Shop.Cart" result="Skip"/><test name="Rare" type="Shop.Cart" result="NotRun"/>
</collection></assembly></assemblies>"""
TRX = """<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">
<Times start="2026-05-01T11:00:00.0000000+02:00"/><Results>
<UnitTestResult testId="1" testName="Adds" computerName="ci" outcome="Passed"><InnerResults>
<UnitTestResult testId="1" testName="Adds(1.5)" computerName="ci" outcome="Passed" duration="00:00:01.5000000"/>
</InnerResults></UnitTestResult>
<UnitTestResult testId="2" testName="Shop.Cart.Sums" computerName="ci" outcome="Failed"><Output><ErrorInfo>
<Message>Expected 3</Message><StackTrace>at Cart.cs</StackTrace></ErrorInfo>
<TextMessages><Message>noise</Message></TextMessages></Output></UnitTestResult>
<UnitTestResult testId="3" testName="Later" outcome="NotExecuted"/>
</Results><TestDefinitions>
<UnitTest id="1"><TestMethod className="Shop.Cart, Shop, Version=1.0"/></UnitTest>
<UnitTest id="2"><TestMethod className="Shop.Cart"/></UnitTest>
</TestDefinitions><ResultSummary outcome="Failed"><Counters total="4" failed="1" error="0"/>
<RunInfos><RunInfo outcome="Error"><Text>Sums [FAIL]</Text></RunInfo></RunInfos></ResultSummary></TestRun>"""
EACH = pytest.mark.parametrize("report", [NUNIT_3, NUNIT_2, XUNIT, TRX], ids=["NUnit 3", "NUnit 2", "xUnit", "TRX"])


@EACH
def test_each_format_gives_the_same_run(api, run_import, report):
    assert [run_import(report, "--time-zone=UTC")[:10] for _ in range(2)] == ["Recorded 2", "Recorded 0"]
    stored = samples(api)
    assert {
        each["task"]: (each["success"], each["seconds"], each["failurePattern"], each["note"]) for each in stored
    } == {
        "Shop.Cart::Adds(1.5)": (True, 1.5, None, None),
        "Shop.Cart::Sums": (False, None, "Expected 3", "at Cart.cs"),
    }
    assert {(each["domain"], each["host"], each["occurredAt"]) for each in stored} == {
        ("Shop.Cart", "ci", "2026-05-01T09:00:00Z")
    }
    assert faults(report) == []


@EACH
def test_each_format_is_checked_against_its_totals(report):
    [(text, failed, _)] = faults(report.replace('total="', 'total="1'))
    assert (" tests, but lists " in text, failed) == (True, False)


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (
            NUNIT_3.replace('site="Child" total', 'site="TearDown" total'),
            ("“Shop.Cart” failed outside its tests.", True, "Shop.Cart"),
        ),
        (
            f'<test-run><test-suite name="/b/Shop.dll" result="Failed">{FAILURE}</test-suite></test-run>',
            ("“Shop.dll” failed outside its tests: Expected 3.", True, "Shop.dll"),
        ),
        (
            XUNIT.replace('errors="0"><errors/>', f'errors="1"><errors><error type="fatal">{FAILURE}</error></errors>'),
            ("“Shop.dll” failed outside its tests: Expected 3.", True, "Shop.dll"),
        ),
        (
            TRX.replace("Sums [FAIL]", "The active test run was aborted."),
            ("The report has a failure outside its tests: The active test run was aborted.", True, ""),
        ),
        (
            '<TestRun><ResultSummary outcome="Failed"><Counters total="0"/></ResultSummary></TestRun>',
            ("The report has a failure outside its tests.", True, ""),
        ),
    ],
    ids=["teardown", "unloaded", "cleanup", "aborted", "empty"],
)
def test_a_crash_is_a_fault(report, expected):
    assert faults(report) == [expected]


def test_a_test_that_fails_although_its_rows_pass_is_a_failure():
    report = TRX.replace('outcome="Passed"><Inner', 'outcome="Timeout"><Inner')
    assert results(report) == {"Shop.Cart::Adds(1.5)": True, "Shop.Cart::Adds": False, "Shop.Cart::Sums": False}


def test_a_failed_cleanup_that_is_listed_as_a_test_is_a_crash():
    report = TRX.replace('"Shop.Cart.Sums"', '"[Test Class Cleanup Failure (Shop.Cart)]"')
    assert faults(report) == [("“Shop.Cart” failed outside its tests: Expected 3.", True, "Shop.Cart")]


def test_a_test_of_nunit_2_may_say_only_that_it_ran():
    report = NUNIT_2.replace(' success="True"', "").replace(' result="Failure" success="False"', "")
    assert (results(report), faults(report)) == (results(NUNIT_2), [])
