"""Composing the block from its parts, as the server does. tests/agreement holds the two to the same text."""

from __future__ import annotations

from bisect import bisect_left

from selfmodel_client.markdown import line_start
from selfmodel_client.text import counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Parts = dict[str, Any]

MAX_LISTED = 50
WEAK_HEADING = "### Weak Domains — Under 75% Reliability"
GAPS_HEADING = "### Known Capability Gaps"


def compose(parts: Parts, limit: int, size: Callable[[str], int] = len) -> str:
    """As much as fits. Gaps go first, then lessons, never a domain."""
    all_lessons = 2 * len(parts["domains"]) * MAX_LISTED
    top = all_lessons + 1 + MAX_LISTED
    if size(whole := _render(parts, top)) <= limit:
        return whole
    least = all_lessons if size(_render(parts, all_lessons)) <= limit else 0
    too_long = bisect_left(range(top), True, lo=least, key=lambda level: size(_render(parts, level)) > limit)
    return _render(parts, max(too_long - 1, 0))


def compose_strictly(parts: Parts, limit: int, size: Callable[[str], int]) -> str:
    """For a limit that is not ours to exceed: sample counts go too, and then scores, but still no domain."""
    if size(text := compose(parts, limit, size)) <= limit:
        return text
    domains = parts["domains"]
    text = "\n".join([WEAK_HEADING, *(f"- {line_start(each['name'])} ({each['percent']}%)" for each in domains)])
    return text if size(text) <= limit else f"{WEAK_HEADING}\n{', '.join(line_start(each['name']) for each in domains)}"


def _render(parts: Parts, level: int) -> str:
    """At level 0 only domains. Each level adds one lesson, then the stale line, then one gap."""
    lists = 2 * len(parts["domains"])
    each, extra = divmod(min(level, lists * MAX_LISTED), lists or 1)
    lines = [WEAK_HEADING] if lists else []
    for index, domain in enumerate(parts["domains"]):
        samples = f"{domain['sampleCount']} sample{'s' * (domain['sampleCount'] != 1)}"
        lines.append(f"- {line_start(domain['name'])} ({domain['percent']}% reliable, {samples})")
        lines += _listed(domain["failures"], each + (2 * index < extra), "  - ", "Known failure: ", "known failure")
        lines += _listed(
            domain["strategies"], each + (2 * index + 1 < extra), "  - ", "What has worked: ", "working method"
        )
    sections = [lines]
    if (room := level - lists * MAX_LISTED - 1) >= 0:
        gaps = _listed(parts["gaps"], room, "- ", "", "gap")
        sections += [[GAPS_HEADING, *gaps] if gaps else [], [parts["staleLine"]]]
    return "\n\n".join(filter(None, map("\n".join, sections)))


def _listed(texts: dict[str, Any], count: int, bullet: str, label: str, noun: str) -> list[str]:
    shown = [f"{bullet}{label}{text}" for rank, text in texts["ranked"] if rank < count]
    if shown and texts["total"] > len(shown):
        shown.append(f"{bullet}({counted(texts['total'] - len(shown), f'more {noun}')} left out)")
    return shown
