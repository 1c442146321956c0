"""Escaping that keeps stored text inert in any Markdown we write."""

import re

from .text import one_line

# What would open a heading, quote, fence, list, rule, table row, link definition or HTML block at the start of a line.
_BLOCK_OPENER = re.compile(r"^(?=#+(?:\s|$)|>|<|\[|\||```|~~~|[-+*](?:\s|$)|[-*_= ]+$)|^\d+(?=[.)](?:\s|$))")


def line_start(text: str) -> str:
    """Text that may stand first on a list item without opening a block of its own."""
    return _BLOCK_OPENER.sub(r"\g<0>\\", one_line(text), count=1)


def cell(text: str) -> str:
    """Text that may stand between pipes."""
    return one_line(text).replace("|", r"\|")


def literal(text: str) -> str:
    """Text that shows as typed in a rendered document: no link, image, HTML or emphasis."""
    return re.sub(r"[\\`*_\[\]<>|#~&]", r"\\\g<0>", one_line(text))
