"""On raw bytes, in a database that was written without secure_delete."""

import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from selfmodel_site.erasing import free_space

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


def rows(path):
    with closing(connect(path)) as fresh:
        assert fresh.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return fresh.execute("SELECT * FROM t").fetchall()


def test_old_copies_go_and_no_row_changes(path, database):
    before = rows(path)
    assert copies(path) > 1000
    list(free_space.clear_free_space(path))
    assert (copies(path), rows(path)) == (0, before)


def test_it_waits_for_a_write_and_keeps_it(path, database):
    database.executescript("BEGIN IMMEDIATE; INSERT INTO t VALUES (1, 'late')")
    clearing = free_space.clear_free_space(path)
    next(clearing)
    database.execute("COMMIT")
    list(clearing)
    assert copies(path) == 0
    assert (1, "late") in rows(path)


def test_a_reader_of_the_old_state_keeps_it_and_the_clearing_says_so(path, database, monkeypatch):
    monkeypatch.setattr(free_space, "_PATIENCE", 0.3)
    database.execute("INSERT INTO t VALUES (1, ?)", [SECRET * 2000])
    with closing(connect(path)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
        database.execute("DELETE FROM t WHERE id = 1")
        with pytest.raises(free_space.StillInUse):
            list(free_space.clear_free_space(path))
        assert reader.execute("SELECT a FROM t WHERE id = 1").fetchall() == [(SECRET * 2000,)]
