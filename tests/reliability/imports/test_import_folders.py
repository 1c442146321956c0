import json

import pytest
from django.core.management import CommandError

from reliability.imports.formats import archives
from tests.api_cast import samples
from tests.reliability.imports.reports import (
    as_eval,
    faults,
    folder,
    harbor_job,
    harbor_trial,
    inspect_log,
    junit,
    scored,
    swe_report,
    terminal_run,
    terminal_trial,
)
from tests.reliability.imports.test_import_runs import by_task

NO_RESULTS = {
    "pom.xml": '<?xml version="1.0"?><project/>',
    "coverage-report.xml": '<?xml version="1.0"?><coverage/>',
    "tsconfig.json": '{"strict": true, /* a comment */}',
    "trajectory.json": {"steps": [{"source": "user"}], "tools": [{"name": "ls"}]},
    ".last-run.json": {"status": "passed"},
    "requests.csv": "url,status\n/,200\n/a,404",
    "shot.png": b"\x89PNG",
    "trace.zip": folder({"0.trace": "{}"}),
}


def test_files_of_any_format_are_one_run(api, run_import):
    content = folder(
        {
            "a/report.xml": junit("cart", "total").encode("utf-16"),
            "b.eval": as_eval(inspect_log(scored("C"))),
            "c.json": inspect_log(scored("I", scorer="judge"), task="desk"),
            "d.csv": "domain,success,task\nsheet,1,t",
            "artifact.zip": folder({"report.xml": junit("inner")}),
            "__MACOSX/._b.eval": b"\0\5",
        }
        | NO_RESULTS
    )
    assert run_import(content).startswith("Recorded 6 ")
    assert "Passed over 8 other files: " in run_import.notices
    assert sorted(each["domain"] for each in samples(api) if each["success"]) == ["cart", "inner", "sheet", "sums"]
    assert len({each["run"] for each in samples(api)} - {None}) == 1
    assert faults(content) == []
    assert run_import(content).startswith("Recorded 0 ")


def test_each_table_has_its_own_columns(api, run_import):
    run_import(folder({"a.csv": "test,passed\nx,yes", "b.jsonl": '{"task_id": "y", "reward": 0}'}), "--domain=a")
    assert by_task(api, "success") == {"x": (True,), "y": (False,)}
    assert len({each["run"] for each in samples(api)} - {None}) == 1


def test_a_file_of_one_outcome_is_not_passed_over_for_having_a_list(run_import):
    content = folder({"a.json": {"passed": True, "errors": []}, "b.json": {"passed": False, "errors": [{"line": 1}]}})
    with pytest.raises(CommandError, match=r"^b\.json: which list has the results"):
        run_import(content, "--domain=a")
    run_import(content, "--domain=a", "--rows=.")
    assert "1 passed, 1 failed" in run_import.notices


def test_one_table_in_a_zip_keeps_its_own_times(api, run_import):
    run_import(folder({"a.csv": "domain,success,date\na,1,2026-03-14\na,0,2026-03-15"}))
    assert [(each["occurredAt"][:10], each["run"]) for each in samples(api)] == [
        ("2026-03-14", None),
        ("2026-03-15", None),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.xml", junit("b")[:-9]),
        ("b.xml", ""),
        ("b.json", json.dumps(swe_report())[:90]),
        ("results.json", '{"id": "r'),
        ("b.eval", as_eval(inspect_log(scored("C")))[:50]),
        ("b.eval", folder({"_journal/start.json": {}})),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_a_broken_report_is_a_fault_or_if_it_was_named_an_error(api, run_import, name, content):
    members = {"a.xml": junit("a"), name: content}
    [fault] = faults(folder(members))
    assert fault.startswith(f"A report could not be read. {name}: ")
    with pytest.raises(CommandError, match=f"^{name}: "):
        run_import(folder(members, named=[name]))
    assert samples(api) == []


@pytest.mark.parametrize(
    ("members", "complaint"),
    [
        ({"a.xml": junit("a"), "pom.xml": NO_RESULTS["pom.xml"]}, "^pom.xml: "),
        ({"a.csv": "domain,success\na,1", "b.csv": "domain,success\n,1"}, "^b.csv, line 2"),
        ({"a.csv": "domain,success\na,1", "b.csv": "domain,colour\na,red"}, "^b.csv: Which column has the result"),
    ],
)
def test_a_refusal_names_its_file(run_import, members, complaint):
    with pytest.raises(CommandError, match=complaint):
        run_import(folder(members, named=members))


def test_a_folder_with_no_results_says_what_it_has(run_import):
    with pytest.raises(CommandError, match=r"No results were found\. Passed over 1 other file: notes\.md\."):
        run_import(folder({"notes.md": "hello"}))


def test_a_terminal_bench_folder_counts_each_trial_once_and_knows_its_plan(api, run_import):
    trials = [terminal_trial("sort", True), terminal_trial("grep", None)]
    members = {f"run/{each['task_id']}/1/results.json": each for each in trials} | {
        "run/results.json": terminal_run(*trials),
        "run/run_metadata.json": {"dataset_size": 3, "model_name": "small"},
    }
    run_import(folder(members))
    assert sorted((each["task"], each["model"]) for each in samples(api)) == [("grep", "small"), ("sort", "small")]
    assert "Not counted twice: 2 files" in run_import.notices
    assert faults(folder(members)) == ["run/results.json: The run has 2 of the 3 results that were planned."]


def test_a_harbor_folder_prefers_each_trials_own_file_and_leaves_the_agents_files_alone(api, run_import):
    content = folder(
        {
            "result.json": harbor_job(),
            "sort__a1/result.json": harbor_trial("sort", {"reward": 1.0}, agent_result={"cost_usd": 0.5}),
            "sort__a1/artifacts/junit.xml": junit("the agent's own"),
            "sort__a1/agent/trajectory.json": "",
        }
    )
    assert run_import(content).startswith("Recorded 3 outcomes; 0 duplicates")
    assert by_task(api, "cost", "run") == {
        task: (cost, "harbor job1") for task, cost in [("sort", 0.5), ("grep", None), ("make", None)]
    }
    assert faults(content) == []


def test_swe_benchs_instances_count_only_without_their_summary(run_import):
    logs = {f"logs/{n}/report.json": {"a__b-1": {"resolved": True}} for n in "xy"}
    assert run_import(folder(logs | {"small.run1.json": swe_report()})).startswith("Recorded 4 ")
    assert run_import(folder(logs), agent="other").startswith("Recorded 2 ")


def test_ants_summary_counts_only_without_its_suites(run_import):
    summary = {"TESTS-TestSuites.xml": f"<testsuites>{junit('a')}{junit('b')}</testsuites>"}
    assert run_import(folder(summary | {f"TEST-{n}.xml": junit(n) for n in "ab"})).startswith("Recorded 2 ")
    assert run_import(folder(summary), agent="other").startswith("Recorded 2 ")


def test_a_retried_eval_replaces_the_log_that_failed(api, run_import):
    first = inspect_log(scored("C"), {"uuid": "lost", "error": "died"}, status="error")
    content = folder({"b.json": first, "a.json": inspect_log(scored("C"), scored("I"), created="2026-05-01T10:00:00Z")})
    assert run_import(content).startswith("Recorded 2 outcomes; 0 duplicates")
    assert faults(content) == []


def test_zips_within_a_zip_share_its_limits(run_import, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED", 100_000)
    inner = folder({"a.xml": junit("a") + " " * 60_000})
    with pytest.raises(CommandError, match="unpacks to more than"):
        run_import(folder({"a.zip": inner, "b.zip": inner}))
    with pytest.raises(CommandError, match="inside too many others"):
        run_import(folder({"a.zip": folder({"b.zip": folder({"c.zip": inner}, ["c.zip"])}, ["b.zip"])}, ["a.zip"]))


def test_a_report_from_a_build_cache_counts_in_each_named_run(api, run_import):
    cached = junit("cart").replace("<testsuite ", '<testsuite timestamp="2026-05-01T09:00:00Z" ')
    for name, failing in (("one", ()), ("two", ("total",)), ("two", ("total",))):
        run_import(folder({"a.xml": cached, "b.xml": junit("desk", *failing)}), f"--run={name}")
    assert {each["name"]: each["samples"] for each in api.read("runs")["items"]} == {"one": 2, "two": 3}


@pytest.mark.parametrize("surefires", [{}, {"TEST-TestSuite.xml": junit("cart", "total")}])
def test_testngs_copies_of_a_report_count_once(run_import, surefires):
    copies = {
        "testng-results.xml": '<?xml version="1.0"?><testng-results/>',
        "junitreports/TEST-cart.xml": junit("cart", "total").replace("<testsuite ", '<testsuite hostname="a" '),
        "Suite/Test.xml": junit("cart", "total").replace("<testsuite ", '<testsuite hostname="b" '),
    }
    assert run_import(folder(copies | surefires)).startswith("Recorded 2 ")
