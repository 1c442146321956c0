"""Finding which of a file's rows are new, by their ids. Recording checks again, but this finds conflicts earlier."""

import pickle
import sqlite3
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from django.db.models import Q

from reliability.imports.erased import Erased
from reliability.imports.preview import Warnings
from reliability.imports.spool import Row
from reliability.models import Import, Sample
from reliability.recording.amending import which_are_new
from reliability.recording.matching import KNOWN_COLUMNS, VERDICT, KnownSample, id_conflict
from reliability.schemas import ImportedOutcome
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import digest, fitted, key_of
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import fold
from selfmodel_common.sql.compiled import CompiledQuery, Param

OWN_NUMBERS = "If the file numbers its own rows, let no column feed id (--column id=)."
_OTHER_DETAILS = (
    f"skipped as a duplicate by its id, although the earlier outcome has another time or text. {OWN_NUMBERS}"
)
_OTHER_TIME = (
    "skipped as a duplicate, although it has another time now. To correct that, undo or void the earlier import."
)
_OTHER_RUN = "skipped as a duplicate, so it stays out of this run. To move it, undo the earlier import."
_REPLACED = "skipped, since a later verdict has replaced this amendment. To make it again, give the row a new time."

_stored = CompiledQuery(
    lambda: Sample.objects.filter(agent=Param("agent_id"), external_id__in=Param("ids")).values_list(
        *("external_id", "success", "failure_pattern", "strategy", "occurred_at", "undated", "voided", "run__name"),
        *("task", "replaced", "reporter", "imported_in", "received_at", *KNOWN_COLUMNS),
    )
)


class _Earlier(NamedTuple):
    """A stored sample, or an earlier row of the file, that a row may duplicate."""

    known: KnownSample
    success: bool
    lesson: str
    at: datetime | None  # None if the outcome had no time of its own.
    run: str
    task: str
    from_file: bool
    import_id: int | None = None
    from_release_1: bool = False
    withdrawn: bool = False  # True if the sample is voided, as is every sample that its import gave the domain.


class Duplicates:
    def __init__(
        self,
        agent_id: int | None,
        scratch: sqlite3.Connection,
        warnings: Warnings,
        erased: Erased,
        *,
        tool_ids: bool,
        one_run: bool,
    ) -> None:
        """`tool_ids` says that the ids are an eval tool's, which never repeat. A table's may recur in each run."""
        self._scratch, self._warnings, self._tool_ids = scratch, warnings, tool_ids
        # An agent's first import has nothing to look up.
        self._agent_id = agent_id if agent_id and Sample.objects.filter(agent=agent_id).exists() else None
        self._one_run, self._erased = one_run, erased
        self._is_withdrawn = lru_cache(maxsize=4096)(_is_withdrawn)
        self._is_by_release_2 = lru_cache(maxsize=4096)(_is_by_release_2)
        self.in_another_run = ""  # Why the file cannot be stored as one whole run.
        self.amendments = 0
        scratch.execute("CREATE TABLE earlier (id PRIMARY KEY, facts) WITHOUT ROWID")

    def settle_ids(self, rows: Sequence[Row], domain_ids: Mapping[str, int]) -> list[int | None]:
        """Give each row's outcome the id under which it is to be recorded.

        Return what each row repeats: a stored sample's id, 0 for an earlier row of the file, or None if it is new.
        """
        rows = self._with_ids_of_release_2(rows)
        possible = [self._possible_ids(row) if self._agent_id or row.may_recur else [] for row in rows]
        stored = self._load(set(chain.from_iterable(possible)))
        repeated: list[int | None] = []
        amending = []
        for row, ids in zip(rows, possible, strict=True):
            if not row.may_recur and stored.keys().isdisjoint(ids):
                repeated.append(None)
                continue
            this = _as_earlier(row.outcome, domain_ids[row.outcome.domain])
            row.outcome.id, earlier = self._find(row, this, ids, stored)
            repeated.append(earlier.known.id if earlier else None)
            if earlier:
                self._compare(row, this, earlier)
                if row.outcome.amend:
                    amending.append((row, earlier))
            elif row.may_recur:
                self._scratch.execute("INSERT INTO earlier VALUES (?, ?)", [row.outcome.id, pickle.dumps(this)])
        self._count_amendments(amending)
        return repeated

    def _count_amendments(self, pairs: Sequence[tuple[Row, _Earlier]]) -> None:
        stored = [(row, earlier) for row, earlier in pairs if earlier.known.id]
        self.amendments += len(pairs) - len(stored)
        are_new = which_are_new([(earlier.known.id, row.outcome) for row, earlier in stored]) if stored else []
        for (row, earlier), is_new in zip(stored, are_new, strict=True):
            self.amendments += is_new
            if not is_new and row.outcome.success != earlier.success:
                self._warnings.add_row(row.place, _REPLACED)

    def _with_ids_of_release_2(self, rows: Sequence[Row]) -> Sequence[Row]:
        """Give back its former id to each row that was imported when its mistakes and costs were still ignored."""
        if not any(row.release_2_id for row in rows):
            return rows
        forms = [self._forms_of(row.release_2_id, row.outcome) if row.release_2_id else [] for row in rows]
        stored = self._load({each for own in forms for each in own})
        old = {
            taken
            for taken, earlier in stored.items()
            if earlier.from_release_1 or (earlier.import_id and self._is_by_release_2(earlier.import_id))
        }
        return [row if old.isdisjoint(own) else _as_in_release_2(row) for row, own in zip(rows, forms, strict=True)]

    def _possible_ids(self, row: Row) -> list[str]:
        ids = self._forms_of(row.outcome.id, row.outcome)
        if row.outcome.run and (as_rerun := self._id_as_rerun(row)):
            ids.insert(0, as_rerun)
        return [*ids, row.release_1_id] if row.release_1_id else ids

    def _id_as_rerun(self, row: Row) -> str:
        """Return the id to use if the plain id belongs to another result of the same run, or "" if that is a fault."""
        outcome = row.outcome
        if not (row.has_own_id and outcome.run and (outcome.task or self._one_run)) or outcome.amend:
            return ""
        result = (*self._erased.as_written(outcome), outcome.success, outcome.voided)
        return fitted(f"{outcome.id}@{digest(repr(result))[:8]}", 255)

    def _forms_of(self, plain: str, outcome: ImportedOutcome) -> list[str]:
        return list(filter(None, [self._id_in_run(plain, outcome), _id_at_time(plain, outcome), plain]))

    def _id_in_run(self, plain: str, outcome: ImportedOutcome) -> str:
        """Return the id to use if another run has taken the plain id, or "" if there is no such fallback."""
        if not outcome.run or self._tool_ids:
            return ""
        return fitted(f"{plain}@{key_of(*self._erased.as_written(outcome, ['run']))[:8]}", 255)

    def _find(
        self, row: Row, this: _Earlier, ids: Sequence[str], stored: Mapping[str, _Earlier]
    ) -> tuple[str, _Earlier | None]:
        outcome = row.outcome
        for taken in ids:
            earlier = stored.get(taken) or self._earlier_in_file(row, taken)
            if not earlier or (taken == row.release_1_id and not earlier.from_release_1):
                continue
            if outcome.amend:
                return taken, earlier
            if earlier.run and fold(earlier.run) != fold(this.run) and (in_run := self._id_in_run(outcome.id, outcome)):
                return in_run, None
            if self._is_rerun(this, earlier) and (as_rerun := self._id_as_rerun(row)):
                return as_rerun, None
            if earlier.withdrawn and not outcome.voided and this.at and this.at != earlier.at:
                return _id_at_time(outcome.id, outcome), None
            return taken, earlier
        return outcome.id, None

    def _is_rerun(self, this: _Earlier, earlier: _Earlier) -> bool:
        """Return whether a row with a stored id of its run is a new result, and not the old one read in another way."""
        new, old = this.known, earlier.known
        if not old.id or fold(earlier.run) != fold(this.run):
            return False
        if earlier.task != this.task:  # A table may number its rows afresh.
            return bool(earlier.task and this.task) and not self._tool_ids
        return (old.domain_id, fold(old.model)) == (new.domain_id, fold(new.model)) and bool(old.objection_to(new))

    def _compare(self, row: Row, this: _Earlier, earlier: _Earlier) -> None:
        if objection := earlier.known.objection_to(this.known):
            advice = OWN_NUMBERS if row.has_own_id and not self._tool_ids else "Undo the earlier import first."
            if row.has_own_id and objection == VERDICT:
                advice += " If the file has later verdicts, add --amend."
            raise InvalidRequest(f"{row.place}, column id: {id_conflict(row.outcome.id, objection)} {advice}")
        if row.outcome.amend or earlier.known.provisional:
            return
        has_moved = earlier.from_file and this.at and this.at != earlier.at
        if this.run and fold(this.run) != fold(earlier.run):
            self._warnings.add_row(row.place, _OTHER_RUN)
            where = f"in the run “{earlier.run}”" if earlier.run else "outside any run"
            advice = "Give this file that run's name, or undo" if earlier.run else "Undo"
            self.in_another_run = self.in_another_run or (
                f"{row.place} is already stored {where}, so this run would be incomplete. {advice} the earlier import."
            )
        elif row.has_own_id and (has_moved or not (earlier.known.success is None or _is_same_lesson(this, earlier))):
            self._warnings.add_row(row.place, _OTHER_DETAILS)
        elif has_moved:
            self._warnings.add_row(row.place, _OTHER_TIME)

    def _earlier_in_file(self, row: Row, taken: str) -> _Earlier | None:
        found = row.may_recur and self._scratch.execute("SELECT facts FROM earlier WHERE id = ?", [taken])
        return next((pickle.loads(facts) for (facts,) in found or ()), None)

    def _load(self, ids: set[str]) -> dict[str, _Earlier]:
        found = {}
        for row in _stored(agent_id=self._agent_id, ids=ids) if self._agent_id and ids else ():
            external_id, success, failure, strategy, at, undated, voided, run, *rest = row
            task, replaced, reporter, import_id, received_at, *columns = rest
            known = KnownSample(*columns)
            from_release_1 = not import_id and reporter.partition(" by ")[0] == "import"
            from_file = bool(import_id) or from_release_1
            found[external_id] = _Earlier(
                known,
                success=success,
                lesson=strategy if success else failure,
                at=None if undated else at,
                run=run or "",
                task=task,
                from_file=from_file,
                import_id=import_id,
                from_release_1=from_release_1,
                withdrawn=bool(voided and from_file and not replaced)
                and self._is_withdrawn(known.domain_id, import_id or received_at),
            )
        return found


def _is_same_lesson(this: _Earlier, earlier: _Earlier) -> bool:
    """Compare the lessons both as stored and masked, because an earlier release may have stored the text unmasked."""
    return fold(this.lesson) == fold(earlier.lesson) or fold(this.lesson) == fold(masked(earlier.lesson, 2000))


def _is_withdrawn(domain_id: int, origin: int | datetime) -> bool:
    """Return whether every sample that an import gave the domain is voided.

    `origin` is the import's id. Release 1 kept no record of imports, so there it is the time when the samples arrived.
    """
    same_import = Q(received_at=origin) if isinstance(origin, datetime) else Q(imported_in=origin)
    return not Sample.objects.filter(same_import, domain=domain_id, voided=False).exists()


def _is_by_release_2(import_id: int) -> bool:
    """Every later release counts the file's mistakes in the import's preview."""
    return not Import.objects.filter(pk=import_id, preview__has_key="mistakes").exists()


def _as_in_release_2(row: Row) -> Row:
    row.outcome.id = row.release_2_id
    return row._replace(release_1_id="") if row.release_1_id == row.release_2_id else row


def _id_at_time(plain: str, outcome: ImportedOutcome) -> str:
    """Return the id to use if the plain id belongs to an import that had the wrong times and has been voided."""
    at = None if outcome.undated else outcome.occurred_at
    return fitted(f"{plain}@{at.timestamp():.0f}", 255) if at else ""


def _as_earlier(outcome: ImportedOutcome, domain_id: int) -> _Earlier:
    return _Earlier(
        KnownSample.of(outcome, domain_id),
        success=outcome.success,
        lesson=outcome.lesson,
        at=None if outcome.undated else outcome.occurred_at,
        run=outcome.run,
        task=outcome.task,
        from_file=True,
    )
