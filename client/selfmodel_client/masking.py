"""Keeps secrets out of everything that leaves the host."""

import os
import re

from selfmodel_client.text import clean, one_line, shorten

MASK = "[masked]"
_SHORTEST_SECRET = 6

_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)S?(?:_|$)|_(?:PASS|PWD|PAT)$")
_PASSWORD = r"(?:password|passwd|passphrase|secret|[_-]pass|[_-]pwd)"
_LABEL = rf"(?:{_PASSWORD}|token|credentials?|signature|(?:api|access|private|secret)[ _-]?key|_key)"
_VALUE = r"""(?!\[masked\])(?:"[^"\n]+"|'[^'\n]+'|[^\s"'&,;]+)"""
# The first group of each pattern is the part to keep.
_SECRETS = [
    re.compile(pattern)
    for pattern in (
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\Z)",
        r"(://[^\s/:@]*:)[^\s/]+(?=@)",
        r"(://)[^\s/:@]{16,}(?=@)",
        r"""(?i)((?:authorization|cookie)["']?[ \t]*[:=][ \t]*["']?)[^\n"']+""",
        r"(?i)(\bbearer )(?=[\w.~+/=-]*\d|[\w.~+/=-]{16})[\w.~+/=-]{6,}",
        rf"(?i)((?:{_LABEL}|[?&;](?:key|sig|pwd)) ?= ?){_VALUE}",
        rf"""(?i)({_PASSWORD}["']?:[ \t]*){_VALUE}""",
        # "Unexpected token: }" and "token: expired" are lessons, not secrets.
        rf"""(?i)({_LABEL}["']?:[ \t]*)(?=["'][^"'\n]{{6}}|\S{{16}}|(?=\S{{0,15}}\d)\S{{6}}){_VALUE}""",
        rf"""(?i)(--[a-z-]{{0,30}}{_LABEL}(?: |["'], )){_VALUE}""",
        r"""((?:\s-u|--user) ["']?[^\s:]{1,64}:)[^\s"']+""",
        r"()\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|pypi-|AIza)[\w-]{16,}",
        r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    )
]
_LONG_WORD = re.compile(r"[A-Za-z0-9+_-]{32,}={0,2}")


def mask(text: str, *known: str) -> str:
    """Hide the known secrets, those in the environment, and whatever is labelled or shaped like one."""
    text = clean(text)
    for secret in sorted({*map(clean, known), *_secrets_in_environment()}, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, MASK)
    for pattern in _SECRETS:
        text = pattern.sub(rf"\1{MASK}", text)
    return text


def mask_output(text: str, *known: str) -> str:
    """Stricter, for what a program printed and nobody has read: any long random-looking word goes too."""
    return _LONG_WORD.sub(lambda word: MASK if _looks_random(word[0]) else word[0], mask(text, *known))


def safe_line(text: str, limit: int, *known: str) -> str:
    # Masked before it is cut, since half a secret is no longer recognised.
    return shorten(one_line(mask(text, *known)), limit)


def _looks_random(word: str) -> bool:
    return any(len(part) >= 16 and re.search(r"\d[A-Za-z]+\d", part) for part in re.split("[_-]", word))


def _secrets_in_environment() -> list[str]:
    return [
        clean(value)
        for name, value in os.environ.items()
        if _SECRET_VARIABLE.search(name.upper()) and not name.upper().endswith(("_FILE", "_PATH", "_DIR"))
    ]
