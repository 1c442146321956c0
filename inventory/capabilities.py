"""How a capability is named, and how two inventories differ."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from selfmodel_common.text import key_of

SECTIONS = {"skills": "skill", "tools": "tool", "nodes": "node", "binaries": "binary"}


def qualified(need: str) -> str:
    """The need as `kind:name`. Text without a known kind names a binary."""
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
        """Whether it is newly available or replaced. Merely being listed again says nothing: it may be broken."""
        return self.available and (before is None or before.build != self.build)

    @property
    def build(self) -> tuple[bool, str, str]:
        return self.available, self.version, self.path


Inventory = Mapping[str, Capability]  # By capability key.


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

    def kinds(self) -> set[str]:
        return {each.kind for each in (*self.added, *self.removed, *(after for _, after in self.changed))}


def compare(before: Inventory, after: Inventory) -> Difference:
    return Difference(
        added=sorted(after[key] for key in after.keys() - before.keys()),
        removed=sorted(before[key] for key in before.keys() - after.keys()),
        changed=sorted(
            (before[key], after[key])
            for key in before.keys() & after.keys()
            if before[key] != after[key]._replace(name=before[key].name)  # Another spelling is no change.
        ),
    )
