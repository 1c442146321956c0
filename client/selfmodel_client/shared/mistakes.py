"""Which mistakes are one, when they count as repeated, and how much of their captured text a prompt may hold."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from . import secret_shapes
from .block_layout import RIGHT_FORM
from .common_parts import common_parts
from .markdown import line_start
from .remedies import PATH_WITH_BRACKETS, remedy
from .shapes import exact_shape_of, line_for, shape_of
from .text import counted, fold, one_line, shorten

ENOUGH_SESSIONS = 3  # A mistake is repeated, and a captured text may be told, once it has come from this many sessions.
RECENT_SESSIONS = 100
MOST_TOLD = 10
MOST_PER_OUTCOME = 20
EXAMPLES = 30  # `told_form` needs no more sightings than this.

_TEXT_LENGTH, _COMMAND_LENGTH = 110, 100
_FEWEST_LETTERS = 8  # "… is unused" still says something, and "… is …" does not.
_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]+@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}")
_CARD = re.compile(r"(?<!\d)\d(?:[ .-]?\d){12,18}(?!\d)")
_FAILED_TEST = re.compile(r"(?:\S+(?:\.py|\.[cm]?[jt]sx?|::\w+)\b.*|Test\w+) failed")  # Its path is part of its name.


class Mistake(NamedTuple):
    """A failure on the way. A `rule` makes it a broken rule, and otherwise `failed` makes it a misused command."""

    text: str
    rule: str = ""
    failed: str = ""
    worked: str = ""  # With a rule and no `failed`, this is an example that keeps the rule.
    calls: int = 0  # The tool calls that it cost.

    @property
    def can_be_told(self) -> bool:
        """Any other mistake, such as a failed test, is told only if a person keeps it."""
        return bool(self.rule or self.failed)

    @property
    def group(self) -> str:
        """Mistakes of one domain that have the same group count as one."""
        if self.rule:
            return f"rule {fold(self.rule)}"
        return (
            fold(self.text)
            if _FAILED_TEST.fullmatch(self.text)
            else shape_of(PATH_WITH_BRACKETS.sub("/path", self.text))
        )

    @property
    def name(self) -> str:
        """The rule and its message. A tool that only counts a rule gives its name as the message."""
        return ": ".join(dict.fromkeys(filter(None, [self.rule, self.text])))

    @property
    def advice(self) -> str:
        """What follows the name. The right form comes first, since a model tends to copy the first that it reads."""
        if not self.failed:
            return self.worked and f"{RIGHT_FORM}as in `{self.worked}`"
        right = self.worked or remedy(self.text, self.failed)
        if right in ("", self.failed):  # Cutting can make them alike.
            return f" Failed: `{self.failed}`"
        return f"{RIGHT_FORM}`{right}`, not `{self.failed}`"


def safe_to_tell(text: str) -> str:
    """Return the text without secrets, email addresses and card numbers."""
    text = secret_shapes.mask(text)
    return _CARD.sub("…", _EMAIL.sub("…", text) if "@" in text else text)


def common_text(said: Iterable[tuple[object, str]]) -> str:
    """Return the shape that most sessions said, without the values that differ, or "" if too few said any one shape.

    Each item is a session and a text.
    """
    by_shape: dict[object, list[tuple[object, str]]] = defaultdict(list)
    for session, text in said:
        by_shape[exact_shape_of(text)].append((session, text))
    commonest = max(by_shape.values(), key=_session_count, default=[])
    if _session_count(commonest) < ENOUGH_SESSIONS:
        return ""
    return line_for(list(dict.fromkeys(text for _, text in commonest)))


def told_form(seen: Sequence[tuple[object, Mistake]]) -> Mistake:
    """Return what may be told of one group. Each item is a session and its mistake, newest first.

    All that is left has come from three sessions. A field with too little in common is empty.
    """
    texts = [(session, safe_to_tell(PATH_WITH_BRACKETS.sub("…", each.text))) for session, each in seen]
    if not (text := common_text(texts)):
        [words] = common_parts([(session, (text,)) for session, text in texts], ENOUGH_SESSIONS) or [""]
        text = words if sum(map(str.isalpha, words)) >= _FEWEST_LETTERS else ""
    commands = [(session, (safe_to_tell(each.failed), safe_to_tell(each.worked))) for session, each in seen]
    failed, worked = common_parts([each for each in commands if all(each[1])], ENOUGH_SESSIONS) or [""] * 2
    # What made the difference may have been left out, or no command is known to have worked.
    if failed.replace("…", "").split() == worked.replace("…", "").split():
        [failed] = common_parts([(session, pair[:1]) for session, pair in commands], ENOUGH_SESSIONS) or [""]
        alone = [(session, pair[1:]) for session, pair in commands if seen[0][1].rule and pair[1] and not pair[0]]
        [worked] = (not failed and common_parts(alone, ENOUGH_SESSIONS)) or [""]
    return Mistake(text, seen[0][1].rule, failed, worked)


def told_line(mistake: Mistake, sessions: int) -> str:
    """Return the block's line for a mistake that is in its told form, or that a person has worded."""
    name = mistake._replace(text=shorten(one_line(mistake.text), _TEXT_LENGTH)).name or "A misused command"
    failed, worked = (shorten(one_line(line), _COMMAND_LENGTH) for line in (mistake.failed, mistake.worked))
    advice = mistake._replace(failed=failed, worked=worked).advice
    return line_start(safe_to_tell(f"{name.removeprefix('…: ')} ({counted(sessions, 'session')}){advice}"))


def _session_count(said: Iterable[tuple[object, object]]) -> int:
    return len({session for session, _ in said})
