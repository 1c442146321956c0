"""Learning from each real program's work, with its own defaults and no `.selfmodel.toml`."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.agents.programs import ClaudeCode, Codex, Gemini, OpenClaw, add_to, one_hook, text_of, write
from tests.agents.scripted_model import REFUSAL, Call
from tests.agents.test_programs import LESSON, connect

TOLD = "### Repeated Mistakes\n- F401: `os` imported but unused (3 sessions)"
INTRODUCTION = "This host's inventory is in"


def only(*kinds):
    return pytest.mark.parametrize("program", kinds, indirect=True, ids=lambda kind: kind.target)


@pytest.fixture(autouse=True)
def connected(program, site):
    connect(program, site)
    program.allow("ruff", "pytest", "tail", "sleep", "sh")
    shutil.copy(Path(sys.executable).with_name("ruff"), program.bin)
    write(program.project / "draft.py", "import os\n")
    write(program.project / "final.py", "TOTAL = 1\n")


def copies_in(request):
    return text_of(request).count(INTRODUCTION), text_of(request).count(LESSON)


def failing_tests(program, seconds=0):
    write(program.bin / "pytest", f'#!/bin/sh\nsleep {seconds}\nexec {sys.executable} -m pytest "$@"\n').chmod(0o755)
    write(program.project / "test_cart.py", "def test_total():\n    assert 1 == 2\n")


def test_a_mistake_of_three_sessions_is_told_in_the_fourth_and_learn_counts_the_same(program, site):
    told = []
    for _ in range(3):
        program.new_session()
        requests = program.prompt(*map(program.shell, ["ruff check draft.py | tail -20", "ruff check final.py"]))
        told.append(TOLD in text_of(requests[0]))
    program.new_session()
    assert [*told, TOLD in text_of(program.prompt()[0])] == [False, False, False, True]

    live = site.call("self-model/samples")["items"]
    facts = ("success", "model", "tokens", "seconds")
    assert [[name for name in facts if not each[name]] for each in site.samples("lint")] == [[]] * 3
    learned = json.loads(program.run("selfmodel", "learn", "--json", "--send"))
    assert (learned["sessions"], learned["unread"], learned["brokenLines"]) == (4, [], 0)
    assert learned["domains"]["lint"] == {"turns": 3, "judged": 3, "successes": 3, "firstTime": 0}
    assert learned["mistakes"] == [each | {"url": None} for each in site.call("mistakes?project=project")["items"]]
    assert site.call("self-model/samples")["items"] == live


@only(ClaudeCode, Codex, Gemini)
def test_three_prompts_of_one_session_carry_one_copy_of_the_block(program):
    copies = [text_of(program.prompt()[0]).count(LESSON)]
    program.continued()
    copies += [text_of(program.prompt()[0]).count(LESSON) for _ in range(2)]
    assert copies == [1, 1, 1]


@only(Gemini)
def test_on_a_terminal_a_changed_block_is_added_once_and_stays(program, site):
    def after_a_failure():
        site.call("self-model/outcome", {"domain": "cache", "success": False, "failurePattern": "served a stale page"})
        return "Third prompt."

    requests = program.converse(then=[lambda: "Second prompt.", after_a_failure, lambda: "Fourth prompt."])
    copies = [(text.count(LESSON), text.count("served a stale page")) for text in map(text_of, requests)]
    assert copies == [(1, 0), (1, 0), (2, 1), (2, 1)]


@only(Gemini)
def test_on_a_terminal_the_first_prompt_is_told_though_the_session_is_slow_to_start(program):
    add_to(program.home / ".gemini/settings.json", hooks=one_hook("SessionStart", "sleep 20"))
    assert copies_in(program.converse()[0]) == (1, 1)


@only(Gemini)
def test_on_a_terminal_the_block_is_back_after_the_conversation_is_cleared(program):
    add_to(program.home / ".gemini/settings.json", hooks=one_hook("SessionStart", "sleep 4"))
    request = program.converse(then=[lambda: "/clear", lambda: "Second prompt."])[-1]
    assert ("Do the work." in text_of(request), copies_in(request)) == (False, (1, 1))


@only(Gemini)
def test_on_a_terminal_the_block_is_back_after_a_failed_prompt_is_taken_back(program):
    request = program.converse(REFUSAL, then=[lambda: "Second prompt."])[-1]
    assert ("Do the work." in text_of(request), copies_in(request)) == (False, (1, 1))


@only(ClaudeCode, Codex, Gemini)
def test_a_resumed_session_keeps_the_users_first_prompt(program):
    program.prompt()
    program.continued()
    assert text_of(program.prompt()[0]).count("Do the work.") == 2


@only(ClaudeCode)
def test_the_block_is_back_after_the_context_is_compacted(program):
    program.prompt()
    program.run("claude", "--continue", "-p", "/compact")
    program.continued()
    text = text_of(program.prompt()[0])
    assert (text.count(LESSON), "being continued from a previous conversation" in text) == (1, True)


@only(Codex, Gemini)
def test_the_block_is_back_after_a_full_context_is_summed_up(program):
    if isinstance(program, Gemini):
        program.model.tokens = [1, 1, 1, 900_000]
        requests = program.converse(then=[partial("Prompt {}.".format, number) for number in range(5)])
    else:
        program.model.tokens = [250_000]
        program.prompt()
        program.continued()
        requests = [*program.prompt(), *program.prompt()]
    assert ("Work was done." in text_of(requests[-1]), text_of(requests[-1]).count(LESSON)) == (True, 1)


@only(ClaudeCode)
def test_a_session_that_stops_at_its_limit_with_failing_tests_is_a_failure(program, site):
    failing_tests(program)
    program.model.script = [program.shell("pytest 2>&1 | tail -30"), program.shell("sleep 0")]
    program.run("claude", "--max-turns", "1", "-p", "Do the work.", status=1)
    assert [(each["success"], "test_total" in each["failurePattern"]) for each in site.samples("tests")] == [
        (False, True)
    ]


@only(ClaudeCode)
def test_a_session_that_keeps_no_transcript_is_recorded_too(program, site):
    script = map(program.shell, ["ruff check draft.py", "ruff check final.py"])
    program.prompt(*script, options=["--no-session-persistence"])
    assert [(each["success"], each["mistakes"][0]["rule"]) for each in site.samples("lint")] == [(True, "F401")]


@only(ClaudeCode, Codex, OpenClaw)
def test_a_failing_command_that_outlasts_its_wait_is_a_failure(program, site):
    failing_tests(program, seconds=12)
    background = Call("Bash", {"command": "pytest", "run_in_background": True})
    slow = [background, program.shell("sleep 9")] if isinstance(program, ClaudeCode) else [program.shell("pytest")]
    program.prompt(*slow, program.shell("sleep 9"))
    assert [each["success"] for each in site.samples("tests")] == [False]


@only(ClaudeCode, Gemini)
def test_a_sub_agents_mistake_belongs_to_its_parents_turn(program, site):
    start, end = program.delegate("Tidy up.")
    program.prompt(start, program.shell("ruff check draft.py"), end, program.shell("ruff check final.py"))
    assert [(each["success"], each["mistakes"][0]["rule"]) for each in site.samples("lint")] == [(True, "F401")]
