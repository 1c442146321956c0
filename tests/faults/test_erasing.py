import subprocess

import pytest

from tests.faults.load import Writers, agrees_with_a_replay, batch_of, stored_ids, stored_samples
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
