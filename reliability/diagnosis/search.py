"""Choosing the candidates that explain the failures."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from itertools import accumulate
from math import exp, sqrt

from reliability.diagnosis.candidates import Candidate, complaints, find_candidates, is_widespread
from reliability.diagnosis.confounders import clustering, is_down_to_tasks, wandering
from reliability.diagnosis.findings import Finding, Observation
from reliability.diagnosis.sample_sets import Window, around, bits, lowest, union
from reliability.diagnosis.significance import excess, split, threshold
from reliability.diagnosis.summaries import FindingWriter
from reliability.scoring.settling import settling_time

ALPHA = 0.01  # The significance level of a single test.
# Each family of candidates shares one significance level. Drops get a high level, since they overlap so much that
# little of it is spent. Dips and rises get low levels, since clusters most often mimic them and they are least urgent.
_LEVELS = {"capability": 0.002, "host": 0.005, "model": 0.002, "label": 0.002}
_LEVELS |= {"drop": 0.03, "dip": 5e-5, "rise": 2e-4, "spell": 1e-11}  # A spell looks just like one bad session.
MOST_FINDINGS = 5
_STRONG = 4.5  # Chance seldom reaches this z, even if the domain is diagnosed after every sample.
_PERIODS = ("drop", "rise")
_MAY_BE_AMENDED = "That leaves out the latest samples, which may yet be amended."


def diagnose(observations: Sequence[Observation], *, zone: tzinfo) -> list[Finding]:
    """Return the findings, the ongoing ones first and then by strength.

    `observations` must be oldest first. Summaries give their dates in `zone`.
    """
    findings = _of_any_dating(observations, zone)
    late = [(each.occurred_at, each.overturned_at) for each in observations if each.overturned_at]
    wait = late and settling_time(late, among=sum(each.occurred_at >= late[0][0] for each in observations))
    if not wait or not any(finding.kind in _PERIODS and not finding.ongoing for finding in findings):
        return findings
    # The latest successes may yet be amended. So only the older samples can show a rise, or the end of a drop.
    cutoff = max(each.known_at for each in observations) - wait
    settled = [each for each in observations if each.occurred_at <= cutoff]
    periods = [_up_to(settled, finding) for finding in _of_any_dating(settled, zone) if finding.kind in _PERIODS]
    replaced = {"rise", *(finding.kind for finding in periods)}
    others = [finding for finding in findings if finding.ongoing or finding.kind not in replaced]
    if any(finding.kind == "drop" for finding in others):
        periods = [finding for finding in periods if finding.kind != "drop"]
    return sorted(others + periods, key=lambda finding: not finding.ongoing)


def _up_to(settled: Sequence[Observation], finding: Finding) -> Finding:
    if finding.until:
        return finding
    return replace(finding, until=settled[-1].occurred_at, summary=f"{finding.summary} {_MAY_BE_AMENDED}")


def _of_any_dating(observations: Sequence[Observation], zone: tzinfo) -> list[Finding]:
    dated = [each for each in observations if not each.undated]
    findings = _findings(dated, zone, periods=True)
    if len(dated) == len(observations):
        return findings
    # Made-up times cannot show a change. If the real times show a change, hosts and models must be judged given it.
    if any(finding.kind in _PERIODS for finding in findings):
        return [replace(finding, dated_only=True) for finding in findings]
    return _findings(observations, zone, periods=False)


def _findings(observations: Sequence[Observation], zone: tzinfo, *, periods: bool) -> list[Finding]:
    window = Window(observations)
    if not window.failed:
        return []
    alike = find_candidates(window)
    search = Search(window, [same[0] for same in alike.values() if periods or not same[0].goes_by_time])
    every = [candidate for same in alike.values() for candidate in same]
    named = [search.as_surveyed(complaint, every) for complaint in complaints(window)[:MOST_FINDINGS]]
    causes = search.run(named)
    writer = FindingWriter(window, zone, explained=union(cause.mask for cause in causes))
    findings = [
        replace(
            finding,
            strong=is_widespread(window, cause) if cause in named else search.certainty(cause, causes) >= _STRONG,
            last_failure_at=max((each.known_at for each in window.within(cause.mask & window.failed)), default=None),
        )
        for cause in causes
        if (finding := writer.finding(cause, [] if cause in named else alike.get(cause.mask, [])))
    ]
    return sorted(findings, key=lambda finding: not finding.ongoing)


class Search:
    """Stepwise selection. Each candidate is judged given the causes already found, so that one cause shows once."""

    def __init__(self, window: Window, candidates: list[Candidate]) -> None:
        self.window = window
        self.candidates = candidates
        tried = Counter(candidate.family for candidate in candidates)
        self.needed = {family: threshold(level, tried[family] or 1) for family, level in _LEVELS.items()}

    def as_surveyed(self, complaint: Candidate, candidates: list[Candidate]) -> Candidate:
        """Return a surveyed loss or lack of the same capability if it fits about as well, or else the complaint."""
        everyone = [self.window.everything]
        same = [
            (self._z(each.mask, everyone), -each.handicap, each)
            for each in candidates
            if each.form in ("loss", "lack") and each.subject.casefold() == complaint.subject.casefold()
        ]
        z, _, best = max(same, key=lambda each: each[:2], default=(0.0, 0.0, complaint))
        return best if z >= max(threshold(ALPHA, 1), 0.8 * self._z(complaint.mask, everyone)) else complaint

    def run(self, named: list[Candidate]) -> list[Candidate]:
        """Return the causes. The causes that the failures themselves `named` need no test, and come first."""
        found: list[Candidate] = []
        for _ in range(MOST_FINDINGS - len(named)):
            best = self._best(named + found)
            if best is None:
                break
            found.append(best)
            # An early choice may have been only a stand-in for the later ones.
            for cause in found[:-1]:
                if self._strength(cause, named + found) < self.needed[cause.family]:
                    found.remove(cause)
        # Test for clustering last, since a cause that has not been found yet would itself look like clustering.
        while doubtful := self._weakest_in_doubt(found, named + found):
            found.remove(doubtful)
        return named + sorted(found, key=lambda cause: -self._strength(cause, named + found))

    def _weakest_in_doubt(self, found: list[Candidate], causes: list[Candidate]) -> Candidate | None:
        weakest_first = sorted(found, key=lambda each: self._strength(each, causes) / self.needed[each.family])
        return next((each for each in weakest_first if self.certainty(each, causes) < self.needed[each.family]), None)

    def _given_the_others(self, cause: Candidate, causes: list[Candidate]) -> list[int]:
        return split(self.window.everything, (other.mask for other in causes if other is not cause))

    def _strength(self, cause: Candidate, causes: list[Candidate]) -> float:
        return self._z(cause.mask, self._given_the_others(cause, causes))

    def certainty(self, cause: Candidate, causes: list[Candidate]) -> float:
        """Return the cause's z after allowing for clustering, or 0 if harder tasks explain the failures."""
        window, groups = self.window, self._given_the_others(cause, causes)
        effect = max(clustering(window, cause, groups), wandering(window, cause.mask, groups) * cause.is_period)
        return 0.0 if is_down_to_tasks(window, cause.mask, groups) else self._z(cause.mask, groups) / sqrt(effect)

    def _best(self, causes: list[Candidate]) -> Candidate | None:
        window, groups = self.window, split(self.window.everything, (cause.mask for cause in causes))
        # Allow at most one drop, one dip and one rise, or a slow change would show as several.
        taken = {cause.family for cause in causes if cause.is_period}
        scored = ((self._z(each.mask, groups), each) for each in self.candidates if each.family not in taken)
        passed = [(z, each) for z, each in scored if z >= self.needed[each.family]]
        contenders = [(z, each) for z, each in passed if not each.is_period] + self._best_periods(passed, groups)
        if not contenders:
            return None
        # Rank with one shared design effect, since the noise in each candidate's own would swamp the handicaps.
        shared = clustering(window, max(contenders, key=lambda pair: pair[0])[1], groups)
        return max(contenders, key=lambda pair: pair[0] ** 2 / (2 * shared) - pair[1].handicap)[1]

    def _best_periods(self, passed: list[tuple[float, Candidate]], groups: list[int]) -> list[tuple[float, Candidate]]:
        """Return the best drop, dip and rise, dated exactly. Dating is slow, so periods far behind are left out."""
        within_reach = 0.75 * max((z for z, _ in passed), default=0.0)
        close = sorted((z, each) for z, each in passed if each.is_period and z >= within_reach)
        exact = (self._sharpen(rough, groups) for rough in {each.form: each for _, each in close}.values())
        return [(self._z(each.mask, groups), each) for each in exact if each.form != "dip" or self._fell(each, groups)]

    def _sharpen(self, rough: Candidate, groups: list[int]) -> Candidate:
        """Move the edges of a period to the nearby runs of failures that fit best."""
        window, failed, size = self.window, self.window.failed, rough.mask.bit_count()
        first, last = lowest(rough.mask), rough.mask.bit_length() - 1
        reach = min(size, len(window.times) - size) // 2 + 1
        if rough.form != "rise":
            starts = [first, *bits(failed & ~(failed << 1) & around(first, reach))]
            first = _likeliest({at: self._z(window.period(at, last), groups) for at in starts if at <= last})
        if rough.form != "drop":
            ends = [last, *bits(failed & ~(failed >> 1) & around(last, reach))]
            last = _likeliest({at: self._z(window.period(first, at), groups) for at in ends if at >= first})
        lasts = rough.form == "dip" and window.times[last] == window.times[-1]
        return Candidate("drop" if lasts else rough.form, "", window.period(first, last))

    def _fell(self, dip: Candidate, groups: list[int]) -> bool:
        """Return whether the dip is clearly worse than the time before it. A poor start that improved is no drop."""
        so_far = (1 << dip.mask.bit_length()) - 1
        return self._z(dip.mask, [group & so_far for group in groups]) >= threshold(ALPHA, 1)

    def _z(self, mask: int, groups: list[int]) -> float:
        return excess(mask, failed=self.window.failed, groups=groups)


def _likeliest(z_by_place: dict[int, float]) -> int:
    """Return the median place, weighted by likelihood, which is badly wrong less often than the single best place."""
    places, best = sorted(z_by_place), max(z_by_place.values())
    weights = list(accumulate(exp((max(z_by_place[place], 0) ** 2 - best**2) / 2) for place in places))
    return places[bisect_left(weights, weights[-1] / 2)]
