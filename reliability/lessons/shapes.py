"""The number by which the lessons of one shape are grouped."""

import secrets
from functools import lru_cache

from selfmodel_common.names import digest
from selfmodel_common.shared.shapes import shape_of


@lru_cache(maxsize=1024)  # Recording a batch asks twice for each new text.
def shape_key(text: str) -> int:
    """Return the text's shape as a number, because the databases group numbers faster than text."""
    return int(digest(shape_of(text))[:15], 16)


def shape_apart() -> int:
    """Return a random negative key, which `shape_key` never gives to any text."""
    return -1 - secrets.randbits(60)
