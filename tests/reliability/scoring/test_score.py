import math
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reliability.scoring.score import START, is_weak, next_score, percent, published, recent_scores
from tests.api_cast import exact_scores


def scores(results):
    return list(accumulate(enumerate(results, 1), lambda score, step: next_score(score, *step), initial=START))[1:]


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([False, False, False], [0.533, 0.400, 0.320]),
        ([False, True, True, True], [0.533, 0.650, 0.720, 0.767]),
        ([True, True], [0.867, 0.900]),
    ],
)
def test_the_first_samples_move_the_score_quickly(results, expected):
    assert [published(score) for score in scores(results)] == expected


def test_the_step_stops_shrinking_at_the_tenth_sample():
    assert [published(score) for score in scores([False] * 12)[9:]] == [0.133, 0.122, 0.112]


@given(st.lists(st.booleans(), max_size=200))
def test_the_score_keeps_full_precision(results):
    assert scores(results) == pytest.approx(exact_scores(results), abs=1e-12)


@given(st.lists(st.booleans(), min_size=1, max_size=100))
def test_running_the_rule_backwards_finds_the_earlier_scores(results):
    forwards = [START, *scores(results)]
    latest = results[-30:]
    assert recent_scores(forwards[-1], len(results), latest) == pytest.approx(forwards[-len(latest) - 1 :], abs=1e-9)


@pytest.mark.parametrize(
    ("score", "shown", "weak"),
    [(0, 0, True), (0.29, 29, True), (0.579, 57, True), (0.7494, 74, True), (0.7496, 75, False), (0.999, 99, False)],
)
def test_a_percentage_is_the_published_score_rounded_down(score, shown, weak):
    assert (percent(score), is_weak(score)) == (shown, weak)


@pytest.mark.parametrize("score", [math.nextafter(0.7495, 0), 0.7495, math.nextafter(0.7495, 1), 0.75])
def test_at_the_line_weakness_agrees_with_what_is_published(score):
    assert is_weak(score) == (published(score) < 0.75) == (percent(score) < 75)
