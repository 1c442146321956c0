"""Deciding which of several rivals is best, if any is, and explaining why."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from reliability.comparing.lead import Attempt, Lead, Work, lead_of, work_of
from selfmodel_common.shared.text import counted

_FEWEST_TO_CONTEND = 10  # In samples. A host that was tried once must not keep the other rivals from being ranked.


@dataclass(frozen=True)
class Ranking:
    leader: str
    leads: dict[str, Lead | None]  # The leader's lead over each other contender, the closest first.
    set_aside: list[str]

    @property
    def doubts(self) -> list[str]:
        """Return the rivals that the leader does not clearly beat."""
        return [name for name, lead in self.leads.items() if not (lead and lead.is_clear)]

    @property
    def closest(self) -> str:
        return next(iter(self.doubts or self.leads), "")

    @property
    def best(self) -> str | None:
        """Return the leader if it clearly beats every rival. That demand corrects for choosing among many rivals."""
        return self.leader if self.leads and not self.doubts else None


def rank(attempts: Mapping[str, Sequence[Attempt]]) -> Ranking:
    """Rank the rivals. `attempts` maps each rival's name to its attempts, oldest first, and must not be empty."""
    work = {name: work_of(each) for name, each in attempts.items()}

    @cache
    def lead(name: str, other: str) -> Lead | None:
        return lead_of(work[name], work[other])

    leader, *challengers = _most_comparable_first(work)
    for name in challengers:  # A rival that beats all the others ends up as the leader, whatever the order.
        if (found := lead(leader, name)) and found.size < 0 and found.margin is not None:
            leader = name
    leads = {name: lead(leader, name) for name in attempts if name != leader}
    set_aside = [name for name in leads if len(attempts[name]) < _FEWEST_TO_CONTEND and not _has_margin(leads[name])]
    closest_first = sorted(leads.items(), key=lambda each: (not _has_margin(each[1]), each[1].size if each[1] else 2))
    return Ranking(leader, {name: found for name, found in closest_first if name not in set_aside}, set_aside)


def _has_margin(lead: Lead | None) -> bool:
    return lead is not None and lead.margin is not None


def _most_comparable_first(work: Mapping[str, Work]) -> list[str]:
    rivals_in = Counter(domain for domains in work.values() for domain in domains)

    def shared_units(name: str) -> int:
        return sum(len(units) for domain, units in work[name].items() if rivals_in[domain] > 1)

    return sorted(work, key=shared_units, reverse=True)


def points(share: float) -> int:
    return round(100 * share)


def interval_of(lead: Lead) -> tuple[float, float] | None:
    if lead.margin is None:
        return None
    return max(-1.0, lead.size - lead.margin), min(1.0, lead.size + lead.margin)


def reasons_for(ranking: Ranking, on_cost: str = "") -> list[str]:
    """Explain the ranking. `on_cost` is a clause for the sentence about the leader and its closest rival."""
    leader, leads = ranking.leader, ranking.leads
    if not leads:
        too_few = "There are too few samples to compare."
        return [too_few if ranking.set_aside else f"Only {leader} has samples, so there is nothing to compare."]
    sentence = _against(leader, ranking.closest, leads[ranking.closest])
    sentences = [f"{sentence.removesuffix('.')}; {on_cost}." if on_cost else sentence]
    if ranking.set_aside:
        sentences.append(f"That leaves out {counted(len(ranking.set_aside), 'other')} with too few samples.")
    return sentences


def _against(leader: str, other: str, lead: Lead | None) -> str:
    if lead is None:
        return f"{leader} and {other} share no domain."
    if (interval := interval_of(lead)) is None:
        return f"{leader} and {other} have too few separate tasks or sessions in the domains that they share."
    size, (low, high) = points(lead.size), map(points, interval)
    standing = f"is {'ahead of' if size > 0 else 'behind'} {other} by {counted(abs(size), 'point')}"
    if size < 0:
        low, high = -high, -low
    sentence = f"{leader} {standing if size else f'is level with {other}'} ({low} to {high})"
    if lead.better + lead.worse <= (1 if lead.matched_on == "domain" else 0):
        return f"{sentence}."
    better = counted(lead.better, lead.matched_on) if lead.matched_on else f"{lead.better:,} of its tasks and domains"
    return f"{sentence}, better on {better} and worse on {lead.worse:,}."
