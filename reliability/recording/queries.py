"""The rows that recording reads and writes."""

from datetime import datetime
from typing import NamedTuple

from reliability.models import Sample
from selfmodel_common.sql import CompiledQuery, Param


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


class KnownSample(NamedTuple):
    id: int
    domain_id: int
    success: bool
    host_key: str | None
    model: str


def samples_by_external_id(agent_id: int, ids: set[str]) -> dict[str, KnownSample]:
    return {external_id: KnownSample(*row) for external_id, *row in _known_samples(agent_id=agent_id, ids=ids)}


_known_samples = CompiledQuery(
    lambda: Sample.objects.filter(agent=Param("agent_id"), external_id__in=Param("ids")).values_list(
        "external_id", "id", "domain", "success", "host__key", "model"
    )
)
