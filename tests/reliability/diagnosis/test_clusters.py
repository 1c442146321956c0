from datetime import UTC
from random import Random

import pytest

from bench.diagnosis import measure
from bench.histories import START, STEP
from bench.work import CLUSTERED, sessions
from reliability.diagnosis.findings import Observation
from reliability.diagnosis.search import diagnose
from reliability.scoring.clustering import Origin
from reliability.scoring.evidence import Evidence, verdict_on


def kinds(results_and_tasks):
    samples = [
        Observation(START + n * STEP, success, "", "", frozenset(), origin=Origin(task))
        for n, (success, task) in enumerate(results_and_tasks)
    ]
    return [finding.kind for finding in diagnose(samples, zone=UTC)]


@pytest.mark.slow
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("work", CLUSTERED)
def test_clusters_seldom_pass_for_a_cause(work, named):
    assert measure(runs=100, seed=7, rate=0.6, work=work, named=named)["else"] <= 0.08


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["host", "capability"])
def test_a_cause_shows_through_clusters(cause):
    assert measure(cause, runs=30, seed=7, work=sessions, size=1000)["first"] >= 0.85


@pytest.mark.slow
def test_forty_sessions_are_enough_to_find_a_bad_host():
    history = {"runs": 100, "seed": 7, "work": sessions, "rate": 0.8}
    assert measure("host", planted_rate=0.32, **history)["first"] >= 0.9
    assert measure(**history)["else"] <= 0.03


def test_one_task_that_is_retried_in_vain_is_no_drop_but_as_many_tasks_are():
    steady = [(n % 11 != 5, f"task-{n % 20}") for n in range(300)]
    assert kinds([*steady, *[(False, "stuck")] * 30]) == []
    assert kinds([*steady, *[(False, f"new-{n}") for n in range(30)]]) == ["drop"]


def test_a_shift_to_harder_tasks_is_no_drop_but_the_same_tasks_doing_worse_is():
    random = Random(7)

    def work(count, hard_share, toll=1.0):
        for _ in range(count):
            hard = random.random() < hard_share
            yield random.random() < toll * (0.5 if hard else 0.95), f"{hard}-{random.randrange(20)}"

    assert kinds([*work(500, 0.2), *work(500, 0.8)]) == []
    assert kinds([*work(500, 0.2), *work(500, 0.2, toll=0.7)]) == ["drop"]


@pytest.mark.parametrize("named", [True, False])
def test_the_interval_holds_the_true_rate_when_tasks_have_five_tries(named):
    random, held = Random(7), 0
    for _ in range(200):
        tries = [(chance, task) for task in range(20) for chance in [random.betavariate(0.4, 0.27)] * 5]
        origins = [Origin(str(task)) for _, task in tries] if named else []
        evidence = Evidence.of([random.random() < chance for chance, _ in tries], origins)
        held += evidence.low <= 0.597 <= evidence.high
    assert held >= 180  # Counted as independent, about 140.


def test_one_clear_step_does_not_widen_the_interval():
    assert Evidence.of([True] * 60 + [False] * 40).low == Evidence(100, 60).low


def test_retries_of_one_task_confirm_nothing():
    assert verdict_on([False] * 12, weak=True).kind == "confirmed"
    assert verdict_on([False] * 12, weak=True, origins=[Origin("stuck")] * 12).kind == "unclear"
    results, tasks = [True] * 93 + [False] * 7, [*map(str, range(93)), *["stuck"] * 7]
    assert verdict_on([False, *results[1:]], weak=True, origins=[Origin(task) for task in tasks]).kind == "unclear"


def test_the_samples_of_one_session_are_worth_fewer_than_they_number():
    """The sessions run side by side, so only their names can show that they go together."""
    results = [n % 5 < 2 for n in range(20)]
    assert Evidence.of(results).worth == 20
    assert Evidence.of(results, [Origin(session=f"s{n % 5}") for n in range(20)]).worth <= 7
