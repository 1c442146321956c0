"""What the diagnosis takes and gives."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from reliability.scoring.clustering import Origin

Kind = Literal["capability", "host", "model", "label", "drop", "rise"]


@dataclass(frozen=True, slots=True)
class CapabilityChange:
    """One loss of a capability on a host, or one change of its version or path."""

    capability: str
    lost: bool
    at: datetime
    snapshot_id: int


class Observation(NamedTuple):
    """A sample, with the changes in force on its host. Text is empty when not reported."""

    occurred_at: datetime
    success: bool
    host: str
    model: str
    changes: frozenset[CapabilityChange]
    undated: bool = False  # Its time was made up, and says nothing of a change.
    origin: Origin = Origin()
    labels: tuple[str, ...] = ()  # Each as name=value.
    has: frozenset[str] = frozenset()  # A capability in neither of these was not looked for.
    lacks: frozenset[str] = frozenset()
    missing: str = ""  # The capability that a failure itself blames.
    in_run: bool = False


@dataclass(frozen=True)
class Finding:
    """An association. The fields from `host` to `missing`, but for `change`, select the samples that it counts."""

    kind: Kind
    subject: str
    summary: str
    host: str = ""
    model: str = ""
    since: datetime | None = None
    until: datetime | None = None  # Inclusive.
    change: CapabilityChange | None = None
    dated_only: bool = False  # It leaves out samples whose time was made up.
    label: str = ""
    has: str = ""
    lacks: str = ""
    missing: str = ""
    ongoing: bool = True  # It is trouble, and nothing shows that it is over.
    strong: bool = field(default=False, compare=False)  # It is sure enough for an alert.
    last_failure_at: datetime | None = field(default=None, compare=False)
