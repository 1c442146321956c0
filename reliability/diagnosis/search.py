"""Choosing the candidates that explain the failures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, tzinfo

from reliability.diagnosis.candidates import Candidate, find_candidates
from reliability.diagnosis.findings import Finding, Observation
from reliability.diagnosis.significance import excess, split, threshold
from reliability.diagnosis.window import Window, bits, lowest, union
from reliability.diagnosis.wording import FindingWriter

# The chance of a false finding, for each of the four kinds.
ALPHA = 0.01
MOST_FINDINGS = 5


def diagnose(observations: Sequence[Observation], *, zone: tzinfo) -> list[Finding]:
    """Findings, strongest first, from observations, oldest first. Summaries give dates in `zone`."""
    dated = [each for each in observations if not each.undated]
    findings = _findings(dated, zone, drops=True)
    if len(dated) == len(observations):
        return findings
    # A made-up time cannot show a drop. Where real ones do, hosts and models have to be judged given that drop.
    if any(finding.kind == "drop" for finding in findings):
        return [replace(finding, dated_only=True) for finding in findings]
    return _findings(observations, zone, drops=False)


def _findings(observations: Sequence[Observation], zone: tzinfo, *, drops: bool) -> list[Finding]:
    window = Window(observations)
    if window.failed in (0, window.everything):
        return []
    alike = find_candidates(window)
    causes = Search(window, [same[0] for same in alike.values() if drops or same[0].kind != "drop"]).run()
    writer = FindingWriter(window, zone, explained=union(cause.mask for cause in causes))
    findings = (writer.finding(cause, alike.get(cause.mask, [])) for cause in causes)
    return [finding for finding in findings if finding]


class Search:
    """Stepwise selection. Each candidate is judged given the causes already found, so that one cause shows once."""

    def __init__(self, window: Window, candidates: list[Candidate]) -> None:
        self.window = window
        self.candidates = candidates
        tried = Counter(candidate.kind for candidate in candidates)
        self.needed = {kind: threshold(ALPHA, count) for kind, count in tried.items()}

    def run(self) -> list[Candidate]:
        causes: list[Candidate] = []
        for _ in range(MOST_FINDINGS):
            best = self._best(causes)
            if best is None:
                break
            causes.append(best)
            # An early choice may have been only a stand-in for the later ones.
            for cause in causes[:-1]:
                if self._strength(cause, causes) < self.needed[cause.kind]:
                    causes.remove(cause)
        return sorted(causes, key=lambda cause: -self._strength(cause, causes))

    def _strength(self, cause: Candidate, causes: list[Candidate]) -> float:
        groups = split(self.window.everything, (other.mask for other in causes if other is not cause))
        return self._z(cause.mask, groups)

    def _best(self, causes: list[Candidate]) -> Candidate | None:
        groups = split(self.window.everything, (cause.mask for cause in causes))
        # One drop at most: a slow decline would otherwise show as several.
        dropped = any(cause.kind == "drop" for cause in causes)
        tried = (each for each in self.candidates if not (dropped and each.kind == "drop"))
        scored = ((self._z(each.mask, groups), each) for each in tried)
        passed = [(z, each) for z, each in scored if z >= self.needed[each.kind]]
        contenders = [(z, each) for z, each in passed if each.kind != "drop"]
        contenders += self._best_drops(passed, groups)
        return max(contenders, key=lambda pair: pair[0] ** 2 / 2 - pair[1].handicap)[1] if contenders else None

    def _best_drops(self, passed: list[tuple[float, Candidate]], groups: list[int]) -> list[tuple[float, Candidate]]:
        """The best lasting drop and the best dip, dated exactly. That is slow, so those far behind are left out."""
        within_reach = 0.75 * max((z for z, _ in passed), default=0.0)
        close = sorted((z, each) for z, each in passed if each.kind == "drop" and z >= within_reach)
        best = {each.dip: each for _, each in close}
        drops = (self._sharpen(rough, groups) for rough in best.values())
        return [(self._z(drop.mask, groups), drop) for drop in drops if not drop.dip or self._fell(drop.mask, groups)]

    def _sharpen(self, rough: Candidate, groups: list[int]) -> Candidate:
        """Move the edges of a period to the nearby runs of failures that fit best."""
        window, failed, size = self.window, self.window.failed, rough.mask.bit_count()
        first, last = lowest(rough.mask), rough.mask.bit_length() - 1
        reach = min(size, len(window.times) - size) // 2 + 1
        starts = [first, *bits(failed & ~(failed << 1), near=first, reach=reach)]
        first = max((at for at in starts if at <= last), key=lambda at: self._z(window.period(at, last), groups))
        if rough.dip:
            ends = [last, *bits(failed & ~(failed >> 1), near=last, reach=reach)]
            last = max((at for at in ends if at >= first), key=lambda at: self._z(window.period(first, at), groups))
        began = window.times[first].astimezone(UTC).isoformat().replace("+00:00", "Z")
        return Candidate("drop", began, window.period(first, last), dip=window.times[last] < window.times[-1])

    def _fell(self, mask: int, groups: list[int]) -> bool:
        """Whether a period is clearly worse than the time before it. A poor start that got better is no drop."""
        so_far = (1 << mask.bit_length()) - 1
        return self._z(mask, [group & so_far for group in groups]) >= threshold(ALPHA, 1)

    def _z(self, mask: int, groups: list[int]) -> float:
        return excess(mask, failed=self.window.failed, groups=groups)
