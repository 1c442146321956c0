"""Capabilities against hosts, with what differs brought to the front."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from inventory.capabilities import NOTHING, Coverage
from inventory.models import Gap, Host, Item
from inventory.surveys import coverage_by_host
from selfmodel_common.text import counted, fold


class Cell(NamedTuple):
    state: Literal["usual", "other", "broken", "missing", "unknown"]
    version: str = ""
    detail: str = ""


class Lookouts:
    """Which hosts looked for a capability, counted with no walk through all of them for each."""

    def __init__(self, coverage: dict[int, Coverage]) -> None:
        self._coverage = coverage
        self._counts = Counter(covered for each in coverage.values() for covered in each.covered)

    def did_look(self, host_id: int, label: str) -> bool:
        return self._coverage.get(host_id, NOTHING).covers(label)

    def count(self, label: str) -> int:
        return self._counts[label.partition(":")[0]] + self._counts[fold(label)]


@dataclass
class MatrixRow:
    kind: str
    name: str
    working: dict[int, str]  # Version by host.
    broken: dict[int, str]  # Reason by host.
    host_names: dict[int, str]
    lookouts: Lookouts

    @cached_property
    def versions(self) -> Counter[str]:
        return Counter(self.working.values())

    @cached_property
    def usual_version(self) -> str:
        return max(self.versions, key=lambda version: (self.versions[version], version), default="")

    @property
    def label(self) -> str:
        return f"{self.kind}:{self.name}"

    def is_missing_on(self, host_id: int) -> bool:
        return (
            host_id not in self.working and host_id not in self.broken and self.lookouts.did_look(host_id, self.label)
        )

    @cached_property
    def missing_count(self) -> int:
        listing = (*self.working, *self.broken)
        return self.lookouts.count(self.label) - sum(self.lookouts.did_look(host_id, self.label) for host_id in listing)

    @property
    def drift(self) -> str:
        """Across all the hosts, not only those on the page."""
        missing = filter(self.is_missing_on, self.host_names)
        notes = [
            f"{state} on {self.host_names[next(iter(hosts))] if count == 1 else counted(count, 'host')}"
            for state, hosts, count in (
                ("broken", self.broken, len(self.broken)),
                ("missing", missing, self.missing_count),
            )
            if count
        ]
        return ", ".join([*notes, f"{len(self.versions)} versions"] if len(self.versions) > 1 else notes)

    def cell(self, host_id: int) -> Cell:
        if host_id in self.broken:
            return Cell("broken", detail=self.broken[host_id])
        if (version := self.working.get(host_id)) is None:
            return Cell("missing" if self.is_missing_on(host_id) else "unknown")
        return Cell("usual" if version == self.usual_version else "other", version)


def matrix_rows(hosts: Sequence[Host], *, query: str = "", kind: str = "") -> list[MatrixRow]:
    """Rows with something broken come first, then those that most hosts have and some lack, then other versions."""
    items = Item.objects.filter(snapshot__in=[host.snapshot_id for host in hosts])
    if kind:
        items = items.filter(kind=kind)
    names = {host.pk: host.name for host in hosts}
    lookouts = Lookouts(coverage_by_host(hosts))
    host_of = {host.snapshot_id: host.pk for host in hosts}
    gaps: dict[str, dict[int, str]] = defaultdict(dict)
    for key, host_id, why in Gap.objects.standing().filter(host__in=hosts).values_list("key", "host", "why"):
        gaps[key][host_id] = f"Open gap: {why}"
    rows: dict[str, MatrixRow] = {}
    listed = items.values_list("key", "snapshot", "kind", "name", "available", "version", "detail")
    for key, snapshot_id, item_kind, name, available, version, detail in listed:
        row = rows.get(key) or rows.setdefault(key, MatrixRow(item_kind, name, {}, {}, names, lookouts))
        host_id = host_of[snapshot_id]
        if available and host_id not in gaps[key]:
            row.working[host_id] = version
        else:
            row.broken[host_id] = gaps[key].get(host_id) or detail
    return sorted((row for row in rows.values() if fold(query) in fold(row.label)), key=_urgency)


def _urgency(row: MatrixRow) -> tuple[bool, bool, bool, bool, str, str]:
    mostly_present = 0 < row.missing_count <= len(row.working)
    return (
        not (row.broken and row.working),
        not mostly_present,
        len(row.versions) < 2,
        not row.drift,
        row.kind,
        row.name,
    )


def odd_ones_first(hosts: Sequence[Host], rows: Sequence[MatrixRow]) -> list[Host]:
    """The hosts that differ from most in the first row, then those that differ in the second, and so on."""
    ordinary: dict[int, list[bool]] = defaultdict(list)
    for row in rows:
        states = {host.pk: row.cell(host.pk).state for host in hosts}
        common = Counter(state for state in states.values() if state != "unknown").most_common(1)[0][0]
        for host_id, state in states.items():
            ordinary[host_id].append(state in (common, "unknown"))
    return sorted(hosts, key=lambda host: ordinary[host.pk])
