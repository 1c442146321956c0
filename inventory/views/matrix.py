"""The table of capabilities by host, sorted so that differences come first."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from inventory.capabilities import NOTHING, UNAVAILABLE, capability_key, qualified
from inventory.models import Gap, Host, Item
from inventory.surveys.in_force import coverage_by_host
from selfmodel_common.shared.text import fold

_LACKING_FIRST = ("broken", "missing", "other", "usual", "unknown")


class Cell(NamedTuple):
    host: Host
    state: Literal["usual", "other", "broken", "missing", "unknown"]
    version: str = ""
    detail: str = ""
    gap: Gap | None = None


class Matrix:
    """Capabilities by host. Each host is judged by its latest survey and its gaps, as in a check with no session."""

    def __init__(self, hosts: Sequence[Host]) -> None:
        self.hosts = hosts
        self._coverage = coverage_by_host(hosts)
        self._looks = Counter(covered for each in self._coverage.values() for covered in each.covered)
        self._gaps: dict[str, dict[int, Gap]] = defaultdict(dict)
        for gap in Gap.objects.standing().first_hand().filter(host__in=hosts):
            self._gaps[gap.key][gap.host_id] = gap

    def did_look(self, host_id: int, label: str) -> bool:
        return self._coverage.get(host_id, NOTHING).covers(label)

    def count_looks(self, label: str) -> int:
        """Count the hosts that looked for the capability, without a pass over all the hosts for each row."""
        return self._looks[label.partition(":")[0]] + self._looks[fold(label)]

    def is_sought(self, label: str) -> bool:
        """Whether some host looked the capability up by name, or has a gap for it."""
        return fold(label) in self._looks or bool(self._gaps[capability_key(label)])

    def rows(self, **filters: str) -> list["MatrixRow"]:
        """Return a row for each capability that some host lists, the most urgent first."""
        host_of = {host.snapshot_id: host.pk for host in self.hosts if host.snapshot_id}
        items = Item.objects.of(host_of).filter(**filters)
        rows: dict[str, MatrixRow] = {}
        listed = items.values_list("key", "listed_in", "kind", "name", "available", "version", "detail")
        for key, snapshot_id, kind, name, available, version, detail in listed:
            row = rows.get(key) or rows.setdefault(key, MatrixRow(self, kind, name, self._gaps[key]))
            host_id = host_of[snapshot_id]
            if not available:
                row.unavailable[host_id] = detail or UNAVAILABLE
            elif host_id not in row.gaps:
                row.working[host_id] = version
            else:
                row.unavailable[host_id] = ""
        return sorted(rows.values(), key=_urgency)

    def row(self, need: str) -> "MatrixRow":
        """Return the capability's row, even if no host lists the capability."""
        kind, _, name = qualified(need).partition(":")
        key = capability_key(need)
        return next(iter(self.rows(key=key)), MatrixRow(self, kind, name, self._gaps[key]))


@dataclass(eq=False)
class MatrixRow:
    matrix: Matrix
    kind: str
    name: str
    gaps: dict[int, Gap]  # By host id.
    working: dict[int, str] = field(default_factory=dict)  # The version, by host id.
    # The survey's reason why a listed capability is unusable, by host id.
    unavailable: dict[int, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.kind}:{self.name}"

    @cached_property
    def versions(self) -> dict[str, int]:
        """How many hosts have each version, the most common version first."""
        return dict(sorted(Counter(self.working.values()).items(), key=lambda pair: pair[::-1], reverse=True))

    @property
    def having_count(self) -> int:
        return len(self.working)

    @property
    def lacking_count(self) -> int:
        return len(self.matrix.hosts) - self.having_count - self.unknown_count

    @cached_property
    def unknown_count(self) -> int:
        silent = len(self.matrix.hosts) - self.matrix.count_looks(self.label)
        if not silent:
            return 0
        answered = {*self.working, *self.unavailable, *self.gaps}
        return silent - sum(not self.matrix.did_look(host_id, self.label) for host_id in answered)

    @property
    def differs(self) -> bool:
        return bool(self.lacking_count) or len(self.versions) > 1

    @property
    def only_lacking(self) -> Cell | None:
        return self.cells("broken", "missing")[0] if self.lacking_count == 1 else None

    def cell(self, host: Host) -> Cell:
        if (version := self.working.get(host.pk)) is not None:
            return Cell(host, "usual" if version == next(iter(self.versions)) else "other", version)
        gap = self.gaps.get(host.pk)
        if host.pk in self.unavailable:
            return Cell(host, "broken", detail=self.unavailable[host.pk], gap=gap)
        return Cell(host, "missing" if gap or self.matrix.did_look(host.pk, self.label) else "unknown", gap=gap)

    def cells(self, *states: str) -> list[Cell]:
        return [cell for cell in map(self.cell, self.matrix.hosts) if cell.state in states]


def _urgency(row: MatrixRow) -> tuple[bool, bool, bool, bool, str, str]:
    """A sort key: broken here but working elsewhere, then lacking on a minority of hosts, then mixed versions."""
    return (
        not (row.unavailable and row.working),
        not 0 < row.lacking_count <= row.having_count,
        len(row.versions) < 2,
        not row.differs,
        row.kind,
        row.name,
    )


def search_rows(matrix: Matrix, query: str, kind: str) -> tuple[list[MatrixRow], list[MatrixRow]]:
    """Return the rows to show, and near misses to offer. An exact match is shown alone, so `go` omits `cargo`."""
    rows = matrix.rows(kind=kind) if kind else matrix.rows()
    if not (wanted := fold(query)):
        return rows, []
    exact = [row for row in rows if wanted in (fold(row.name), fold(row.label))]
    near = [row for row in rows if wanted in fold(row.label) and row not in exact]
    if exact:
        return exact, near
    unlisted = matrix.row(f"{kind}:{query}" if kind else query)
    return (near, [unlisted]) if near and not matrix.is_sought(unlisted.label) else ([unlisted], near)


def odd_ones_first(hosts: Sequence[Host], rows: Sequence[MatrixRow]) -> list[Host]:
    """Sort first the hosts that differ from the majority in the first row, then in the second row, and so on."""
    if len(rows) == 1:  # With one row, the reader wants the hosts that lack the capability, even if most do.
        return sorted(hosts, key=lambda host: _LACKING_FIRST.index(rows[0].cell(host).state))
    ordinary: dict[int, list[bool]] = defaultdict(list)
    for row in rows:
        states = {host.pk: row.cell(host).state for host in hosts}
        common = Counter(state for state in states.values() if state != "unknown").most_common(1)[0][0]
        for host_id, state in states.items():
            ordinary[host_id].append(state in (common, "unknown"))
    return sorted(hosts, key=lambda host: ordinary[host.pk])
