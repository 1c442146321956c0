"""Gathering what an agent's prompt block says."""

from collections.abc import Sequence

from inventory.hosts import find_host
from inventory.surveys import host_state
from reliability.lessons import MAX_LISTED, RankedTexts, told_lessons
from reliability.models import Domain
from reliability.prompts.block import Block, Parts, WeakDomain, compose
from reliability.scoring import percent
from selfmodel_common.markdown import line_start


def prompt_block(*, agent_id: int, host: str = "", session_id: str = "", max_chars: int | None = None) -> Block:
    return compose(gather_parts(agent_id=agent_id, host=host, session_id=session_id), max_chars)


def gather_parts(*, agent_id: int, host: str = "", session_id: str = "") -> Parts:
    return with_host(for_prompt(list(Domain.objects.filter(agent=agent_id).weak())), agent_id, host, session_id)


def for_prompt(domains: Sequence[Domain]) -> list[WeakDomain]:
    told = told_lessons(domains)
    return [
        WeakDomain(each.name, percent(each.score), each.sample_count, told[each.pk, False], told[each.pk, True])
        for each in domains
    ]


def with_host(domains: Sequence[WeakDomain], agent_id: int, name: str, session_id: str = "") -> Parts:
    """Add the open gaps and the staleness of the host, if it is known."""
    host = find_host(agent_id, name) if name else None
    if host is None:
        return Parts(domains)
    state = host_state(host, session_id)
    gaps = state.gaps
    latest = list(gaps.order_by("-last_reported", "-id")[:MAX_LISTED])
    by_age = sorted(enumerate(latest), key=lambda each: each[1].pk)
    lines = [(rank, f"{line_start(gap.what)}: {gap.why}") for rank, gap in by_age]
    why_stale = state.why_stale if state.survey else ""  # A caller that never surveys has no inventory to renew.
    return Parts(
        domains,
        gaps=RankedTexts(lines, gaps.count() if len(latest) == MAX_LISTED else len(latest)),
        stale_line=f"The capability inventory of {host.name} is stale: {why_stale}." if why_stale else "",
    )
