"""Whether one run is worse than another by more than chance, task by task."""

import math
from collections import defaultdict
from collections.abc import Sequence

# The chance that a run of an unchanged system fails the gate. At 5%, real benchmark runs failed it by luck.
LEVEL = 0.01
FEWEST_TO_TELL = math.ceil(-math.log2(LEVEL))  # Even if all of fewer tasks broke, chance could have done it.

_STEPS = 20  # A change in a task's rate is weighed in twentieths.
_MOST_COUNTED_EXACTLY = 300


def chance_of_so_much_worse(changes: Sequence[float]) -> float:
    """The one-sided p-value, given the change in each task's success rate.

    If nothing differs between the runs, each change was as likely to go the other way. So the task is the unit, however
    many tries it has. With one try each, this is McNemar's exact test.
    """
    weights = [math.copysign(max(1, round(abs(each) * _STEPS)), each) for each in changes if each]
    if not weights:
        return 1.0
    if len(weights) > _MOST_COUNTED_EXACTLY:
        z = (sum(weights) + min(map(abs, weights))) / math.hypot(*weights)
        return math.erfc(-z / math.sqrt(2)) / 2
    chances = {0.0: 1.0}
    for weight in weights:
        after: dict[float, float] = defaultdict(float)
        for total, chance in chances.items():
            after[total + weight] += chance / 2
            after[total - weight] += chance / 2
        chances = after
    observed = sum(weights)
    return min(1.0, sum(chance for total, chance in chances.items() if total <= observed))
