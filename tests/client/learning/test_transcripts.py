import json
from datetime import UTC, datetime

import pytest
from selfmodel_client.learning.history import History
from selfmodel_client.learning.places import Choice

from tests.client.transcripts import CLEAN, FORMATS, GREEN, RED, UNUSED, ClaudeCode, Codex, Gemini, OpenClaw


def read(*paths):
    history = History(paths, Choice())
    results = [each for work in history.read() for each in work.results if each.domain != "shell"]
    return history.left_out, results


def verdicts(*paths):
    return [(each.domain, each.success) for each in read(*paths)[1]]


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, Gemini])
def test_an_unknown_or_broken_line_costs_only_itself(machine, kind):
    path = kind(machine).turn(UNUSED, ("ruff check .", 0, "All checks passed! \ud83d")).turn(GREEN).path
    junk = [b"\xff\xfe", b'{"type": "user", "mess', b"[1]", b"null", b'{"type": 7}', b"[" * 100_000]
    harmless = [b"", b'{"type": "from-the-future", "more": [1]}']
    lines = path.read_bytes().splitlines()
    path.write_bytes(
        b"\xef\xbb\xbf" + b"\r\n".join([*lines[:1], *junk[:3], *lines[1:4], *junk[3:], *harmless, *lines[4:]])
    )
    history, results = read(path)
    assert [(each.domain, each.success, each.first_time) for each in results] == [
        ("lint", True, False),
        ("tests", True, True),
    ]
    assert (history.broken_lines, history.unread) == (len(junk), [])


@pytest.mark.parametrize("kind", FORMATS)
def test_an_interrupted_turn_hands_its_failure_on_to_the_next_run(machine, kind):
    kind(machine).turn(UNUSED, GREEN, ended=False).interrupt().turn(CLEAN).turn(CLEAN)
    assert [(each.success, each.first_time, len(each.mistakes)) for each in read()[1]] == [
        (None, False, 1),
        (True, True, 0),
        (True, False, 1),
        (True, True, 0),
    ]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_turn_that_is_under_way_is_left_for_later(machine, kind):
    session = kind(machine, start=datetime.now(UTC)).turn(CLEAN).turn(RED, ended=False)
    assert (verdicts(), read()[0].under_way) == ([("lint", True)], 1)
    session.end()
    session.save()
    assert verdicts() == [("lint", True), ("tests", False)]


def test_turns_that_a_resumed_session_repeats_count_once(machine):
    first, second = ClaudeCode(machine).turn(RED), ClaudeCode(machine, day=1)
    second.lines = [line | {"sessionId": second.session} for line in first.lines]
    second.turn(GREEN)
    assert sorted(verdicts()) == [("tests", False), ("tests", True)]


def test_work_after_a_hooks_objection_is_a_turn_of_its_own(machine):
    session = ClaudeCode(machine).turn(RED)
    before = read()[1][0].turn
    session.add("user", "Stop hook feedback: the tests fail", isMeta=True)
    session.command("again", *GREEN)
    session.save()
    assert [(each.turn == before, each.success) for each in read()[1]] == [(True, False), (False, True)]


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, Gemini])
def test_a_sub_agents_commands_belong_to_its_parents_turn(machine, kind):
    parent, helper = kind(machine).turn(GREEN).turn(ended=False), kind(machine, day=1).turn(UNUSED)
    parent.clock = helper.clock
    if kind is Codex:
        parent.add("event_msg", type="item_completed", item={"receiver_thread_ids": [helper.session]})
        helper.lines[0]["payload"]["parent_thread_id"] = parent.session
    helper.lines[0]["kind"] = "subagent"
    parent.command("last", *CLEAN)
    parent.save()
    folder = parent.path.parent / {ClaudeCode: f"{parent.session}/subagents", Gemini: parent.session, Codex: ""}[kind]
    folder.mkdir(parents=True, exist_ok=True)
    helper.save().path.rename(folder / (helper.path.name if kind is Codex else "agent-1.jsonl"))
    for paths in ([], [machine.home]):
        assert [(each.domain, each.first_time) for each in read(*paths)[1]] == [("tests", True), ("lint", False)]


@pytest.mark.parametrize("how", ["notice", "notice in the next turn", "TaskOutput", "never"])
def test_claude_codes_background_run_is_judged_when_it_ends(machine, how):
    session, file = ClaudeCode(machine), machine.work / "b1.output"
    started = f"Command running in background with ID: b1. Output is being written to: {file}"
    session.turn(("ruff check .", 0, started), ended=how == "notice in the next turn")
    notice = (
        '<task-notification>\n<task-id>b1</task-id>\n<summary>Background command "x" failed with exit code 1</summary>'
    )
    if how == "TaskOutput":
        session.tool("poll", how, {"task_id": "b1"}, f"<exit_code>1</exit_code>\n<output>\n{UNUSED[2]}\n</output>")
    elif how != "never":
        file.write_text(UNUSED[2])
    if how != "never":
        session.lines.append({"type": "queue-operation", "timestamp": session.now(), "content": notice})
    session.save()
    judged = [(each.success, [one.rule for one in each.mistakes]) for each in read()[1] if each.success is not None]
    assert judged == ([] if how == "never" else [(False, ["F401"])])


def test_claude_codes_long_output_is_read_from_its_file_or_known_to_be_cut(machine):
    saved, dots = machine.work / "saved.txt", "." * 5000
    saved.write_text(f"{dots}\n{RED[2]}")
    session = ClaudeCode(machine).turn(ended=False)
    details = {"stdout": dots, "persistedOutputPath": str(saved)}
    session.tool("long", "Bash", {"command": "pytest; echo"}, "<persisted-output>", toolUseResult=details)
    session.turn(("pytest", 1, f"{dots}\n\n... [20012 characters truncated] ...\n\n{dots}"))
    assert [
        (each.success, each.first_time, "test_total" in each.pattern, len(each.mistakes)) for each in read()[1]
    ] == [
        (False, False, True, 1),
        (False, False, False, 0),
    ]


@pytest.mark.parametrize("how", ["poll", "list", "notice"])
def test_openclaws_slow_command_is_judged_when_it_ends(machine, how):
    session = OpenClaw(machine).turn(ended=False)
    session.tool("slow", "exec", {"command": "pytest"}, status="running", sessionId="dawn-prairie")
    ended = {"sessionId": "dawn-prairie", "exitCode": 1}
    if how == "notice":
        session.add("user", "System: Exec completed (dawn-pra, code 1) :: 1 failed")
    else:
        session.tool(
            "ask", "process", {}, **{"poll": ended | {"aggregated": RED[2]}, "list": {"sessions": [ended]}}[how]
        )
    session.save()
    assert verdicts()[-1] == ("tests", False)


def test_the_forms_that_older_versions_wrote_are_read(machine):
    codex = Codex(machine).turn(RED)
    codex.lines = [line for line in codex.lines if line["payload"].get("type") != "item_completed"]
    codex.lines[1]["payload"] = {"type": "user_message"}
    gemini, openclaw = Gemini(machine).turn(RED), OpenClaw(machine).turn(RED)
    document, events = machine.work / "session-1.json", machine.work / "events.jsonl"
    document.write_text(json.dumps(gemini.lines[0] | {"messages": gemini.lines[1:]}, indent=2))
    events.write_text("\n".join(map(json.dumps, openclaw.lines)))
    assert [verdicts(path) for path in (codex.save().path, document, events)] == [[("tests", False)]] * 3


def test_mistakes_that_fail_together_share_the_calls_until_the_next_run(machine):
    both = (
        "ruff check .",
        1,
        "a.py:1:8: F401 [*] `os` imported but unused\na.py:2:1: E402 Module level import\nFound 2 errors.",
    )
    look = ("ls", 0, "")
    ClaudeCode(machine).turn(both, look, look, look, UNUSED, look, look, CLEAN, look)
    assert [(each.rule, each.calls) for each in read()[1][0].mistakes] == [("F401", 5), ("E402", 2)]


def test_a_null_or_a_number_in_quotes_does_not_cost_its_line(machine):
    session = ClaudeCode(machine).turn(GREEN)
    session.lines[2] |= {"isMeta": None, "cwd": None}
    session.lines[2]["message"]["usage"] = {"input_tokens": "10", "output_tokens": None}
    assert verdicts(session.save().path) == [("tests", True)]
