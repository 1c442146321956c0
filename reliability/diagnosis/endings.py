"""Whether the trouble in a set of samples is over."""

from math import log

from reliability.diagnosis.window import Window, bits, lowest

_LATEST = 30
_ODDS = 20


def has_stopped(window: Window, mask: int, among: int) -> bool:
    """Whether so many of `among` have come since the last of `mask` that it would have shown again by now."""
    span = among & window.period(lowest(mask), mask.bit_length() - 1)
    since = (among >> mask.bit_length()).bit_count()
    return since >= max(_LATEST // 3, 6 * span.bit_count() / mask.bit_count())


def has_recovered(window: Window, mask: int) -> bool:
    """Whether its latest samples fit the rate of all the others far better than its own."""
    latest = mask & (-1 << list(bits(mask))[-_LATEST:][0])
    good, bad = window.successes(latest), (latest & window.failed).bit_count()

    def fit(samples: int) -> float:
        rate = (window.successes(samples) + 0.5) / (samples.bit_count() + 1)
        return good * log(rate) + bad * log(1 - rate)

    return fit(window.everything & ~mask) - fit(mask) > log(_ODDS)
