"""Case-insensitive keys and length limits for names, and generated ids."""

import hashlib
import secrets
import time
from functools import lru_cache

from selfmodel_common.shared.text import fold, one_line


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


@lru_cache(maxsize=256)  # A batch repeats a few names and lessons.
def key_of(text: str) -> str:
    """Return a short, indexable hash of the case-folded text."""
    return digest(fold(text))


def fitted(name: str, limit: int) -> str:
    """Cut a name that we cannot refuse down to the limit. A hash at the end keeps cut names distinct."""
    name = one_line(name)
    return name if len(name) <= limit else f"{name[: limit - 9]}…{digest(name)[:8]}"


def new_id() -> str:
    """Return a new random id, as for a report that came without one. Its time prefix keeps index writes local."""
    return f"sm-{time.time_ns():x}{secrets.token_hex(6)}"
