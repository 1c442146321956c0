"""Keeps secrets out of everything that leaves the host."""

import os
import re
from functools import cache

from selfmodel_client.shared import secret_shapes
from selfmodel_client.shared.secret_shapes import MASK
from selfmodel_client.shared.text import clean, one_line, shorten

_SHORTEST_SECRET = 6

_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)S?(?:_|$)|_(?:PASS|PWD|PAT)$")
# These patterns would mask too much of what a person wrote. The first group of each is the part to keep.
_MAYBE_SECRETS = [
    r"""(?i)((?:password|passwd|passphrase|secret)["']?:[ \t]{0,20}+|--password )(?!\[)[^\s"'&,;]+""",
    r"""(?i)((?:token|credentials?|signature|_key|_pass|_pwd)(?: ?= ?|["']?: ?(?=["'])))(?!\[)"""
    r"""(?:"[^"\n]{6,}"|'[^'\n]{6,}'|[^\s"'&,;]{6,})""",
    r"""((?<!mkdir["'], )["']-p["'], ?)(?!["'](?:[\d:]{1,11}["']|[./~]))(?:"[^"\n]+"|'[^'\n]+')""",
]
_LONG_WORD = re.compile(r"[A-Za-z0-9+_-]{32,}={0,2}")


def mask(text: str, *known: str) -> str:
    """Hide the `known` secrets, those in the environment, and any text that is labelled or shaped like a secret."""
    text = clean(text)
    for secret in secrets_to_hide(*known):
        text = text.replace(secret, MASK)
    return secret_shapes.mask(text)


def secrets_to_hide(*known: str) -> list[str]:
    """Return the `known` secrets and the environment's, the longest first."""
    secrets = {*map(clean, known), *_secrets_in_environment()}
    return sorted((each for each in secrets if len(each) >= _SHORTEST_SECRET), key=len, reverse=True)


def mask_eagerly(text: str, *known: str) -> str:
    """Also hide a plain word that has a secret's label, and what follows -p in a list, but for a port or a path."""
    text = mask(text, *known)
    for pattern in _MAYBE_SECRETS:
        text = re.sub(pattern, rf"\1{MASK}", text)
    return text


def mask_output(text: str, *known: str) -> str:
    """Also hide any long random-looking word. This is for a program's output, which nobody has read."""
    return _LONG_WORD.sub(lambda word: MASK if _looks_random(word[0]) else word[0], mask_eagerly(text, *known))


def safe_line(text: str, limit: int, *known: str) -> str:
    # Mask before cutting, since half a secret is not recognised. Mask again once the lines are joined, as the server
    # will.
    return shorten(secret_shapes.mask(one_line(mask(text, *known))), limit)


def _looks_random(word: str) -> bool:
    return any(len(part) >= 16 and re.search(r"\d[A-Za-z]+\d", part) for part in re.split("[_-]", word))


def _secrets_in_environment() -> list[str]:
    return [clean(os.environ.get(name, "")) for name in os.environ if _names_a_secret(name)]


@cache
def _names_a_secret(variable: str) -> bool:
    name = variable.upper()
    return bool(_SECRET_VARIABLE.search(name)) and not name.endswith(("_FILE", "_PATH", "_DIR"))
