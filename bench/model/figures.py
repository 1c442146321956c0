"""The table of results. Each interval is at 95%, and is about these tasks and this model alone."""

import random
from collections.abc import Callable, Sequence
from statistics import fmean, quantiles

from bench.model.work import Session
from bench.report import row, table
from reliability.scoring.evidence import Evidence

_RESAMPLES = 2000


def print_results(title: str, arms: dict[str, list[Session]]) -> None:
    """The first arm is the one with no block. All have done the same tasks, in the same order."""
    columns = "Mistakes a task", "Against no block", "Right first time", "Finished", "Calls", "Tokens"
    table(title, "Block", *columns)
    plain = [len(each.mistakes) for each in next(iter(arms.values()))]
    for number, (name, sessions) in enumerate(arms.items()):
        mistakes = [len(each.mistakes) for each in sessions]
        first_time = Evidence(len(sessions), sum(each.first_time for each in sessions))
        row(
            name,
            with_interval("{:.2f}", fmean, mistakes),
            with_interval("{:.2f}", _ratio, mistakes, plain) if number and any(plain) else "",
            f"{first_time.percent}% ({int(100 * first_time.low)}–{int(100 * first_time.high)}%)",
            f"{Evidence(len(sessions), sum(each.finished for each in sessions)).percent}%",
            with_interval("{:.1f}", fmean, [len(each.calls) for each in sessions]),
            with_interval("{:,.0f}", fmean, [each.tokens for each in sessions]),
        )


def with_interval(form: str, statistic: Callable[..., float], *columns: Sequence[int]) -> str:
    """Resample whole tasks, so that two columns stay paired."""
    dice, tasks = random.Random(1), list(zip(*columns, strict=True))
    resampled = [statistic(*zip(*dice.choices(tasks, k=len(tasks)), strict=True)) for _ in range(_RESAMPLES)]
    low, *_, high = quantiles(resampled, n=40)
    return "{} ({}–{})".format(*map(form.format, (statistic(*columns), low, high)))


def _ratio(mistakes: Sequence[int], plain: Sequence[int]) -> float:
    return sum(mistakes) / max(sum(plain), 1)
