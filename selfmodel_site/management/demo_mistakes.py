"""A made-up month of a coding agent's sessions in two projects, with its mistakes and a trial of telling them."""

import random
from datetime import datetime, timedelta
from itertools import chain, count
from typing import Any, NamedTuple

from inventory.agents.registry import ensure_agent
from reliability.domains.changes import Signature
from reliability.lessons.selection import gets_lessons
from reliability.recording.outcomes import record_outcomes
from reliability.schemas import Outcome, ReportedMistake
from reliability.trials.jobs import judge
from reliability.trials.lifecycle import start_project_trial
from selfmodel_common.names import digest

_SESSIONS, _DAYS = 70, 30
_ON_TRIAL, _TRIAL_DAYS, _TRIAL_SESSIONS = "example/billing", 16, 90
_DOMAINS = ("lint", "types", "tests", "shell")


class Habit(NamedTuple):
    """A mistake, and its chance in one turn. Each `{}` stands for a name that differs from one session to the next."""

    domain: str
    chance: float
    calls: int
    text: str
    rule: str = ""
    failed: str = ""
    worked: str = ""
    days_ago: tuple[int, int] = (_DAYS, 0)


_NAMES = ("invoice", "refund", "coupon", "address", "basket", "receipt", "parcel", "voucher", "wishlist", "payout")
# fmt: off
_HABITS = {
    "example/billing": (
        Habit("lint", 0.26, 4, "`open()` should be replaced by `Path.open()`", "PTH123"),
        Habit("lint", 0.14, 3, "Within an `except` clause, raise exceptions with `raise ... from err`", "B904"),
        Habit("lint", 0.3, 2, "`datetime.datetime.now()` called without a `tz` argument", "DTZ005",
              days_ago=(_DAYS, 16)),
        Habit("types", 0.13, 6, 'Item "None" of "Account | None" has no attribute "{}"', "union-attr"),
        Habit("tests", 0.05, 12, "test_rounding_follows_the_currency failed"),
        Habit("shell", 0.16, 2, "pytest: command not found", "",
              "pytest tests/test_{}.py", "uv run pytest tests/test_{}.py"),
    ),
    "example/storefront": (
        Habit("lint", 0.2, 4, "Unexpected any. Specify a different type", "@typescript-eslint/no-explicit-any"),
        Habit("lint", 0.012, 5, "React Hook useEffect has a missing dependency: '{}'", "react-hooks/exhaustive-deps"),
        Habit("types", 0.4, 5, "'{}' is possibly 'undefined'.", "TS18048", days_ago=(9, 0)),
        Habit("tests", 0.04, 9, "basket keeps its items after signing in failed"),
        Habit("shell", 0.18, 2, "git add: no matches found", "",
              "git add app/{}/[id]/page.tsx", "git add 'app/{}/[id]/page.tsx'"),
    ),
}
# fmt: on


def make_mistakes(now: datetime, reporter: str) -> None:
    dice, agent = random.Random(3), ensure_agent(name="mason")

    def record(sessions: list[list[Outcome]]) -> None:
        outcomes = sorted(chain(*sessions), key=lambda each: each.occurred_at or now)
        record_outcomes(agent_id=agent.pk, outcomes=outcomes, reporter=reporter)

    def session(project: str, name: str, days_ago: float, is_told: bool = False) -> list[Outcome]:
        habits = [each for each in _HABITS[project] if each.days_ago[0] > days_ago > each.days_ago[1]]
        if is_told:
            habits = [each._replace(chance=each.chance / 10) if each.rule or each.failed else each for each in habits]
        about = {"session_id": name, "labels": {"project": project}, "model": "large-2"}
        times = [now - timedelta(days_ago, minutes=-12 * turn) for turn in range(dice.randint(1, 3))]
        return [_outcome(domain, habits, dice, occurred_at=at, **about) for at in times for domain in _DOMAINS]

    names = (digest(str(number))[:8] for number in count())
    for project in _HABITS:
        until = _TRIAL_DAYS if project == _ON_TRIAL else 0
        ages = [dice.uniform(until + 0.1, _DAYS) for _ in range(_SESSIONS * (_DAYS - until) // _DAYS)]
        record([session(project, next(names), age) for age in ages])
    trial = start_project_trial(agent=agent, project=_ON_TRIAL, signature=Signature(reporter, ""))
    trial.started_at = now - timedelta(_TRIAL_DAYS)
    trial.save()

    def name_in(half: bool) -> str:
        return next(name for name in names if gets_lessons(trial.pk, name) == half)

    # The halves take turns, so that the story is the same whatever id the trial has.
    turns = [(dice.uniform(0.1, _TRIAL_DAYS), number % 2 == 0) for number in range(_TRIAL_SESSIONS)]
    record([session(_ON_TRIAL, name_in(half), age, half) for age, half in turns])
    judge(trial)


def _outcome(domain: str, habits: list[Habit], dice: random.Random, **about: Any) -> Outcome:
    made = [_made(each, dice) for each in habits if each.domain == domain and dice.random() < each.chance]
    return Outcome(
        domain=domain,
        success=not made or (domain != "shell" and dice.random() < 0.93),
        mistakes=made,
        first_time=not made,
        tokens=dice.randint(8_000, 30_000) + 6_000 * sum(each.calls or 0 for each in made),
        **about,
    )


def _made(habit: Habit, dice: random.Random) -> ReportedMistake:
    name = dice.choice(_NAMES) + dice.choice(("", "s", "_list", "_total", "_form"))
    texts = {field: getattr(habit, field).format(name) for field in ("text", "rule", "failed", "worked")}
    return ReportedMistake(**texts, calls=dice.randint(1, 2 * habit.calls - 1))
