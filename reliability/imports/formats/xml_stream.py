"""Walking XML of any size, with no entities and no deep nesting."""

from collections.abc import Iterator
from typing import IO, NamedTuple
from xml.parsers import expat

from selfmodel_common.errors import InvalidRequest

MAX_DEPTH = 100
_MAX_TAG = 4 * 1024 * 1024
_READ = 256 * 1024


class NotXml(InvalidRequest):
    pass


class Start(NamedTuple):
    tag: str
    attributes: dict[str, str]
    line: int


class End(NamedTuple):
    tag: str


def xml_events(file: IO[str] | IO[bytes]) -> Iterator[Start | End | str]:
    parser, depth = expat.ParserCreate(), 0
    events: list[Start | End | str] = []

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
    parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse
    try:
        piece = file.read(_READ).lstrip()  # XML forbids white space before its declaration.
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
            piece = file.read(_READ)
        parser.Parse(piece, True)
    except (LookupError, ValueError) as error:
        if isinstance(error, UnicodeError):
            raise
        raise InvalidRequest("This XML declares an encoding that is not known.") from error
    except expat.ExpatError as error:
        raise NotXml(f"Line {error.lineno}: not valid XML ({expat.ErrorString(error.code)}).") from error
    yield from events
