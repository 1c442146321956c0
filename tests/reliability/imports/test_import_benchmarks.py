import json

import pytest
from django.core.management import CommandError

from reliability.models import Import
from tests.api_cast import samples
from tests.reliability.imports.reports import faults, harbor_job, harbor_trial, swe_report, terminal_run, terminal_trial
from tests.reliability.imports.test_import_runs import by_task

TERMINAL = terminal_run(
    terminal_trial("sort", True, failure_mode="agent_timeout", total_input_tokens=10, total_output_tokens=2),
    terminal_trial("grep", False, failure_mode="unset", parser_results={"test_a": "passed", "test_b": "failed"}),
    terminal_trial("make", None, failure_mode="parse_error", total_input_tokens=0),
)
POLICY = [{"role": "system", "content": "# Airline Agent Policy\nBe kind."}]
TAU = [
    {"task_id": 0, "reward": 0.0, "info": {"error": "too long"}, "traj": [], "trial": 0},
    {"task_id": 1, "reward": 1.0, "info": {}, "traj": POLICY, "trial": 0},
]
SIMULATIONS = [
    {"id": "a", "task_id": "0", "reward_info": {"reward": 0.9999999}, "agent_cost": 0.25},
    {"id": "b", "task_id": "1", "reward_info": {"reward": 0.5, "reward_breakdown": {"DB": 0.0, "ACTION": 1.0}}},
    {"id": "c", "task_id": "2", "reward_info": None, "termination_reason": "max_steps", "agent_cost": 0.0},
    {"id": "d", "task_id": "3", "termination_reason": "infrastructure_error"},
]
TAU2 = {
    "timestamp": "2026-06-01T10:00:00",
    "info": {"num_trials": 1, "agent_info": {"llm": "small"}, "environment_info": {"domain_name": "retail"}},
    "tasks": [{"id": str(n)} for n in range(4)],
    "simulations": SIMULATIONS,
}
HEALTHY = [TERMINAL, harbor_job(), harbor_trial("sort", {"reward": 1}), swe_report(), TAU, TAU2]


def test_terminal_bench_counts_an_unscored_task_as_not_resolved(api, run_import):
    run_import(json.dumps(TERMINAL))
    assert by_task(api, "domain", "success", "voided", "failurePattern", "tokens") == {
        "sort": ("terminal-bench", True, False, None, 12),
        "grep": ("terminal-bench", False, False, "Failed: test_b", None),
        "make": ("terminal-bench", False, False, "parse_error", None),
    }


def test_a_harbor_job_names_its_trials_by_reward_and_by_exception(api, run_import):
    run_import(json.dumps(harbor_job()))
    assert by_task(api, "success", "voided") == {"sort": (True, False), "grep": (False, False), "make": (False, False)}
    assert set(by_task(api, "domain", "model").values()) == {("shell-jobs", "small")}
    assert run_import(json.dumps(harbor_trial("sort", {"reward": 1.0}))).startswith("Recorded 0 ")


@pytest.mark.parametrize("trial", [harbor_trial("a", None), harbor_trial("a", {"reward": 1}, reward_valid=False)])
def test_a_harbor_trial_with_no_valid_reward_failed(api, run_import, trial):
    run_import(json.dumps(trial))
    assert by_task(api, "success", "voided") == {"a": (False, False)}


def test_harbor_asks_which_of_several_rewards_decides(api, run_import):
    trial = json.dumps(harbor_trial("a", {"style": 0, "tests": 0.8}))
    with pytest.raises(CommandError, match=r"It has: verifier_result\.rewards\.style, verifier_result\.rewards\.tests"):
        run_import(trial)
    run_import(trial, "--column=success=verifier_result.rewards.tests", "--pass-mark=0.7")
    assert by_task(api, "success") == {"a": (True,)}


@pytest.mark.parametrize(
    "report",
    [
        swe_report(),
        {"resolved": ["a__b-1"], "generated": ["a__b-1", "a__b-2", "a__b-3"], "no_generation": ["a__b-4"]},
        {f"a__b-{n}": {"resolved": n == 1} for n in range(1, 5)},
    ],
)
def test_each_form_of_swe_bench_report_has_a_row_for_each_instance(api, run_import, report):
    run_import(json.dumps(report))
    assert by_task(api, "success", "voided") == {f"a__b-{n}": (n == 1, False) for n in range(1, 5)}
    assert samples(api)[0]["labels"] == {"repository": "a/b"}


def test_a_swe_bench_summary_of_successes_alone_is_no_measurement(run_import):
    with pytest.raises(CommandError, match="does not name the instances that failed"):
        run_import(json.dumps({"no_generation": [], "no_logs": [], "resolved": ["a__b-1"]}))


def test_tau_bench_takes_its_domain_from_the_policy(api, run_import):
    run_import(json.dumps(TAU))
    assert by_task(api, "domain", "success", "failurePattern", "held") == {
        "0": ("tau-airline", False, "too long", True),
        "1": ("tau-airline", True, None, False),
    }


def test_tau2_counts_as_its_own_metrics_do(api, run_import):
    run_import(json.dumps(TAU2))
    assert by_task(api, "success", "voided", "failurePattern", "cost") == {
        "0": (True, False, None, 0.25),
        "1": (False, False, "Failed: DB", None),
        "2": (False, False, "max_steps", None),
        "3": (False, True, "infrastructure_error", None),
    }
    assert set(by_task(api, "domain", "model").values()) == {("tau2-retail", "small")}


def test_a_tau2_run_saved_as_a_folder_is_read_from_its_index(api, run_import):
    index = [{"id": "a", "task_id": 0, "reward": 1.0}, {"id": "b", "task_id": 1, "reward": None}]
    run_import(json.dumps({"info": TAU2["info"], "simulation_index": index}))
    assert by_task(api, "success") == {"0": (True,), "1": (False,)}


@pytest.mark.parametrize("report", HEALTHY)
def test_a_whole_run_has_no_fault_and_counts_once_however_it_is_saved(run_import, report):
    assert faults(report) == []
    assert not run_import(json.dumps(report)).startswith("Recorded 0 ")
    assert run_import(json.dumps(report, indent=1).encode("utf-16")).startswith("Recorded 0 ")


@pytest.mark.parametrize(
    ("report", "fault"),
    [
        (TERMINAL | {"n_resolved": 2}, "count of resolved trials is 2, but it lists 1"),
        (TERMINAL | {"n_unresolved": 9.0}, "count of unresolved trials is 9, but it lists 2"),
        (terminal_run(terminal_trial("sort", True, tries=5)), "1 of the 5 results"),
        (harbor_job(planned=89), "3 of the 89 results"),
        (harbor_job(error="CancelledError"), "stopped before 2 of its results"),
        (swe_report(total_instances=500), "Only 4 of the 500 instances"),
        (swe_report(resolved_instances=3), "count of resolved instances is 3, but it lists 1"),
        ([*TAU, TAU[0] | {"trial": 1}], "3 of the 4 results"),
        (TAU2 | {"simulations": SIMULATIONS[:1]}, "1 of the 4 results"),
    ],
)
def test_a_run_that_does_not_add_up_has_a_fault(report, fault):
    [found] = faults(report)
    assert fault in found


@pytest.mark.parametrize(
    ("report", "options"), [(TAU, []), (harbor_trial("a", {"x": 1}), ["--column=success=verifier_result.rewards.x"])]
)
def test_a_file_that_was_once_imported_as_plain_rows_does_not_double(run_import, report, options):
    assert not run_import(json.dumps(report), "--domain=a", "--rows=.", *options).startswith("Recorded 0 ")
    Import.objects.update(stored_at=None)  # As release 2 left it.
    assert run_import(json.dumps(report), "--domain=a", *options).startswith("Recorded 0 ")
