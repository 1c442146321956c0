"""Laying out the prompt block within a size limit. The client does so when it is offline or its agent needs less."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .markdown import line_start
from .text import counted

MAX_LISTED = 50
WEAK_HEADING = "### Weak Domains — Under 75% Reliability"
KEPT_HEADING = "### Lessons Worth Keeping"
MISTAKES_HEADING = "### Repeated Mistakes"
GAPS_HEADING = "### Known Capability Gaps"
RIGHT_FORM = ". Write "  # In a mistake's line, this comes before a command or code that works.
_CLOSING = "Where one of these applies to the task, write the form that works, even if the task spells out the other."
BRIEF_LIMIT = 10_000
_SILENT_LIMIT = 4000
_RANKS = 2 * MAX_LISTED  # The ranks of favoured lessons start at -50, and the ranks of other lessons at 0.


class RankedTexts(NamedTuple):
    """Texts in display order, each with a rank. The lowest rank is cut last. `total` includes texts not listed."""

    ranked: Sequence[tuple[int, str]] = ()
    total: int = 0

    @property
    def texts(self) -> list[str]:
        return [text for _, text in self.ranked]

    def best(self, count: int) -> list[str]:
        return [text for rank, text in self.ranked if rank < count]


class WeakDomain(NamedTuple):
    name: str
    percent: int
    sample_count: int
    failures: RankedTexts
    strategies: RankedTexts


class KeptDomain(NamedTuple):
    """A healthy domain, with its lessons that are kept or on trial."""

    name: str
    failures: RankedTexts
    strategies: RankedTexts


class Parts(NamedTuple):
    """Everything that a block could say."""

    domains: Sequence[WeakDomain]
    gaps: RankedTexts = RankedTexts()
    stale_line: str = ""
    kept: Sequence[KeptDomain] = ()
    silent: Sequence[WeakDomain] = ()
    brief: bool = False
    mistakes: RankedTexts = RankedTexts()  # Finished lines, ranked from 0 with the commonest first.


class Block(NamedTuple):
    text: str
    truncated: bool


def estimate_tokens(text: str) -> int:
    """Assume four bytes a token, which is also roughly right for text that is not English."""
    return math.ceil(len(text.encode()) / 4)


def token_cost(domain: WeakDomain) -> int:
    """Estimate how many tokens the domain adds to the prompt while it is weak."""
    return estimate_tokens("\n".join([_domain_line(domain), *_lesson_lines(domain, MAX_LISTED, MAX_LISTED)]))


def compose(
    parts: Parts, max_chars: int | None = None, *, size: Callable[[str], int] = len, strictly: bool = False
) -> Block:
    """Return as much of the block as fits. Gaps are cut first, then lessons, then repeated mistakes.

    The lines of the weak domains are shortened only in a brief block, or if the limit holds `strictly`.
    """
    limit = BRIEF_LIMIT if parts.brief and max_chars is None else max_chars

    def fits(text: str) -> bool:
        return limit is None or size(text) <= limit

    all_lessons = len(parts.mistakes.ranked) + _list_count(parts) * _RANKS
    top = all_lessons + 1 + MAX_LISTED
    if fits(whole := _render(parts, top)):
        domains: list[WeakDomain | KeptDomain] = [*parts.domains, *parts.kept]
        lists = [lines for domain in domains for lines in (domain.failures, domain.strategies)]
        return Block(whole, any(lines.total > len(lines.ranked) for lines in [parts.gaps, parts.mistakes, *lists]))
    if not fits(text := _render(parts, 0)):
        text = _names_alone([*parts.domains, *parts.silent], fits) if (strictly or parts.brief) and text else text
        return Block(text, text != whole)
    # Try the level with every lesson first, because length does not always grow with the level: a list with one text
    # left out gains a line that says so, and may be longer than the whole list.
    least = all_lessons if fits(_render(parts, all_lessons)) else 0
    too_long = bisect_left(range(top), True, lo=least, key=lambda level: not fits(_render(parts, level)))
    return Block(_render(parts, too_long - 1), True)


def _list_count(parts: Parts) -> int:
    return 2 * (len(parts.domains) + len(parts.kept))


def _render(parts: Parts, level: int) -> str:
    """Render the block at a level of detail.

    Level 0 has only the weak domains. Further levels add, one by one, the mistakes, lessons, stale line and gaps.
    """
    mistakes = [f"- {line}" for line in parts.mistakes.best(level)]
    level = max(level - len(parts.mistakes.ranked), 0)
    # Lessons are cut evenly: every list loses its 50th before any loses its 49th, and the weakest domain loses last.
    all_lessons = _list_count(parts) * _RANKS
    each, extra = divmod(min(level, all_lessons), _list_count(parts) or 1)
    each -= MAX_LISTED

    def lessons(index: int, domain: WeakDomain | KeptDomain) -> list[str]:
        return _lesson_lines(domain, each + (2 * index < extra), each + (2 * index + 1 < extra), not parts.brief)

    weak, kept = [], []
    for index, domain in enumerate(parts.domains):
        weak += [_domain_line(domain), *lessons(index, domain)]
    if parts.silent:
        silent = list(map(_with_score, parts.silent))
        weak.append(_listing("- Silent for a month: ", silent, lambda line: len(line) <= _SILENT_LIMIT))
    for index, healthy in enumerate(parts.kept, len(parts.domains)):
        if lines := lessons(index, healthy):
            kept += [f"- {line_start(healthy.name)}", *lines]
    host = _host_lines(parts, level - all_lessons - 1) if level > all_lessons else []
    sections = (
        weak and [WEAK_HEADING, *weak],
        kept and [KEPT_HEADING, *kept],
        host,
        mistakes and [MISTAKES_HEADING, *mistakes],  # A model heeds most what stands nearest to its task.
        [_CLOSING] if any(RIGHT_FORM in line for line in mistakes) else [],
    )
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _names_alone(domains: Sequence[WeakDomain], fits: Callable[[str], bool]) -> str:
    """List the domains without sample counts. If that is too long, drop the scores, then the names past the 50th.

    The names that are dropped are counted at the end.
    """
    if fits(text := "\n".join([WEAK_HEADING, *(f"- {_with_score(domain)}" for domain in domains)])):
        return text
    return _listing(f"{WEAK_HEADING}\n", [line_start(domain.name) for domain in domains], fits)


def _listing(start: str, names: Sequence[str], fits: Callable[[str], bool]) -> str:
    def first(count: int) -> str:
        return start + ", ".join(names[:count]) + (f" and {len(names) - count:,} more" if count < len(names) else "")

    if fits(whole := first(len(names))):
        return whole
    return first(max(bisect_left(range(len(names)), True, key=lambda n: not fits(first(n))) - 1, MAX_LISTED))


def _with_score(domain: WeakDomain) -> str:
    return f"{line_start(domain.name)} ({domain.percent}%)"


def _domain_line(domain: WeakDomain) -> str:
    evidence = f"{domain.percent}% reliable, {domain.sample_count} sample{'s' * (domain.sample_count != 1)}"
    return f"- {line_start(domain.name)} ({evidence})"


def _lesson_lines(domain: WeakDomain | KeptDomain, failures: int, strategies: int, counts: bool = True) -> list[str]:
    footer = "  - ({} left out)" if counts else ""
    return [
        *_listed(domain.failures, failures, "  - Known failure: ", footer, "more known failure"),
        *_listed(domain.strategies, strategies, "  - What has worked: ", footer, "more working method"),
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
    if shown and footer and lines.total > len(shown):
        shown.append(footer.format(counted(lines.total - len(shown), noun)))
    return shown
