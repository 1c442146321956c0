"""The YAML at the top of a SKILL.md, read as leniently as agents read it."""

import re
from typing import Any

import yaml

_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?![\w-]+[ \t]*:).*)*)", re.MULTILINE)


def split(text: str) -> tuple[dict[str, Any], str]:
    """The fields and the body."""
    text = "\n".join(text.splitlines())
    match = _FRONTMATTER.match(text)
    if not match:
        return {}, text
    return as_mapping(match[1]) or _field_by_field(match[1]), text[match.end() :]


def as_mapping(value: object) -> dict[str, Any]:
    """A mapping, also when it was written as a string of YAML or JSON."""
    if isinstance(value, str):
        try:
            # The base loader leaves every scalar as text, so a date or a name like `no` stays what its author typed.
            value = yaml.load(value.expandtabs(2), Loader=yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def _field_by_field(source: str) -> dict[str, Any]:
    """An unquoted colon in one field must not hide the others."""
    return {match[1]: as_mapping(match[0]).get(match[1], match[2].strip()) for match in _FIELD.finditer(source)}
