"""Compare's plot of success against cost. It has so few points that the page draws it with no script."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from reliability.comparing.standings import Standing
from reliability.scoring.usage import MEASURES, NOUNS, Measure, amount_text

_MOST_POINTS = 10  # The labels of more would not fit.
_LABEL_HEIGHT = 8


class Point(NamedTuple):
    """Places are in percent of the plot, from its left and its top."""

    name: str
    amount: str
    percent: int
    x: float
    y: float
    label_y: float


class Plot(NamedTuple):
    title: str
    points: list[Point]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, int]]


def plot_of(rows: Sequence[Standing]) -> Plot | None:
    """Plot the first of cost, tokens and time that two rivals have."""
    for measure in MEASURES:
        shown = [(row, amount) for row in rows if (amount := row.per_success(measure)) is not None][:_MOST_POINTS]
        if len(shown) > 1:
            return _plot(measure, [(row.rival.name, amount, row.spending[measure].rate) for row, amount in shown])
    return None


def _plot(measure: Measure, rivals: list[tuple[str, float, float]]) -> Plot:
    step = _round_up(max(amount for _, amount, _ in rivals) / 4 or 1)
    lowest = max(0, min(80, 20 * math.floor(5 * min(rate for *_, rate in rivals) - 0.25)))
    points: list[Point] = []
    for name, amount, rate in sorted(rivals, key=lambda rival: -rival[2]):
        x, y = round(25 * amount / step, 1), round(100 * (100 - 100 * rate) / (100 - lowest), 1)
        label_y = max([y, *(each.label_y + _LABEL_HEIGHT for each in points if abs(each.x - x) < 50)])
        points.append(Point(name, amount_text(measure, amount), math.floor(100 * rate + 1e-9), x, y, label_y))
    x_ticks = [(25.0 * n, amount_text(measure, n * step)) for n in (0, 2, 4)]
    return Plot(NOUNS[measure], points, x_ticks, [(25.0 * n, 100 - n * (100 - lowest) // 4) for n in range(5)])


def _round_up(amount: float) -> float:
    unit = 10.0 ** math.floor(math.log10(amount))
    return next(unit * each for each in (1, 1.5, 2, 2.5, 4, 5, 7.5, 10) if unit * each >= amount)
