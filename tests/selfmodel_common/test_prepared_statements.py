"""What goes through PgBouncer is tested with the rest of the server."""

from datetime import UTC, datetime

import psycopg
import pytest

from selfmodel_common.backends.postgresql import statements

FIND = "SELECT name FROM things WHERE id = %s AND name LIKE '%%' || %s"
ONE = [1, "'s one"]


@pytest.fixture
def session(postgres):
    with psycopg.connect(postgres.url, autocommit=True, cursor_factory=psycopg.ClientCursor) as session:
        session.execute("CREATE TEMPORARY TABLE things (id integer PRIMARY KEY, name text)")
        session.execute("INSERT INTO things VALUES (1, 'it''s one'); ANALYZE things")
        yield session


def test_a_statement_is_prepared_once_and_outlives_a_rollback(session):
    prepared = statements.Statements(session)
    with session.transaction(force_rollback=True):
        prepared.call_of(FIND, ONE)

    assert session.execute(prepared.call_of(FIND, ONE), ONE).fetchall() == [("it's one",)]
    assert session.execute("SELECT count(*) FROM pg_prepared_statements").fetchone() == (1,)


def test_a_plan_follows_the_growth_of_its_table(session, monkeypatch):
    prepared = statements.Statements(session)

    def plan():
        return str(session.execute(f"EXPLAIN {prepared.call_of(FIND, ONE)}", ONE).fetchall())

    assert all("Seq Scan" in plan() for _ in range(10))
    session.execute("INSERT INTO things SELECT n, 'more' FROM generate_series(2, 20000) AS n")
    monkeypatch.setattr(statements, "_PLAN_LIFETIME", 0)

    assert "Index Scan" in plan()


def test_a_value_keeps_its_type(session):
    prepared = statements.Statements(session)
    for value in (100, 0.5, 2**40, True, "100", datetime(2026, 1, 1, tzinfo=UTC), None):
        [(found,)] = session.execute(prepared.call_of("SELECT %s", [value]), [value])
        assert (found, type(found)) == (value, type(value))
