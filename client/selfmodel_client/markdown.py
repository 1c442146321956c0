"""Escaping that keeps stored text inert in Markdown, as the server's does."""

import re

from selfmodel_client.text import one_line

# What would open a heading, quote, fence, list, rule, table row, link definition or HTML block at the start of a line.
_BLOCK_OPENER = re.compile(r"^(?=#+(?:\s|$)|>|<|\[|\||```|~~~|[-+*](?:\s|$)|[-*_= ]+$)|^\d+(?=[.)](?:\s|$))")


def line_start(text: str) -> str:
    """Text that may stand first on a list item without opening a block of its own."""
    return _BLOCK_OPENER.sub(r"\g<0>\\", one_line(text), count=1)


def cell(text: str) -> str:
    """Text that may stand between pipes."""
    return one_line(text).replace("|", r"\|")
