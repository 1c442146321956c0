"""The stored samples that an outcome may repeat."""

from typing import NamedTuple

from reliability.models import SENT_FROM, SENT_TO, Sample
from selfmodel_common.sql import CompiledQuery, Param, Statement
from selfmodel_common.text import fold


class KnownSample(NamedTuple):
    id: int
    domain_id: int
    success: bool
    host_key: str | None
    model: str

    def contradicts(self, other: "KnownSample") -> bool:
        """Whether the two cannot be one outcome sent twice."""
        return self._replace(id=0, model=fold(self.model)) != other._replace(id=0, model=fold(other.model))


def samples_by_external_id(agent_id: int, ids: set[str]) -> Statement[dict[str, KnownSample]]:
    return _known_samples.statement(
        lambda rows: {external_id: KnownSample(*row) for external_id, *row in rows}, agent_id=agent_id, ids=ids
    )


_known_samples = CompiledQuery(
    lambda: Sample.objects.filter(agent=Param("agent_id"), external_id__in=Param("ids")).values_list(
        "external_id", "id", SENT_TO, "success", SENT_FROM, "model"
    )
)
