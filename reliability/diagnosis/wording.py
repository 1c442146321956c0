"""Turning a cause into a finding, with its sentence."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, tzinfo

from reliability.diagnosis.candidates import Candidate, HostPeriod
from reliability.diagnosis.findings import Finding
from reliability.diagnosis.window import Window


@dataclass(frozen=True)
class FindingWriter:
    window: Window
    zone: tzinfo
    explained: int

    def finding(self, cause: Candidate, alike: list[Candidate]) -> Finding | None:
        against = self._against(cause)
        if not against:
            return None
        ending = f", against {against}.{_doubt(cause, alike)}"
        if cause.kind == "capability":
            return self._capability(cause, ending)
        # A host or a model has a `since` too, because the domain may have samples older than these.
        name, count, since = cause.subject, self._count(cause.mask), self.window.first(cause.mask)
        if cause.kind == "host":
            return Finding("host", name, f"{count} succeeded on {name}{ending}", host=name, since=since)
        if cause.kind == "model":
            return Finding("model", name, f"{count} succeeded with {name}{ending}", model=name, since=since)
        until = self.window.last(cause.mask) if cause.dip else None
        when = f"from {self._minute(since)} to {self._minute(until)}" if until else f"since {self._minute(since)}"
        return Finding("drop", name, f"{count} succeeded {when}{ending}", since=since, until=until)

    def _capability(self, cause: Candidate, ending: str) -> Finding:
        # A filter names one host, so the finding leads with the period that has the most failures.
        lead = max(cause.periods, key=lambda period: (period.mask & self.window.failed).bit_count())
        summary = f"{self._count(lead.mask)} succeeded on {lead.host} {self._when(lead)}"
        if rest := cause.mask & ~lead.mask:
            hosts = _listed(period.host for period in cause.periods if period is not lead)
            event = "it was also lost" if cause.lost else "it also changed"
            summary += f", and {self._count(rest)} when {event} on {hosts}"
        return Finding(
            "capability", cause.subject, summary + ending, lead.host, "", lead.since, lead.until, lead.change
        )

    def _when(self, period: HostPeriod) -> str:
        name, day = _spoken(period.change.capability), self._day(period.change.at)
        event = f"it lost {name} on {day}" if period.change.lost else f"{name} changed on {day}"
        return f"after {event} (until {self._day(period.until)})" if period.until else f"since {event}"

    def _against(self, cause: Candidate) -> str:
        """The success rate of the other samples, leaving out a worse cause if it would hide this one."""
        plain = "before" if cause.kind == "drop" and not cause.dip else "otherwise"
        for left_out, words in ((cause.mask, plain), (self.explained, "where no finding applies")):
            rest = self.window.everything & ~left_out
            if rest and self.window.rate(rest) > self.window.rate(cause.mask):
                return f"{100 * self.window.successes(rest) // rest.bit_count()}% {words}"
        return ""

    def _count(self, mask: int) -> str:
        return f"{self.window.successes(mask):,} of {mask.bit_count():,}"

    def _minute(self, time: datetime) -> str:
        return f"{self._day(time)} at {time.astimezone(self.zone):%H:%M}"

    def _day(self, time: datetime) -> str:
        local = time.astimezone(self.zone)
        same_year = local.year == self.window.times[-1].astimezone(self.zone).year
        return f"{local.day} {local:%B}" + ("" if same_year else f" {local.year}")


def _doubt(cause: Candidate, alike: list[Candidate]) -> str:
    """Name the other explanations that cover exactly the same samples."""
    rivals = [
        _rival(other)
        for other in alike
        if other.kind != "drop"
        and (other.kind, other.subject) != (cause.kind, cause.subject)
        # Every host has old upgrades behind it: they are worth naming only beside another change.
        and (other.kind != "capability" or other.lost or cause.kind == "capability")
    ]
    return f" These samples cannot tell that apart from {_listed(rivals)}." if rivals else ""


def _rival(candidate: Candidate) -> str:
    if candidate.kind == "capability":
        return f"the {'loss' if candidate.lost else 'change'} of {_spoken(candidate.subject)}"
    return f"the {candidate.kind} {candidate.subject}"


def _spoken(capability: str) -> str:
    kind, _, name = capability.partition(":")
    return f"the {kind} {name}" if kind in ("skill", "tool", "node") else capability.removeprefix("binary:")


def _listed(names: Iterable[str]) -> str:
    shown = list(dict.fromkeys(names))
    if len(shown) > 4:
        shown[3:] = [f"{len(shown) - 3} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else shown[0]
