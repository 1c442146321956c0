"""How lessons are keyed and grouped, and which of them an agent is told."""

from reliability.lessons.grouping import near_duplicates
from reliability.lessons.selection import MAX_LISTED, RankedTexts, told_lessons, told_texts
from reliability.lessons.sightings import lessons_by_key, move_sightings, wording_key

__all__ = [
    "MAX_LISTED",
    "RankedTexts",
    "lessons_by_key",
    "move_sightings",
    "near_duplicates",
    "told_lessons",
    "told_texts",
    "wording_key",
]
