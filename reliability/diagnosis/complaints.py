"""What the failures themselves say is missing. Only failures say it, so it is counted, and not tested."""

from reliability.diagnosis.candidates import Candidate
from reliability.diagnosis.endings import hosts_of
from reliability.diagnosis.window import LEAD, Window, stretches

_FEWEST_TASKS = 3


def complaints(window: Window) -> list[Candidate]:
    """Each covers the time in which it led the failures of the hosts that complained. The commonest is first."""
    found = []
    for capability, named in window.by(lambda each: "" if each.success else each.missing).items():
        scope = hosts_of(window, named) if named.bit_count() >= LEAD else 0
        if spans := list(stretches(named, among=scope & window.failed)):
            mask = scope & window.period(spans[0].first, spans[-1].last)
            found.append((named.bit_count(), Candidate("complaint", capability, mask)))
    return [candidate for _, candidate in sorted(found, reverse=True)]


def is_widespread(window: Window, cause: Candidate) -> bool:
    """Whether it is more than the retries of a task or two."""
    failures = window.within(cause.mask & window.failed)
    return len({each.origin.task or place for place, each in enumerate(failures)}) >= _FEWEST_TASKS
