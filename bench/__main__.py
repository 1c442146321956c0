"""`make bench`. It runs on Linux, and needs about 3 GB of disk."""

import argparse
import os
import platform
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench.comparison import compare
from bench.corrections import correct_beside_writes
from bench.growth import grow
from bench.importing import import_beside_writes, import_formats
from tests.postgres import NOT_INSTALLED, Postgres, find_binaries


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--mlflow", type=Path, required=True, help="the mlflow program, in an environment of its own")
    parser.add_argument("--only", choices=["comparison", "corrections", "growth", "importing"])
    parser.add_argument("--no-postgres", action="store_true")
    parser.add_argument("--with-release", action="store_true", help="also measure the last release beside MLflow")
    options = parser.parse_args()
    mlflow = options.mlflow.absolute()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", end=", ")
    print(f"SQLite {sqlite3.sqlite_version}, {subprocess.check_output([mlflow, '--version'], text=True)}")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="selfmodel-bench-")))
        databases = {"SQLite": ""}
        if find_binaries() is None:
            print(NOT_INSTALLED)
        elif not options.no_postgres:
            databases["PostgreSQL"] = stack.enter_context(Postgres()).url
        if options.only in (None, "comparison"):
            compare(scratch, databases, mlflow, with_release=options.with_release)
        if options.only in (None, "growth"):
            for database, url in databases.items():
                grow(scratch, database, url)
        if options.only in (None, "importing"):
            import_formats(scratch)
            for database, url in databases.items():
                import_beside_writes(scratch, database, url)
        if options.only in (None, "corrections"):
            for database, url in databases.items():
                correct_beside_writes(scratch, database, url)


main()
