"""On the raw bytes of a database file."""

import random
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from selfmodel_site.storage import free_space, sqlite_file, turns

SECRET = "hunter2"
LENGTHS = [0, 20, 120, 900, 1000, 4000, 4070, 9000, 30_000]


def connect(path, secure_delete="ON"):
    database = sqlite3.connect(path, isolation_level=None, timeout=30, check_same_thread=False)
    database.executescript(f"PRAGMA journal_mode=WAL; PRAGMA secure_delete={secure_delete}; PRAGMA synchronous=OFF")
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


@pytest.fixture(autouse=True)
def short_turns(monkeypatch):
    for module, name in [(turns, "_REST"), (turns, "_WAIT"), (turns, "TURN"), (free_space, "TURN")]:
        monkeypatch.setattr(module, name, 0.005)


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "old.sqlite3")


def filled(path, *, is_old=False, secure_delete="ON"):
    database = connect(path, secure_delete)
    assert is_old or sqlite_file.make_shrinkable(path)
    database.executescript("CREATE TABLE t (id INTEGER PRIMARY KEY, a); CREATE INDEX by_a ON t (a)")
    churn(database, random.Random(1), SECRET, 2000)
    database.execute("UPDATE t SET a = replace(a, ?, 'gone')", [SECRET])
    return closing(database)


@pytest.fixture
def database(path):
    with filled(path) as database:
        yield database


def copies(path):
    """By another process, since closing the file here would drop this one's locks on it."""
    count = "import glob, sys; print(sum(open(f, 'rb').read().count(b'hunter2') for f in glob.glob(sys.argv[1] + '*')))"
    return int(subprocess.check_output([sys.executable, "-I", "-c", count, path]))


def rows(path):
    with closing(connect(path)) as fresh:
        assert fresh.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return fresh.execute("SELECT * FROM t").fetchall()


def clear(path):
    list(free_space.clear_old_copies(path))


@pytest.mark.parametrize(("is_old", "secure_delete"), [(False, "ON"), (True, "OFF")])
def test_old_copies_go_and_no_row_changes(path, is_old, secure_delete):
    with filled(path, is_old=is_old, secure_delete=secure_delete) as database:
        before = rows(path)
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert copies(path)  # Even with secure_delete.
        clear(path)
        assert (copies(path), rows(path)) == (0, before)


def test_a_cached_page_does_not_bring_its_old_copies_back(path, database):
    database.executescript("PRAGMA cache_size=100000; PRAGMA integrity_check")
    clear(path)
    database.execute("UPDATE t SET a = upper(a) WHERE id % 7 = 0")
    assert copies(path) == 0


def test_every_write_beside_the_clearing_is_kept(path, database, tmp_path):
    steps, is_over = 0, threading.Event()

    def write():
        nonlocal steps
        chance = random.Random(2)
        while not is_over.wait(0.003):
            churn(database, chance, "later", 3)
            steps += 1

    (writer := threading.Thread(target=write)).start()
    try:
        for _ in range(5):
            clear(path)
    finally:
        is_over.set()
        writer.join()
    with filled(twin := str(tmp_path / "twin")) as undisturbed:
        chance = random.Random(2)
        for _ in range(steps):
            churn(undisturbed, chance, "later", 3)
    assert steps
    assert (copies(path), rows(path)) == (0, rows(twin))


def test_it_waits_for_a_write_and_begins_no_checkpoint_beside_it(path, database, monkeypatch):
    monkeypatch.setattr(free_space, "_PATIENCE", 0.05)
    database.executescript("BEGIN IMMEDIATE; INSERT INTO t VALUES (1, 'late')")
    written = Path(path).stat().st_mtime
    with pytest.raises(free_space.OldCopiesStay):
        clear(path)
    with turns.turns_at(path) as own:
        assert not own.empty_log()
    assert Path(path).stat().st_mtime == written
    database.execute("COMMIT")
    clear(path)
    assert copies(path) == 0
    assert (1, "late") in rows(path)


def test_a_reader_of_the_old_state_keeps_it_and_the_clearing_says_so(path, database, monkeypatch):
    monkeypatch.setattr(free_space, "_PATIENCE", 0.1)
    database.execute("INSERT INTO t VALUES (1, ?)", [SECRET * 2000])
    with closing(connect(path)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
        database.execute("DELETE FROM t WHERE id = 1")
        with pytest.raises(free_space.OldCopiesStay, match="long read"):
            clear(path)
        assert reader.execute("SELECT a FROM t WHERE id = 1").fetchall() == [(SECRET * 2000,)]


def test_a_large_old_file_is_rewritten_only_when_nobody_else_has_it_open(path, monkeypatch):
    monkeypatch.setattr(sqlite_file, "_SMALL", 0)
    monkeypatch.setattr(sqlite_file.connection, "close", lambda: None)
    with filled(path, is_old=True), pytest.raises(free_space.OldCopiesStay, match="restart"):
        clear(path)
    clear(path)
    assert copies(path) == 0


def test_shrinking_that_is_cut_off_loses_nothing_and_goes_on(path, database, monkeypatch):
    def cut_then_die(own):
        cut_some(own)
        raise KeyboardInterrupt

    database.execute("DELETE FROM t WHERE id % 2")
    before, cut_some = rows(path), free_space._cut_some
    monkeypatch.setattr(free_space, "_cut_some", cut_then_die)
    with pytest.raises(KeyboardInterrupt):
        free_space.shrink(path)
    assert rows(path) == before
    monkeypatch.setattr(free_space, "_cut_some", cut_some)
    free_space.shrink(path)
    assert (rows(path), database.execute("PRAGMA freelist_count").fetchall()) == (before, [(0,)])


def test_deleted_rows_give_their_space_back(path, database):
    database.execute("DELETE FROM t WHERE id > 60 * 999983")
    before, size = rows(path), Path(path).stat().st_size + Path(f"{path}-wal").stat().st_size
    free_space.shrink(path)
    assert Path(path).stat().st_size + Path(f"{path}-wal").stat().st_size < size / 5
    assert rows(path) == before
