"""The block of text that goes into an agent's prompt."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from inventory.markdown import line_start
from inventory.text import counted
from reliability.scoring import percent

CEILING = 50
WEAK_HEADING = "### Weak Domains — Under 75% Reliability"
GAPS_HEADING = "### Known Capability Gaps"


@dataclass(frozen=True)
class Lines:
    """Texts in the order shown, each with its rank (0 is the last to go), out of `total` that exist."""

    ranked: Sequence[tuple[int, str]] = ()
    total: int = 0

    @property
    def texts(self) -> list[str]:
        return [text for _, text in self.ranked]

    def best(self, count: int) -> list[str]:
        return [text for rank, text in self.ranked if rank < count]


@dataclass(frozen=True)
class WeakDomain:
    name: str
    score: float
    sample_count: int
    failures: Lines
    strategies: Lines


@dataclass(frozen=True)
class HostNotes:
    gaps: Lines = field(default_factory=Lines)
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


def compose(domains: Sequence[WeakDomain], host: HostNotes, max_chars: int | None = None) -> Block:
    """The whole block, or as much as fits. Gaps go first, then lessons, never a domain."""
    # Lessons go evenly: every list gives up its 50th before any gives up its 49th, the weakest domain last.
    lists = 2 * len(domains)
    all_lessons = lists * CEILING

    def render(level: int) -> str:
        """At level 0 only domains. Each level adds one lesson, then the stale line, then one gap."""
        each, extra = divmod(min(level, all_lessons), lists or 1)
        lines = [WEAK_HEADING] if domains else []
        for index, domain in enumerate(domains):
            lines += _domain_lines(domain, each + (2 * index < extra), each + (2 * index + 1 < extra))
        host_lines = _host_lines(host, level - all_lessons - 1) if level > all_lessons else []
        return "\n\n".join("\n".join(part) for part in (lines, host_lines) if part)

    top = all_lessons + 1 + CEILING
    whole = render(top)
    if max_chars is None or len(whole) <= max_chars:
        kept = [host.gaps, *(lines for domain in domains for lines in (domain.failures, domain.strategies))]
        return Block(whole, any(lines.total > len(lines.ranked) for lines in kept))
    # Asked first, since a list that is one short can be longer than all of it: it has a line that says so.
    least = all_lessons if len(render(all_lessons)) <= max_chars else 0
    too_long = bisect_left(range(top), True, lo=least, key=lambda level: len(render(level)) > max_chars)
    text = render(max(too_long - 1, 0))
    return Block(text, text != whole)


def _domain_lines(domain: WeakDomain, failures: int = CEILING, strategies: int = CEILING) -> list[str]:
    evidence = f"{percent(domain.score)}% reliable, {domain.sample_count} sample{'s' * (domain.sample_count != 1)}"
    return [
        f"- {line_start(domain.name)} ({evidence})",
        *_listed(domain.failures, failures, "  - Known failure: ", "  - ({} left out)", "more known failure"),
        *_listed(domain.strategies, strategies, "  - What has worked: ", "  - ({} left out)", "more working method"),
    ]


def _host_lines(host: HostNotes, gaps: int) -> list[str]:
    lines = _listed(host.gaps, gaps, "- ", "- ({} left out)", "more gap")
    if lines:
        lines.insert(0, GAPS_HEADING)
    if host.stale_line:
        lines += ["", host.stale_line] if lines else [host.stale_line]
    return lines


def _listed(lines: Lines, count: int, prefix: str, footer: str, noun: str) -> list[str]:
    shown = [prefix + text for text in lines.best(count)]
    if shown and lines.total > len(shown):
        shown.append(footer.format(counted(lines.total - len(shown), noun)))
    return shown
