"""The standings that the Compare page and the API share, and a quick measure for ordering hosts."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from django.db.models import QuerySet

from inventory.models import Agent
from reliability.comparing.lead import Lead
from reliability.comparing.ranking import rank, reasons_for
from reliability.comparing.rivals import LABEL, MOST_SAMPLES, Rival, read_rivals
from reliability.domains.samples import newest_first
from reliability.models import Domain, Sample

MOST_RIVALS = 25
_SAMPLES = 1000
_PRIOR_SAMPLES = 10  # Each host starts with this many average samples, so one lucky try cannot put it first.


class Standing(NamedTuple):
    rival: Rival
    behind: Lead | None  # The leader's lead over this rival.
    is_set_aside: bool


@dataclass(frozen=True)
class Standings:
    rows: list[Standing]  # The leader's row is first.
    best: str | None
    reasons: list[str]

    @property
    def headline(self) -> str:
        return f"{self.best} is best" if self.best else "Cannot tell which is best"

    @property
    def summary(self) -> str:
        return " ".join([f"{self.headline}.", *self.reasons])

    def domains(self) -> list[tuple[str, str]]:
        """Return each domain's key and name. The domains that the most rivals worked in come first."""
        names = {key: domain.name for row in reversed(self.rows) for key, domain in row.rival.domains.items()}
        rivals_in = Counter(key for row in self.rows for key in row.rival.domains)
        return sorted(names.items(), key=lambda each: (-rivals_in[each[0]], each[0]))


def compare(*, agents: QuerySet[Agent], by: str, domain: str = "") -> Standings:
    """Rank the rivals `by` model, host, run, agent or label.NAME, in `domain` or else in every active domain."""
    found, is_cut = read_rivals(agents, by, domain)
    rivals = {rival.name: rival for rival in found[:MOST_RIVALS]}
    notes = [f"Only the latest samples count, {MOST_SAMPLES:,} at most."] if is_cut else []
    if len(found) > MOST_RIVALS:
        notes.append(f"Of {len(found):,}, only the {MOST_RIVALS} with the most samples are compared.")
    if not rivals:
        what = f"the label “{by.removeprefix(LABEL)}”" if by.startswith(LABEL) else f"its {by}"
        return Standings([], None, [f"No sample names {what}.", *notes])
    ranking = rank({name: rival.attempts for name, rival in rivals.items()})
    order = [ranking.leader, *ranking.leads, *ranking.set_aside]
    rows = [Standing(rivals[name], ranking.leads.get(name), name in ranking.set_aside) for name in order]
    return Standings(rows, ranking.best, [*reasons_for(ranking), *notes])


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
