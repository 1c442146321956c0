"""Eval files, written here in the tools' shapes. tests/tools runs the tools themselves."""

import io
import json
import zipfile

import pytest
from django.core.management import CommandError

from reliability.imports.formats import archives, json_stream, workbooks
from reliability.imports.importing import import_outcomes, undo_import
from reliability.imports.jobs import work_on_imports
from reliability.imports.options import ImportOptions
from reliability.models import Import
from tests.api_cast import samples, state
from tests.cast import Api
from tests.reliability.imports.test_import_columns import workbook

HEADER = {
    "status": "success",
    "eval": {"task": "sums", "model": "small", "eval_id": "E1", "created": "2026-05-01T09:00:00Z"},
}
JUNIT = """<?xml version="1.0" encoding="utf-8"?>
<testsuites><testsuite name="outer" timestamp="2026-05-01T09:00:00" hostname="runner-7">
  <properties><property name="model" value="small"/></properties>
  <testsuite name="inner">
    <testcase classname="sums" name="é"/>
    <testcase classname="sums" name="skipped"><skipped/></testcase>
    <testcase classname="sums" name="wrong"><failure message="expected 42&#10;got 41">trace</failure></testcase>
    <testcase name="unloaded"><error>ImportError: x</error><system-out>noise</system-out></testcase>
  </testsuite>
</testsuite></testsuites>"""


def inspect_log(*scores, **header):
    listed = [
        {"id": n, "epoch": 1, "scores": {k: {"value": v} for k, v in each.items()}} for n, each in enumerate(scores)
    ]
    return json.dumps({"samples": listed} | HEADER | header)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def by_task(api, *names):
    return {each["task"]: tuple(each[name] for name in names) for each in samples(api)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_junit_report_is_a_run(api, run_import, encoding):
    run_import(JUNIT.encode(encoding), "--time-zone=Europe/Berlin")
    assert by_task(api, "domain", "success", "failurePattern", "note") == {
        "sums::é": ("sums", True, None, None),
        "sums::wrong": ("sums", False, "expected 42", "trace"),
        "inner::unloaded": ("inner", False, "ImportError: x", "ImportError: x"),
    }
    assert set(by_task(api, "host", "model", "occurredAt").values()) == {("runner-7", "small", "2026-05-01T07:00:00Z")}
    assert run_import(JUNIT, "--run=another name").startswith("Recorded 0 ")
    assert "stays out of this run" in run_import.notices


def test_equal_reports_with_no_time_are_told_apart_by_their_runs(run_import):
    report = '<testsuite><testcase classname="a" name="b"/></testsuite>'
    assert [run_import(report, f"--run={name}")[:10] for name in "aba"] == ["Recorded 1", "Recorded 1", "Recorded 0"]


def test_failure_text_shows_on_pages_and_reaches_no_prompt_until_approved(api, reviewer, run_import):
    run_import(JUNIT)
    domain = api.domain("sums")

    def told(api):
        replies = [api.prompt(), api.read("self-model"), api.record("sums"), api.send("context", parts=True)]
        return ["expected 42" in str(reply) for reply in replies]

    assert told(api) == [False] * 4
    assert "Awaits approval" in reviewer.get(domain.get_absolute_url()).text
    for extension in ("csv", "jsonl"):
        exported = reviewer.get(f"{domain.get_absolute_url()}samples.{extension}").getvalue()
        import_outcomes(agent=extension, file=io.BytesIO(exported), reporter="test", options=ImportOptions())
        assert told(Api(extension)) == [False] * 4
    for _ in range(2):
        reviewer.post(f"{domain.get_absolute_url()}lessons/approve/?lesson={domain.lessons.get().pk}", {"why": "safe"})
    assert told(api) == [True] * 4
    assert [entry.action for entry in domain.log.all()] == ["Approved “expected 42” for the prompt"]


@pytest.mark.parametrize("first", ["agent", "file"])
def test_what_the_agent_reports_itself_is_told_as_ever(api, run_import, first):
    steps = [lambda: api.record("sums", failurePattern="expected 42"), lambda: run_import(JUNIT)]
    for step in steps if first == "agent" else steps[::-1]:
        step()
    assert state(api, "sums")["knownFailurePatterns"] == ["expected 42"]


def test_inspects_grades_count_as_inspect_counts_them(api, run_import):
    log = inspect_log(*({"match": each} for each in ["C", "I", "N", "P", float("nan")]), {})
    with pytest.raises(CommandError, match=r"Sample 4, .* --pass-mark"):
        run_import(log)
    run_import(log, "--pass-mark=0.5")
    results = [each for _, each in sorted(by_task(api, "success", "voided").items())]
    assert results == [(True, False), (False, False), (False, False), (True, False), (False, True), (False, True)]


def test_each_of_several_scorers_can_have_its_own_domain(api, run_import):
    log = inspect_log({"a.b": "C", "rubric": {"tone": "I"}})
    with pytest.raises(CommandError, match=r"It has: scores\.a\.b\.value, scores\.rubric\.value\.tone\. Add --column"):
        run_import(log)
    for domain, source in (("right", "scores.a.b.value"), ("tone", "scores.rubric.value.tone")):
        run_import(log, f"--column=success={source}", f"--domain={domain}")
    assert [(each["domain"], each["success"]) for each in samples(api)] == [("right", True), ("tone", False)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_run_has_one_time_and_scores_near_its_rate_in_any_order(api, run_import, order):
    rows = [
        f"{domain},{n < passed},2026-05-01 09:{n:02}\n" for domain, passed in (("a", 48), ("b", 15)) for n in range(60)
    ]
    run_import("domain,success,date\n" + "".join(rows[::order]), "--run=nightly")
    assert [state(api, name)["reliabilityScore"] for name in "ab"] == pytest.approx([0.8, 0.25], abs=0.04)
    assert {each["occurredAt"] for each in samples(api)} == {"2026-05-01T09:59:00Z"}


def test_a_table_may_use_the_same_ids_in_each_run(api, run_import):
    content = "id,run,domain,success\n" + "".join(f"case-{n},{run},a,{n < 8}\n" for run in "yx" for n in range(10))
    assert [run_import(content)[:11] for _ in range(2)] == ["Recorded 20", "Recorded 0 "]
    assert [each["run"] for each in samples(api)] == ["y"] * 10 + ["x"] * 10
    assert samples(api)[9]["success"]
    assert run_import("id,domain,success\ncase-0,a,0", "--run=z").startswith("Recorded 1 ")


def undo(name):
    undo_import(job=Import.objects.get(preview__run=name), by="reviewer")
    work_on_imports()


def test_a_runs_ids_stay_its_own_when_the_run_that_had_them_first_is_undone(run_import):
    for name in "ab":
        run_import("id,domain,success\n1,a,1", f"--run={name}")
    undo("a")
    assert run_import("id,domain,success\n1,a,1", "--run=b").startswith("Recorded 0 ")


def test_a_retried_eval_cannot_be_stored_as_half_a_run(api, run_import):
    run_import(inspect_log({"a": "I"}), "--run=first")
    retried = inspect_log({"a": "I"}, {"a": "C"})
    with pytest.raises(CommandError, match="Sample 1 is already stored in the run “first”"):
        run_import(retried, "--run=second")
    assert run_import(retried, "--run=first").startswith("Recorded 1 ")


def test_a_second_scorer_replaces_the_first_in_the_same_domain(api, run_import):
    log = inspect_log({"a": "C", "b": "I"})
    run_import(log, "--column=success=scores.a.value")
    assert run_import(log, "--column=success=Scores.a.value").startswith("Recorded 0 ")
    assert "It replaces 1 earlier result" in run_import(log, "--column=success=scores.b.value")
    assert [each["success"] for each in samples(api, voided="false")] == [False]


def test_undoing_what_vouched_for_a_tools_text_holds_it_again(api, run_import):
    run_import(JUNIT)
    run_import("domain,success,failurePattern\nsums,0,expected 42", "--run=sheet")
    assert "expected 42" in api.prompt()
    undo("sheet")
    assert "expected 42" not in api.prompt()


ENTITIES = '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "ee">]><testsuite>&e;</testsuite>'


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (ENTITIES, "XML that declares entities"),
        (ENTITIES.replace('"ee"', 'SYSTEM "absent.txt"'), "XML that declares entities"),
        ("<testsuite>" * 101, "nested more than 100 deep"),
        (f'<testsuite name="{"x" * 5_000_000}"/>', "one tag can be 4 MB at most"),
        ("domain,success\na,1" + "," * 20_000, "Line 2: a row can have 16,384 cells at most"),
        (json.dumps(HEADER | {"samples": [{}]}), "Sample 1: it has no id"),
        ('{"testIdx": 0, "promptIdx": 0, "success": true}', "Use --output FILE.json"),
        (inspect_log({"a\0": "C", "b": "C"}), "It has: scores.a.value, scores.b.value"),
        (JUNIT[:-20], "Line 10: not valid XML"),
        ('<?xml version="1.0"?><html/>', "or TRX report: it starts with <html>"),
        ("[" * 100_000, "nested too deeply"),
        ('{"a":' * 100_000, "nested too deeply"),
        (f'[{{"domain": "a", "success": 1, "note": "{"x" * 300_000}"}}]', "one record can be"),
        ('[{"domain": "a", "success": 1},\n 5]', "Item 2 (line 2): each item of the list must be a JSON object"),
        ('[{"domain": "a", "success": 1}', "Line 1, column 31: not valid JSON"),
        ('[{"domain": "a", "success": 1}] [{}]', "more after the end of the list"),
        (inspect_log({"a": "C"}) * 2, "more than one run"),
        (
            inspect_log({"a": "C"}, {"a": "great"}),
            "Sample 2, column scores.a.value: what does each",
        ),
        (zipped({"header.json": json.dumps(HEADER), "summaries.json": " " * 2_000_000}), "unpacks to more than"),
        (zipped({"xl/workbook.xml": "<a/>", "filler": " " * 2_000_000}), "unpacks to more than"),
        (zipped({"xl/workbook.xml": "<a/>"}, zipfile.ZIP_BZIP2), "packed in an unusual way"),
        (zipped({"xl/workbook.xml": ENTITIES}), "XML that declares entities"),
        (zipped({"xl/workbook.xml": "<a/>"}), "workbook is damaged"),
        (workbook(a=[["domain", "success"], *[["a", 1]] * 1000]), "about a million cells"),
        (zipped({"_journal/start.json": "{}"}), "has not ended"),
        (zipped({"results.csv": "domain,success"}), "No results were found"),
        (b"\x1f\x8b\x08", "gzipped"),
        (b"\xd0\xcf\x11\xe0\xa1", "old Excel file"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_file_that_is_broken_or_past_a_limit_is_refused_by_name(api, run_import, monkeypatch, content, complaint):
    monkeypatch.setattr(archives, "MAX_UNPACKED", 1_000_000)
    monkeypatch.setattr(json_stream, "MAX_RECORD", 250_000)
    monkeypatch.setattr(workbooks, "MAX_ELEMENTS", 2000)
    with pytest.raises(CommandError) as refused:
        run_import(content)
    assert complaint in str(refused.value)
    assert samples(api) == []
