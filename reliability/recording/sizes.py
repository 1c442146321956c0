"""About how much space outcomes take once stored, for their agent's quota."""

from collections.abc import Sequence
from itertools import chain
from operator import itemgetter

from inventory.agents.quota import size_of
from reliability.schemas import Outcome

# An index holds the id again.
_texts = itemgetter(
    "id", "id", "failure_pattern", "strategy", "note", "model", "session_id", "missing", "task", "run", "url"
)


def size_of_outcomes(outcomes: Sequence[Outcome]) -> int:
    """It errs high, since it takes each distinct lesson among these outcomes for a new one."""
    fields = list(map(vars, outcomes))  # A pydantic model's attributes are slower to read than its dict.
    texts = list(chain.from_iterable(map(_texts, fields)))
    lessons, rows = {*map(itemgetter("failure_pattern"), fields), *map(itemgetter("strategy"), fields)}, 0
    for outcome in outcomes:
        if outcome.labels:
            texts += chain(*outcome.labels.items())
        if outcome.missing:  # It also reports a gap.
            rows += 1
        for mistake in outcome.mistakes:
            texts += (mistake.text, mistake.rule, mistake.failed, mistake.worked)
            lessons.add(mistake.text)
            rows += 1
    lessons.discard("")
    return size_of(*texts, *lessons, rows=len(outcomes) + rows + len(lessons))
