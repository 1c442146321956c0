"""Keys and limits for names, which are equal in any letter case, and ids for what has none."""

import hashlib
import secrets
import time
from functools import lru_cache

from selfmodel_common.shared.text import fold, one_line


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


@lru_cache(maxsize=256)  # A batch repeats a few names and lessons.
def key_of(text: str) -> str:
    """A short, indexable stand-in for the folded text."""
    return digest(fold(text))


def fitted(name: str, limit: int) -> str:
    """A name that is not ours to refuse, cut to the limit in a way that keeps it apart from others."""
    name = one_line(name)
    return name if len(name) <= limit else f"{name[: limit - 9]}…{digest(name)[:8]}"


def new_id() -> str:
    """An id for a report that came without one. It starts with the time, which keeps index writes local."""
    return f"sm-{time.time_ns():x}{secrets.token_hex(6)}"
