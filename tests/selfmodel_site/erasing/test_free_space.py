"""On raw bytes, in a database that was written without secure_delete."""

import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from selfmodel_site.erasing import free_space
from selfmodel_site.erasing.free_space import Result

SECRET = "hunter2"
LENGTHS = [0, 20, 120, 900, 1000, 4000, 4070, 9000, 30_000]


def connect(path):
    database = sqlite3.connect(path, isolation_level=None, timeout=30)
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA secure_delete=OFF; PRAGMA synchronous=OFF")
    return database


def churn(database, chance, word, steps):
    """Rows come in any order, so pages split. They grow, shrink, overflow and go."""
    database.execute("BEGIN IMMEDIATE")
    for _ in range(steps):
        row = chance.randrange(600) * 999_983
        text = f"{word}{chance.random()}" * (1 + chance.choice(LENGTHS) // chance.randrange(20, 30))
        if chance.random() < 0.2:
            database.execute("DELETE FROM t WHERE id = ?", [row])
        else:
            database.execute("INSERT INTO t VALUES (?, ?) ON CONFLICT DO UPDATE SET a = excluded.a", [row, text])
    database.execute("COMMIT")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "old.sqlite3"


@pytest.fixture
def database(path):
    with closing(connect(path)) as database:
        database.executescript("CREATE TABLE t (id INTEGER PRIMARY KEY, a); CREATE INDEX by_a ON t (a)")
        churn(database, random.Random(1), SECRET, 2000)
        database.execute("UPDATE t SET a = replace(a, ?, 'gone')", [SECRET])
        yield database


def copies(path):
    """By another process, since closing the file here would drop this one's locks on it."""
    count = "import glob, sys; print(sum(open(f, 'rb').read().count(b'hunter2') for f in glob.glob(sys.argv[1] + '*')))"
    return int(subprocess.check_output([sys.executable, "-I", "-c", count, path]))


def start(path, patience=60):
    code = "import runpy, sys; s = runpy.run_path(sys.argv[1]); s['main'].__globals__.update(_PATIENCE={}, _TURN=0.01)"
    code = f"{code.format(patience)}; sys.exit(s['main'](sys.argv[2], b'hunter2'))"
    return subprocess.Popen([sys.executable, "-I", "-c", code, free_space.__file__, path], stdout=subprocess.DEVNULL)


def rows(path):
    with closing(connect(path)) as fresh:
        assert fresh.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return fresh.execute("SELECT * FROM t").fetchall()


def test_old_copies_go_and_no_row_changes(path, database):
    before = rows(path)
    assert copies(path) > 1000
    assert start(path).wait() == Result.CLEAN
    assert (copies(path), rows(path)) == (0, before)


def test_writes_during_the_sweep_are_kept_whole(path, database):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as twin:
        database.backup(twin)
        sweeper, turns = start(path), 0
        while sweeper.poll() is None:
            turns += 1
            for each in (database, twin):
                churn(each, random.Random(turns), "other", 3)
        assert (sweeper.returncode, copies(path)) == (Result.CLEAN, 0)
        assert rows(path) == twin.execute("SELECT * FROM t").fetchall()


def test_a_reader_of_the_old_state_keeps_it_and_the_sweep_says_so(path, database):
    database.execute("INSERT INTO t VALUES (1, ?)", [SECRET * 2000])
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with closing(connect(path)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
        database.execute("DELETE FROM t WHERE id = 1")
        assert start(path, patience=0.5).wait() == Result.BUSY
        assert reader.execute("SELECT a FROM t WHERE id = 1").fetchall() == [(SECRET * 2000,)]


def test_a_text_that_a_row_still_holds_is_reported(path):
    with closing(connect(path)) as database:
        database.execute("CREATE TABLE t AS SELECT 'HUNTER2'")
    assert start(path).wait() == Result.STILL_THERE


@pytest.mark.parametrize("change", ["auto_vacuum=FULL; VACUUM", "journal_mode=DELETE", "page_size=65536"])
def test_a_file_of_another_layout_is_left_alone(path, change):
    with closing(sqlite3.connect(path)) as database:
        log = "" if "journal" in change else "PRAGMA journal_mode=WAL"
        database.executescript(f"PRAGMA {change}; CREATE TABLE t (a); {log}")
    assert start(path).wait() == Result.UNKNOWN_LAYOUT
