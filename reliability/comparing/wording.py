"""A ranking in words."""

from reliability.comparing.lead import Lead
from reliability.comparing.ranking import Ranking
from selfmodel_common.text import counted


def points(share: float) -> int:
    return round(100 * share)


def interval_of(lead: Lead) -> tuple[float, float] | None:
    if lead.margin is None:
        return None
    return max(-1.0, lead.size - lead.margin), min(1.0, lead.size + lead.margin)


def reasons_for(ranking: Ranking) -> list[str]:
    leader, leads = ranking.leader, ranking.leads
    if not leads:
        too_few = "There are too few samples to compare."
        return [too_few if ranking.set_aside else f"Only {leader} has samples, so there is nothing to compare."]
    other = next(iter(ranking.doubts or leads))
    sentences = [_against(leader, other, leads[other])]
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
