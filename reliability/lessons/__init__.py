"""How lessons are keyed and grouped, and which of them an agent is told."""

from reliability.lessons.glancing import leading_lessons
from reliability.lessons.grouping import Group, commonest_groups, groups_of, with_lines
from reliability.lessons.halves import gets_lessons
from reliability.lessons.selection import MAX_LISTED, Kind, RankedTexts, Told, ranked, ranks, told_lessons, told_texts
from reliability.lessons.sightings import add_sightings, drop_sightings, lessons_by_key, move_sightings, wording_key
from reliability.lessons.singling_out import SingledOut, singled_out, withheld_groups

__all__ = [
    "MAX_LISTED",
    "Group",
    "Kind",
    "RankedTexts",
    "SingledOut",
    "Told",
    "add_sightings",
    "commonest_groups",
    "drop_sightings",
    "gets_lessons",
    "groups_of",
    "leading_lessons",
    "lessons_by_key",
    "move_sightings",
    "ranked",
    "ranks",
    "singled_out",
    "told_lessons",
    "told_texts",
    "with_lines",
    "withheld_groups",
    "wording_key",
]
