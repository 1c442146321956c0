"""What the diagnosis takes and gives."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

Kind = Literal["capability", "host", "model", "drop"]


@dataclass(frozen=True, slots=True)
class CapabilityChange:
    """One loss of a capability on a host, or one change of its version or path."""

    capability: str
    lost: bool
    at: datetime
    snapshot_id: int


class Observation(NamedTuple):
    """A sample, with the changes in force on its host. `host` and `model` are empty when not reported."""

    occurred_at: datetime
    success: bool
    host: str
    model: str
    changes: frozenset[CapabilityChange]
    undated: bool = False  # Its time was made up, and says nothing of a change.


@dataclass(frozen=True)
class Finding:
    """An association. `host`, `model`, `since` and `until` (both inclusive) select the samples that it counts."""

    kind: Kind
    subject: str
    summary: str
    host: str = ""
    model: str = ""
    since: datetime | None = None
    until: datetime | None = None
    change: CapabilityChange | None = None
    dated_only: bool = False  # It leaves out samples whose time was made up.
