"""A server that stops in the middle of a write, as a paused machine does, and wakes later."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext

import psycopg
import pytest
from django.db import OperationalError, connection, transaction

from inventory.agents import locking
from inventory.agents.locking import writing
from inventory.agents.registry import ensure_agent
from inventory.models import Agent
from selfmodel_common.sql.statements import query
from selfmodel_common.sql.storing import update_rows
from selfmodel_common.transactions import consistent_read
from tests.faults.load import agrees_with_a_replay, is_unavailable, single, stored_ids
from tests.live import Server, wait_until
from tests.pgbouncer import pgbouncer

on_postgresql = pytest.mark.only_on("postgresql")
WAITING_FOR_AN_AGENT = "SELECT 1 FROM pg_stat_activity WHERE datname = %s AND wait_event_type = 'Lock'"


@pytest.fixture(params=[nullcontext, pgbouncer], ids=["direct", "through PgBouncer"])
def routed(request, migrated, tmp_path):
    """A running server, and the direct URL of its database."""
    with closing(Server(tmp_path, copy_of=migrated)) as server:
        direct = server.env["DATABASE_URL"]
        with request.param(direct) as server.env["DATABASE_URL"]:
            server.start()
            yield server, direct


@on_postgresql
@pytest.mark.slow
def test_the_other_server_takes_over_and_the_frozen_one_owns_up(routed, tmp_path):
    server, url = routed
    key = server.key()
    assert server.call(*single("before"), key=key).status == 200
    with (
        Server(tmp_path / "other", beside=server) as other,
        psycopg.connect(url) as gate,
        psycopg.connect(url, autocommit=True) as watcher,
        ThreadPoolExecutor() as pool,
    ):
        # The write waits at our lock, and gets it once its server is frozen.
        gate.execute("SELECT 1 FROM inventory_agent FOR NO KEY UPDATE")
        cut_short = pool.submit(server.call, *single("cut short"), key=key)
        wait_until(lambda: watcher.execute(WAITING_FOR_AN_AGENT, [server.database]).rowcount)
        with server.frozen():
            gate.rollback()
            assert is_unavailable(other.call(*single("meanwhile"), key=key))
            wait_until(lambda: other.call(*single("meanwhile"), key=key).status == 200, seconds=20)

        assert is_unavailable(cut_short.result())
    assert [server.call(*single(f"after {n}"), key=key).status for n in range(8)] == [200] * 8
    assert stored_ids(server, key) == {"before", "meanwhile", *(f"after {n}" for n in range(8))}
    assert agrees_with_a_replay(server)


@on_postgresql
@pytest.mark.slow
@pytest.mark.parametrize("table", ["inventory_agent", "reliability_domain"])
def test_an_agent_with_a_locked_row_keeps_no_other_agent_waiting(migrated, tmp_path, table):
    with Server(tmp_path, copy_of=migrated) as server:
        url, held, free = server.env["DATABASE_URL"], server.key("held"), server.key("free")
        server.call(*single("before", domain="held"), key=held)
        with (
            psycopg.connect(url) as gate,
            psycopg.connect(url, autocommit=True) as watcher,
            ThreadPoolExecutor() as pool,
        ):
            gate.execute(f"SELECT 1 FROM {table} WHERE name = 'held' FOR NO KEY UPDATE")
            waiting = pool.submit(server.call, *single("held up", domain="held"), key=held)
            wait_until(lambda: watcher.execute(WAITING_FOR_AN_AGENT, [server.database]).rowcount)

            assert [server.call(*single(f"free {n}"), key=free).status for n in range(8)] == [200] * 8
            assert not waiting.done()
            gate.rollback()
            assert waiting.result().json()["duplicate"] is False

        assert stored_ids(server, held) == {"before", "held up"}
        assert agrees_with_a_replay(server)


@pytest.mark.only_on("sqlite")
@pytest.mark.slow
def test_on_sqlite_reads_go_on_and_writes_get_503_until_the_holder_is_gone(server):
    key = server.key()
    with closing(sqlite3.connect(server.folder / "data" / "selfmodel.sqlite3")) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert is_unavailable(server.call(*single("meanwhile"), key=key))
        assert server.call("/v1/self-model", key=key).status == 200

    assert server.call(*single("after"), key=key).status == 200


@pytest.fixture
def agent(transactional_db, settings):
    agent = ensure_agent(name="atlas")
    settings.TRANSACTION_SILENCE = 0.2
    yield agent
    settings.TRANSACTION_SILENCE = 0


@pytest.fixture
def observer(transactional_db):
    with closing(connection.copy()) as other, other.cursor() as cursor:
        yield cursor


def wait_until_ended(observer):
    pid = connection.connection.info.backend_pid
    wait_until(lambda: not observer.execute("SELECT 1 FROM pg_stat_activity WHERE pid = %s", [pid]).rowcount, 10)


@on_postgresql
@pytest.mark.parametrize("then", [lambda: None, Agent.objects.count], ids=["commit", "statement"])
@pytest.mark.parametrize("begin", [writing, lambda _: transaction.atomic()], ids=["ours", "a library's"])
def test_any_transaction_that_falls_silent_ends_as_an_outage(agent, observer, begin, then):
    def write():
        with begin(agent.pk):
            Agent.objects.update(name="changed")
            wait_until_ended(observer)
            then()

    with pytest.raises(OperationalError):
        write()

    assert Agent.objects.get().name == "atlas"


@on_postgresql
def test_so_does_one_that_stops_reading_a_long_answer(agent, observer):
    with writing(agent.pk):
        connection.connection.pgconn.send_query(b"SELECT repeat('x', 1000) FROM generate_series(1, 100000)")
        wait_until_ended(observer)
        connection.close()

    assert observer.execute("SELECT 1 FROM inventory_agent FOR UPDATE NOWAIT").rowcount == 1


@on_postgresql
def test_a_shared_write_shows_that_a_stall_is_over(agent, monkeypatch):
    monkeypatch.setattr(locking, "_stalled", {agent.pk})
    with writing(agent.pk, skip_locked=True) as locked:
        assert locked == {agent.pk}

    with writing(agent.pk):
        assert query("SHOW lock_timeout") == [("5s",)]


@on_postgresql
def test_many_rows_are_updated_without_a_pipeline_which_no_limit_covers(agent, monkeypatch):
    peer = ensure_agent(name="peer")
    monkeypatch.delattr(psycopg.Cursor, "executemany")

    update_rows(Agent, ["name"], [("one", agent.pk), ("two", peer.pk)])

    assert dict(Agent.objects.values_list("id", "name")) == {agent.pk: "one", peer.pk: "two"}


@on_postgresql
def test_a_patient_read_may_take_its_time(agent):
    with consistent_read(patient=True):
        time.sleep(0.5)
        assert Agent.objects.count() == 1


@on_postgresql
def test_so_may_a_migration(agent):
    with connection.schema_editor():
        time.sleep(0.5)
        assert Agent.objects.count() == 1
