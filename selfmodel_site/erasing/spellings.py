"""Recognising a text however it was stored: in another case, escaped, rewrapped or cut short."""

import html
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any, get_args, get_type_hints

from inventory.agents.erased import NAMED_BY_PEOPLE
from inventory.capabilities import NOT_FOUND, NOT_LISTED, SECTIONS, UNAVAILABLE
from inventory.gaps.reporting import VOIDING
from reliability.alerts.rules import RATE, Cause
from reliability.audit import handover
from reliability.audit.sections import SECTIONS as AUDIT_SECTIONS
from reliability.diagnosis.findings import Finding
from reliability.models import Trial, decode_labels, encode_labels
from reliability.scoring.evidence import Verdict
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.shared.text import one_line
from selfmodel_site.erasing.words import LETTER, WORD_END, WORD_START

SHORTEST, LONGEST = 2, 10_000
INSIDE_WORDS_FROM = 6  # A shorter text turns up inside other words by chance.
MARK = "[erased]"
ELLIPSIS = "…"

_SHORTEST_START = 3  # A shorter match before an ellipsis is taken for a coincidence.
_SURE_START = 12  # A match this long is none, even in the middle of a word.
_FIRST_CUT = 39  # We cut no text before this many characters.
_HINT_LENGTH = 3
_ANY_MARK = r"\[erased(?: \d+)?\]"
_SPACE = r"(?:\s|\+|%(?:25)?(?:20|0[9ad])|\\{1,7}[nrt])+"
_BACKSLASHES = r"(?:\\|%(?:25)?5c){1,64}+"
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?")
_MADE_ID = re.compile(r"(?:sm|row|file|otel|turn)-[0-9a-f]{16,}(?:[-@](?:[0-9a-f]+|crash))*|(?:lesson|run):\d+")
_FIELD_NAME = re.compile(r"[A-Za-z_]+|\d+")
# Selfmodel stores these words among people's text and relies on reading them back, so they cannot be erased.
_OWN_WORDS = (
    *(word for kind in (Finding, Cause, Verdict) for word in get_args(get_type_hints(kind)["kind"])),
    *(f"{kind}:" for kind in (*SECTIONS.values(), "capability", "model", "label", "lesson", "run")),
    *get_args(handover.State),
    *Trial.State.values,
    *AUDIT_SECTIONS,
    *(NOT_FOUND, NOT_LISTED, f"{UNAVAILABLE}:", VOIDING, RATE, MARK),
)


class Unwanted:
    """The text to erase. The text is kept in memory only, and no message or `repr` shows it."""

    def __init__(self, text: str) -> None:
        self.text = text = one_line(text)
        if not SHORTEST <= len(text) <= LONGEST:
            raise InvalidRequest(f"The text must have {SHORTEST} to {LONGEST:,} characters.", field="text")
        self.is_short = len(text) < INSIDE_WORDS_FROM
        if self.is_short and not any(map(str.isalnum, text)):
            raise InvalidRequest("So short a text must have a letter or a digit.", field="text")
        parts = [_spellings(part) for part in re.findall(r"\\+|.", text)]
        whole = "".join(parts)
        if self.is_short:
            whole = WORD_START * _is_letter(text[0]) + whole + WORD_END * _is_letter(text[-1])
        start, rest = parts[:_SHORTEST_START], parts[_SHORTEST_START:]
        cut = "".join(start) + "".join(f"(?:{part}|(?=\\s?{ELLIPSIS}))" for part in rest) + f"(?=\\s?{ELLIPSIS})"
        # Existing marks match too, and are left alone, so that the text is never found inside a mark.
        self._whole, self._cut = (re.compile(f"({each})|{_ANY_MARK}", re.IGNORECASE) for each in (whole, cut))
        if any(re.search(whole, word, re.IGNORECASE) for word in _OWN_WORDS):
            raise InvalidRequest("Selfmodel itself stores that word. Give some of the text around it.", field="text")
        # No kind of escaping alters ASCII letters and digits, so this word appears in every spelling.
        self.word: str = max(re.findall("[a-z0-9]+", text.lower()), key=len, default="")

    @property
    def hint(self) -> str:
        """The few characters that a query may search for. A database logs its queries, so it must not see more."""
        return self.word[: min(_HINT_LENGTH, len(self.text) // 2)]

    def erased(self, value: str, mark: str = MARK) -> str:
        value = self._whole.sub(lambda found: mark if found[1] else found[0], value)
        if self.is_short or ELLIPSIS not in value:
            return value
        return self._cut.sub(lambda found: mark if found[1] and _was_cut(found) else found[0], value)

    def erased_id(self, value: str) -> str:
        """Leave an id that we made. It holds nobody's text, and its form has a meaning."""
        return value if _MADE_ID.fullmatch(value) else self.erased(value)

    def erased_link(self, value: str) -> str:
        """Return "" if the link contains the text, since a link with a mark in it would lead somewhere else."""
        return value if self.erased(value) == value else ""

    def erased_labels(self, lines: str) -> str:
        if self.erased(lines) == lines:
            return lines
        labels = self._erased_pairs(decode_labels(lines), self.erased)
        for name, value in labels.items():
            if self.erased(pair := f"{name}={value}") != pair:  # The text spans the “=”.
                labels[name] = MARK
        return encode_labels(labels)

    def erased_json(self, value: Any, field: str = "") -> Any:
        """Erase the text from JSON. Times, numbers and our field names are kept, unlike those people chose."""
        if isinstance(value, str):
            erase = self.erased_link if field == "url" else self.erased_id
            return value if _TIME.fullmatch(value) else erase(value)
        if isinstance(value, list):
            return [self.erased_json(each) for each in value]
        if isinstance(value, dict) and field in NAMED_BY_PEOPLE:
            return self._erased_pairs(value, self.erased_json)
        if isinstance(value, dict):
            return {
                name if _FIELD_NAME.fullmatch(name) else self.erased(name): self.erased_json(each, name)
                for name, each in value.items()
            }
        return value

    def _erased_pairs(self, pairs: Mapping[str, Any], erase: Callable[[Any], Any]) -> dict[str, Any]:
        kept: dict[str, Any] = {}
        for name, value in pairs.items():
            number, new_name = 1, self.erased(name)
            while new_name != name and (new_name in kept or new_name in pairs):
                new_name = self.erased(name, numbered_mark(number := number + 1))
            kept[new_name] = erase(value)
        return kept


def numbered_mark(number: int) -> str:
    """Return the mark with a number, which keeps apart names that would otherwise become equal."""
    return MARK if number == 1 else f"[erased {number}]"


def _is_letter(character: str) -> bool:
    return bool(re.match(LETTER, character))


def _was_cut(found: re.Match[str]) -> bool:
    """Return whether the match before an ellipsis is the start of the text, and not a word such as “Installing…”."""
    if found[1].isalpha() and found.end() < _FIRST_CUT:
        return False
    return len(found[1]) >= _SURE_START or bool(
        re.compile(WORD_START, re.IGNORECASE).match(found.string, found.start())
    )


def _spellings(part: str) -> str:
    """Return a pattern for one character, either plain or as a URL, JSON, Markdown, HTML or a shell would escape it."""
    if part == " ":
        return _SPACE
    if part[0] == "\\":
        return _BACKSLASHES
    if part.isascii() and part.isalnum():
        return part
    forms = set()
    for case in {part, part.lower(), part.upper(), part.casefold(), unicodedata.normalize("NFD", part)}:
        units = re.findall("....", case.encode("utf-16-be").hex())
        forms |= {re.escape(case), re.escape(html.escape(case)), r"\\{1,7}".join(f"u{unit}" for unit in units)}
        forms.add("".join(f"%(?:25)?{byte:02x}" for byte in case.encode()))
    forms.add(f"&#(?:{ord(part)}|x{ord(part):x});")
    return rf"\\{{0,7}}+(?:{'|'.join(sorted(forms, key=len, reverse=True))})"
