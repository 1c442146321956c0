"""Whether trials make a scripted agent better, and how often they are wrong: `python -m bench.lessons`."""

import argparse
import math
import os
import random
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from statistics import fmean, median, stdev
from typing import NamedTuple

import django

from bench.report import row, table

TASKS, LESSON = 1000, "migrated without a dry run"
Work = Callable[[random.Random], Iterator[tuple[int, float]]]  # For each task, its session and its chance of success.


def whole_loop(name: str, *, auto: bool, session_length: int = 1) -> list[bool]:
    """The agent reads its block before each task, and does better if the lesson is in it."""
    from inventory.agents.registry import configure_agent
    from reliability.trials.jobs import judge, start_after_recovery
    from tests.cast import Api

    api, dice, results = Api(name), random.Random(name), []
    configure_agent(agent=api.agent, trials="auto" if auto else "manual")
    for task in range(TASKS):
        session = f"{name}/{task // session_length}"
        results.append(dice.random() < (0.9 if LESSON in api.prompt(sessionId=session, brief=True) else 0.6))
        api.record(success=results[-1], failurePattern=LESSON, sessionId=session)
        if auto and task % 5 == 4:  # In place of the background's look each second.
            domain = api.domain()
            if trial := domain.trials.running().first():
                judge(trial)
            else:
                start_after_recovery(domain)
    return results


def steady(dice: random.Random) -> Iterator[tuple[int, float]]:
    return ((session, 0.8) for session in count())


def drifting(dice: random.Random) -> Iterator[tuple[int, float]]:
    return ((session, 0.7 + 0.25 * math.sin(session / 60)) for session in count())


def clustered(dice: random.Random) -> Iterator[tuple[int, float]]:
    for session in count():
        yield from [(session, dice.betavariate(1.2, 0.4))] * dice.randint(1, 30)


def overlapping(dice: random.Random) -> Iterator[tuple[int, float]]:
    """Twelve sessions at once, each good or bad throughout."""
    going = [(session, dice.betavariate(1.2, 0.4)) for session in range(12)]
    for session in count(12):
        yield from dice.choices(going, k=8)
        going[dice.randrange(12)] = session, dice.betavariate(1.2, 0.4)


def conclusion_of(seed: str, work: Work, gain: float = 0) -> tuple[str, int]:
    """The first conclusion that any reading would give, and the sessions until then."""
    from reliability.lessons.selection import gets_lessons
    from reliability.trials.statistics import Result, weigh

    dice, begun = random.Random(seed), set()

    def results() -> Iterator[Result]:
        for number, chance in work(dice):
            begun.add(session := f"{seed}/{number}")
            told = gets_lessons(1, session)
            yield Result(session, told, dice.random() < chance + gain * told)

    return weigh(results()).conclusion, len(begun)


class Telling(NamedTuple):
    """What being told its repeated mistakes does to an agent that works in four domains."""

    title: str
    fewer: float = 0  # The share of its mistakes that it no longer makes. Below 0, it makes more.
    lints: float = 0.7  # The chance that a turn runs the hardest check, which is 0.7 if it is not told.


def project_conclusion(seed: str, telling: Telling) -> tuple[str, int]:
    """As `conclusion_of`. A session has one to four turns, and a difficulty of its own."""
    from reliability.lessons.selection import gets_lessons
    from reliability.trials.statistics import Result, weigh

    dice, begun = random.Random(seed), []

    def results() -> Iterator[Result]:
        for number in count():
            begun.append(session := f"{seed}/{number}")
            told = gets_lessons(1, session)
            difficulty = dice.uniform(0.2, 1.8) * (1 - telling.fewer * told)
            work = [("lint", telling.lints if told else 0.7, 0.4), ("tests", 0.6, 0.25), ("types", 0.3, 0.2)]
            for domain, is_run, goes_wrong in [*work, ("shell", 1, 0.05)] * dice.randint(1, 4):
                if dice.random() < is_run:
                    yield Result(session, told, dice.random() > goes_wrong * difficulty, domain)

    return weigh(results()).conclusion, len(begun)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=12, help="of the whole loop")
    parser.add_argument("--trials", type=int, default=2000, help="for each row of conclusions")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--only", choices=["lessons", "projects", "loops"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        start_django(folder)
        if options.only in (None, "lessons"):
            _conclusions(options.trials, options.seed)
        if options.only in (None, "projects"):
            _project_conclusions(options.trials, options.seed)
        if options.only in (None, "loops"):
            _loops(options.runs, options.seed)


def start_django(folder: str) -> None:
    os.environ.pop("DATABASE_URL", None)
    os.environ |= {"DJANGO_SETTINGS_MODULE": "selfmodel_site.settings", "SELFMODEL_DATA_DIR": folder}
    django.setup()
    from django.conf import settings
    from django.core.management import call_command

    settings.ALLOWED_HOSTS = ["testserver"]
    call_command("migrate", verbosity=0)


def _conclusions(trials: int, seed: int) -> None:
    table("Conclusions", "Work", "The lesson's effect", "Helps, %", "Hurts, %", "Unclear, %", "Median sessions")
    useless = [(work, 0.0) for work in (steady, drifting, clustered, overlapping)]
    for work, gain in [*useless, (steady, 0.15), (steady, 0.05), (steady, -0.15)]:
        found = [conclusion_of(f"{seed}/{work.__name__}/{gain}/{n}", work, gain) for n in range(trials)]
        row(work.__name__, f"{100 * gain:+.0f} points", *_figures(found))


def _project_conclusions(trials: int, seed: int) -> None:
    table("A project's trial", "What telling does", "Helps, %", "Hurts, %", "Unclear, %", "Median sessions")
    for telling in (
        Telling("No effect"),
        Telling("No effect, but it mostly skips the hardest check", lints=0.1),
        Telling("50% fewer mistakes", 0.5),
        Telling("50% more mistakes", -0.5),
    ):
        row(
            telling.title,
            *_figures([project_conclusion(f"{seed}/{telling.title}/{n}", telling) for n in range(trials)]),
        )


def _figures(found: list[tuple[str, int]]) -> list[float]:
    conclusions = Counter(conclusion for conclusion, _ in found)
    shares = [100 * conclusions[each] / len(found) for each in ("helps", "hurts", "unclear")]
    return [*shares, median(sessions for _, sessions in found)]


def _loops(runs: int, seed: int) -> None:
    from reliability.models import Trial

    table(f"{TASKS:,} tasks", "Agent", "Runs", "Succeeded, %", "± one error", "In the last 300, %", "Lesson kept")
    for title, number, auto, length in [
        ("No trials", runs // 3, False, 1),
        ("Automatic trials", runs, True, 1),
        ("The same, with ten tasks a session", runs, True, 10),
    ]:
        names = [f"{seed}/{title}/{n}" for n in range(number)]
        found = [whole_loop(name, auto=auto, session_length=length) for name in names]
        rates, kept = [100 * fmean(each) for each in found], Trial.objects.filter(domain__agent__name__in=names)
        last = 100 * fmean(fmean(each[-300:]) for each in found)
        error = stdev(rates) / math.sqrt(number)
        row(title, str(number), fmean(rates), error, last, str(kept.filter(state="helps").count()))


if __name__ == "__main__":
    main()
