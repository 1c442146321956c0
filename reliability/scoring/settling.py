"""How long a success must stand before it can be believed, where failures come to light late.

If tickets are reopened after three days, the last three days always look better than they are.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from selfmodel_common.shared.text import counted

REMEMBERED = timedelta(days=30)  # Neither an amendment that is older than this counts, nor one that took longer.
_FEWEST = 3
RARE = 50  # Late failures that are rarer than one in this many samples are corrections, and no pattern.
_SHORTEST = timedelta(hours=1)


def settling_time(overturned: Sequence[tuple[datetime, datetime]], *, among: int) -> timedelta:
    """Return the time within which three in four late failures came to light, or zero if there is no such pattern.

    Each pair has the times at which a success occurred, and at which it was amended to a failure. `among` counts
    the samples since the first of them occurred.
    """
    delays = sorted(delay for occurred, amended in overturned if (delay := amended - occurred) <= REMEMBERED)
    usual = delays[3 * len(delays) // 4] if len(delays) >= max(_FEWEST, among / RARE) else timedelta()
    return usual if usual >= _SHORTEST else timedelta()


def in_words(time: timedelta) -> str:
    return counted(round(time / timedelta(days=1)), "day") if time.days else counted(round(time / _SHORTEST), "hour")
