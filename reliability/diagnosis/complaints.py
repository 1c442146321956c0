"""What the failures themselves say is missing. Only failures say it, so it is counted, and not tested."""

from collections.abc import Iterator

from reliability.diagnosis.candidates import Candidate
from reliability.diagnosis.window import Window, bits, union

# In some stretch, the failures that name it must outnumber all other failures by this many.
_LEAD = 5


def complaints(window: Window) -> list[Candidate]:
    """Each covers its stretch on the hosts that complained. The commonest is first."""
    found = [
        (named.bit_count(), Candidate("complaint", capability, mask))
        for capability, named in window.by(lambda each: "" if each.success else each.missing).items()
        if named.bit_count() >= _LEAD and (mask := _stretch(window, named))
    ]
    return [candidate for _, candidate in sorted(found, reverse=True)]


def _stretch(window: Window, named: int) -> int:
    hosts = {each.host for each in window.within(named)}
    scope = window.everything if "" in hosts else union(window.hosts[host] for host in hosts)
    spans = [(first, last) for lead, first, last in _leads(named, scope & window.failed) if lead >= _LEAD]
    return scope & window.period(spans[0][0], spans[-1][1]) if spans else 0


def _leads(named: int, failures: int) -> Iterator[tuple[int, int, int]]:
    """At each failure that names it: how far such failures lead since they were last level, and that stretch."""
    lead = first = 0
    for index in bits(failures):
        if named >> index & 1:
            first = first if lead else index
            lead += 1
            yield lead, first, index
        else:
            lead = max(lead - 1, 0)
