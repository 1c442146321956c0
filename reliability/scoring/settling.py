"""How long a success must stand before it can be believed, where failures come to light late.

If tickets are reopened after three days, the last three days always look better than they are.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

REMEMBERED = timedelta(days=30)  # Neither an amendment that is older than this counts, nor one that took longer.
_FEWEST = 3
_SHORTEST = timedelta(hours=1)


def settling_time(overturned: Iterable[tuple[datetime, datetime]]) -> timedelta:
    """Return the time within which three in four late failures came to light, or zero if there is no such pattern.

    Each pair has the times at which a success occurred, and at which it was amended to a failure.
    """
    delays = sorted(delay for occurred, amended in overturned if (delay := amended - occurred) <= REMEMBERED)
    usual = delays[3 * len(delays) // 4] if len(delays) >= _FEWEST else timedelta()
    return usual if usual >= _SHORTEST else timedelta()


def in_words(time: timedelta) -> str:
    count, unit = (round(time / timedelta(days=1)), "day") if time.days else (round(time / _SHORTEST), "hour")
    return f"{count} {unit}{'s' * (count != 1)}"
