"""Warning of effects of a file's new rows that the person who imports it may not expect."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Count
from django.db.models.functions import Substr

from reliability.domains.lookup import domains_by_key, room_for_domains, too_many_domains
from reliability.imports.preview import Warnings
from reliability.imports.spool import Row
from reliability.models import Domain, Sample
from reliability.scoring.score import is_weak, next_score, percent
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import counted

_DOMAINS_NAMED = 3
_MAX_KINDS_OF_ROW = 20_000
_FILE_PART = len("file-") + 32  # The length of the prefix that names the file in an undated row's id.
_SAME_TIME = "it seems to repeat an earlier file, which gave this domain the same time and result. It will count again."


@dataclass
class _Move:
    domain: Domain
    score: float
    rows: int = 0


class Effects:
    def __init__(self, agent_id: int | None, warnings: Warnings) -> None:
        self._agent_id, self._warnings = agent_id, warnings
        self._room = room_for_domains(agent_id)
        # Domain ids by the key of a name. Domains that would be new get ids that count down from -1.
        self._ids: dict[str, int] = {}
        self._stored: dict[int, Domain] = {}
        self._moves: dict[int, _Move] = {}
        self._undated: Counter[int] = Counter()
        self.new_domains = 0

    def domain_ids(self, rows: Sequence[Row]) -> dict[str, int]:
        first_rows = {row.outcome.domain: row for row in reversed(rows)}
        unseen = set(map(key_of, first_rows)) - self._ids.keys()
        for key, domain in domains_by_key(self._agent_id or 0, unseen).result.items():
            self._ids[key], self._stored[domain.pk] = domain.pk, domain
        for name, row in first_rows.items():
            if key_of(name) not in self._ids:
                self.new_domains += 1
                self._ids[key_of(name)] = -self.new_domains
                if self.new_domains > self._room:
                    raise InvalidRequest(f"{row.place}, column domain: {too_many_domains(name).message}")
        return {name: self._ids[key_of(name)] for name in first_rows}

    def add(self, new_rows: Sequence[Row]) -> None:
        dated = []
        for row in new_rows:
            outcome, domain = row.outcome, self._stored.get(self._ids[key_of(row.outcome.domain)])
            if domain is None or outcome.voided:
                continue
            if outcome.undated and not outcome.run:
                move = self._moves.setdefault(domain.pk, _Move(domain, domain.score))
                move.rows += 1
                move.score = next_score(move.score, domain.sample_count + move.rows, outcome.success)
                kind = hash((domain.pk, outcome.success, outcome.failure_pattern, outcome.strategy))
                if not row.has_own_id and (kind in self._undated or len(self._undated) < _MAX_KINDS_OF_ROW):
                    self._undated[kind] += 1
            elif not row.has_own_id:
                dated.append((row, domain.pk))
        self._look_for_same_times(dated)

    def _look_for_same_times(self, rows: Sequence[tuple[Row, int]]) -> None:
        times = {at for row, _ in rows if (at := row.outcome.occurred_at)}
        samples = Sample.objects.filter(
            domain__in={pk for _, pk in rows}, occurred_at__in=times, voided=False, external_id__startswith="row-"
        )
        contents = defaultdict(set)
        for *facts, content in samples.values_list("domain", "occurred_at", "success", "task", _content()).distinct():
            contents[tuple(facts)].add(content)
        for row, domain_id in rows:
            outcome = row.outcome
            found = contents.get((domain_id, outcome.occurred_at, outcome.success, outcome.task))
            # If identical content is stored, this file just has more such rows than the earlier file, which is no
            # repeat.
            if found and outcome.id[: len("row-") + 32] not in found:
                self._warnings.add_row(row.place, _SAME_TIME)

    def finish(self) -> None:
        if repeated := max(self._earlier_files_within(), default=0):
            self._warnings.add(
                f"Rows with no date and no id seem to repeat an earlier file: all {repeated:,} of its rows for these "
                "domains are here too, and will count again. Give the rows dates or ids, or undo the earlier import."
            )
        moves = [move for move in self._moves.values() if move.domain.sample_count]
        moves.sort(key=lambda move: (is_weak(move.score) == move.domain.is_weak, -abs(move.score - move.domain.score)))
        if moves:
            rows = counted(sum(move.rows for move in moves), "row")
            named = "; ".join(map(_described, moves[:_DOMAINS_NAMED]))
            more = f"; and {len(moves) - _DOMAINS_NAMED:,} more" if len(moves) > _DOMAINS_NAMED else ""
            self._warnings.add(f"With no date, {rows} will count as of now, and move domains in use: {named}{more}.")

    def _earlier_files_within(self) -> Iterator[int]:
        """Yield the size of each earlier file whose undated rows are all in this file too.

        Only rows of the domains that this file touches are compared.
        """
        if not self._undated:
            return
        samples = Sample.objects.filter(domain__in=list(self._moves), voided=False, external_id__startswith="file-")
        kinds = samples.values_list(
            Substr("external_id", 1, _FILE_PART), "domain", "success", "failure_pattern", "strategy"
        )
        sizes: Counter[str] = Counter()
        others = set()
        for file, *kind, count in kinds.annotate(rows=Count("id")).iterator():
            sizes[file] += count
            if count > self._undated[hash(tuple(kind))]:
                others.add(file)
        yield from (size for file, size in sizes.items() if file not in others)


def _content() -> Substr:
    return Substr("external_id", 1, len("row-") + 32)


def _described(move: _Move) -> str:
    domain = move.domain
    if domain.is_archived:
        return f"“{domain.name}” comes back from the archive"
    turn = "" if is_weak(move.score) == domain.is_weak else ", no longer weak" if domain.is_weak else ", now weak"
    return f"“{domain.name}” from {percent(domain.score)}% to {percent(move.score)}%{turn}"
