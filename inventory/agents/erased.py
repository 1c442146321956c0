"""Recognising a value that an erasing has changed, so that sending it again does not undo the erasing.

Only a whole value is recognised, by a hash that is keyed with the site's secret, which no database or backup holds.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from django.conf import settings

from inventory.models import ErasedValue
from selfmodel_common.shared.text import fold
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.sql.statements import Statement

MARK_START = "[erased"
NAMES = {"domain", "host", "run"}  # Case does not matter in these.
KINDS = {*NAMES, "id", "gap id", "url"}  # A value of any other field is of the kind "".
NAMED_BY_PEOPLE = {"labels", "oddValues"}  # The objects whose keys are text, and not the names of our fields.

_any = CompiledQuery(lambda: ErasedValue.objects.filter(agent=Param("agent_id")).values_list("id")[:1])


class Value(NamedTuple):
    kind: str
    text: str

    @property
    def fingerprint(self) -> str:
        message = f"{self.kind}:{fold(self.text) if self.kind in NAMES else self.text}".encode(errors="replace")
        return hashlib.blake2b(message, key=_key_from(settings.SECRET_KEY), digest_size=16).hexdigest()


@cache
def _key_from(secret: str) -> bytes:
    return hashlib.blake2b(secret.encode(), person=b"erased values").digest()


def has_erased_values(agent_id: int) -> Statement[bool]:
    return _any.statement(bool, agent_id=agent_id)


def remember(agent_id: int, replacements: Mapping[Value, str]) -> None:
    """Call it inside `writing`."""
    rows = {}
    for old, text in replacements.items():
        now = {"replacement": text, "leads_to": Value(old.kind, text).fingerprint}
        if MARK_START in old.text:
            ErasedValue.objects.filter(agent=agent_id, leads_to=old.fingerprint).update(**now)
        rows[old.fingerprint] = ErasedValue(agent_id=agent_id, fingerprint=old.fingerprint, **now)
    ErasedValue.objects.bulk_create(
        rows.values(),
        update_conflicts=True,
        unique_fields=["agent", "fingerprint"],
        update_fields=["replacement", "leads_to"],
    )


def replacements_for(agent_id: int, values: Iterable[Value]) -> dict[Value, str]:
    fingerprints = {value: value.fingerprint for value in set(values)}
    known = ErasedValue.objects.filter(agent=agent_id, fingerprint__in=fingerprints.values())
    found = dict(known.values_list("fingerprint", "replacement"))
    return {value: found[each] for value, each in fingerprints.items() if each in found}


def as_erased(agent_id: int, data: Any) -> Any:
    """Return JSON-like data with each value as an erasing has left it. A field's name gives its value's kind."""
    found = replacements_for(agent_id, values_in(data))
    return _changed(data, "", lambda value: found.get(value, value.text)) if found else data


def values_in(data: Any) -> set[Value]:
    values = set()

    def note(value: Value) -> str:
        values.add(value)
        return value.text

    _changed(data, "", note)
    return values


def _changed(data: Any, field: str, change: Callable[[Value], str]) -> Any:
    if isinstance(data, str):
        return data and change(Value(field if field in KINDS else "", data))
    if isinstance(data, list):
        return [_changed(each, field, change) for each in data]
    if isinstance(data, dict) and field in NAMED_BY_PEOPLE:
        return {_changed(name, "", change): _changed(each, "", change) for name, each in data.items()}
    if isinstance(data, dict):
        return {name: _changed(each, name, change) for name, each in data.items()}
    return data
