import math
from statistics import stdev

import pytest

from bench import best
from reliability.comparing.lead import Attempt
from reliability.comparing.ranking import rank


def tasks(results, domain="work", prefix="task"):
    """A task for each word, with a try for each digit."""
    return [
        Attempt(domain, f"{prefix} {n}", "", digit == "1") for n, word in enumerate(results.split()) for digit in word
    ]


def loose(results, domain="work", session=""):
    return [Attempt(domain, "", session, digit == "1") for digit in results]


def test_shared_tasks_give_the_paired_t_interval():
    lead = rank({"a": tasks("1111 1111 1110 0000 1111 1100 " * 2), "b": tasks("0000 1111 1000 1110 1000 1100 " * 2)})
    differences = [1, 0, 0.5, -0.75, 0.75, 0] * 2
    assert lead.leads["b"] == (0.25, pytest.approx(2.201 * stdev(differences) / math.sqrt(12), 1e-3), 6, 2, "task")


def test_more_tries_at_the_same_few_tasks_prove_nothing():
    assert rank({"a": tasks(f"{'1' * 100} " * 3), "b": tasks(f"{'0' * 100} " * 3)}).best is None
    assert rank({"a": tasks("1 " * 8), "b": tasks("0 " * 8)}).best == "a"


def test_one_session_each_proves_nothing():
    assert rank({"a": loose("1" * 100, session="x"), "b": loose("0" * 100, session="y")}).best is None
    assert rank({"a": loose("1" * 100), "b": loose("0" * 100)}).best == "a"


def test_the_one_that_gets_the_hard_domain_can_still_be_best():
    strong = loose("10" * 150, "hard") + loose("1" * 60, "easy")
    weak = loose("10000" * 12, "hard") + loose("11110" * 60, "easy")
    assert sum(each.success for each in strong) < sum(each.success for each in weak)
    assert rank({"weak": weak, "strong": strong}).best == "strong"


def test_where_tasks_are_shared_the_others_do_not_count():
    shared = tasks("1 0 " * 10)
    ranking = rank({"a": shared + tasks("1 " * 60, prefix="easy"), "b": shared + tasks("0 " * 60, prefix="hard")})
    assert (ranking.best, ranking.leads["b"].size) == (None, 0)


def test_one_task_shared_by_chance_does_not_stand_for_the_domain():
    shared = tasks("1")
    assert rank({"a": shared + tasks("1 " * 60, prefix="x"), "b": shared + tasks("0 " * 60, prefix="y")}).best == "a"


def test_failures_that_are_spread_evenly_give_no_false_certainty():
    assert rank({"a": loose("1111111100" * 5), "b": loose("1111111000" * 5)}).best is None


def test_a_few_sessions_without_a_failure_do_not_beat_a_long_record():
    long = [each for n in range(100) for each in loose("01"[n % 7 > 0] * 10, session=f"b{n}")]
    lucky = [each for n in range(10) for each in loose("1" * 10, session=f"a{n}")]
    assert rank({"lucky": lucky, "long": long}).best is None


def test_the_best_has_to_beat_every_contender():
    rivals = {"poor": loose("10" * 80), "good": loose("1111111110" * 10)}
    assert rank(rivals).best == "good"
    assert rank(rivals | {"tried once": loose("1")}).best == "good"
    assert rank(rivals | {"close": loose("1111111110" * 9)}).best is None
    assert rank(rivals | {"elsewhere": loose("10" * 50, "other")}).best is None


@pytest.mark.slow
@pytest.mark.parametrize("named", [True, False])
def test_equal_rivals_whose_samples_cluster_seldom_get_a_best(named):
    found = [best.bests(each, [0.7, 0.7], samples=120, named=named, runs=400) for each in best.SCENARIOS]
    shares = [1 - each.count(None) / len(each) for each in found]
    assert sum(shares) / len(shares) <= 0.05
    assert max(shares) <= 0.08  # What 400 runs at a true 5% can show.


@pytest.mark.slow
@pytest.mark.parametrize("named", [True, False])
def test_more_rivals_bring_no_more_false_bests(named):
    assert best.bests(best.sessions, [0.7] * 6, samples=120, named=named, runs=100).count(None) >= 95


@pytest.mark.slow
@pytest.mark.parametrize("named", [True, False])
def test_a_truly_better_rival_is_found(named):
    for scenario in best.SCENARIOS:
        assert best.bests(scenario, [0.6, 0.9], samples=400, named=named, runs=10).count("1") >= 8, scenario
