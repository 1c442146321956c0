import os
import signal
from collections import Counter

import pytest

from tests.faults.load import Writers, agrees_with_a_replay, batch_of, linux_only, single, stored_ids
from tests.live import wait_until

BATCH_SIZE = 200


@pytest.mark.slow
def test_sigkill_loses_nothing_acknowledged_and_leaves_no_half_batch(server):
    key, other_key = server.key(), server.key("other")
    for life in ("first", "second", "third"):
        with (
            Writers([server], key, count=4, request=lambda name, life=life: single(f"{life}{name}")) as singles,
            Writers([server], other_key, count=2, request=lambda name, life=life: single(f"{life}{name}")) as others,
            Writers(
                [server], key, count=4, request=lambda name, life=life: batch_of(f"{life}{name}", BATCH_SIZE)
            ) as batches,
        ):
            singles.wait_for(5)
            others.wait_for(5)
            batches.wait_for(5)
            server.kill()
        server.start()

        stored = {name.removeprefix(life) for name in stored_ids(server, key) if name.startswith(life)}
        batch_sizes = Counter(name.partition("/")[0] for name in stored if "/" in name)
        assert singles.acknowledged <= stored
        assert {f"{life}{name}" for name in others.acknowledged} <= stored_ids(server, other_key)
        assert batches.acknowledged <= batch_sizes.keys()
        assert set(batch_sizes.values()) == {BATCH_SIZE}
    assert agrees_with_a_replay(server)


@linux_only
def test_workers_that_are_killed_are_replaced(server):
    key = server.key()
    for worker in server.workers():
        os.kill(worker, signal.SIGKILL)

    wait_until(server.is_up)

    assert server.call(*single("after"), key=key).status == 200


@linux_only
def test_workers_do_not_outlive_a_killed_server(server):
    """They would keep the port, and no new server could start."""
    assert server.workers()

    server.process.kill()

    wait_until(lambda: not server.listens(), seconds=20)


def test_a_stop_lets_the_writes_in_progress_finish(server):
    key = server.key()
    with Writers([server], key, count=4) as writers:
        writers.wait_for(20)
        process = server.process
        server.stop()
    server.start()

    assert process.returncode == 0
    assert stored_ids(server, key) == writers.acknowledged
