import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.live import ROOT, Server
from tests.releases.history import RELEASES, unpack

PROGRAM = Path(__file__).with_name("fill_site.py")


class Release(NamedTuple):
    number: int
    folder: Path

    def site(self, folder):
        return Server(folder, command=(sys.executable, self.folder / "manage.py"))


@pytest.fixture(scope="session", params=RELEASES, ids="release {}".format)
def release(request, tmp_path_factory):
    try:
        return Release(request.param, unpack(RELEASES[request.param], tmp_path_factory.mktemp("release")))
    except LookupError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def released_site(release, tmp_path_factory):
    """A site that the release has filled, and its `backup.gz`."""
    with closing(release.site(tmp_path_factory.mktemp("released"))) as site:
        site.api_key = site.key()
        site.manage("shell", "--no-imports", "--command", f"import runpy; runpy.run_path({str(PROGRAM)!r})")
        site.manage("backup", site.folder / "backup.gz")
        yield site


class Host:
    """One machine and its client folder, on which either client can be run."""

    def __init__(self, folder, release):
        self.folder, self.release = folder, release
        self.env = {"HOME": str(folder), "PATH": str(folder), "SELFMODEL_HOST": "build-01"}
        (folder / "git").write_text("#!/bin/sh\necho git version 2.39.5\n")
        (folder / "git").chmod(0o755)

    def connect(self, url, key):
        self.env |= {"SELFMODEL_URL": url, "SELFMODEL_KEY": key}

    def old(self, *arguments, **options):
        return self._run(self.release.folder, arguments, **options)

    def new(self, *arguments, **options):
        return self._run(ROOT, arguments, **options)

    def _run(self, source, arguments, status=0, input=""):
        command = [sys.executable, "-m", "selfmodel_client", *arguments]
        env = self.env | {"PYTHONPATH": os.fspath(source / "client")}
        done = subprocess.run(command, cwd=self.folder, env=env, input=input, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def host(tmp_path, release):
    (tmp_path / "host").mkdir()
    return Host(tmp_path / "host", release)
