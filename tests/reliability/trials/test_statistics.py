import random
from collections import Counter

import pytest

from bench.lessons import Telling, clustered, conclusion_of, drifting, overlapping, project_conclusion, steady
from reliability.trials.statistics import Result, stands_out, weigh


@pytest.mark.parametrize("work", [drifting, clustered, overlapping])
@pytest.mark.slow
def test_a_useless_lesson_is_seldom_called_helpful(work):
    conclusions = Counter(conclusion_of(str(seed), work)[0] for seed in range(100))
    assert max(conclusions["helps"], conclusions["hurts"]) <= 5


@pytest.mark.slow
@pytest.mark.parametrize(("gain", "conclusion"), [(0.15, "helps"), (-0.2, "hurts")])
def test_a_real_difference_is_found(gain, conclusion):
    assert {conclusion_of(str(seed), steady, gain)[0] for seed in range(20)} == {conclusion}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("telling", "least", "most"), [(Telling("", lints=0.1), 0, 5), (Telling(""), 0, 5), (Telling("", 0.5), 95, 100)]
)
def test_a_project_is_helped_by_fewer_mistakes_and_not_by_other_work(telling, least, most):
    assert least <= sum(project_conclusion(str(seed), telling)[0] == "helps" for seed in range(100)) <= most


@pytest.mark.parametrize("chance", [0.1, 0.5, 0.95])
def test_a_mistake_that_both_halves_make_alike_seldom_stands_out_however_often_it_is_asked(chance):
    def ever_stands_out(dice):
        some, of = [0, 0], [0, 0]
        for _ in range(150):
            of[half := dice.randrange(2)] += 1
            some[half] += dice.random() < chance
            if stands_out(some, of):
                return True
        return False

    assert sum(ever_stands_out(random.Random(seed)) for seed in range(200)) <= 10


def test_a_mistake_stands_out_by_its_share_of_each_half():
    assert [stands_out(some, (7, 7)) for some in ((0, 7), (7, 0), (1, 5))] == [True, True, False]
    assert not stands_out((90, 10), (900, 100))


def test_two_sessions_prove_nothing_however_long_they_are():
    assert weigh([Result("lucky", True, True), Result("unlucky", False, False)] * 5000).conclusion == "running"


def test_a_later_result_of_a_session_that_was_weighed_changes_nothing():
    dice = random.Random(1)
    results = [Result(str(n), n % 2 == 0, dice.random() < 0.7) for n in range(40)]
    late = [Result(str(n), n % 2 == 0, n % 2 == 0) for n in range(30)] * 10
    assert weigh(results + late) == weigh(results)
