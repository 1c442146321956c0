"""`python -m bench.splits FOLDER`: how often a trial concludes anything from real sessions that were all told the same.

It records the folder's transcripts as one project, and judges them as the server does under many trials' ids. Each id
splits the sessions another way. A trial concludes at the first session where the evidence suffices, so this is the
answer of a reader who looks after every session.
"""

import argparse
import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from selfmodel_client.learning.history import History
from selfmodel_client.learning.places import Choice
from selfmodel_client.outcomes.turns import report_of

from bench.lessons import start_django
from bench.report import row, table

_PROJECT = "splits"


def record(folder: Path) -> int:
    """Record the turns in order of time, and return their agent's id."""
    from inventory.agents.registry import ensure_agent
    from reliability.recording.outcomes import record_outcomes
    from reliability.schemas import Outcome

    agent = ensure_agent(name=_PROJECT)
    results = [each for work in History([folder], Choice(_PROJECT, True)).read() for each in work.results]
    judged = sorted((each for each in results if each.success is not None), key=lambda each: each.at)
    outcomes = [Outcome.model_validate(report_of(each, _PROJECT, "")) for each in judged]
    for start in range(0, len(outcomes), 1000):
        record_outcomes(agent_id=agent.pk, outcomes=outcomes[start : start + 1000], reporter="")
    return agent.pk


def split(agent_id: int, splits: int) -> tuple[int, Counter[str]]:
    """Return the number of sessions, and of the splits that say each thing."""
    from reliability.models import Trial
    from reliability.trials.progress import progress_of
    from reliability.trials.statistics import stands_out

    said: Counter[str] = Counter()
    for pk in range(1, splits + 1):
        trial = Trial(pk=pk, agent_id=agent_id, project=_PROJECT, started_at=datetime(1970, 1, 1, tzinfo=UTC))
        progress = progress_of(trial)
        halves, mistakes = (progress.told.sessions, progress.untold.sessions), progress.mistakes
        said[progress.conclusion] += 1
        said["a mistake"] += any(stands_out(some, halves) for _, some in mistakes)
    return progress.sessions, said


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=2000)
    options = parser.parse_args()
    if options.splits < 1 or not options.folder.exists():
        parser.error("give a folder that exists, and 1 or more splits")
    with tempfile.TemporaryDirectory() as scratch:
        start_django(scratch)
        sessions, said = split(record(options.folder.absolute()), options.splits)
    if not sessions:
        parser.error("the folder has no transcript with a turn that can be judged")
    table("Conclusions", "Splits", "Sessions", "Helps, %", "Hurts, %", "A mistake is called rarer or commoner, %")
    shares = [100 * said[each] / options.splits for each in ("helps", "hurts", "a mistake")]
    row(f"{options.splits:,}", f"{sessions:,}", *shares)


if __name__ == "__main__":
    main()
