import json

import pytest

from tests.api_cast import samples
from tests.reliability.imports.reports import as_bytes, as_eval, faults, inspect_log, scored
from tests.reliability.imports.test_import_runs import by_task

DOWN = {"pass": False, "reason": "The judge is away", "metadata": {"graderError": True}}
WRONG = {"pass": False, "reason": "wrong amount"}


def result(success, **more):
    return {"success": success, "provider": {"id": "echo"}, "testCase": {"description": "a"}} | more


def summary(*results, **stats):
    passed = sum(each["success"] for each in results)
    stats = {"successes": passed, "failures": len(results) - passed} | stats
    return {"version": 3, "timestamp": "2026-05-01T09:00:00.000Z", "results": results, "prompts": [{}], "stats": stats}


def not_started(**test):
    return {"failureReason": 2, "error": "Error: spawn ./judge ENOENT\n", "testCase": {"description": "a"} | test}


def graded(*checks):
    return {"failureReason": 1, "gradingResult": {"pass": False, "componentResults": checks}}


@pytest.mark.parametrize(
    ("rival", "models"),
    [
        (lambda name: {"provider": {"id": "file://agent.py", "label": name}}, ["long", "short"]),
        (lambda name: {"prompt": {"label": name}}, ["echo (long)", "echo (short)"]),
    ],
)
def test_promptfoos_labels_and_prompts_are_rivals(api, run_import, rival, models):
    run_import(json.dumps({"results": summary(result(True, **rival("long")), result(False, **rival("short")))}))
    assert {each["model"]: each["success"] for each in samples(api)} == dict(zip(models, [True, False], strict=True))


@pytest.mark.parametrize(
    ("row", "voided"),
    [
        (graded(DOWN, {"pass": True}), True),
        (graded({"pass": False, "componentResults": [DOWN]}, DOWN), True),
        (graded({"pass": False, "reason": "API error: 503 Service Unavailable"}), True),
        (graded(DOWN, WRONG), False),
        (graded({"pass": True}), False),  # It is under the test's threshold.
        ({"failureReason": 2.0, "error": "TypeError in a grader", "response": {"output": "hi"}}, True),
        ({"failureReason": 2, "error": "Error: away\n    at callGradingProvider.callContext (graders.js)"}, True),
        ({"failureReason": 2, "error": 'Error: Command failed: judge [] {} {"vars":{},"isGrading":true}\nno'}, True),
        ({"failureReason": 2, "error": 'Error: Command failed: agent Hi {} {"vars":{"isGrading":true}}\nno'}, False),
        (not_started(options={"provider": "exec:./judge -q"}), True),
        (not_started(**{"assert": [{"assert": [{"provider": {"id": "exec: './judge'"}}]}]}), True),
        (not_started(options={"provider": "exec:./judge2"}), False),
        (not_started(options={"provider": "exec:./judge"}, provider={"id": "exec:./judge"}), False),
        ({"failureReason": 2, "error": "API error: 429 Too Many Requests"}, True),
        ({"failureReason": 2, "error": "API error: 400 Bad Request"}, False),
        ({"failureReason": 2, "error": "Error running Python script: KeyError"}, False),
        ({"failureReason": 2, "error": "no plan", "response": {"error": "no plan", "output": ""}}, False),
    ],
)
def test_promptfoo_voids_only_what_is_not_the_agents_fault(api, run_import, row, voided):
    run_import(json.dumps({"results": summary(result(False, **row))}))
    assert by_task(api, "success", "voided") == {"a": (False, voided)}


@pytest.mark.parametrize("form", ["node", "version 2", "file with no time"])
def test_promptfoos_other_forms_keep_the_expected_answer_from_prompts(api, run_import, form):
    rows = [{"success": n == 0, "vars": {"n": n}, "error": 'Expected "Lisbon"' if n else None} for n in range(4)]
    whole = {name: each for name, each in summary(*rows).items() if form == "node" or name != "prompts"}
    content = {"results": whole | {"timestamp": None}} if form == "file with no time" else whole
    run_import(json.dumps(content))
    assert sorted(by_task(api, "success", "voided").values()) == [(False, False)] * 3 + [(True, False)]
    assert "promptfoo" in api.prompt()
    assert "Lisbon" not in api.prompt()
    assert faults(content) == []


@pytest.mark.parametrize("save", [as_bytes, as_eval])
def test_inspects_invalidated_samples_are_voided(api, run_import, save):
    run_import(save(inspect_log(scored("I") | {"invalidation": {"author": "jo"}}, scored("I"), invalidated=True)))
    assert by_task(api, "voided") == {"0": (True,), "1": (False,)}


def test_a_log_that_is_scored_later_ends_with_its_scores(api, run_import):
    run_import(as_bytes(inspect_log({}, {})))
    assert "No sample has a score" in run_import.notices
    run_import(as_bytes(inspect_log(scored("I"), scored("C"))))
    assert by_task(api, "success", "voided") == {"0": (False, False), "1": (True, False)}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (inspect_log(scored("C"), {"error": "died"}, results={"total_samples": 2, "completed_samples": 1}), ""),
        (inspect_log(scored("C"), results={"total_samples": 2, "early_stopping": {"early_stops": [{}]}}), ""),
        (inspect_log(scored("C"), results={"total_samples": 2}), "The run has 1 of the 2 results that were planned."),
        (as_eval(inspect_log(scored("C"), status="error")), "The eval's status is “error”, so samples may be missing."),
        (summary(result(True), result(False), failures=0, errors=1), ""),
        (summary(result(True), errors=2), "The file's count of failures and errors is 2, but it lists 0."),
        (summary(result(True), successes=5), "The file's count of passes is 5, but it lists 1."),
        (
            summary(result(False, error="Evaluation exceeded max duration of 5ms")),
            "The run was stopped before 1 of its results had ended.",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_checked_against_its_own_totals(content, expected):
    assert " ".join(faults(content)) == expected


def test_an_inspect_log_that_was_saved_without_its_samples_is_not_whole():
    assert faults(inspect_log(results={"total_samples": 3})) == ["The run has 0 of the 3 results that were planned."]
