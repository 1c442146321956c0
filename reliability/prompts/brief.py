"""What the brief block says of a domain's lessons."""

from collections.abc import Sequence
from dataclasses import replace

from reliability.lessons import Group, Kind, RankedTexts, SingledOut, commonest_groups, ranks
from reliability.models import Domain
from reliability.prompts.block import Parts
from selfmodel_common.text import shorten

_MOST_GROUPS = {False: 8, True: 3}  # Of failures, and of strategies.
_GROUP_LENGTH, _GAP_LENGTH = 200, 300


def brief_lists(domains: Sequence[Domain], special: SingledOut) -> dict[Kind, RankedTexts]:
    """Lessons that were singled out stand first and whole, and the commonest groups of the rest follow."""
    kinds = [(domain.pk, success) for domain in domains for success in (False, True)]
    whole = {kind: special.favoured(kind) for kind in kinds}
    apart = [lesson.id for lessons in whole.values() for lesson in lessons]
    groups = commonest_groups(domains, hidden=special.hidden, apart=apart)
    lists = {}
    for kind, lessons in whole.items():
        if lines := [*(lesson.text for lesson in lessons), *map(_line, groups[kind][: _MOST_GROUPS[kind[1]]])]:
            total = len(lessons) + len(groups[kind])
            lists[kind] = RankedTexts(list(zip(ranks(len(lessons)), lines, strict=False)), total)
    return lists


def shortened(parts: Parts) -> Parts:
    gaps = [(rank, shorten(text, _GAP_LENGTH)) for rank, text in parts.gaps.ranked]
    return replace(parts, brief=True, gaps=replace(parts.gaps, ranked=gaps))


def _line(group: Group) -> str:
    line = shorten(group.line, _GROUP_LENGTH)
    if group.count < 2:
        return line
    return f"{line} ({group.count}{' alike' if group.size > 1 else '×'})"
