"""Keeping our marked sections in a file such as AGENTS.md, without touching the user's text around them."""

import re
from collections.abc import Callable
from pathlib import Path

from selfmodel_client.shared.text import clean
from selfmodel_client.storage import write_file
from selfmodel_client.text import read_text

BLOCK, GUIDE = "selfmodel", "selfmodel-guide"
LOADED_CHARS = 20_000  # OpenClaw keeps only the start and the end of a longer file.
KEPT_AT_START, KEPT_AT_END = 9000, 3000
LEAST_ROOM = 2000


def read_or_empty(path: Path) -> str:
    return read_text(path) if path.exists() else ""


def with_section(path: Path, text: str, name: str, content: str) -> str:
    """Return the text with the named section replaced, or added at the end if the text has no such section."""
    start, end = f"<!-- {name}:start -->", f"<!-- {name}:end -->"
    newline = "\r\n" if "\r\n" in text else "\n"
    # A lesson that quotes a marker must neither end the section nor hide the rest in a comment.
    section = newline.join([start, *clean(content).replace("<!--", r"<\!--").splitlines(), end])
    markers = list(re.finditer(rf"(?<![^\r\n])[ \t]*<!--\s*{name}:(start|end)\s*-->(?=[^\S\r\n]*(?![^\r\n]))", text))
    if not markers:
        gap = "" if not text else newline if text.endswith("\n") else newline * 2
        return f"{text}{gap}{section}{newline}"
    if [marker[1] for marker in markers] != ["start", "end"]:
        raise ValueError(f"{path} must have one {start} line and then one {end} line. Nothing was changed.")
    return text[: markers[0].start()] + section + text[markers[1].end() :]


def without_section(text: str, name: str) -> str:
    return re.sub(rf"(?ms)(?:^\r?\n)?^<!-- {name}:start -->.*?^<!-- {name}:end -->[^\n]*\n?", "", text, count=1)


def room_for_block(path: Path) -> int:
    return max(LEAST_ROOM, LOADED_CHARS - len(with_section(path, read_or_empty(path), BLOCK, "")) - 1)


def write_block(path: Path, block: str, warn: Callable[[str], None]) -> None:
    before = read_or_empty(path)
    after = with_section(path, before, BLOCK, block)
    if after != before:
        write_file(path, after)
    start, end = (after.rfind(f"<!-- {BLOCK}:{edge} -->") for edge in ("start", "end"))
    if block and len(after) > LOADED_CHARS and end > KEPT_AT_START and start < len(after) - KEPT_AT_END:
        warn(f"{path} has over {LOADED_CHARS:,} characters, and OpenClaw drops the part with the block: move it up.")
