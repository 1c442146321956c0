"""A made-up month of a coding agent's sessions in two projects, with the mistakes that it made on the way."""

import random
from datetime import datetime, timedelta
from typing import NamedTuple

from inventory.agents.registry import ensure_agent
from reliability.recording.outcomes import record_outcomes
from reliability.schemas import Outcome, ReportedMistake

_SESSIONS, _DAYS = 70, 30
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
    dice, outcomes = random.Random(3), []
    for project in _HABITS:
        for days_ago in (dice.uniform(0.1, _DAYS) for _ in range(_SESSIONS)):
            session = f"{dice.getrandbits(32):08x}"
            for turn in range(dice.randint(1, 3)):
                at = now - timedelta(days_ago) + timedelta(minutes=12 * turn)
                for domain in _DOMAINS:
                    habits = [each for each in _HABITS[project] if each.days_ago[0] > days_ago > each.days_ago[1]]
                    made = [
                        _made(each, dice) for each in habits if each.domain == domain and dice.random() < each.chance
                    ]
                    outcomes.append(
                        Outcome(
                            domain=domain,
                            success=not made or (domain != "shell" and dice.random() < 0.93),
                            mistakes=made,
                            first_time=not made,
                            tokens=dice.randint(8_000, 90_000),
                            session_id=session,
                            labels={"project": project},
                            model="large-2",
                            occurred_at=at,
                        )
                    )
    outcomes.sort(key=lambda each: each.occurred_at or now)
    record_outcomes(agent_id=ensure_agent(name="mason").pk, outcomes=outcomes, reporter=reporter)


def _made(habit: Habit, dice: random.Random) -> ReportedMistake:
    name = dice.choice(_NAMES) + dice.choice(("", "s", "_list", "_total", "_form"))
    texts = {field: getattr(habit, field).format(name) for field in ("text", "rule", "failed", "worked")}
    return ReportedMistake(**texts, calls=dice.randint(1, 2 * habit.calls - 1))
