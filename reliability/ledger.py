"""The plain SQL behind recording and replaying samples, for both databases.

Building these queries through the ORM takes several times as long as running them, and does so under the write lock.
Where a query repeats a rule of the models, such as which domains are weak, the two must change together.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model
from pydantic_core import to_json

from inventory.models import Host
from reliability.models import Domain, Lesson, Position, Sample
from reliability.scoring import WEAK_BELOW

M = TypeVar("M", bound=Model)

_COUNTED = "FROM reliability_sample WHERE domain_id = %s AND NOT voided"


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


class Step(NamedTuple):
    occurred_at: datetime
    id: int
    success: bool
    score_after: float | None


def domains_by_key(agent_id: int, keys: Collection[str]) -> dict[str, Domain]:
    source = "reliability_domainname k JOIN reliability_domain t ON t.id = k.domain_id WHERE k.agent_id = %s"
    return _by_key(Domain, "k.key", source, agent_id, keys)


def lessons_by_key(domain_id: int, keys: Collection[str]) -> dict[str, Lesson]:
    source = "reliability_wording k JOIN reliability_lesson t ON t.id = k.lesson_id WHERE k.domain_id = %s"
    return _by_key(Lesson, "k.key", source, domain_id, keys)


def hosts_by_key(agent_id: int, keys: Collection[str]) -> dict[str, Host]:
    return _by_key(Host, "t.key", "inventory_host t WHERE t.agent_id = %s", agent_id, keys)


def samples_by_external_id(agent_id: int, ids: Collection[str]) -> dict[str, KnownSample]:
    sql = f"""SELECT s.external_id, s.id, s.domain_id, s.success, h.key, s.model
        FROM reliability_sample s LEFT JOIN inventory_host h ON h.id = s.host_id
        WHERE s.agent_id = %s AND s.external_id IN ({_marks(len(ids))})"""
    return {row[0]: KnownSample(*row[1:]) for row in query(sql, [agent_id, *ids])} if ids else {}


def snapshot_in_force(host_id: int, session_id: str, at: datetime) -> int | None:
    """The session's own last survey by then, or else the host's."""
    last = "SELECT snapshot_id FROM inventory_survey WHERE host_id = %s AND first_at <= %s {} "
    last += "ORDER BY first_at DESC, id DESC LIMIT 1"
    sql = f"SELECT COALESCE(({last.format('AND session_id = %s')}), ({last.format('')}))"
    snapshot_id: int | None = query(sql, [host_id, at, session_id or None, host_id, at])[0][0]
    return snapshot_id


def weak_domain_names(agent_id: int) -> list[str]:
    sql = """SELECT name FROM reliability_domain
        WHERE agent_id = %s AND score < %s AND (archived_at IS NULL OR last_sample_at > archived_at)
        ORDER BY score, id"""
    return [name for (name,) in query(sql, [agent_id, WEAK_BELOW])]


def leading_lessons(domain_id: int, success: bool, limit: int) -> list[tuple[str, Position]]:
    """The text and first sighting of the lessons in use: the pinned first, then the most recently seen."""
    sql = """SELECT text, first_seen, first_arrival FROM reliability_lesson
        WHERE domain_id = %s AND success = %s AND count > 0 AND (retired_at IS NULL OR last_seen > retired_at)
        ORDER BY pinned DESC, last_seen DESC, last_arrival DESC LIMIT %s"""
    return [(text, (seen, arrival)) for text, seen, arrival in query(sql, [domain_id, success, limit])]


def steps_before(domain_id: int, position: Position, limit: int) -> list[Step]:
    """Newest first."""
    sql = f"""SELECT occurred_at, id, success, score_after {_COUNTED} AND (occurred_at, id) < (%s, %s)
        ORDER BY occurred_at DESC, id DESC LIMIT %s"""
    return [Step(*row) for row in query(sql, [domain_id, *position, limit])]


def steps_from(domain_id: int, position: Position, limit: int) -> list[Step]:
    sql = f"""SELECT occurred_at, id, success, score_after {_COUNTED} AND (occurred_at, id) >= (%s, %s)
        ORDER BY occurred_at, id LIMIT %s"""
    return [Step(*row) for row in query(sql, [domain_id, *position, limit])]


def every_nth_sample(domain_id: int, n: int) -> list[int]:
    """The ids of the 1st, (n+1)-th, (2n+1)-th... counted sample. It strides along the index, reading no rows."""
    sql = f"""WITH RECURSIVE picked(id) AS (
            SELECT (SELECT id {_COUNTED} ORDER BY occurred_at, id LIMIT 1)
            UNION ALL
            SELECT (SELECT id {_COUNTED} AND (occurred_at, id) >= (here.occurred_at, here.id)
                    ORDER BY occurred_at, id LIMIT 1 OFFSET %s)
            FROM picked JOIN reliability_sample here ON here.id = picked.id
        ) SELECT id FROM picked WHERE id IS NOT NULL"""
    return [sample_id for (sample_id,) in query(sql, [domain_id, domain_id, n])]


def insert_samples(samples: Sequence[NewSample]) -> list[int]:
    return _insert(Sample, NewSample._fields, samples)


def insert(instances: Sequence[Model]) -> None:
    """Store new instances of one model, and give them their ids."""
    if instances:
        model = type(instances[0])
        columns = _columns(model)[1:]
        rows = [[getattr(instance, column) for column in columns] for instance in instances]
        for instance, new_id in zip(instances, _insert(model, columns, rows), strict=True):
            instance.pk = new_id


def save_totals(domains: Iterable[Domain]) -> None:
    columns = ["score", "sample_count", "success_count", "recent", "last_sample_at"]
    _update(Domain, columns, [[*(getattr(each, column) for column in columns), each.pk] for each in domains])


def save_sightings(lessons: Iterable[Lesson]) -> None:
    columns = ["count", "first_seen", "first_arrival", "last_seen", "last_arrival"]
    _update(Lesson, columns, [[*(getattr(each, column) for column in columns), each.pk] for each in lessons])


def save_scores(scores_and_ids: Sequence[tuple[float, int]]) -> None:
    _update(Sample, ["score_after"], scores_and_ids)


def refresh_statistics() -> None:
    """PostgreSQL plans by statistics, and its own refresh cannot see the rows of a transaction still open."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE (SKIP_LOCKED) reliability_sample, reliability_lesson, reliability_wording")


def _by_key(model: type[M], key_column: str, source: str, owner_id: int, keys: Collection[str]) -> dict[str, M]:
    """Several keys may lead to one row, and then share one instance."""
    if not keys:
        return {}
    sql = f"SELECT {key_column}, t.{', t.'.join(_columns(model))} FROM {source} AND {key_column} IN "
    instances: dict[int, M] = {}
    return {
        key: instances.setdefault(row[0], model.from_db(DEFAULT_DB_ALIAS, _columns(model), row))
        for key, *row in query(f"{sql}({_marks(len(keys))})", [owner_id, *keys])
    }


def _insert(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[object]]) -> list[int]:
    table, names = model._meta.db_table, ", ".join(columns)
    if connections[DEFAULT_DB_ALIAS].vendor == "sqlite":
        # RETURNING would need SQLite 3.35. With one writer at a time, the ids are consecutive.
        _for_each(f"INSERT INTO {table} ({names}) VALUES ({_marks(len(columns))})", rows)
        [(last_id,)] = query("SELECT last_insert_rowid()", [])
        return list(range(last_id - len(rows) + 1, last_id + 1))
    # As one parameter: psycopg takes longer to fill in thousands than PostgreSQL does to store them.
    sql = f"INSERT INTO {table} ({names}) SELECT {names} FROM json_populate_recordset(NULL::{table}, %s) RETURNING id"
    records = to_json([dict(zip(columns, row, strict=True)) for row in rows]).decode()
    return sorted(new_id for (new_id,) in query(sql, [records]))  # Ids rise in the order of the rows.


def _update(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        _for_each(f"UPDATE {model._meta.db_table} SET {' = %s, '.join(columns)} = %s WHERE id = %s", rows)


def _for_each(sql: str, rows: Sequence[Sequence[object]]) -> None:
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        cursor.executemany(sql, [_for_sqlite(row) if connection.vendor == "sqlite" else list(row) for row in rows])


def query(sql: str, parameters: Iterable[Any]) -> Sequence[Sequence[Any]]:
    connection = connections[DEFAULT_DB_ALIAS]
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute(sql, _for_sqlite(parameters) if sqlite else list(parameters))
        rows: list[Sequence[Any]] = cursor.fetchall()
    return [_from_sqlite(row) for row in rows] if sqlite else rows


# Django keeps SQLite's times as text in UTC, without the offset.
def _for_sqlite(values: Iterable[Any]) -> list[Any]:
    return [v.astimezone(UTC).isoformat(" ")[:-6] if isinstance(v, datetime) else v for v in values]


def _from_sqlite(values: Iterable[Any]) -> list[Any]:
    return [v.replace(tzinfo=UTC) if isinstance(v, datetime) else v for v in values]


@cache
def _columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def _marks(count: int) -> str:
    return ", ".join(["%s"] * count)
