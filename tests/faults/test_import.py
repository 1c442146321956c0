import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.faults.load import Writers, agrees_with_a_replay, is_unavailable, outcome, single, stored_ids

pytestmark = pytest.mark.slow

ROWS = 2500
READS = ["/v1/health", "/v1/self-model", "/v1/context.md", "/v1/self-model/samples"]

# The importer itself, held with two batches written, as a file of any size would hold it for long.
PAUSED_IMPORT = """
from reliability.files.importing import import_outcomes

def pausing(rows, stage, total):
    for n, row in enumerate(rows):
        if stage == "Recording" and n == 2200:
            input("paused\\n")
        yield row

import_outcomes(agent="atlas", file=open("history.jsonl", "rb"), reporter="import", progress=pausing)
"""


@contextmanager
def import_under_way(server):
    rows = (outcome(f"old-{n}", occurredAt="2025-01-01T00:00:00Z") for n in range(ROWS))
    (server.folder / "history.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = [*server.command, "shell", "--no-imports", "--command", PAUSED_IMPORT]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=server.env, cwd=server.folder, text=True, **pipes) as importer:
        assert importer.stdout.readline() == "paused\n"
        yield importer


def test_during_an_import_agents_read_and_their_writes_get_through_or_a_503(server):
    key, unused_key = server.key(), server.key(read_only=True)
    with import_under_way(server) as importer, Writers([server], key, count=12) as writers:
        writers.wait_for(24, status=503)
        assert [server.call(path, key=unused_key).status for path in READS] == [200] * len(READS)
        assert stored_ids(server, key) == set()
        importer.communicate("\n")
        writers.wait_for(24)

    assert importer.returncode == 0
    assert all(map(is_unavailable, writers.refusals))
    assert stored_ids(server, key) == writers.acknowledged | {f"old-{n}" for n in range(ROWS)}
    assert agrees_with_a_replay(server)


def test_a_killed_import_leaves_nothing_and_frees_the_agent(server):
    key = server.key()
    with import_under_way(server) as importer:
        importer.kill()

    assert server.call(*single("after"), key=key).status == 200
    assert stored_ids(server, key) == {"after"}
