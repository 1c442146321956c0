"""Composing the block, within a size limit. The client does the same when it is offline."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reliability.lessons import MAX_LISTED, RankedTexts
from selfmodel_common.markdown import line_start
from selfmodel_common.text import counted

WEAK_HEADING = "### Weak Domains — Under 75% Reliability"
GAPS_HEADING = "### Known Capability Gaps"


@dataclass(frozen=True)
class WeakDomain:
    name: str
    percent: int
    sample_count: int
    failures: RankedTexts
    strategies: RankedTexts


@dataclass(frozen=True)
class Parts:
    """Everything that a block could say."""

    domains: Sequence[WeakDomain]
    gaps: RankedTexts = field(default_factory=RankedTexts)
    stale_line: str = ""


class Block(NamedTuple):
    text: str
    truncated: bool


def estimate_tokens(text: str) -> int:
    """About four bytes a token, which also holds roughly for text that is not English."""
    return math.ceil(len(text.encode()) / 4)


def token_cost(domain: WeakDomain) -> int:
    """About how many tokens the domain adds to the prompt while it is weak."""
    return estimate_tokens("\n".join(_domain_lines(domain)))


def compose(parts: Parts, max_chars: int | None = None) -> Block:
    """The whole block, or as much as fits. Gaps go first, then lessons, never a domain."""
    # Lessons go evenly: every list gives up its 50th before any gives up its 49th, the weakest domain last.
    domains = parts.domains
    lists = 2 * len(domains)
    all_lessons = lists * MAX_LISTED

    def render(level: int) -> str:
        """At level 0 only domains. Each level adds one lesson, then the stale line, then one gap."""
        each, extra = divmod(min(level, all_lessons), lists or 1)
        lines = [WEAK_HEADING] if domains else []
        for index, domain in enumerate(domains):
            lines += _domain_lines(domain, each + (2 * index < extra), each + (2 * index + 1 < extra))
        host_lines = _host_lines(parts, level - all_lessons - 1) if level > all_lessons else []
        return "\n\n".join("\n".join(part) for part in (lines, host_lines) if part)

    top = all_lessons + 1 + MAX_LISTED
    whole = render(top)
    if max_chars is None or len(whole) <= max_chars:
        kept = [parts.gaps, *(lines for domain in domains for lines in (domain.failures, domain.strategies))]
        return Block(whole, any(lines.total > len(lines.ranked) for lines in kept))
    # Tried first: a list with one text left out gains a line that says so, and may be longer than the whole list.
    least = all_lessons if len(render(all_lessons)) <= max_chars else 0
    too_long = bisect_left(range(top), True, lo=least, key=lambda level: len(render(level)) > max_chars)
    text = render(max(too_long - 1, 0))
    return Block(text, text != whole)


def _domain_lines(domain: WeakDomain, failures: int = MAX_LISTED, strategies: int = MAX_LISTED) -> list[str]:
    evidence = f"{domain.percent}% reliable, {domain.sample_count} sample{'s' * (domain.sample_count != 1)}"
    return [
        f"- {line_start(domain.name)} ({evidence})",
        *_listed(domain.failures, failures, "  - Known failure: ", "  - ({} left out)", "more known failure"),
        *_listed(domain.strategies, strategies, "  - What has worked: ", "  - ({} left out)", "more working method"),
    ]


def _host_lines(parts: Parts, gaps: int) -> list[str]:
    lines = _listed(parts.gaps, gaps, "- ", "- ({} left out)", "more gap")
    if lines:
        lines.insert(0, GAPS_HEADING)
    if parts.stale_line:
        lines += ["", parts.stale_line] if lines else [parts.stale_line]
    return lines


def _listed(lines: RankedTexts, count: int, prefix: str, footer: str, noun: str) -> list[str]:
    shown = [prefix + text for text in lines.best(count)]
    if shown and lines.total > len(shown):
        shown.append(footer.format(counted(lines.total - len(shown), noun)))
    return shown
