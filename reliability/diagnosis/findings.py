"""The diagnosis's input and output: observations and findings."""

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
    undated: bool = False  # The sample's time was made up, so it cannot date a change.
    origin: Origin = Origin()
    labels: tuple[str, ...] = ()  # Each label is written as name=value.
    has: frozenset[str] = frozenset()  # A capability in neither `has` nor `lacks` was not looked for.
    lacks: frozenset[str] = frozenset()
    missing: str = ""  # The capability that a failure itself blames.
    in_run: bool = False
    overturned_at: datetime | None = None  # When an amendment made this success a failure.

    @property
    def known_at(self) -> datetime:
        return self.overturned_at or self.occurred_at


@dataclass(frozen=True)
class Finding:
    """Something that goes with a domain's failures, though it may not cause them.

    The fields from `host` to `missing`, except `change`, select the samples that the finding counts.
    """

    kind: Kind
    subject: str
    summary: str
    host: str = ""
    model: str = ""
    since: datetime | None = None
    until: datetime | None = None  # Inclusive.
    change: CapabilityChange | None = None
    dated_only: bool = False  # The finding leaves out samples whose time was made up.
    label: str = ""
    has: str = ""
    lacks: str = ""
    missing: str = ""
    ongoing: bool = True  # The finding means trouble, and nothing shows that the trouble is over.
    strong: bool = field(default=False, compare=False)  # The finding is sure enough for an alert.
    last_failure_at: datetime | None = field(default=None, compare=False)
