"""Escaping that keeps stored text inert in any Markdown we write."""

import re

from .text import one_line

# At the start of a line, these would open a heading, quote, fence, list, rule, table row, link definition or HTML.
_BLOCK_OPENER = re.compile(r"^(?=#+(?:\s|$)|>|<|\[|\||```|~~~|[-+*](?:\s|$)|[-*_= ]+$)|^\d+(?=[.)](?:\s|$))")


def line_start(text: str) -> str:
    """Escape the text so that it opens no block of its own when it starts a list item."""
    return _BLOCK_OPENER.sub(r"\g<0>\\", one_line(text), count=1)


def cell(text: str) -> str:
    """Escape the text so that it can stand between a table's pipes."""
    return one_line(text).replace("|", r"\|")


def literal(text: str) -> str:
    """Escape the text so that it shows as typed, with no link, image, HTML or emphasis."""
    return re.sub(r"[\\`*_\[\]<>|#~&]", r"\\\g<0>", one_line(text))
