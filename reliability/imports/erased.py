"""Keeping an erased text out when its file is imported again."""

from collections.abc import Sequence
from typing import Any

from inventory.agents.erased import as_erased, has_erased_values
from inventory.agents.registry import find_agent
from reliability.imports.spool import Row
from reliability.models import Import
from reliability.recording.erased import outcomes_as_erased

IN_IDS = ("run", "domain", "task", "model", "host")  # The fields from which an id may be made.


class Erased:
    def __init__(self, agent_id: int | None) -> None:
        self._agent_id = agent_id if agent_id and has_erased_values(agent_id).result else None
        self._written: dict[tuple[str, str], str] = {}

    def run(self, name: str) -> str:
        return str(as_erased(self._agent_id, {"run": name})["run"]) if self._agent_id else name

    def rows(self, rows: list[Row]) -> list[Row]:
        if not self._agent_id:
            return rows
        outcomes = outcomes_as_erased(self._agent_id, [row.outcome for row in rows])
        for row, outcome in zip(rows, outcomes, strict=True):
            for field in IN_IDS:
                if (text := getattr(outcome, field)) != (written := getattr(row.outcome, field)):
                    self._written[field, text] = written
        return [row._replace(outcome=outcome) for row, outcome in zip(rows, outcomes, strict=True)]

    def as_written(self, outcome: object, fields: Sequence[str] = IN_IDS) -> list[str]:
        """Return the fields as the file has them, which is how they went into the ids of its first import."""
        return [self._written.get((field, text := getattr(outcome, field)), text) for field in fields]


def erased_record(job: Import, **fields: Any) -> dict[str, Any]:
    """Return the fields to store with the import's own texts, all as erased. They are unfit for another reading."""
    agent = job.agent or find_agent(job.agent_name)
    if not (agent and has_erased_values(agent.pk).result):
        return fields
    texts = {"file_name": job.file_name, "options": job.options, "preview": job.preview}
    return dict(as_erased(agent.pk, texts | fields))
