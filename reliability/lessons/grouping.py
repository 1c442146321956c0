"""Finding lessons that differ only in numbers, ids or paths."""

import re
from collections import defaultdict
from collections.abc import Iterable

from reliability.models import Lesson
from selfmodel_common.text import fold

_VARIABLE = re.compile(
    r"""(?<![\w.~:-])(?:[a-z]+://\S+                    # a URL
        | (?:[a-z]:|~|\.\.?)?(?:[/\\][\w.@%+~-]+)+      # a path from a root
        | [\w.-]+(?:[/\\][\w.@%+~-]+)+\.\w+             # a relative path to a file
        | [\w.-]+(?:[/\\][\w.@%+~-]+){2,})              # or through two folders
    | (?<![a-z0-9])(?=[a-z]*\d)[a-z0-9]{6,}             # an id
    | -?\d+(?:[.,]\d+)*""",
    re.VERBOSE,
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def shape_of(text: str) -> str:
    """The text without its numbers, ids and paths."""
    return re.sub(r"#(?:, ?#)+", "#", _VARIABLE.sub("#", _UUID.sub("#", fold(text))))


def near_duplicates(lessons: Iterable[Lesson]) -> list[list[Lesson]]:
    """Groups that differ only in numbers, ids or paths: the largest first, and in each the most seen first."""
    groups: dict[tuple[bool, str], list[Lesson]] = defaultdict(list)
    for lesson in sorted(lessons, key=lambda each: (-each.count, each.pk)):
        groups[lesson.success, shape_of(lesson.text)].append(lesson)
    return sorted((group for group in groups.values() if len(group) > 1), key=len, reverse=True)
