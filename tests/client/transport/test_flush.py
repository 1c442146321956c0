import subprocess
import sys
from datetime import UTC, datetime

from selfmodel_client import Client, Delivery
from selfmodel_client.settings import Settings
from selfmodel_client.transport import outbox

from tests.client.cast import SELFMODEL

DIE_BEFORE_DELETING = """
import os
from selfmodel_client import Client
from selfmodel_client.transport import outbox
outbox.Flush._acknowledge = lambda *arguments: os._exit(9)
Client().flush()
"""


def queue_failures(agent, count):
    with agent.cut_off():
        for number in range(count):
            assert Client().record("database", False, failure_pattern=f"mistake {number}") is Delivery.QUEUED


def test_queued_reports_keep_their_order_and_time(machine, agent):
    queue_failures(agent, 3)
    back = datetime.now(UTC)
    with agent.cut_off():
        assert machine.selfmodel("flush")[:2] == (1, "Sent 0 reports; 3 still queued.\n")
    assert machine.selfmodel("flush") == (0, "Sent 3 reports; 0 still queued.\n", "")
    assert [sample["failurePattern"] for sample in agent.samples()] == ["mistake 0", "mistake 1", "mistake 2"]
    assert all(datetime.fromisoformat(sample["occurredAt"]) < back for sample in agent.samples())


def test_each_report_counts_once_after_a_crash_and_with_several_processes_flushing(machine, agent):
    queue_failures(agent, 230)
    with agent.cut_off():
        Client().gap("fax", "no modem")
    assert subprocess.run([sys.executable, "-c", DIE_BEFORE_DELETING]).returncode == 9
    assert (len(agent.samples()), len(machine.queue())) == (outbox.BATCH_SIZE, 231)

    processes = [subprocess.Popen([*SELFMODEL, "flush"], stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [process.wait(60) for process in processes] == [0] * 4
    assert [sample["failurePattern"] for sample in agent.samples()] == [f"mistake {number}" for number in range(230)]
    assert agent.gaps() == {"fax": 1}
    assert outbox.refused_reports(Settings()) == []


def test_a_refused_report_is_set_aside_with_its_reason_and_blocks_no_other(machine, agent):
    Client().record("database", True, id="job-7")
    with agent.cut_off():
        Client().record("media", False, id="job-7")
    queue_failures(agent, 2)
    result = machine.selfmodel("flush")
    [refused] = outbox.refused_reports(Settings())
    assert (result.status, len(agent.samples())) == (0, 3)
    assert str(refused) in result.err
    assert "media" in refused.read_text()
    assert "job-7" in refused.with_suffix(".why").read_text()
    assert "1 refused report" in machine.selfmodel("flush").out


def test_a_report_that_is_refused_at_once_fails_its_command(machine, agent):
    assert machine.selfmodel("record", "database", "--ok", "--id", "job-7").status == 0
    assert machine.selfmodel("record", "database", "--ok", "--id", "job-7").status == 0
    assert machine.selfmodel("record", "database", "--fail", "--id", "job-7").status == 1
    assert len(agent.samples()) == 1


def test_a_damaged_file_is_set_aside(machine, agent):
    queue_failures(agent, 3)
    outbox.queued(Settings())[0].write_text('{"domain": "datab')
    assert "damaged" in machine.selfmodel("flush").err
    assert (len(agent.samples()), machine.queue()) == (2, [])


def test_a_report_that_crashes_the_server_stays_queued_and_blocks_no_other(machine, faulty):
    faulty.reply = lambda body: (500, "oops") if "poison" in str(body) else (200, '{"sampleId": 1}')
    assert Client().record("poison", False) is Delivery.QUEUED
    assert Client().record("database", False) is Delivery.SENT
    assert [report["domain"] for report in machine.queue()] == ["poison"]


def test_another_key_gets_neither_the_queue_nor_the_block(machine, agent, fresh_keys):
    Client().record("database", False)
    assert "database" in Client().context()
    queue_failures(agent, 1)
    machine.setenv("SELFMODEL_KEY", next(fresh_keys))
    result = machine.selfmodel("flush")
    assert result.out.startswith("Sent 0 reports; 0 still queued.\nQueued for another URL or key")
    with agent.cut_off():
        assert Client().context() == ""
    assert not [path for path in machine.state.rglob("*.json") if agent.key in f"{path}{path.read_text()}"]
