"""Turns of a session that keeps no transcript, which the hook knows only from its events."""

import pytest

from tests.client.cast import SESSION
from tests.client.transcripts import CLEAN, UNUSED


@pytest.fixture(autouse=True)
def rules(machine):
    path = machine.work / ".selfmodel.toml"
    path.write_text('[outcomes]\ntests = ["pytest*", "make test*"]\n"static checks" = "ruff *"\n')
    for name in ("pytest", "ruff"):
        machine.program(name)
    return path


def run(machine, command, status, output="", **fields):
    fields = {"tool_name": "Bash", "tool_input": {"command": command}, "prompt_id": "one", "model": "m-1", **fields}
    if status:
        machine.hook("PostToolUseFailure", error=f"Exit code {status}\n{output}", **fields)
    else:
        machine.hook("PostToolUse", **{"tool_response": {"stdout": output}} | fields)


def recorded(machine, turn="one"):
    machine.hook("Stop", prompt_id=turn)
    return [(each["domain"], each["success"]) for each in machine.queue() if each["domain"] != "shell"]


def test_the_last_command_of_each_domain_becomes_one_outcome(machine, agent):
    machine.setenv("DEPLOY_TOKEN", "violet-harbour")
    run(machine, "pytest -x", 1)
    run(machine, "ruff check", 1, "error: violet-harbour is unused")
    run(machine, "make test", 0, agent_id="a sub-agent")
    run(machine, "ls", 2)
    assert agent.samples() == []
    for _ in range(2):
        machine.hook("Stop", prompt_id="one")
    assert [
        [each[name] for name in ("domain", "failurePattern", "model", "sessionId")] for each in agent.samples()
    ] == [
        ["tests", None, "m-1", SESSION],
        ["static checks", "ruff exited 1: error: [masked] is unused", "m-1", SESSION],
        ["shell", None, "m-1", SESSION],
    ]


@pytest.mark.parametrize(
    ("command", "status", "success"),
    [
        ("cd app && CI=1 pytest -k 'a | b' 2>&1", 1, False),
        ("(source env/bin/activate && pytest > log)", 1, False),
        ("git pull; pytest  # again", 1, False),
        ("pytest && git commit -m 'pytest; done'", 0, True),
        ("make build && pytest", 0, True),
        ("pytest && git push", 1, None),
        ("make build && pytest", 2, None),
        ("pytest | tail -5", 0, None),
        ("pytest || true", 0, None),
        ("pytest; echo done", 0, None),
        ("pytest\necho done", 0, None),
        ("test -f ok || pytest", 0, None),
        ("pytest &", 0, None),
        ("cd app || exit 1; pytest", 1, None),
        ("[ -d src ] || exit 0; pytest", 0, None),
        ("set -eu\nls build\npytest", 2, None),
        ("set -eu\ncd app\npytest", 1, False),
        ("pytest", 130, None),
    ],
)
def test_a_status_counts_only_if_it_is_that_commands_own(machine, command, status, success):
    run(machine, "pytest", 1)
    run(machine, command, status)
    assert recorded(machine) == ([] if success is None else [("tests", success)])


def test_a_command_that_never_started_or_has_not_ended_is_no_outcome(machine):
    run(machine, "cd nowhere && pytest", 1, "bash: line 1: cd: nowhere: No such file or directory")
    run(machine, "make test > logs/out", 1, "bash: line 1: logs/out: No such file or directory")
    run(machine, "ruff check", 0, tool_response={"backgroundTaskId": "b1"})
    run(machine, "", 0, tool_input={"command": "pytest", "run_in_background": True})
    run(machine, "cat > notes <<'END'\npytest\nEND", 0)
    assert recorded(machine) == []


def test_an_interrupted_turn_or_another_sessions_is_not_recorded(machine):
    run(machine, "pytest", 1)
    run(machine, "ruff check", 1, session_id="other", prompt_id="two")
    assert recorded(machine, "two") == []


def test_an_interrupted_turn_hands_its_mistakes_on(machine):
    run(machine, *UNUSED)
    run(machine, *CLEAN, prompt_id="two")
    machine.hook("Stop", prompt_id="two")
    checks = [each for each in machine.queue() if each["domain"] != "shell"]
    assert [(each.get("voided"), each["success"], each["mistakes"][0]["rule"]) for each in checks] == [
        (True, False, "F401"),
        (None, True, "F401"),
    ]


def test_an_event_that_comes_after_its_turns_end_makes_no_second_outcome(machine):
    run(machine, "pytest", 0)
    assert recorded(machine) == [("tests", True)]
    run(machine, "pytest -x", 0)
    assert recorded(machine, "two") == [("tests", True)]


def test_two_hooks_that_hear_one_turn_record_it_once(machine, agent):
    for _ in range(2):
        run(machine, "pytest", 0, tool_use_id="use-1")
        machine.hook("Stop")
    assert [each["domain"] for each in agent.samples()] == ["tests", "shell"]


@pytest.mark.parametrize(
    ("content", "results"),
    [
        ("Output: ok\nProcess Group PGID: 7", [True]),
        ("Output: Exit Code: 1\nwas printed\nProcess Group PGID: 7", [True]),
        ("Output: (empty)\nExit Code: 1\nProcess Group PGID: 7", [False]),
        ("Output: x\nSignal: 9\nProcess Group PGID: 7", []),
        ("Command moved to background", []),
    ],
)
def test_geminis_status_is_read_from_the_end_of_its_report(machine, content, results):
    response = {"llmContent": f"<untrusted_context>\n{content}\n</untrusted_context>"}
    machine.hook(
        "AfterTool", "gemini", tool_name="run_shell_command", tool_input={"command": "pytest"}, tool_response=response
    )
    machine.hook("AfterAgent", "gemini")
    assert [each["success"] for each in machine.queue() if each["domain"] == "tests"] == results


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[outcomes]\ntests = pytest*", "line 2"),
        ("[outcome]\na = []", "[outcomes]"),
        ("[outcomes]\na = [1]", "“a” must"),
    ],
)
def test_rules_that_cannot_be_read_record_nothing_and_doctor_names_the_cause(machine, rules, text, cause):
    rules.write_text(text)
    run(machine, "pytest", 0)
    assert recorded(machine) == []
    assert cause in machine.selfmodel("doctor").out


def test_a_turn_that_waits_in_the_queue_keeps_its_time(machine):
    run(machine, "pytest", 0)
    machine.hook("Stop")
    assert [bool(each.get("occurredAt")) for each in machine.queue()] == [True, True]
