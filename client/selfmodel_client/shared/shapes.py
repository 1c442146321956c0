"""The shape of a lesson: what is left of its text without quoted values, numbers, ids and paths."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .text import fold

_VALUE = re.compile(
    r"""(?<!\w)(?:'[^']*(?:'(?!\w)|$) | "[^"]*(?:"|$) | `[^`\s]+` | “[^“”]*” | ‘[^‘’]*’)
    | [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
    | (?<![\w.~:-])(?:[a-z]+://\S+                      # a URL
        | (?:[a-z]:|~|\.\.?)?(?:[/\\][\w.@%+~-]+)+      # a path from a root
        | [\w.-]+(?:[/\\][\w.@%+~-]+)+\.\w+             # a relative path to a file
        | [\w.-]+(?:[/\\][\w.@%+~-]+){2,})              # or through two folders
    | (?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+          # an email address
    | (?<![a-z0-9])(?=[a-z]*\d)(?![a-z]+\d{1,3}\b)[a-z0-9]{6,}  # an id, but not python3
    | (?:(?<=\bof\ type\ )|(?<=\bexpected\ type\ ))\w+  # the name of a type
    | (?<=[:=\[]\ |.[=\[])(?:true|false|none|null)\b
    | -?\d+(?:[.,]\d+)*""",
    re.VERBOSE | re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d]+")
_PHRASE = re.compile(r"\W[^\W\d]+(?: [^\W\d]+)+\.?\W")  # Several words in quotes.
_MASK = "\0"  # No stored text contains a NUL.
_BRACKETED = re.compile(r"[\[{][\0 ,:\[\]{}]*")
_BLANKS = {"'": "'…'", '"': '"…"', "`": "`…`", "[": "[…]", "{": "{…}"}
_SLOT = re.compile(r"(\0+(?:[,:] ?\0+)*)")


def shape_of(text: str) -> str:
    literal = _pieces(text)[::2]
    return fold("#".join(literal) if any(map(str.isalpha, "".join(literal))) else text)


def exact_shape_of(text: str) -> tuple[str, ...]:
    """Unlike `shape_of`, this tells a value from a “#” in the text."""
    return shape_of(text), *map(fold, _pieces(text)[::2])


def line_for(texts: Sequence[str]) -> str:
    """Return the first text, with “…” for each value in which the other texts differ from it."""
    first, *others = map(_pieces, texts)
    alike = [pieces for pieces in others if len(pieces) == len(first)]
    blanks = {n for n in range(1, len(first), 2) if any(fold(pieces[n]) != fold(first[n]) for pieces in alike)}
    return "".join(_BLANKS.get(piece[0], "…") if n in blanks else piece for n, piece in enumerate(first))


@lru_cache(maxsize=4096)  # A group's latest texts are split again each time that it is worded.
def _pieces(text: str) -> tuple[str, ...]:
    """Split the text into alternating literal pieces and values. A list, or a name with its value, is one piece."""
    masked = _VALUE.sub(lambda value: _MASK * len(value[0]), text)
    phrases = {value for value in _VALUE.findall(text) if _PHRASE.fullmatch(value)}
    # Quoted phrases that hold most of the words are the message itself, as in Error('disk full'), so they stay.
    if len(_WORD.findall("".join(phrases))) > len(_WORD.findall(masked)):
        masked = _VALUE.sub(lambda value: value[0] if value[0] in phrases else _MASK * len(value[0]), text)
    pieces, start = [], 0
    for piece in _SLOT.split(_BRACKETED.sub(_masked_list, masked)):
        pieces.append(text[start : start + len(piece)])
        start += len(piece)
    return tuple(pieces)


def _masked_list(match: re.Match[str]) -> str:
    is_cut_short = match.end() == len(match.string)
    length = len(match[0]) if is_cut_short else max(match[0].rfind("]"), match[0].rfind("}")) + 1
    return _MASK * length + match[0][length:]
