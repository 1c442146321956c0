"""Whether the prompt block's cost grows with a history of mistakes: `python -m bench.mistakes`.

It takes the processor time of the server's own functions, on a throwaway SQLite database.
"""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count, islice
from statistics import median
from typing import Any

from bench.lessons import start_django
from bench.report import row, table

SIZES = (2000, 20_000, 200_000)
PROJECTS = ("shop", "blog", "wiki", "docs")


def turns(dice: random.Random, session_length: int) -> Iterator[dict[str, Any]]:
    """Every sample has a broken rule, and some also a misused command or a failed test."""
    for number in count():
        session, name = number // session_length, "".join(dice.choices("abcdefgh", k=4))
        rule = int(dice.paretovariate(0.8)) % 200
        mistakes = [{"rule": f"R{rule}", "text": f"`{name}` is not checked in {name}.go", "calls": 3}]
        if dice.random() < 0.1:
            path = f"app/[id]/{name}.tsx"
            mistakes += [{"text": f"no matches: {path}", "failed": f"git add {path}", "worked": f"git add '{path}'"}]
        if dice.random() < 0.2:
            mistakes += [{"text": f"FAILED test_{name}"}]
        labels = {"project": PROJECTS[session % len(PROJECTS)]}
        yield {"domain": "lint", "success": True, "sessionId": f"s{session}", "labels": labels, "mistakes": mistakes}


def milliseconds(work: Callable[[], object], times: int = 21, before: Callable[[], object] = lambda: None) -> float:
    taken = []
    for _ in range(times):
        before()
        start = time.process_time()
        work()
        taken.append(1000 * (time.process_time() - start))
    return median(taken)


def measure(session_length: int) -> None:
    from inventory.agents.registry import ensure_agent
    from reliability.lessons.mistakes import mistake_groups
    from reliability.lessons.prompt_block import prompt_block
    from reliability.recording.outcomes import record_outcomes
    from reliability.schemas import Outcome

    agent, history = ensure_agent(name=f"agent {session_length}"), turns(random.Random(1), session_length)

    def record(size: int = 1) -> None:
        record_outcomes(agent_id=agent.pk, outcomes=[Outcome(**each) for each in islice(history, size)], reporter="")

    for stored, size in zip((0, *SIZES), SIZES, strict=False):
        for _ in range((size - stored) // 1000):
            record(1000)
        row(
            f"{size:,}, {session_length:,} to a session",
            milliseconds(lambda: prompt_block(agent_id=agent.pk, project="shop"), before=record),
            milliseconds(lambda: prompt_block(agent_id=agent.pk), before=record),
            milliseconds(record),
            milliseconds(lambda: mistake_groups(agent.domains.all()), times=3),
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        start_django(folder)
        table("Milliseconds", "Samples", "A project's block", "Every project's", "One outcome", "The list of mistakes")
        for session_length in (10, 500):
            measure(session_length)


if __name__ == "__main__":
    main()
