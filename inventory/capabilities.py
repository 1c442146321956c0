"""How a capability is named, what a survey covered, and how two inventories differ."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from selfmodel_common.names import key_of
from selfmodel_common.shared.text import fold

SECTIONS = {"skills": "skill", "tools": "tool", "nodes": "node", "binaries": "binary"}
# The reasons why a capability cannot be used. Clients send these texts in automatic gaps, so they must not change.
NOT_LISTED, UNAVAILABLE, NOT_FOUND = "not listed", "unavailable", "command not found"


def qualified(need: str) -> str:
    """Return the need as `kind:name`. Text without a known kind names a binary."""
    kind, _, name = need.partition(":")
    kind, name = kind.strip().lower(), name.strip()
    return f"{kind}:{name}" if name and kind in SECTIONS.values() else f"binary:{need}"


def capability_key(need: str) -> str:
    return key_of(qualified(need))


class Capability(NamedTuple):
    kind: str
    name: str
    available: bool = True
    version: str = ""
    path: str = ""
    description: str = ""
    produces: str = ""
    detail: str = ""

    @property
    def label(self) -> str:
        return f"{self.kind}:{self.name}"

    def renews(self, before: "Capability | None") -> bool:
        """Whether the capability is newly available or was replaced. An unchanged listing may still be broken."""
        return self.available and (before is None or before.build != self.build)

    @property
    def build(self) -> tuple[bool, str, str]:
        return self.available, self.version, self.path


Inventory = Mapping[str, Capability]  # By capability key.


@dataclass(frozen=True)
class Coverage:
    """What a survey looked for. A name's absence from the survey means something only if the survey looked for it."""

    partial: Collection[str] = ()  # The sections that are incomplete, or were never sent.
    looked_for: Collection[str] | None = None  # The binaries that were looked up. None stands for every name.

    def covers(self, label: str) -> bool:
        return label.partition(":")[0] in self.covered or fold(label) in self.covered

    @cached_property
    def covered(self) -> set[str]:
        """The kinds that were listed in full, and the labels that were looked up one by one."""
        kinds = {kind for section, kind in SECTIONS.items() if section not in self.partial}
        if self.looked_for is None or "binary" not in kinds:
            return kinds
        return kinds - {"binary"} | {fold(f"binary:{name}") for name in self.looked_for}


EVERYTHING, NOTHING = Coverage(), Coverage(partial=list(SECTIONS))


@dataclass(frozen=True)
class Difference:
    added: list[Capability]
    removed: list[Capability]
    changed: list[tuple[Capability, Capability]]

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed)

    def labels(self) -> dict[str, list[str]]:
        return {
            "added": [each.label for each in self.added],
            "removed": [each.label for each in self.removed],
            "changed": [after.label for _, after in self.changed],
        }

    def within(self, before: Coverage, after: Coverage) -> "Difference":
        """Return the difference without the items that came or went only because one survey did not look for them."""
        added = [each for each in self.added if before.covers(each.label)]
        return Difference(added, [each for each in self.removed if after.covers(each.label)], self.changed)

    def kinds(self) -> set[str]:
        return {each.kind for each in (*self.added, *self.removed, *(after for _, after in self.changed))}


def compare(before: Inventory, after: Inventory) -> Difference:
    return Difference(
        added=sorted(after[key] for key in after.keys() - before.keys()),
        removed=sorted(before[key] for key in before.keys() - after.keys()),
        changed=sorted(
            (before[key], after[key])
            for key in before.keys() & after.keys()
            if before[key] != after[key]._replace(name=before[key].name)  # A respelled name is not a change.
        ),
    )
