import sys

import pytest

from tests.live import ROOT, Server

_MANAGE = """
import multiprocessing, sys
sys.path.insert(0, {root!r})
from selfmodel_site.cli import main
multiprocessing.set_start_method({method!r})
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_workers_that_are_not_forked_serve_too(tmp_path, migrated, method):
    """Python spawns them on macOS, and from 3.14 uses a fork server on Linux."""
    command = sys.executable, "-c", _MANAGE.format(root=str(ROOT), method=method)
    with Server(tmp_path, copy_of=migrated, command=command) as server:
        assert server.send("GET", "/accounts/login/", None, {}).status == 200
        server.stop()

    assert "Traceback" not in server.log.read_text()
