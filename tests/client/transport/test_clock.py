from datetime import UTC, datetime, timedelta

import pytest
from selfmodel_client import Client
from selfmodel_client.settings import Settings
from selfmodel_client.transport import outbox

from tests.client.transcripts import GREEN, ClaudeCode


def hours_ago(at):
    return pytest.approx((datetime.now(UTC) - datetime.fromisoformat(at)) / timedelta(hours=1), abs=0.01)


@pytest.mark.parametrize("heard_before", [False, True])
@pytest.mark.parametrize(("error", "step"), [(-48, 0), (25, 0), (-48, 48), (25, -25), (0, 30), (0, -30)])
def test_a_report_counts_as_of_when_it_happened_however_the_clock_is_set(agent, clock, error, step, heard_before):
    if heard_before:
        Client().gap("fax", "no modem")
    clock.set(hours=error)
    clock.wait(hours=-1)
    with agent.cut_off():
        Client().record("database", True)
    clock.wait(hours=1)
    clock.set(hours=step)
    Client().record("database", False)

    queued, at_once = agent.samples()
    assert hours_ago(queued["occurredAt"]) == 1
    assert (at_once["success"], at_once["occurredAt"]) == (False, at_once["receivedAt"])


def test_a_turn_keeps_its_place_in_time_and_a_gap_does_not_lapse(machine, agent, clock):
    clock.set(days=-30)
    with agent.cut_off():
        session = ClaudeCode(machine, start=datetime.now(UTC) - timedelta(days=30, hours=2))
        session.turn(GREEN, ("ffmpeg", 127, "bash: ffmpeg: command not found")).tell(machine, "Stop")
    clock.set(days=30)
    assert Client().flush() == 0
    assert [hours_ago(each["occurredAt"]) for each in agent.samples()] == [2, 2]
    assert agent.gaps() == {"binary:ffmpeg": 1}


def test_a_virtual_machine_that_wakes_has_not_had_a_slow_clock(agent, clock):
    clock.wait(hours=-8)  # The server's time cannot be moved, so the pause below must account for these hours.
    with agent.cut_off():
        Client().record("database", True)
    [path] = outbox.queued(Settings())
    waiting = path.rename(path.with_suffix(".aside"))
    clock.wait(hours=8)
    Client().gap("fax", "no modem")
    waiting.rename(path)
    clock.pause(hours=8)
    Client().flush()
    assert hours_ago(agent.samples()[0]["occurredAt"]) == 8


@pytest.mark.parametrize("why", ["a reboot", "an earlier release", "no boot id"])
def test_a_report_whose_age_cannot_be_measured_keeps_its_time(agent, clock, why):
    if why == "no boot id":
        clock.boot_id.unlink()
    clock.set(hours=-3)
    with agent.cut_off():
        Client().record("database", True)
    clock.set(hours=3)
    if why == "a reboot":
        clock.reboot()
    elif why == "an earlier release":
        [path] = outbox.queued(Settings())
        path.rename(path.with_name("01767225600000000000-0123456789ab.outcome.json"))
    assert Client().flush() == 0
    assert hours_ago(agent.samples()[0]["occurredAt"]) == 3


def test_an_amendment_is_sent_again_with_the_very_same_time(faulty, clock):
    faulty.reply = lambda body: (503, "")
    Client().record("database", False, id="one", amend=True)
    clock.set(hours=5, microseconds=1234)
    for _ in range(2):
        Client().flush()
    first, second, third = (datetime.fromisoformat(each["occurredAt"]) for each in faulty.requests)
    assert second == third == first + timedelta(hours=5)
