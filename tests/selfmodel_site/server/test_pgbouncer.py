"""The whole job through PgBouncer in transaction mode: two servers, a tiny pool, and a database that is not on UTC."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import datetime

import psycopg
import pytest

from tests.faults.load import SURVEY, Writers, agrees_with_a_replay, batch_of, outcome, single, stored_samples
from tests.live import Server
from tests.pgbouncer import POOL_SIZE, pgbouncer
from tests.selfmodel_site.server.visitor import first_admin

pytestmark = [pytest.mark.slow, pytest.mark.only_on("postgresql")]

EVENING = "2025-01-01T22:00:00+00:00"  # The next day in the database's zone.
LEFT_ON_A_CONNECTION = """
    SELECT 'a lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    UNION ALL SELECT statement FROM pg_cursors WHERE name <> ''
    UNION ALL SELECT statement FROM pg_prepared_statements
    UNION ALL SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val
        AND name <> 'TimeZone'  -- PgBouncer sets that afresh for each client.
"""


@pytest.fixture
def pair(tmp_path):
    with closing(Server(tmp_path)) as first, pgbouncer(first.env["DATABASE_URL"]) as pooled:
        with psycopg.connect(first.env["DATABASE_URL"]) as direct:
            direct.execute(f"ALTER DATABASE {first.database} SET timezone = 'Asia/Kolkata'")
        first.env["DATABASE_URL"] = pooled
        with closing(Server(tmp_path, beside=first)) as second:
            yield first, second


def left_in_the_pool(server):
    with ExitStack() as stack:  # Each open transaction takes another of the pool's connections.
        clients = [stack.enter_context(psycopg.connect(server.env["DATABASE_URL"])) for _ in range(POOL_SIZE)]
        return [row for client in clients for row in client.execute(LEFT_ON_A_CONNECTION)]


def test_the_whole_job(pair, tmp_path):
    first, second = pair
    with ThreadPoolExecutor() as pool:
        list(pool.map(Server.start, pair))  # They race to migrate.
    assert left_in_the_pool(first) == []
    key, visit = first.key(), first_admin(first)

    assert first.call(SURVEY, {"host": "build-01", "binaries": [{"name": "git"}]}, key=key).status == 200
    assert second.call(*batch_of("batch", 1000, host="build-01", labels={"team": "a"}), key=key).status == 200
    (tmp_path / "old.jsonl").write_text("\n".join(json.dumps(outcome(f"old-{n}")) for n in range(600)))
    with Writers(pair, key, count=6, each=10) as writers:
        first.manage("import_outcomes", tmp_path / "old.jsonl", "--agent", "atlas", "--add")
        writers.pool.shutdown()
    assert writers.statuses == {200: 60}
    assert first.call(*single("late", occurredAt=EVENING), key=key).status == 200

    stored = stored_samples(second, key)
    assert len(stored) == 1661
    assert datetime.fromisoformat(stored[0]["occurredAt"]) == datetime.fromisoformat(EVENING)
    assert "deploy" in second.call("/v1/context", {"host": "build-01"}, key=key).json()["text"]
    for path in ("/", "/domains/1/", "/audit/"):
        assert "deploy" in visit(path)
    assert len(list(csv.DictReader(io.StringIO(visit("/domains/1/samples.csv"))))) == 1661
    first.manage("backup", tmp_path / "backup.gz")
    for server in pair:
        server.stop()
        assert "Traceback" not in server.log.read_text()
        assert "held up" not in server.log.read_text()

    first.manage("restore", tmp_path / "backup.gz", "--overwrite")
    first.start()
    assert stored_samples(first, key) == stored
    assert agrees_with_a_replay(first)
    assert left_in_the_pool(first) == []
