import random
from collections import Counter

import pytest

from bench.lessons import clustered, conclusion_of, drifting, overlapping, steady
from reliability.trials.statistics import Result, weigh


@pytest.mark.parametrize("work", [drifting, clustered, overlapping])
@pytest.mark.slow
def test_a_useless_lesson_is_seldom_called_helpful(work):
    conclusions = Counter(conclusion_of(str(seed), work)[0] for seed in range(100))
    assert max(conclusions["helps"], conclusions["hurts"]) <= 5


@pytest.mark.slow
@pytest.mark.parametrize(("gain", "conclusion"), [(0.15, "helps"), (-0.2, "hurts")])
def test_a_real_difference_is_found(gain, conclusion):
    assert {conclusion_of(str(seed), steady, gain)[0] for seed in range(20)} == {conclusion}


def test_two_sessions_prove_nothing_however_long_they_are():
    assert weigh([Result("lucky", True, True), Result("unlucky", False, False)] * 5000).conclusion == "running"


def test_a_later_result_of_a_session_that_was_weighed_changes_nothing():
    dice = random.Random(1)
    results = [Result(str(n), n % 2 == 0, dice.random() < 0.7) for n in range(40)]
    late = [Result(str(n), n % 2 == 0, n % 2 == 0) for n in range(30)] * 10
    assert weigh(results + late) == weigh(results)
