"""How long an upgrade from release 1 takes. Run it with `python -m bench.upgrade`."""

import argparse
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg

from bench import report
from bench.servers import Process
from tests.live import Server
from tests.postgres import Postgres
from tests.releases.history import RELEASES, unpack

_FILL = Path(__file__).with_name("upgrade_fill.py")
_FACTS = (
    "SELECT count(*) FROM reliability_sample",
    "SELECT count(*), sum(count) FROM reliability_lesson",
    "SELECT count(*) FROM inventory_host",
    "SELECT id, name, score, sample_count, success_count FROM reliability_domain ORDER BY id",
    "SELECT sum(CAST(score_after * 1e9 AS bigint)) FROM reliability_sample",
)


class OnSqlite:
    def __init__(self, folder: Path) -> None:
        self.folder, self.url, self.file = folder, "", folder / "data" / "selfmodel.sqlite3"

    def save(self, copy: Path) -> None:
        with closing(sqlite3.connect(self.file)) as database, closing(sqlite3.connect(copy)) as saved:
            database.backup(saved)

    def load(self, copy: Path) -> None:
        self.file.parent.mkdir()
        shutil.copy(copy, self.file)

    def facts(self) -> list[list[tuple[int, ...]]]:
        with closing(sqlite3.connect(self.file)) as database:
            return [database.execute(question).fetchall() for question in _FACTS]


class OnPostgresql:
    def __init__(self, folder: Path, cluster: Postgres) -> None:
        self.folder, self.url, self._programs = folder, cluster.url, cluster.binaries

    def save(self, copy: Path) -> None:
        self._run("pg_dump", "--format=custom", "--compress=0", f"--file={copy}")

    def load(self, copy: Path) -> None:
        self._run("pg_restore", str(copy))
        self._run("psql", "--quiet", "--command=VACUUM ANALYZE", "--command=CHECKPOINT")  # As a database in use is.

    def facts(self) -> list[list[tuple[int, ...]]]:
        with psycopg.connect(self.url) as database:
            return [database.execute(question).fetchall() for question in _FACTS]

    def _run(self, program: str, *arguments: str) -> None:
        subprocess.run([self._programs / program, f"--dbname={self.url}", *arguments], check=True)


@contextmanager
def _empty(database: str) -> Iterator[OnSqlite | OnPostgresql]:
    with tempfile.TemporaryDirectory(prefix="selfmodel-upgrade-") as folder:
        if database == "sqlite":
            yield OnSqlite(Path(folder))
        else:
            with Postgres() as cluster:
                yield OnPostgresql(Path(folder), cluster)


def fill(database: str, samples: int, copy: Path) -> None:
    with _empty(database) as store:
        release = unpack(RELEASES[1], store.folder / "release")
        site = Server(store.folder, env={"DATABASE_URL": store.url}, command=(sys.executable, release / "manage.py"))
        site.manage("migrate")
        site.manage("shell", "--no-imports", "-c", f"import runpy; runpy.run_path({str(_FILL)!r})['fill']({samples})")
        store.save(draft := copy.with_name(f"{copy.name}.part"))
        draft.rename(copy)


def upgrade(database: str, copy: Path) -> None:
    with _empty(database) as store:
        store.load(copy)
        before = store.facts()
        site = Server(store.folder, env={"DATABASE_URL": store.url})
        serve, began = [*site.command, "serve", "--port", str(site.port)], time.perf_counter()
        with Process(serve, site.env, site.folder, site.port, "/v1/health") as server:
            seconds, peak = time.perf_counter() - began, _peak_mb(server.running.pid)
        if store.facts() != before:
            sys.exit(f"The upgrade changed a count or a score on {database}.")
        site.manage("verify")
    report.row(database, *(f"{rows[0][0]:,}" for rows in before[:3]), seconds, peak, "the same", "clean")


def _peak_mb(pid: int) -> float:
    """Of the process that migrates."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], help="both, unless given")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep what release 1 stored there, and reuse it")
    options = parser.parse_args()
    columns = "Samples", "Lessons", "Hosts", "Seconds to the first answer", "Peak MB", "Counts and scores", "`verify`"
    report.table(f"Upgrading from {RELEASES[1]}", "Database", *columns)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for database in [options.database] if options.database else ["sqlite", "postgresql"]:
            if not (copy := folder / f"{options.samples}.{database}").exists():
                fill(database, options.samples, copy)
            upgrade(database, copy)


if __name__ == "__main__":
    main()
