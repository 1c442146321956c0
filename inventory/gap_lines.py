"""Reading `capability-gaps.md`: lines of `- what failed | why | date`, as people and agents write them."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from inventory.dates import MONTH
from inventory.errors import InvalidRequest
from inventory.text import fold, one_line

MAX_LINES = 2000

_BULLET = re.compile(r"(?:[-*+•–—]\s*|\d+[.)]\s+)(?:\[[ xX]\]\s+)?")
_NO_ENTRY = re.compile(r"#.*|>.*|```.*|[-*_=|:\s]*")
_COMMENT = re.compile(r"^<!--(?s:(?!<!--).)*?-->|<!--(?:(?!<!--).)*?-->", re.MULTILINE)
_PIPE = re.compile(r"(?<!\\)\|")
_WRAPPED = re.compile(r"(\*\*|`)([^*`]+)\1")
_ESCAPE = re.compile(r"\\(?=\|)|(?<=<)\\(?=\\*!--)|^\\(?=[#>\[*`\\])")  # As the client writes them.
_DATE = (
    r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
    r"(?:\d{1,4}[-/.] ?\d\d?[-/.] ?\d{2,4}|\d{4}[-/.]\d\d?[-/.]\d|20\d{6}"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[ -](?:of )?{MONTH}\.?(?:,?[ -]\d{{2,4}})?"
    rf"|{MONTH}\.? \d\d?(?:st|nd|rd|th)?(?:,? \d{{4}})?)"
    r"(?:,?(?:T| at | )\d\d?:\d\d[\d:.]*(?: ?[ap]m)?(?: ?(?-i:Z|[A-Z]{3,4}))?(?: ?[+-]\d[\d:]*)?)?"
)
_DATE_CELL = re.compile(
    rf"[(\[*_`]*(?P<label>(?:on|since|date:?) )?(?P<date>{_DATE})[)\]*_`]*[.,;]?(?: (?P<remark>.+))?", re.IGNORECASE
)


class GapLine(NamedTuple):
    number: int
    what: str
    why: str
    date: str


def gap_lines(lines: Iterable[str]) -> Iterator[GapLine]:
    head = list(islice(lines, MAX_LINES + 1))
    if len(head) > MAX_LINES:
        raise InvalidRequest(f"A gaps file can have {MAX_LINES:,} lines at most.")
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), "\n".join(map(one_line, head)))
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if _NO_ENTRY.fullmatch(line):
            continue
        bullet = None if line.startswith("**") else _BULLET.match(line)
        what, *rest = _PIPE.split((line[bullet.end() :] if bullet else line).lstrip("| "))
        why, date = _why_and_date(rest)
        if date or not _is_header(what, rest):
            what = wrapped[2] if (wrapped := _WRAPPED.fullmatch(what.strip())) else what.strip()
            yield GapLine(number, _ESCAPE.sub("", what), _ESCAPE.sub("", why), date)


def _why_and_date(cells: list[str]) -> tuple[str, str]:
    while cells and not cells[-1].strip():
        cells = cells[:-1]
    last = _DATE_CELL.fullmatch(cells[-1].strip()) if cells else None
    # Among other words it takes a reason before it and a full year, or a version such as 3.11.12 would be a date.
    if last and (not (last["label"] or last["remark"]) or (len(cells) > 1 and re.search(r"\d{4}", last["date"]))):
        return f"{'|'.join(cells[:-1]).strip()} {last['remark'] or ''}".strip(), last["date"]
    return "|".join(cells).strip(), ""


def _is_header(what: str, rest: list[str]) -> bool:
    """A table's header, or a reminder of the format."""
    first, second = (fold(cell).strip("*_`<>[]{}") for cell in (what, "".join(rest[:1])))
    return second in {"why", "reason"} or (first in {"what", "what failed"} and second.startswith("why"))
