"""Turning a cause into a finding, with its sentence."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

from reliability.diagnosis.candidates import Candidate, HostPeriod
from reliability.diagnosis.findings import Finding
from reliability.diagnosis.sample_sets import Window, has_recovered, has_stopped, hosts_of


@dataclass(frozen=True)
class FindingWriter:
    window: Window
    zone: tzinfo
    explained: int

    def finding(self, cause: Candidate, alike: list[Candidate]) -> Finding | None:
        if cause.form == "complaint":
            return self._complaint(cause)
        if cause.form == "rise":
            return self._rise(cause)
        if not (against := self._against(cause)):
            return None
        window, found = self.window, self._change(cause) if cause.periods else self._plain(cause)
        has_ceased = has_stopped(window, cause.mask, on_its_hosts=cause.kind in ("host", "capability"))
        is_over = found.until or has_ceased or has_recovered(window, cause.mask)
        return replace(found, summary=f"{found.summary}, against {against}.{_doubt(cause, alike)}", ongoing=not is_over)

    def _plain(self, cause: Candidate) -> Finding:
        # Every finding gets a `since`, because the domain may have samples older than the window.
        name, count, since = cause.subject, self._count(cause.mask), self.window.first(cause.mask)
        match cause.form:
            case "host":
                return Finding("host", name, f"{count} succeeded on {name}", host=name, since=since)
            case "spell":
                last = self.window.last(cause.mask)
                until = last if last < self.window.last(self.window.hosts[name]) else None
                summary = f"{count} succeeded on {name} {self._period(since, until)}"
                return Finding("host", name, summary, host=name, since=since, until=until)
            case "model":
                return Finding("model", name, f"{count} succeeded with {name}", model=name, since=since)
            case "label":
                return Finding("label", name, f"{count} succeeded with {name}", label=name, since=since)
            case "lack":
                summary = f"{count} succeeded without {_spoken(name)}, on {self._hosts(cause.mask)}"
                return Finding("capability", name, summary, lacks=name, since=since)
            case "presence":
                summary = f"{count} succeeded with {_spoken(name)}, on {self._hosts(cause.mask)}"
                return Finding("capability", name, summary, has=name, since=since)
        until = self.window.last(cause.mask) if cause.form == "dip" else None
        summary = f"{count} succeeded {self._period(since, until)}"
        return Finding("drop", _instant(since), summary, since=since, until=until)

    def _rise(self, cause: Candidate) -> Finding | None:
        after = self.window.everything & ~cause.mask
        if self.window.rate(after) <= self.window.rate(cause.mask):
            return None
        since = self.window.first(after)
        summary = f"{self._count(after)} succeeded {self._period(since)}, against {self._percent(cause.mask)} before."
        return Finding("rise", _instant(since), summary, since=since, ongoing=False)

    def _complaint(self, cause: Candidate) -> Finding:
        window, name = self.window, cause.subject
        named = cause.mask & window.failed & window.by(lambda each: each.missing)[name]
        scope, is_over = hosts_of(window, named), has_stopped(window, named, on_its_hosts=True)
        since, last = window.first(named), window.last(named)
        failures = scope & window.failed & window.between(since, last if is_over else window.times[-1])
        where = f" on {self._hosts(named)}" if all(each.host for each in window.within(named)) else ""
        dated = not any(each.undated for each in window.within(named))
        when = f" {self._period(since, last if is_over else None)}" if dated else ""
        summary = f"{named.bit_count():,} of {failures.bit_count():,} failures{where}{when} say that "
        summary += f"{_spoken(name)} is missing."
        return Finding("capability", name, summary, since=since, until=last, missing=name, ongoing=not is_over)

    def _change(self, cause: Candidate) -> Finding:
        # A filter can name only one host, so lead with one period. Prefer a current period, then the most failures.
        def urgency(period: HostPeriod) -> tuple[bool, int]:
            failures = (period.mask & self.window.failed).bit_count()
            return period.until is None and failures > 0, failures

        lead = max(cause.periods, key=urgency)
        summary = f"{self._count(lead.mask)} succeeded on {lead.host} {self._when(lead)}"
        if rest := cause.mask & ~lead.mask:
            hosts = {period.host: None for period in cause.periods if period is not lead}
            event = "it was also lost" if cause.form == "loss" else "it also changed"
            also = "it was lost there at another time" if list(hosts) == [lead.host] else f"{event} on {_listed(hosts)}"
            summary += f", and {self._count(rest)} when {also}"
        return Finding("capability", cause.subject, summary, lead.host, "", lead.since, lead.until, lead.change)

    def _when(self, period: HostPeriod) -> str:
        name, day = _spoken(period.change.capability), self._day(period.change.at)
        event = f"it lost {name} on {day}" if period.change.lost else f"{name} changed on {day}"
        return f"after {event} (until {self._day(period.until)})" if period.until else f"since {event}"

    def _against(self, cause: Candidate) -> str:
        """Return the other samples' success rate in words, leaving out worse causes if they hide this cause."""
        plain = "before" if cause.form == "drop" else "otherwise"
        for left_out, words in ((cause.mask, plain), (self.explained, "where no finding applies")):
            rest = self.window.everything & ~left_out
            if rest and self.window.rate(rest) > self.window.rate(cause.mask):
                return f"{self._percent(rest)} {words}"
        return ""

    def _hosts(self, mask: int) -> str:
        names = sorted({each.host for each in self.window.within(mask)})
        return _listed(names) if len(names) <= 3 else f"{len(names):,} hosts"

    def _percent(self, mask: int) -> str:
        return f"{100 * self.window.successes(mask) // mask.bit_count()}%"

    def _period(self, since: datetime, until: datetime | None = None) -> str:
        span = f"from {self._minute(since)} to {self._minute(until)}" if until else f"since {self._minute(since)}"
        return f"{span} {self.zone}"  # The reader may be in another time zone.

    def _count(self, mask: int) -> str:
        return f"{self.window.successes(mask):,} of {mask.bit_count():,}"

    def _minute(self, time: datetime) -> str:
        return f"{self._day(time)} at {time.astimezone(self.zone):%H:%M}"

    def _day(self, time: datetime) -> str:
        local = time.astimezone(self.zone)
        same_year = local.year == self.window.times[-1].astimezone(self.zone).year
        return f"{local.day} {local:%B}" + ("" if same_year else f" {local.year}")


def _instant(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def _doubt(cause: Candidate, alike: list[Candidate]) -> str:
    """Name the other explanations that cover exactly the same samples."""
    rivals: dict[tuple[str, str], str] = {}
    for other in alike:
        # Every host has its own old upgrades and extras, so name those only if the cause is a capability too.
        if not other.goes_by_time and (other.form not in ("change", "presence") or cause.kind == "capability"):
            name = f"of {_spoken(other.subject)}" if other.kind == "capability" else other.subject
            rivals.setdefault((other.kind, other.subject), f"the {other.form} {name}")
    rivals.pop((cause.kind, cause.subject), None)
    return f" These samples cannot tell that apart from {_listed(rivals.values())}." if rivals else ""


def _spoken(capability: str) -> str:
    kind, _, name = capability.partition(":")
    return f"the {kind} {name}" if kind in ("skill", "tool", "node") else capability.removeprefix("binary:")


def _listed(names: Iterable[str]) -> str:
    shown = list(dict.fromkeys(names))
    if len(shown) > 4:
        shown[3:] = [f"{len(shown) - 3} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else shown[0]
