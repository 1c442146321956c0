"""Whether a domain has really turned weak, and really recovered. Both may be asked after every sample."""

from collections.abc import Sequence
from math import log

from reliability.diagnosis import Observation
from reliability.scoring import WEAK_LINE, Part, design_effect, effect_on_rate

# A fall is a stretch that fits the first rate better than the second by this much log-likelihood (a CUSUM).
_POOR, _GOOD, _FALLEN_AT = 0.6, 0.85, 6.0
_FORGOTTEN_AFTER = 8.0  # A fall that has since been made up by this much is history.
_MOST_DISCOUNTED = 8  # So that one endless session or one stuck task is told in the end.

_BETTER_RATES = (0.82, 0.9, 0.98)
_RECOVERED_AT = 7.0


def _step(success: bool, rate: float, against: float) -> float:
    return log(rate / against) if success else log((1 - rate) / (1 - against))


def start_of_fall(history: Sequence[Observation]) -> int | None:
    """Where the poor stretch at the end of the history began, if there is one."""
    steps = {success: _step(success, _POOR, _GOOD) for success in (True, False)}
    total = peak = 0.0
    start = 0
    for index, observation in enumerate(history):
        total += steps[observation.success]
        peak = max(peak, total)
        if total <= max(0.0, peak - _FORGOTTEN_AFTER):
            total, peak, start = 0.0, 0.0, index + 1
    if total < _FALLEN_AT:
        return None
    return start if total / min(_clustering(history, start), _MOST_DISCOUNTED) >= _FALLEN_AT else None


def _clustering(history: Sequence[Observation], start: int) -> float:
    results, origins = [each.success for each in history], [each.origin for each in history]
    if start < len(history) - start:
        return effect_on_rate(results[start:], origins[start:])
    share = 1 - start / len(history)
    return design_effect(
        [Part(results[:start], origins[:start], -share), Part(results[start:], origins[start:], 1 - share)]
    )


def has_recovered(since_the_fall: Sequence[Observation]) -> bool:
    """Whether its latest stretch is clearly above the line. More is asked as time goes on, or luck would do it."""
    needed = _RECOVERED_AT + 2 * log(1 + len(since_the_fall) / 200)
    for rate in _BETTER_RATES:
        steps = {success: _step(success, rate, WEAK_LINE) for success in (True, False)}
        total = 0.0
        for observation in since_the_fall:
            total = max(0.0, total + steps[observation.success])
        if total >= needed:
            return True
    return False
