import time

import pytest
from selfmodel_client import Client

from tests.client.cast import SELFMODEL
from tests.client.integrations.test_mcp import converse
from tests.client.transcripts import CLEAN, FORMATS, GREEN, ClaudeCode, OpenClaw


def used(agent):
    return [(each["seconds"], each["tokens"], each["cost"]) for each in agent.samples()]


def verdicts(agent):
    [sample] = agent.samples()
    return [each["success"] for each in sample["history"]]


def test_a_verdict_is_amended_from_another_host_and_then_changed_back(machine, agent):
    machine.selfmodel("record", "refunds", "--ok", "--id", "t1", "--seconds", "2.5", "--tokens", "9", "--cost", "0.5")
    machine.setenv("SELFMODEL_HOST", "helpdesk")
    for verdict in ("--fail", "--ok", "--fail"):
        assert "as the verdict on t1" in machine.selfmodel("record", "refunds", verdict, "--id", "t1", "--amend").out
    assert (verdicts(agent), used(agent)) == ([True, False, True, False], [(2.5, 9, 0.5)])


def test_an_amendment_waits_out_an_outage_behind_its_first_report(agent):
    client = Client()
    with agent.cut_off():
        with client.track("refunds", id="t1"):
            pass
        client.record("refunds", False, id="t1", amend=True, failure_pattern="reopened")
    agent.machine.selfmodel("flush")
    assert (verdicts(agent), agent.machine.queue()) == ([True, False], [])


def test_a_model_amends_through_mcp(machine, agent):
    first = {"domain": "refunds", "success": True, "id": "t1", "tokens": 9, "cost": 0.5}
    converse(machine, ("record_outcome", first), ("record_outcome", first | {"success": False, "amend": True}))
    assert (verdicts(agent), used(agent)) == ([True, False], [(None, 9, 0.5)])


@pytest.mark.parametrize(
    "bad", [{"amend": True}, {"cost": -1}, {"cost": "1"}, {"tokens": 1.5}, {"seconds": float("nan")}]
)
def test_what_the_server_would_refuse_is_not_queued(machine, bad):
    with pytest.raises(ValueError, match=r"give its id|0 or more"):
        Client().record("refunds", True, **bad)
    assert machine.queue() == []


def test_a_block_and_a_command_are_timed_and_a_block_adds_up_what_it_used(machine, agent):
    with Client().track("refunds") as work:
        work.used(tokens=100, cost=0.25)
        time.sleep(0.05)
        work.used(tokens=20, cost=0.5)
    machine.selfmodel("run", "build", "--", SELFMODEL[0], "-c", "import time; time.sleep(0.05)")
    assert [(seconds >= 0.05, *rest) for seconds, *rest in used(agent)] == [(True, 120, 0.75), (True, None, None)]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_turns_time_leaves_out_the_wait_for_the_next_prompt(machine, agent, kind):
    session = kind(machine).turn(GREEN)
    session.clock = session.clock.replace(hour=15)
    machine.selfmodel("learn", "--send", session.turn(GREEN).path)
    assert {(0 < seconds < 15, cost) for seconds, _, cost in used(agent)} == {(True, None)}


def test_openclaws_cost_is_shared_among_a_turns_outcomes(machine, agent):
    session = OpenClaw(machine)
    session.save = lambda: session
    for line in session.turn(CLEAN, GREEN).lines:
        if usage := line.get("message", {}).get("usage"):
            usage["cost"] = {"total": 0.5}
    machine.selfmodel("learn", "--send", OpenClaw.save(session).path)
    assert [cost for *_, cost in used(agent)] == [0.5] * 3


@pytest.mark.parametrize(("is_unknown", "total"), [(False, 3), (True, 0)])
def test_claude_codes_running_total_is_counted_once(machine, agent, is_unknown, total):
    session = ClaudeCode(machine)
    for so_far in (1, 3):
        state = {"type": "cost-state", "totalCostUSD": so_far, "startTime": 1, "hasUnknownModelCost": is_unknown}
        session.turn(GREEN).lines.append(state)
    machine.selfmodel("learn", "--send", session.save().path)
    assert sum(cost or 0 for *_, cost in used(agent)) == total
