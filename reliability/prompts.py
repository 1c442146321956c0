"""Gathering what an agent's prompt block says."""

from collections.abc import Sequence

from inventory.hosts import find_host
from inventory.markdown import line_start
from inventory.surveys import standing_of
from reliability.guardrail import CEILING, Block, HostNotes, Lines, WeakDomain, compose
from reliability.lessons import told_lessons
from reliability.models import Domain


def prompt_block(*, agent_id: int, host: str = "", session_id: str = "", max_chars: int | None = None) -> Block:
    weak = as_told(list(Domain.objects.filter(agent=agent_id).weak()))
    return compose(weak, host_notes(agent_id, host, session_id), max_chars)


def as_told(domains: Sequence[Domain]) -> list[WeakDomain]:
    told = told_lessons(domains)
    return [
        WeakDomain(each.name, each.score, each.sample_count, told[each.pk, False], told[each.pk, True])
        for each in domains
    ]


def host_notes(agent_id: int, name: str, session_id: str = "") -> HostNotes:
    host = find_host(agent_id, name) if name else None
    if host is None:
        return HostNotes()
    gaps = host.gaps.open()
    latest = list(gaps.order_by("-last_reported", "-id")[:CEILING])
    by_age = sorted(enumerate(latest), key=lambda each: each[1].pk)
    lines = [(rank, f"{line_start(gap.what)}: {gap.why}") for rank, gap in by_age]
    why_stale = standing_of(host, session_id).why_stale
    return HostNotes(
        gaps=Lines(lines, gaps.count() if len(latest) == CEILING else len(latest)),
        stale_line=f"The capability inventory of {host.name} is stale: {why_stale}." if why_stale else "",
    )
