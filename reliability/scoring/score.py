"""The reliability score."""

from collections.abc import Sequence

START = 0.8
WARM_UP = 10
WEAK_LINE = 0.75
# The lowest score that is published as 0.750. Comparing with it is the same as rounding first, and works in SQL.
WEAK_BELOW = 0.7495


def _weight(n: int) -> float:
    return 1 / (min(n, WARM_UP) + 2)


def next_score(score: float, n: int, success: bool) -> float:
    """Return the score after the n-th sample, counting from 1."""
    return score + (success - score) * _weight(n)


def recent_scores(score: float, sample_count: int, results: Sequence[bool]) -> list[float]:
    """Return the score before each of the results and after the last, by running the scoring rule backwards."""
    scores = [score]
    for n, success in zip(range(sample_count, 0, -1), reversed(results), strict=False):
        scores.append((scores[-1] - success * _weight(n)) / (1 - _weight(n)))
    return scores[::-1]


def published(score: float) -> float:
    return round(score, 3)


def percent(score: float) -> int:
    """Return the score as a percentage, rounded down so that a weak score never reads 75%."""
    return round(published(score) * 1000) // 10


def percent_text(score: float | None) -> str:
    return "–" if score is None else f"{percent(score)}%"


def is_weak(score: float) -> bool:
    return score < WEAK_BELOW


def is_too_new(score: float, sample_count: int) -> bool:
    """Return whether it is too early to call a domain healthy. A weak domain is in the prompt however new it is."""
    return sample_count < WARM_UP and not is_weak(score)
