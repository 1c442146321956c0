"""The standings that the Compare page and the API share, and a quick measure for ordering hosts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from django.db.models import QuerySet

from inventory.models import Agent
from reliability.comparing.costs import Spending, differs, spending_of
from reliability.comparing.lead import Lead
from reliability.comparing.ranking import Ranking, rank, reasons_for
from reliability.comparing.rivals import LABEL, MOST_SAMPLES, Rival, read_rivals
from reliability.domains.samples import newest_first
from reliability.models import Domain, Sample
from reliability.scoring.usage import MEASURES, Measure, amount_text
from selfmodel_common.errors import InvalidRequest, NotFound
from selfmodel_common.shared.text import fold

MOST_RIVALS = 25
_MORE_UNSETTLED = 0.25
_SAMPLES = 1000
_PRIOR_SAMPLES = 10  # Each host starts with this many average samples, so one lucky try cannot put it first.


class Standing(NamedTuple):
    rival: Rival
    behind: Lead | None  # The leader's lead over this rival.
    is_set_aside: bool
    spending: dict[Measure, Spending]  # It lacks a measure that the rival has no figure for on like work.

    def per_success(self, measure: Measure) -> float | None:
        return self.spending[measure].per_success if measure in self.spending else None


@dataclass(frozen=True)
class Standings:
    rows: list[Standing]  # The leader's row is first.
    best: str | None
    reasons: list[str]
    cheapest: str | None = None  # The rival whose successes clearly cost the least money.

    @property
    def headline(self) -> str:
        if not self.cheapest:
            return f"{self.best} is best" if self.best else "Cannot tell which is best"
        if self.best == self.cheapest:
            return f"{self.best} is best, and costs least"
        if self.best:
            return f"{self.best} succeeds most, but {self.cheapest} costs least"
        return f"{self.cheapest} costs least, and none clearly succeeds most"

    @property
    def summary(self) -> str:
        return " ".join([f"{self.headline}.", *self.reasons])

    def domains(self) -> list[tuple[str, str]]:
        """Return each domain's key and name. The domains that the most rivals worked in come first."""
        names = {key: domain.name for row in reversed(self.rows) for key, domain in row.rival.domains.items()}
        rivals_in = Counter(key for row in self.rows for key in row.rival.domains)
        return sorted(names.items(), key=lambda each: (-rivals_in[each[0]], each[0]))


def compare(*, agents: QuerySet[Agent], by: str, domain: str = "", between: Sequence[str] = ()) -> Standings:
    """Rank the rivals `by` model, host, run, agent or label.NAME, in `domain` or else in every active domain."""
    found, is_cut = read_rivals(agents, by, domain)
    found = _named(found, between) if between else found
    rivals = {rival.name: rival for rival in found[:MOST_RIVALS]}
    notes = [f"Only the latest samples count, {MOST_SAMPLES:,} at most."] if is_cut else []
    if len(found) > MOST_RIVALS:
        notes.append(f"Of {len(found):,}, only the {MOST_RIVALS} with the most samples are compared.")
    if not rivals:
        what = f"the label “{by.removeprefix(LABEL)}”" if by.startswith(LABEL) else f"its {by}"
        return Standings([], None, [f"No sample names {what}.", *notes])
    ranking = rank({name: rival.attempts for name, rival in rivals.items()})
    rows = _rows(ranking, rivals)
    contenders = [row for row in rows if not row.is_set_aside]
    pair = [row for row in rows if row.rival.name in (ranking.leader, ranking.closest)]
    reasons = [*reasons_for(ranking, _on_cost(*pair) if ranking.closest else ""), *notes]
    best, cheapest = ranking.best, _cheapest(contenders)
    for name in {best, cheapest} & _too_new([row.rival for row in contenders]):
        reasons.append(f"But failures here come to light late, and many successes of {name} may yet be amended.")
        best, cheapest = (None if each == name else each for each in (best, cheapest))
    return Standings(rows, best, reasons, cheapest)


def _named(rivals: Sequence[Rival], names: Sequence[str]) -> list[Rival]:
    wanted = {fold(name): name for name in names}
    if len(wanted) < 2:
        raise InvalidRequest("Choose at least two to compare.", field="between")
    if unknown := wanted.keys() - {fold(rival.name) for rival in rivals}:
        raise NotFound(f"“{wanted[min(unknown)]}” has no samples to compare.", field="between")
    return [rival for rival in rivals if fold(rival.name) in wanted]


def _rows(ranking: Ranking, rivals: Mapping[str, Rival]) -> list[Standing]:
    # A rival with hardly any samples would narrow the like work of all the others to those few.
    contenders = [ranking.leader, *ranking.leads] if ranking.leads else [ranking.leader, *ranking.set_aside]
    attempts = {name: rivals[name].attempts for name in contenders}
    spent = {measure: spending_of(attempts, measure) for measure in MEASURES}
    return [
        Standing(
            rivals[name],
            ranking.leads.get(name),
            name in ranking.set_aside,
            {measure: each[name] for measure, each in spent.items() if name in each},
        )
        for name in (ranking.leader, *ranking.leads, *ranking.set_aside)
    ]


def _on_cost(leader: Standing, other: Standing) -> str:
    """Compare the two by the first measure that both have."""
    for measure in MEASURES:
        ours, theirs = leader.per_success(measure), other.per_success(measure)
        if ours is not None and theirs is not None:
            amounts = f"{amount_text(measure, ours)} against {amount_text(measure, theirs)}"
            is_sure = ours == theirs or differs(leader.spending[measure], other.spending[measure])
            clause = f"a success {'costs' if measure == 'cost' else 'takes'} it {amounts}"
            samples = sum(len(row.rival.attempts) for row in (leader, other))
            if (measured := sum(row.rival.measured(measure) for row in (leader, other))) < samples:
                clause += f", going by the {measured:,} of {samples:,} samples that have a figure"
            return clause if is_sure else f"{clause}, which could be chance"
    return ""


def _cheapest(rows: Sequence[Standing]) -> str | None:
    """Return the rival that clearly costs less than each of the others, which must all have a figure."""
    rows = [row for row in rows if "cost" not in row.spending or row.spending["cost"].successes]
    if len(rows) < 2 or any(row.per_success("cost") is None for row in rows):
        return None
    first, *others = sorted(rows, key=lambda row: row.per_success("cost") or 0)
    return first.rival.name if all(differs(first.spending["cost"], row.spending["cost"]) for row in others) else None


def _too_new(rivals: Sequence[Rival]) -> set[str]:
    """Return the rivals that look better than another merely because their failures have had less time to show."""
    shares = {rival.name: rival.unsettled / (rival.count().successes or 1) for rival in rivals}
    return {name for name, share in shares.items() if share > min(shares.values()) + _MORE_UNSETTLED}


def host_merits(agent_id: int, domain: Domain | None) -> dict[int, float]:
    """Return, by host id, how far the host's latest samples are above the success rates of their domains."""
    samples = Sample.objects.filter(domain=domain) if domain else Sample.objects.filter(agent=agent_id)
    rows = newest_first(samples.filter(voided=False)).values_list("host", "domain", "success")[:_SAMPLES]
    results: dict[int, list[bool]] = defaultdict(list)
    for _, domain_id, success in rows:
        results[domain_id].append(success)
    rates = {domain_id: fmean(each) for domain_id, each in results.items()}
    gains: dict[int, list[float]] = defaultdict(list)
    for host_id, domain_id, success in rows:
        if host_id:
            gains[host_id].append(success - rates[domain_id])
    return {host_id: round(sum(each) / (len(each) + _PRIOR_SAMPLES), 9) for host_id, each in gains.items()}
