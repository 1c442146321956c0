"""Noting the values that an erasing changes, for those rows that a retry or a second import would bring back."""

from collections import defaultdict
from typing import Any

from django.db.models import Model

from inventory.agents.erased import Value, remember, values_in
from inventory.models import ErasedValue, GapReport, Host
from reliability.models import Domain, Import, Mistake, Revision, Run, Sample, decode_labels
from selfmodel_site.erasing.places import Changes
from selfmodel_site.erasing.spellings import Unwanted

# The column that tells each model's rows apart, and the kind of its values.
_IDENTITIES: dict[type[Model], tuple[str, str]] = {
    Domain: ("name", "domain"),
    GapReport: ("external_id", "gap id"),
    Host: ("name", "host"),
    Run: ("name", "run"),
    Sample: ("external_id", "id"),
}


def was_given(row: Any, changes: Changes) -> bool:
    """Return whether the new name or id stands for another one, whose row may since have been deleted."""
    column, kind = _IDENTITIES.get(type(row), ("", ""))
    if column not in changes:
        return False
    given = ErasedValue.objects.filter(agent=row.agent_id, leads_to=Value(kind, changes[column]).fingerprint)
    return given.exclude(fingerprint=Value(kind, getattr(row, column)).fingerprint).exists()


class Memory:
    """An instance lasts for one transaction."""

    def __init__(self, unwanted: Unwanted) -> None:
        self._unwanted = unwanted
        self._replacements: dict[int, dict[Value, str]] = defaultdict(dict)

    def note(self, row: Any, changes: Changes) -> None:
        column, kind = _IDENTITIES.get(type(row), ("", ""))
        if column in changes:
            self.note_name(row.agent_id, Value(kind, getattr(row, column)), changes[column])
        if not isinstance(row, Sample | Revision | Mistake | Import):
            return
        if not (agent_id := row.sample.agent_id if isinstance(row, Revision) else row.agent_id):
            return
        old = {name: getattr(row, name) for name in changes if name != column}
        for value in values_in(old | {"labels": decode_labels(old.pop("label_lines", ""))}):
            erase = self._unwanted.erased_link if value.kind == "url" else self._unwanted.erased
            if value.kind in {"", "url"} and (new := erase(value.text)) != value.text:
                self._replacements[agent_id][value] = new

    def note_name(self, agent_id: int, old: Value, new: str) -> None:
        self._replacements[agent_id][old] = new

    def save(self) -> None:
        for agent_id, replacements in self._replacements.items():
            remember(agent_id, replacements)
