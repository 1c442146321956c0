"""Gathering what an agent's prompt block says."""

from collections.abc import Sequence

from inventory.hosts import find_host
from inventory.markdown import line_start
from inventory.models import Host
from inventory.surveys import standing_of
from reliability.guardrail import CEILING, Block, HostNotes, Lines, WeakDomain, compose, domain_lines, estimate_tokens
from reliability.lessons import told_lessons
from reliability.models import Domain


def prompt_block(*, agent_id: int, host: str = "", session_id: str = "", max_chars: int | None = None) -> Block:
    weak = as_told(list(Domain.objects.filter(agent=agent_id).weak()))
    known_host = find_host(agent_id, host) if host else None
    return compose(weak, _notes_on(known_host, session_id) if known_host else HostNotes(), max_chars)


def as_told(domains: Sequence[Domain]) -> list[WeakDomain]:
    told = told_lessons(domains)
    return [
        WeakDomain(each.name, each.score, each.sample_count, told[each.pk, False], told[each.pk, True])
        for each in domains
    ]


def token_costs(domains: Sequence[Domain]) -> list[int]:
    """About how many tokens each domain adds to the prompt while it is weak."""
    return [estimate_tokens("\n".join(domain_lines(each))) for each in as_told(domains)]


def _notes_on(host: Host, session_id: str) -> HostNotes:
    gaps = host.gaps.open()
    latest = list(gaps.order_by("-last_reported", "-id")[:CEILING])
    by_age = sorted(enumerate(latest), key=lambda each: each[1].pk)
    lines = [(rank, f"{line_start(gap.what)}: {gap.why}") for rank, gap in by_age]
    why_stale = standing_of(host, session_id).why_stale
    return HostNotes(
        gaps=Lines(lines, gaps.count() if len(latest) == CEILING else len(latest)),
        stale_line=f"The capability inventory of {host.name} is stale: {why_stale}." if why_stale else "",
    )
