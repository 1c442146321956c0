"""Walking XML of any size, with no entities and no deep nesting."""

import re
from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple
from xml.parsers import expat

from selfmodel_common.errors import InvalidRequest

MAX_DEPTH = 100
_MAX_TAG = 4 * 1024 * 1024
_READ = 256 * 1024
_SUSPECT = re.compile(
    r"(?:\x1b|&#0*27;|&#x0*1[bB];)\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:(?P<decimal>[0-9]{1,8})|x(?P<hex>[0-9a-fA-F]{1,8}));"
)


class NotXml(InvalidRequest):
    pass


class Start(NamedTuple):
    tag: str
    attributes: dict[str, str]
    line: int


class End(NamedTuple):
    tag: str


class Comment(NamedTuple):
    text: str


Event = Start | End | Comment | str


def xml_events(file: IO[str] | IO[bytes]) -> Iterator[Event]:
    return _parsed(iter(partial(file.read, _READ), file.read(0)))


def lenient_xml_events(file: IO[str]) -> Iterator[Event]:
    """Read past the colour codes and control characters that XML forbids, and that test runners write."""
    return _parsed(_SUSPECT.sub(_allowed, piece) for piece in _between_codes(file))


def _between_codes(file: IO[str]) -> Iterator[str]:
    held = ""
    while piece := file.read(_READ):
        text = held + piece
        cut = max(text.rfind("&", -40), text.rfind("\x1b", -40))
        text, held = (text[:cut], text[cut:]) if cut > 0 else (text, "")
        yield text
    yield held


def _allowed(found: re.Match[str]) -> str:
    code = int(found["hex"], 16) if found["hex"] else int(found["decimal"] or 0)
    if code in (9, 10, 13) or 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0xFFFF < code <= 0x10FFFF:
        return found[0]
    return "\u200b"  # This is dropped from stored text. Until then it keeps "]]" and ">" apart.


def _parsed(pieces: Iterator[str | bytes]) -> Iterator[Event]:
    parser, depth = expat.ParserCreate(), 0
    events: list[Event] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            raise InvalidRequest(f"Line {parser.CurrentLineNumber}: this XML is nested more than {MAX_DEPTH} deep.")
        events.append(Start(tag, attributes, parser.CurrentLineNumber))

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        events.append(End(tag))

    def refuse(*declaration: object) -> None:
        raise InvalidRequest(f"Line {parser.CurrentLineNumber}: XML that declares entities or defaults is not read.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, events.append
    parser.CommentHandler = lambda text: events.append(Comment(text))
    parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse
    try:
        piece = next(pieces, "").lstrip()  # XML forbids white space before its declaration.
        unreported = 0
        while piece:
            parser.Parse(piece)
            unreported = 0 if events else unreported + len(piece)
            if unreported > _MAX_TAG:  # The parser holds a tag whole, and reads it again for each piece.
                raise InvalidRequest(
                    f"Line {parser.CurrentLineNumber}: one tag can be {_MAX_TAG // 1024**2} MB at most."
                )
            yield from events
            events.clear()
            piece = next(pieces, "")
        parser.Parse(piece, True)
    except (LookupError, ValueError) as error:
        if isinstance(error, UnicodeError):
            raise
        raise InvalidRequest("This XML declares an encoding that is not known.") from error
    except expat.ExpatError as error:
        raise NotXml(f"Line {error.lineno}: not valid XML ({expat.ErrorString(error.code)}).") from error
    yield from events
