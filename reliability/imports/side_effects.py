"""What a file's rows would do to the stored samples: which they replace, and where they may do harm unasked."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, tzinfo

from django.db.models import Count, Q
from django.db.models.functions import Substr
from django.utils import timezone

from reliability.domains.lookup import domains_by_key, room_for_domains, too_many_domains
from reliability.imports.column_names import TIME_OF_DAY
from reliability.imports.options import ImportOptions
from reliability.imports.preview import Preview
from reliability.imports.replacing import Report, RunHistory, Slot
from reliability.imports.spool import Row, Spool
from reliability.models import Domain, Run, Sample
from reliability.scoring.score import is_weak, next_score, percent
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import counted

_DOMAINS_NAMED = 3
_MOST_REMEMBERED = 20_000
_DIGEST = 32


@dataclass
class _Move:
    domain: Domain
    score: float
    rows: int = 0


class Effects:
    def __init__(self, agent_id: int | None, options: ImportOptions, preview: Preview, zone: tzinfo) -> None:
        self._agent_id, self._options, self._preview, self._zone = agent_id, options, preview, zone
        self._room = room_for_domains(agent_id)
        # Domain ids by the key of a name. Domains that would be new get ids that count down from -1.
        self._ids: dict[str, int] = {}
        self._stored: dict[int, Domain] = {}
        self._moves: dict[int, _Move] = {}
        self._undated: Counter[int] = Counter()
        self._lookalikes: dict[str, str] = {}  # The place of a new row, by the digest of a stored row that it is like.
        self._run_ids: dict[str, int] = {}  # By key, with 0 for a new run.
        self._reports: dict[int, Report] = {}

    def domain_ids(self, rows: Sequence[Row]) -> dict[str, int]:
        first_rows = {row.outcome.domain: row for row in reversed(rows)}
        unseen = set(map(key_of, first_rows)) - self._ids.keys()
        for key, domain in domains_by_key(self._agent_id or 0, unseen).result.items():
            self._ids[key], self._stored[domain.pk] = domain.pk, domain
        for name, row in first_rows.items():
            if key_of(name) not in self._ids:
                self._preview.new_domains += 1
                self._ids[key_of(name)] = -self._preview.new_domains
                if self._preview.new_domains > self._room:
                    raise InvalidRequest(f"{row.place}, column domain: {too_many_domains(name).message}")
        return {name: self._ids[key_of(name)] for name in first_rows}

    def add(self, rows: Sequence[Row], repeated: Sequence[int | None]) -> None:
        """Take rows, each with the id of the sample that it repeats, or None if it is new."""
        self._look_up_runs({row.outcome.run for row in rows} - {""})
        dated = []
        for row, sample_id in zip(rows, repeated, strict=True):
            outcome, domain = row.outcome, self._stored.get(self._ids[key_of(row.outcome.domain)])
            if outcome.run and not outcome.amend and (report := self._reports.get(self._run_ids[key_of(outcome.run)])):
                report.slots.add(Slot.of(domain.name if domain else outcome.domain, outcome.task, outcome.model))
                report.sample_ids.add(sample_id or 0)
            if sample_id is not None or domain is None or outcome.voided or self._options.add:
                continue
            if row.own_time:
                if not row.has_own_id:
                    dated.append((row, domain.pk))
            elif not outcome.run:
                self._add_undated(row, domain)
        self._look_for_same_times(dated)

    def _look_up_runs(self, names: Collection[str]) -> None:
        unseen = set(map(key_of, names)) - self._run_ids.keys()
        found = dict(Run.objects.filter(agent=self._agent_id or 0, key__in=unseen).values_list("key", "id"))
        self._run_ids |= dict.fromkeys(unseen, 0) | found
        self._reports |= {pk: Report.of(timezone.now(), self._options, self._preview) for pk in found.values()}

    def _add_undated(self, row: Row, domain: Domain) -> None:
        outcome, move = row.outcome, self._moves.setdefault(domain.pk, _Move(domain, domain.score))
        move.rows += 1
        move.score = next_score(move.score, domain.sample_count + move.rows, outcome.success)
        kind = hash((domain.pk, outcome.success, outcome.failure_pattern, outcome.strategy))
        if not row.has_own_id and (kind in self._undated or len(self._undated) < _MOST_REMEMBERED):
            self._undated[kind] += 1

    def _look_for_same_times(self, rows: Sequence[tuple[Row, int]]) -> None:
        times = [self._times_of(row) for row, _ in rows]
        samples = Sample.objects.filter(
            domain__in={pk for _, pk in rows},
            occurred_at__in={at for own in times for at, _ in own},
            voided=False,
            external_id__startswith="row-",
        )
        stored = defaultdict(list)
        digest = Substr("external_id", len("row-") + 1, _DIGEST)
        columns = ("domain", "occurred_at", "success", "task", "model", "run", "undated", digest)
        for *facts, run_id, undated, content in samples.values_list(*columns).distinct():
            stored[*facts, undated].append((run_id, content))
        for (row, domain_id), own_times in zip(rows, times, strict=True):
            outcome = row.outcome
            replaces_in = (
                self._run_ids[key_of(outcome.run)] if outcome.run and (outcome.task or self._preview.run) else 0
            )
            for at, undated in own_times:
                for run_id, content in stored.get(
                    (domain_id, at, outcome.success, outcome.task, outcome.model, undated), ()
                ):
                    if run_id != replaces_in and len(self._lookalikes) < _MOST_REMEMBERED:
                        self._lookalikes.setdefault(content, row.place)

    def _times_of(self, row: Row) -> list[tuple[datetime, bool]]:
        """Return the times that the row may have been stored under, each with whether that would be undated."""
        assert row.own_time
        times = [(row.own_time, False), (row.files_time or row.own_time, True)]
        if TIME_OF_DAY in self._preview.columns:  # An earlier import may have ignored that column.
            times.append((datetime.combine(row.own_time.astimezone(self._zone).date(), time(), self._zone), False))
        return times

    def finish(self, spool: Spool, on_equal_rows: str) -> None:
        """Complete the preview, or ask the person whether the rows are to be added even so."""
        question = self._on_lookalikes(spool) or self._on_earlier_files() or self._on_moves()
        if on_equal_rows:  # Either answer to it settles the other question too.
            raise InvalidRequest(f"{question} {on_equal_rows}".strip(), field="add_new")
        if question:
            raise InvalidRequest(question, field="add")
        self._look_up_runs([self._preview.run] if self._preview.run else [])
        self._preview.known_runs = sorted(self._reports)
        for run_id, report in self._reports.items():
            spool.pulse()
            history = RunHistory(run_id)
            history.reports.append(report)
            replaced, restored = history.changes()
            self._preview.replaced += len(replaced)
            self._preview.restored += len(restored)

    def _on_lookalikes(self, spool: Spool) -> str:
        # A stored row that this file also has, just as it is, cannot be what a new row repeats.
        unexplained = self._lookalikes.keys() - spool.having(self._lookalikes)
        place = next((place for content, place in self._lookalikes.items() if content in unexplained), "")
        return place and (
            f"{place} seems to repeat an earlier file, which gave its domain the same time and result, so it would "
            "count twice. To read that file in another way, undo its import first."
        )

    def _on_earlier_files(self) -> str:
        repeated = max(self._earlier_files_within(), default=0)
        return (
            f"Rows with no date and no id seem to repeat an earlier file: its {counted(repeated, 'row')} for these "
            "domains would count twice. Give the rows dates or ids, or undo the earlier import."
        ) * bool(repeated)

    def _earlier_files_within(self) -> Iterator[int]:
        """Yield the size of each earlier file whose undated rows are all in this file too.

        Only rows of the domains that this file touches are compared.
        """
        if not self._undated:
            return
        samples = Sample.objects.filter(domain__in=list(self._moves), voided=False, external_id__startswith="file-")
        file_part = Substr("external_id", 1, len("file-") + _DIGEST)
        kinds = samples.values_list(file_part, "domain", "success", "failure_pattern", "strategy")
        sizes: Counter[str] = Counter()
        others = set()
        for file, *kind, count in kinds.annotate(rows=Count("id")).iterator():
            sizes[file] += count
            if count > self._undated[hash(tuple(kind))]:
                others.add(file)
        yield from (size for file, size in sizes.items() if file not in others)

    def _on_moves(self) -> str:
        timed = Sample.objects.filter(Q(undated=False) | ~Q(run=None), voided=False)
        moves = [move for move in self._moves.values() if timed.filter(domain=move.domain).exists()]
        if not moves:
            return ""
        moves.sort(key=lambda move: (is_weak(move.score) == move.domain.is_weak, -abs(move.score - move.domain.score)))
        rows = counted(sum(move.rows for move in moves), "row")
        named = "; ".join(map(_described, moves[:_DOMAINS_NAMED]))
        more = f"; and {len(moves) - _DOMAINS_NAMED:,} more" if len(moves) > _DOMAINS_NAMED else ""
        return f"With no date, {rows} would count as of now, and move domains in use: {named}{more}."


def _described(move: _Move) -> str:
    domain = move.domain
    if domain.is_archived:
        return f"“{domain.name}” comes back from the archive"
    turn = "" if is_weak(move.score) == domain.is_weak else ", no longer weak" if domain.is_weak else ", now weak"
    return f"“{domain.name}” from {percent(domain.score)}% to {percent(move.score)}%{turn}"
