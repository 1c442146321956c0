"""The rows that recording reads and writes."""

from datetime import datetime
from typing import NamedTuple

from reliability.models import SENT_FROM, SENT_TO, Sample
from selfmodel_common.sql import CompiledQuery, Param
from selfmodel_common.text import fold


class NewSample(NamedTuple):
    agent_id: int
    domain_id: int
    lesson_id: int | None
    host_id: int | None
    snapshot_id: int | None
    occurred_at: datetime
    received_at: datetime
    success: bool
    voided: bool
    score_after: float | None
    external_id: str
    reporter: str
    model: str
    session_id: str
    missing: str
    failure_pattern: str
    strategy: str
    note: str
    task: str
    run_id: int | None
    label_lines: str
    url: str
    undated: bool
    held: bool
    imported_in_id: int | None


class KnownSample(NamedTuple):
    id: int
    domain_id: int
    success: bool
    host_key: str | None
    model: str

    def contradicts(self, other: "KnownSample") -> bool:
        """Whether the two cannot be one outcome sent twice."""
        return self._replace(id=0, model=fold(self.model)) != other._replace(id=0, model=fold(other.model))


def samples_by_external_id(agent_id: int, ids: set[str]) -> dict[str, KnownSample]:
    return {external_id: KnownSample(*row) for external_id, *row in _known_samples(agent_id=agent_id, ids=ids)}


_known_samples = CompiledQuery(
    lambda: Sample.objects.filter(agent=Param("agent_id"), external_id__in=Param("ids")).values_list(
        "external_id", "id", SENT_TO, "success", SENT_FROM, "model"
    )
)
