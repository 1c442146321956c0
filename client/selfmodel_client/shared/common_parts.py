"""What several sessions' texts have in common, piece by piece and in order. It needs no shape, so it suits commands."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

_PIECE = re.compile(r"\w+|\W")
_MOST_PIECES = 200
_BLANKS = re.compile(r"…(?:[ ,./_-]*…)+")


def common_parts(said: Sequence[tuple[object, Sequence[str]]], sessions: int) -> list[str]:
    """Return the most typical example, with “…” wherever it differs from those of the sessions that are most like it.

    Each item is a session and an example, which is one or more texts. The list is empty if there are too few sessions.
    """
    examples = list(dict(reversed(said)).values())[::-1]
    if len(examples) < sessions:
        return []
    pieces = [{(field, each) for field, text in enumerate(texts) for each in _features(text)} for texts in examples]
    uses = Counter(piece for each in pieces for piece in each)
    typical = max(pieces, key=lambda each: sum(uses[piece] for piece in each) / (len(each) or 1))
    nearest = sorted(range(len(pieces)), key=lambda number: len(pieces[number] ^ typical))[:sessions]
    return [_in_common(*texts) for texts in zip(*(examples[number] for number in nearest), strict=True)]


def _features(text: str) -> set[object]:
    """Neighbouring pieces count too, since examples that have the same words in another order share little."""
    pieces = [piece for piece in _compared(_pieces(text)) if piece != " "]
    return {*pieces, *pairwise(pieces)}


def _pieces(text: str) -> list[str]:
    found = _PIECE.findall(text)
    return found if len(found) <= _MOST_PIECES else [*found[:_MOST_PIECES], "…"]


def _compared(pieces: Sequence[str]) -> list[str]:
    return [piece.replace("'", '"') for piece in pieces]  # Either kind of quote shows that quoting is what works.


def _in_common(text: str, *others: str) -> str:
    pieces = _pieces(text)
    kept, gaps = [*pieces, ""], set()
    for other in others:
        matcher = SequenceMatcher(None, _compared(pieces), _compared(_pieces(other)), autojunk=False)
        for change, start, end, _, _ in matcher.get_opcodes():
            if change != "equal":
                kept[start:end] = [""] * (end - start)
                gaps.add(start)
    common = _BLANKS.sub("…", "".join("…" * (number in gaps) + piece for number, piece in enumerate(kept)))
    return common if any(map(str.isalnum, common)) else ""
