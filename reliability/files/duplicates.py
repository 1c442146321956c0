"""Which of a file's rows are new, going by their ids. Recording has the last word; this sees trouble before it."""

import pickle
import sqlite3
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from reliability.files.spool import Row
from reliability.files.warnings import Warnings
from reliability.models import Sample
from reliability.recording import KnownSample, id_conflict
from reliability.schemas import ImportedOutcome
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.sql import CompiledQuery, Param
from selfmodel_common.text import fitted, fold, key_of

OWN_NUMBERS = "If the file numbers its own rows, let no column feed id (--column id=)."
_OTHER_DETAILS = (
    f"skipped as a duplicate by its id, although the earlier outcome has another time or text. {OWN_NUMBERS}"
)
_OTHER_TIME = "skipped as a duplicate, although it was imported with another time. To correct that, undo that import."
_OTHER_RUN = "skipped as a duplicate, so it stays out of this run. To move it, undo the earlier import."

_stored = CompiledQuery(
    lambda: Sample.objects.filter(agent=Param("agent_id"), external_id__in=Param("ids")).values_list(
        *("external_id", "domain", "success", "host__key", "model", "failure_pattern", "strategy"),
        *("occurred_at", "undated", "voided", "run__key", "reporter", "imported_in"),
    )
)


class _Earlier(NamedTuple):
    """A stored sample, or a row further up."""

    known: KnownSample
    lesson: str
    at: datetime | None  # None if it was made up.
    voided: bool
    run_key: str
    from_file: bool
    from_release_1: bool = False


class Duplicates:
    def __init__(
        self, agent_id: int | None, scratch: sqlite3.Connection, warnings: Warnings, *, tool_ids: bool
    ) -> None:
        """`tool_ids` says that an id is never used twice, as a table's may be in each run."""
        self._agent_id, self._scratch, self._warnings, self._tool_ids = agent_id, scratch, warnings, tool_ids
        scratch.execute("CREATE TABLE earlier (id PRIMARY KEY, facts) WITHOUT ROWID")

    def new_among(self, rows: Sequence[Row], domain_ids: Mapping[str, int]) -> list[Row]:
        """The rows that would be stored. It may give a row another id, under which it is then to be recorded."""
        stored = self._load({each for row in rows for each in (row.outcome.id, row.former_id) if each})
        new = []
        for row in rows:
            outcome = row.outcome
            if outcome.id not in stored and row.former_id in stored and stored[row.former_id].from_release_1:
                outcome.id = row.former_id
            this = _as_earlier(outcome, domain_ids[outcome.domain])
            earlier = stored.get(outcome.id) or self._further_up(row)
            while earlier and (suffix := self._set_apart_by(this, earlier)):
                outcome.id = fitted(f"{outcome.id}@{suffix}", 255)
                earlier = self._load({outcome.id}).get(outcome.id) or self._further_up(row)
            if earlier:
                self._compare(row, this, earlier)
            else:
                new.append(row)
                if row.has_own_id:
                    self._scratch.execute("INSERT INTO earlier VALUES (?, ?)", [outcome.id, pickle.dumps(this)])
        return new

    def _set_apart_by(self, this: _Earlier, earlier: _Earlier) -> str:
        if this.run_key and earlier.run_key not in ("", this.run_key) and not self._tool_ids:
            return this.run_key[:8]
        # Someone has voided an import that had the wrong times, and this is the right one.
        if earlier.voided and earlier.from_file and not this.voided and this.at and this.at != earlier.at:
            return f"{this.at.timestamp():.0f}"
        return ""

    def _compare(self, row: Row, this: _Earlier, earlier: _Earlier) -> None:
        if earlier.known.contradicts(this.known):
            advice = f" {OWN_NUMBERS}" if row.has_own_id and not self._tool_ids else " Undo the earlier import first."
            raise InvalidRequest(f"{row.place}, column id: {id_conflict(row.outcome.id).message}{advice}")
        has_moved = earlier.from_file and this.at and this.at != earlier.at
        if this.run_key and this.run_key != earlier.run_key:
            self._warnings.add_row(row.place, _OTHER_RUN)
        elif row.has_own_id and (has_moved or fold(this.lesson) != fold(earlier.lesson)):
            self._warnings.add_row(row.place, _OTHER_DETAILS)
        elif has_moved:
            self._warnings.add_row(row.place, _OTHER_TIME)

    def _further_up(self, row: Row) -> _Earlier | None:
        found = row.has_own_id and self._scratch.execute("SELECT facts FROM earlier WHERE id = ?", [row.outcome.id])
        return next((pickle.loads(facts) for (facts,) in found or ()), None)

    def _load(self, ids: set[str]) -> dict[str, _Earlier]:
        found = {}
        for row in _stored(agent_id=self._agent_id, ids=ids) if self._agent_id else ():
            external_id, domain_id, success, host_key, model, failure, strategy, *rest = row
            at, undated, voided, run_key, reporter, import_id = rest
            from_release_1 = not import_id and reporter.partition(" by ")[0] == "import"
            found[external_id] = _Earlier(
                KnownSample(0, domain_id, success, host_key, model),
                lesson=strategy if success else failure,
                at=None if undated else at,
                voided=voided,
                run_key=run_key or "",
                from_file=bool(import_id) or from_release_1,
                from_release_1=from_release_1,
            )
        return found


def _as_earlier(outcome: ImportedOutcome, domain_id: int) -> _Earlier:
    return _Earlier(
        KnownSample(0, domain_id, outcome.success, key_of(outcome.host) if outcome.host else None, outcome.model),
        lesson=outcome.lesson,
        at=None if outcome.undated else outcome.occurred_at,
        voided=outcome.voided,
        run_key=key_of(outcome.run) if outcome.run else "",
        from_file=True,
    )
