import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.faults.load import Writers, agrees_with_a_replay, outcome, single, stored_ids
from tests.live import Server, wait_until

pytestmark = pytest.mark.slow

ROWS = 2500
IDS = {f"old-{n}" for n in range(ROWS)}

# The importer itself, held at one row of one stage, as a file of any size would hold it for long.
PAUSED_IMPORT = """
from reliability.imports.importing import import_outcomes
from reliability.imports.options import ImportOptions

def pausing(rows, stage, total):
    for n, row in enumerate(rows):
        if stage == "{stage}" and n == 600:
            input("paused\\n")
        yield row

file = open("history.jsonl", "rb")
import_outcomes(agent="atlas", file=file, reporter="import", options=ImportOptions(), progress=pausing)
"""


def history(rows=ROWS):
    return "\n".join(json.dumps(outcome(f"old-{n}", occurredAt="2025-01-01T00:00:00Z")) for n in range(rows))


@contextmanager
def import_under_way(server, stage="Recording"):
    (server.folder / "history.jsonl").write_text(history())
    command = [*server.command, "shell", "--no-imports", "--command", PAUSED_IMPORT.format(stage=stage)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=server.env, cwd=server.folder, text=True, **pipes) as importer:
        assert importer.stdout.readline() == "paused\n"
        yield importer


def status_of(server, key):
    return server.call("/v1/imports/1", key=key).json()


def test_during_an_import_every_other_write_gets_through(server):
    key = server.key()
    with import_under_way(server) as importer, Writers([server], key, count=12) as writers:
        writers.wait_for(24)
        importer.communicate("\n")

    assert (importer.returncode, writers.refusals) == (0, [])
    assert stored_ids(server, key) == writers.acknowledged | IDS
    assert agrees_with_a_replay(server)


@pytest.mark.parametrize(("stage", "left"), [("Checking", set()), ("Recording", IDS)], ids=["checking", "storing"])
def test_a_killed_command_ends_whole_or_not_at_all(server, stage, left):
    key = server.key()
    with import_under_way(server, stage) as importer:
        importer.kill()

    assert server.call(*single("after"), key=key).status == 200
    wait_until(lambda: status_of(server, key)["ended"])
    assert stored_ids(server, key) == {"after"} | left
    assert agrees_with_a_replay(server)


def test_when_its_server_is_killed_others_store_the_rest_once(server, tmp_path):
    key, rows = server.key(), 20_000
    server.send("POST", "/v1/imports", history(rows), {"Authorization": f"Bearer {key}"})
    wait_until(lambda: status_of(server, key)["progress"])
    server.kill()

    with Server(tmp_path / "second", beside=server) as second:
        assert status_of(second, key)["progress"] < rows
        server.start()
        wait_until(lambda: status_of(second, key)["ended"])
    assert status_of(server, key)["recorded"] == len(stored_ids(server, key)) == rows
    assert agrees_with_a_replay(server)
