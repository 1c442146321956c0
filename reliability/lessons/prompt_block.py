"""Gathering the parts of an agent's prompt block, for the whole block or the brief one."""

from collections.abc import Sequence
from typing import Any

from inventory.hosts import find_host
from inventory.surveys.in_force import host_state
from reliability.domains.lookup import find_domain
from reliability.lessons.grouping import Group, commonest_groups
from reliability.lessons.repeated import lines_for, repeated_mistakes
from reliability.lessons.selection import Kind, SingledOut, ranked, ranks, singled_out, tellable, told_lessons
from reliability.lessons.withholding import withheld_from
from reliability.models import Domain, project_key
from reliability.scoring.score import percent
from selfmodel_common.shared.block_layout import MAX_LISTED, Block, KeptDomain, Parts, RankedTexts, WeakDomain, compose
from selfmodel_common.shared.markdown import line_start
from selfmodel_common.shared.text import shorten
from selfmodel_common.sql.compiled import CompiledQuery, Param, columns_of, instances_by_key

_MOST_GROUPS = {False: 8, True: 3}  # The limits for failure patterns (False) and for strategies (True).
_GROUP_LENGTH, _GAP_LENGTH = 200, 300

_NONE = RankedTexts()
_weak = CompiledQuery(
    lambda: Domain.objects.filter(agent=Param("agent_id")).weak().values_list("name", *columns_of(Domain))
)


def prompt_block(*, agent_id: int, max_chars: int | None = None, **asked: Any) -> Block:
    return compose(gather_parts(agent_id=agent_id, **asked), max_chars)


def gather_parts(
    *, agent_id: int, host: str = "", session_id: str = "", brief: bool = True, focus: str = "", project: str = ""
) -> Parts:
    weak, project = list(instances_by_key(Domain, _weak(agent_id=agent_id)).values()), project_key(project)
    special = singled_out(agent_id, session_id, project)
    withheld = withheld_from(agent_id, project, session_id)
    special.leave_out(withheld.keys(), withheld.values())
    mistakes = repeated_mistakes(agent_id, project, special.hidden)
    special.leave_out({each.lesson_id for each in mistakes}, {each.group for each in mistakes})
    in_hand = {domain.pk for domain in weak} | set(special.domain_names)
    if focus:
        in_hand &= {domain.pk} if (domain := find_domain(agent_id, focus)) else set()
    wanted = in_hand if focus else set(special.domain_names)
    silent = {domain.pk for domain in weak if brief and domain.is_silent and domain.pk not in wanted}
    listed = [each for each in weak if each.pk in in_hand - silent]
    lists = (brief_lists if brief else _whole_lists)(listed, special, project)
    parts = Parts(
        domains=[_weak_domain(domain, lists) for domain in weak if domain.pk not in silent],
        silent=[_weak_domain(domain, {}) for domain in weak if domain.pk in silent],
        kept=[_kept_domain(pk, special) for pk in sorted(in_hand - {domain.pk for domain in weak})],
        mistakes=RankedTexts(list(enumerate(lines_for(mistakes))), len(mistakes)),
    )
    parts = _with_host(parts, agent_id, host, session_id)
    return shortened(parts) if brief else parts


def for_prompt(domains: Sequence[Domain]) -> list[WeakDomain]:
    """Return the domains as the whole block would describe them if they were weak."""
    lists = _whole_lists(domains, SingledOut(), "")
    return [_weak_domain(domain, lists) for domain in domains]


def _whole_lists(domains: Sequence[Domain], special: SingledOut, project: str) -> dict[Kind, RankedTexts]:
    lists = {}
    for kind, (leading, total) in told_lessons(domains, special.hidden, project).items():
        if lessons := list(dict.fromkeys([*(favoured := special.favoured(kind)), *leading])):
            lists[kind] = ranked(lessons, total, len(favoured))
    return lists


def _weak_domain(domain: Domain, lists: dict[Kind, RankedTexts]) -> WeakDomain:
    failures, strategies = (lists.get((domain.pk, success), _NONE) for success in (False, True))
    return WeakDomain(domain.name, percent(domain.score), domain.sample_count, failures, strategies)


def _kept_domain(domain_id: int, special: SingledOut) -> KeptDomain:
    lists = (special.always[domain_id, success] for success in (False, True))
    return KeptDomain(special.domain_names[domain_id], *(ranked(each, len(each), len(each)) for each in lists))


def _with_host(parts: Parts, agent_id: int, name: str, session_id: str) -> Parts:
    """Add the open gaps and the staleness of the host, if it is known."""
    host = find_host(agent_id, name) if name else None
    if host is None:
        return parts
    state = host_state(host, session_id)
    gaps = state.gaps
    latest = list(gaps.order_by("-last_reported", "-id")[:MAX_LISTED])
    tasks = [(gap, task) for gap in latest for task in gap.named_tasks]
    by_age = sorted(enumerate(tasks[:MAX_LISTED]), key=lambda each: each[1][0].pk)
    hints = {False: "", True: " (installed now; resolve this gap if it works)"}
    lines = [
        (rank, f"{line_start(tellable(what))}{hints[gap.installed_since]}: {tellable(why)}")
        for rank, (gap, (what, why)) in by_age
    ]
    unlisted = gaps.count() - MAX_LISTED if len(latest) == MAX_LISTED else 0
    why_stale = state.why_stale if state.survey else ""  # A caller that never surveys has no inventory to renew.
    return parts._replace(
        gaps=RankedTexts(lines, len(tasks) + unlisted),
        stale_line=f"The capability inventory of {host.name} is stale: {why_stale}." if why_stale else "",
    )


def brief_lists(domains: Sequence[Domain], special: SingledOut, project: str) -> dict[Kind, RankedTexts]:
    """Return the brief block's lists: the singled-out lessons in full, then the commonest groups of the rest."""
    kinds = [(domain.pk, success) for domain in domains for success in (False, True)]
    whole = {kind: special.favoured(kind) for kind in kinds}
    apart = [lesson.id for lessons in whole.values() for lesson in lessons]
    groups = commonest_groups(domains, hidden=special.hidden, apart=apart, project=project)
    lists = {}
    for kind, lessons in whole.items():
        if lines := [*(tellable(each.text) for each in lessons), *map(_line, groups[kind][: _MOST_GROUPS[kind[1]]])]:
            total = len(lessons) + len(groups[kind])
            lists[kind] = RankedTexts(list(zip(ranks(len(lessons)), lines, strict=False)), total)
    return lists


def shortened(parts: Parts) -> Parts:
    gaps = [(rank, shorten(text, _GAP_LENGTH)) for rank, text in parts.gaps.ranked]
    return parts._replace(brief=True, gaps=parts.gaps._replace(ranked=gaps))


def _line(group: Group) -> str:
    line = shorten(tellable(group.line), _GROUP_LENGTH)
    if group.count < 2:
        return line
    return f"{line} ({group.count}{' alike' if group.size > 1 else '×'})"
