"""Who should get this work: the answer that the page and the route share."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import QuerySet

from inventory.models import Agent
from reliability.comparing.lead import Lead
from reliability.comparing.ranking import rank
from reliability.comparing.rivals import LABEL, MOST_SAMPLES, Rival, read_rivals
from reliability.comparing.wording import reasons_for

MOST_RIVALS = 25


class Standing(NamedTuple):
    rival: Rival
    behind: Lead | None  # The leader's lead over it.
    is_set_aside: bool


@dataclass(frozen=True)
class Standings:
    rows: list[Standing]  # The leader first.
    best: str | None
    reasons: list[str]

    @property
    def verdict(self) -> str:
        return f"{self.best} is best" if self.best else "Cannot tell which is best"

    @property
    def summary(self) -> str:
        return " ".join([f"{self.verdict}.", *self.reasons])

    def domains(self) -> list[tuple[str, str]]:
        """The key and the name of each, those that most rivals worked in first."""
        names = {key: domain.name for row in reversed(self.rows) for key, domain in row.rival.domains.items()}
        rivals_in = Counter(key for row in self.rows for key in row.rival.domains)
        return sorted(names.items(), key=lambda each: (-rivals_in[each[0]], each[0]))


def compare(*, agents: QuerySet[Agent], by: str, domain: str = "") -> Standings:
    """`by` is model, host, run, agent or label.NAME. Without `domain`, it goes by every active one."""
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
