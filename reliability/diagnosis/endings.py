"""Whether the trouble in a set of samples is over."""

from datetime import timedelta
from itertools import pairwise
from math import log

from reliability.diagnosis.window import Window, bits, union

_FEWEST_SINCE = 20
_PAUSES = 4  # Hosts and models take turns, so an absence must be this many times the longest so far.
_GONE_AFTER = timedelta(days=1)
_MOST_LASTING_HOSTS = 4  # Trouble on more than these is a fleet's, whose hosts come and go.
_LATEST = 30
_ODDS = 20


def hosts_of(window: Window, mask: int) -> int:
    """All samples of the hosts that these are from."""
    names = {each.host for each in window.within(mask)}
    return window.everything if "" in names else union(window.hosts[name] for name in names)


def has_stopped(window: Window, mask: int, *, on_its_hosts: bool) -> bool:
    """Whether such samples have ceased. A host that is only silent, or slow, proves nothing for a day."""
    is_fleet = len({each.host for each in window.within(mask)}) > _MOST_LASTING_HOSTS
    is_gone = window.times[-1] - window.last(mask) >= _GONE_AFTER
    among = hosts_of(window, mask) if on_its_hosts and not is_fleet and not is_gone else window.everything
    places = [place for place, index in enumerate(bits(among)) if mask >> index & 1]
    longest_pause = max((later - earlier for earlier, later in pairwise(places)), default=1)
    return (among >> mask.bit_length()).bit_count() >= max(_FEWEST_SINCE, _PAUSES * longest_pause)


def has_recovered(window: Window, mask: int) -> bool:
    """Whether its latest samples fit the rate of all the others far better than its own."""
    latest = mask & (-1 << list(bits(mask))[-_LATEST:][0])
    good, bad = window.successes(latest), (latest & window.failed).bit_count()

    def fit(samples: int) -> float:
        rate = (window.successes(samples) + 0.5) / (samples.bit_count() + 1)
        return good * log(rate) + bad * log(1 - rate)

    return fit(window.everything & ~mask) - fit(mask) > log(_ODDS)
