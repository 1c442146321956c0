import subprocess
import sys

import pytest

from tests.faults.load import Writers, agrees_with_a_replay, batch_of, stored_ids, stored_samples
from tests.live import ROOT, Server
from tests.selfmodel_site.erasing.cast import SECRET, TRACES, files_holding

pytestmark = pytest.mark.slow

# The command itself, held between two of its transactions.
PAUSED_ERASING = """
from inventory.agents.pacing import Pacer
from selfmodel_site.erasing.running import erase_text
from selfmodel_site.erasing.spellings import Unwanted

turn = Pacer.turn
Pacer.turn = lambda *given: (turn(*given), input("paused\\n"))[0]
erase_text(unwanted=Unwanted("hunter2"), by="test")
"""
# A server whose erasing waits until the server has begun to stop, and then outlasts the time that requests are given.
ERASING_UNTIL_STOPPED = """
import os, threading, time, django
from django.core.management import execute_from_command_line

django.setup()
from selfmodel_site.erasing import running, spellings
from selfmodel_site.server import asgi, workers

stopping = threading.Event()
run, shutdown, answer = running._Erasing.run, workers._Server.shutdown, asgi.Application.__call__

async def or_erase(application, scope, *more):
    if scope["query_string"] == b"erase":
        asked = {"unwanted": spellings.Unwanted("hunter2"), "by": "test", "why": ""}
        (request := threading.Thread(target=running.start_erasing, kwargs=asked)).start()
        request.join()
    await answer(application, scope, *more)

async def end_slowly(*given, **named):
    stopping.set()
    await shutdown(*given, **named)
    os.closerange(3, 1024)  # A process's files close a moment before it has ended.
    time.sleep(0.5)
    os._exit(0)

asgi.Application.__call__, workers._GRACE = or_erase, 1
running._Erasing.run = lambda erasing: (stopping.wait(), time.sleep(2.5), run(erasing))
workers._Server.shutdown = end_slowly
execute_from_command_line()
"""
LOG = "print(*AdminAction.objects.order_by('id'), sep='\\n')"
PLANT = """
from django.db import connection
from tests.selfmodel_site.erasing.cast import plant

if connection.vendor == "sqlite":
    connection.cursor().execute("PRAGMA secure_delete=OFF")
plant()
User.objects.all().delete()
Channel.objects.update(url="", leased_until="2999-01-01T00:00Z")
"""


def test_a_killed_erasing_shows_as_unfinished_and_the_next_one_ends_it(server):
    key = server.key()
    server.call(*batch_of("old", 500, note="it is hunter2"), key=key)
    command = [*server.command, "shell", "--no-imports", "--command", PAUSED_ERASING]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=server.env, cwd=server.folder, text=True, **pipes) as erasing:
        assert erasing.stdout.readline() == "paused\n"
        erasing.kill()
    left = [sample["note"] for sample in stored_samples(server, key)].count("it is hunter2")
    assert 0 < left < 500

    with Writers([server], key, count=4) as writers:
        server.manage("erase_text", given="hunter2\n")

    assert server.manage("shell", "-v0", "-c", LOG).stdout.splitlines() == [
        "Began to erase a text, and has not finished",
        f"Erased a text from {left} rows (samples {left}).",
    ]
    assert writers.refusals == []
    assert stored_ids(server, key) == writers.acknowledged | {f"old/{n}" for n in range(500)}
    assert files_holding(server.folder, b"hunter2") == set()
    assert agrees_with_a_replay(server)


def test_no_file_of_a_running_server_holds_a_secret_that_came_by_every_way_in(server):
    server.stop()  # It would try to deliver the planted messages.
    server.manage("shell", "-v0", "-c", PLANT)
    server.start()
    assert server.database or files_holding(server.folder, *TRACES)
    server.manage("erase_text", given=SECRET)
    assert files_holding(server.folder, *TRACES) == set()
    assert agrees_with_a_replay(server)


def test_a_server_that_is_told_to_stop_finishes_its_erasing(tmp_path, migrated):
    command = [sys.executable, "-c", ERASING_UNTIL_STOPPED]
    with Server(tmp_path, copy_of=migrated, command=command, env={"PYTHONPATH": str(ROOT)}) as server:
        server.call(*batch_of("old", 300, note="it is hunter2"), key=server.key())
        server.call("/v1/health?erase")
        server.stop()
        assert "stops once an erasing has finished" in server.log.read_text()
        assert server.manage("shell", "-v0", "-c", LOG).stdout == "Erased a text from 300 rows (samples 300).\n"
        assert files_holding(server.folder, b"hunter2") == set()
