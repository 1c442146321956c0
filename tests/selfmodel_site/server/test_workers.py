import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.load import linux_only
from tests.live import ROOT, Server

_MANAGE = """
import multiprocessing, sys
sys.path.insert(0, {root!r})
from selfmodel_site.cli import main
multiprocessing.set_start_method({method!r})
main()
"""
_IMPATIENT = """
import sys, django
sys.path.insert(0, {root!r})
django.setup()
from selfmodel_site.cli import main
from selfmodel_site.server import workers
workers._FROZEN_AFTER = 3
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


@linux_only
@pytest.mark.slow
def test_a_frozen_worker_is_replaced_and_its_callers_get_their_answers(tmp_path, migrated):
    command = sys.executable, "-c", _IMPATIENT.format(root=str(ROOT))
    with Server(tmp_path, copy_of=migrated, command=command) as server, ThreadPoolExecutor(16) as pool:
        key, (frozen, other) = server.key(), server.workers()
        list(pool.map(server.call, ["/v1/none"] * 16))  # Both workers have started once these are answered.
        os.kill(frozen, signal.SIGSTOP)

        replies = pool.map(lambda _: server.call("/v1/self-model", key=key), range(16))

        assert [reply.status for reply in replies] == [200] * 16
        assert [pid in server.workers() for pid in (frozen, other)] == [False, True]
        assert "has not answered" in server.log.read_text()
