import pytest

from tests.faults.load import Writers, batch_of, stored_ids
from tests.live import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.only_on("sqlite")]

DELETE = """
from reliability.corrections.deleting import start_deleting_agent
from reliability.domains.changes import Signature

start_deleting_agent(agent=Agent.objects.get(name="flood"), signature=Signature("admin", ""))
"""


def test_an_upgraded_file_shrinks_after_a_deletion_and_a_kill_loses_no_write(server):
    """Django's own `migrate` made the server's file, so it began as the releases left theirs, unable to shrink."""

    def size():
        return sum(path.stat().st_size for path in (server.folder / "data").glob("selfmodel.sqlite3*"))

    key, flood = server.key(), server.key("flood")
    for name in "abc":
        assert server.call(*batch_of(name, 1000, note="long " * 390), key=flood).status == 200
    before = size()

    with Writers([server], key, count=1, each=300) as writers:
        server.manage("shell", "-v0", "-c", DELETE)
        wait_until(lambda: size() < before / 3)
        server.kill()
    server.start()

    assert writers.refusals == []
    assert stored_ids(server, key) >= writers.acknowledged
