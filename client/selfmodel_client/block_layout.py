"""Laying out the prompt block from its parts, so that the client can shorten a block without the server.

The server has its own code for this. tests/agreement checks that both give the same text.
"""

from __future__ import annotations

from bisect import bisect_left

from selfmodel_client.shared.markdown import line_start
from selfmodel_client.shared.text import counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Parts = dict[str, Any]

MAX_LISTED = 50
WEAK_HEADING = "### Weak Domains — Under 75% Reliability"
KEPT_HEADING = "### Lessons Worth Keeping"
GAPS_HEADING = "### Known Capability Gaps"
BRIEF_LIMIT, _SILENT_LIMIT = 10_000, 4000
_RANKS = 2 * MAX_LISTED  # The ranks of favoured lessons start at -50, and those of other lessons at 0.


def compose(parts: Parts, limit: int | None, size: Callable[[str], int] = len, *, strictly: bool = False) -> str:
    """Return as much of the block as fits the limit. Gaps are left out first, then lessons.

    The lines of the weak domains are shortened only in a brief block, or if the limit holds `strictly`.
    """
    limit = BRIEF_LIMIT if parts["brief"] and limit is None else limit
    all_lessons = 2 * (len(parts["domains"]) + len(parts["kept"])) * _RANKS
    top = all_lessons + 1 + MAX_LISTED
    whole = _render(parts, top)
    if limit is None or size(whole) <= limit:
        return whole

    def fits(text: str) -> bool:
        return size(text) <= limit

    if not fits(text := _render(parts, 0)):
        return _names_alone(parts["domains"] + parts["silent"], fits) if (strictly or parts["brief"]) and text else text
    least = all_lessons if fits(_render(parts, all_lessons)) else 0
    return _render(parts, bisect_left(range(top), True, lo=least, key=lambda n: not fits(_render(parts, n))) - 1)


def _render(parts: Parts, level: int) -> str:
    """Level 0 has only the weak domains.

    Each higher level adds a line: lessons first, then the stale line, then gaps.
    """
    lists = 2 * (len(parts["domains"]) + len(parts["kept"]))
    each, extra = divmod(min(level, lists * _RANKS), lists or 1)
    each -= MAX_LISTED
    weak, kept = [], []
    for index, domain in enumerate(parts["domains"] + parts["kept"]):
        nouns = ("", "") if parts["brief"] else ("known failure", "working method")
        lessons = _listed(domain["failures"], each + (2 * index < extra), "  - ", "Known failure: ", nouns[0])
        lessons += _listed(domain["strategies"], each + (2 * index + 1 < extra), "  - ", "What has worked: ", nouns[1])
        if "percent" in domain:
            samples = f"{domain['sampleCount']} sample{'s' * (domain['sampleCount'] != 1)}"
            weak += [f"- {line_start(domain['name'])} ({domain['percent']}% reliable, {samples})", *lessons]
        elif lessons:
            kept += [f"- {line_start(domain['name'])}", *lessons]
    if parts["silent"]:
        silent = list(map(_with_score, parts["silent"]))
        weak.append(_listing("- Silent for a month: ", silent, lambda line: len(line) <= _SILENT_LIMIT))
    sections = [weak and [WEAK_HEADING, *weak], kept and [KEPT_HEADING, *kept]]
    if (room := level - lists * _RANKS - 1) >= 0:
        gaps = _listed(parts["gaps"], room, "- ", "", "gap")
        sections += [gaps and [GAPS_HEADING, *gaps], [parts["staleLine"]]]
    return "\n\n".join(filter(None, map("\n".join, sections)))


def _names_alone(domains: list[dict[str, Any]], fits: Callable[[str], bool]) -> str:
    """List the weak domains without sample counts, then without scores, and at last with as few as 50 names."""
    if fits(text := "\n".join([WEAK_HEADING, *(f"- {_with_score(domain)}" for domain in domains)])):
        return text
    return _listing(f"{WEAK_HEADING}\n", [line_start(domain["name"]) for domain in domains], fits)


def _listing(start: str, names: list[str], fits: Callable[[str], bool]) -> str:
    def first(count: int) -> str:
        return start + ", ".join(names[:count]) + (f" and {len(names) - count:,} more" if count < len(names) else "")

    if fits(whole := first(len(names))):
        return whole
    return first(max(bisect_left(range(len(names)), True, key=lambda n: not fits(first(n))) - 1, MAX_LISTED))


def _with_score(domain: dict[str, Any]) -> str:
    return f"{line_start(domain['name'])} ({domain['percent']}%)"


def _listed(texts: dict[str, Any], count: int, bullet: str, label: str, noun: str) -> list[str]:
    shown = [f"{bullet}{label}{text}" for rank, text in texts["ranked"] if rank < count]
    if shown and noun and texts["total"] > len(shown):
        shown.append(f"{bullet}({counted(texts['total'] - len(shown), f'more {noun}')} left out)")
    return shown
