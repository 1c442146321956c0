import json
import shutil

import pytest

from tests.client.cast import HOST
from tests.client.transcripts import CLEAN, FORMATS, GREEN, MODEL, RED, TOKENS, UNUSED, ClaudeCode, Codex, repository

LINE = "- F401: `os` imported but unused (3 sessions)"


@pytest.fixture(autouse=True)
def shop(machine):
    return repository(machine.work, "git@example.com:acme/shop.git")


def learned(machine, *arguments):
    result = machine.selfmodel("learn", "--json", *arguments)
    assert result.status == 0, result.err
    return json.loads(result.out)


def three_sessions(machine, kind=ClaudeCode, **options):
    return [kind(machine, day=day, **options).turn(UNUSED, ("ls", 0, ""), CLEAN).turn(GREEN, RED) for day in range(3)]


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_counts_and_nothing_is_sent_or_written(machine, kind):
    three_sessions(machine, kind)
    counts = learned(machine)
    assert (counts["sessions"], counts["unread"], counts["brokenLines"]) == (3, [], 0)
    assert counts["domains"] == {
        "lint": {"turns": 3, "judged": 3, "successes": 3, "firstTime": 0},
        "tests": {"turns": 3, "judged": 3, "successes": 0, "firstTime": 0},
        "shell": {"turns": 6, "judged": 6, "successes": 6, "firstTime": 6},
    }
    assert [
        [each[name] for name in ("rule", "domain", "sessions", "calls", "told")] for each in counts["mistakes"]
    ] == [
        ["F401", "lint", 3, 6, True],
        [None, "tests", 3, 0, False],
    ]
    assert not machine.state.exists()


def test_the_report_names_the_project_its_checks_its_mistakes_and_the_block(machine):
    three_sessions(machine)
    report = machine.selfmodel("learn").out
    assert report.startswith("## acme/shop: 3 sessions of Claude Code, 2 Mar 2026 to 4 Mar 2026\n")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in report.splitlines()]
    assert ["lint", "0%", "100%", "3 of 3"] in rows
    assert ["F401: `os` imported but unused", "lint", "3", "6"] in rows
    assert report.endswith(f"```\n### Repeated Mistakes\n{LINE}\n```\n")


def test_a_mistake_is_still_told_once_a_hundred_sessions_have_passed(machine):
    three_sessions(machine)
    for day in range(3, 104):
        ClaudeCode(machine, day=day).turn(CLEAN)
    assert LINE in machine.selfmodel("learn").out


@pytest.mark.parametrize("kind", FORMATS)
def test_sending_records_the_history_once_with_its_own_times_models_and_tokens(machine, agent, kind):
    first, *_ = three_sessions(machine, kind)
    assert "recorded 12 outcomes." in machine.selfmodel("learn", "--send").err
    machine.setenv("SELFMODEL_HOST", "renamed")
    assert "recorded 0 outcomes, and had 12 already" in machine.selfmodel("learn", "--send").err

    samples = agent.samples()
    assert len(samples) == 12
    assert {(each["model"], each["host"], each["labels"]["project"]) for each in samples} == {
        (MODEL, HOST, "acme/shop")
    }
    assert (samples[0]["sessionId"], samples[0]["occurredAt"][:13]) == (first.session, "2026-03-02T09")
    assert sum(each["tokens"] for each in samples) == 3 * 7 * TOKENS
    assert LINE in machine.selfmodel("context").out
    on_server = [each | {"url": None} for each in agent.call("mistakes?project=acme/shop")["items"]]
    assert on_server == learned(machine)["mistakes"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_session_that_the_hook_has_reported_counts_once(machine, agent, kind):
    session = kind(machine)
    for commands in ([UNUSED, CLEAN], [RED]):
        session.turn(*commands).tell(machine, "Stop")
    live = agent.samples()
    assert [(each["domain"], each["success"]) for each in live if each["domain"] != "shell"] == [
        ("lint", True),
        ("tests", False),
    ]
    assert "recorded 0 outcomes, and had 4 already" in machine.selfmodel("learn", "--send").err
    assert agent.samples() == live


@pytest.mark.parametrize("how", ["interrupted", "unknown"])
def test_the_mistakes_of_a_turn_with_no_result_are_kept_and_move_no_figure(machine, agent, how):
    session = ClaudeCode(machine).turn(CLEAN)
    session.tell(machine, "Stop")
    if how == "interrupted":
        session.turn(UNUSED, ended=False).interrupt()
    else:
        session.turn(UNUSED, ("ruff check . | grep cart", 0, ""))
    session.tell(machine, "SessionEnd")
    said = machine.selfmodel("learn", "--send").err
    assert "Did not count 1 mistake of" in said
    assert "recorded 0 outcomes, and had 4 already" in said
    _, kept = (each for each in agent.samples() if each["domain"] == "lint")
    assert (kept["voided"], kept["scoreAfter"], [each["rule"] for each in kept["mistakes"]]) == (True, None, ["F401"])
    assert learned(machine)["domains"]["lint"] == {"turns": 2, "judged": 1, "successes": 1, "firstTime": 1}

    resumed = ClaudeCode(machine, day=1)
    resumed.lines = [line | {"sessionId": resumed.session} for line in session.lines]
    resumed.turn(CLEAN)
    assert "Did not count" not in machine.selfmodel("learn", "--send").err
    [counted] = agent.call("mistakes")["items"]
    assert [counted | {"url": None}] == learned(machine)["mistakes"]
    assert (counted["rule"], counted["sessions"]) == ("F401", 1)


def test_a_turn_that_goes_on_after_it_was_sent_with_no_result_is_still_judged(machine, agent):
    session = ClaudeCode(machine).turn(UNUSED, ("ruff check . | grep cart", 0, ""), ended=False)
    machine.selfmodel("learn", "--send")
    session.command("last", *CLEAN)
    session.save().tell(machine, "Stop")
    lint = [(each["voided"], each["success"]) for each in agent.samples() if each["domain"] == "lint"]
    assert lint == [(True, False), (False, True)]


def test_the_history_before_a_turn_that_the_hook_reported_is_recorded(machine, agent):
    (machine.work / ".selfmodel.toml").write_text('[outcomes]\ntests = "pytest*"')
    ClaudeCode(machine).turn(RED).turn(GREEN).tell(machine, "Stop")
    machine.selfmodel("learn", "--send")
    assert [each["success"] for each in agent.samples() if each["domain"] == "tests"] == [False, True]


def test_a_turn_that_release_2_reported_counts_once(machine, agent):
    (machine.work / ".selfmodel.toml").write_text('[outcomes]\ntests = "pytest*"')
    session = ClaudeCode(machine).turn(GREEN)
    old = {"id": "turn-0", "sessionId": session.session, "occurredAt": session.now()}
    agent.call("self-model/outcome", old | {"domain": "tests", "success": True})
    session.turn(GREEN)
    machine.selfmodel("learn", "--send")
    assert [each["domain"] for each in agent.samples()].count("tests") == 2


def test_a_wrong_key_is_said_before_anything_is_read(machine, agent):
    three_sessions(machine)
    machine.setenv("SELFMODEL_KEY", "revoked-long-ago")
    status, out, err = machine.selfmodel("learn", "--send")
    assert (status, out, "check SELFMODEL_KEY" in err) == (1, "", True)


def test_it_reads_this_project_another_or_all(machine, shop):
    worktree = machine.home / "shop-hotfix"
    (shop / ".git/worktrees/hotfix").mkdir(parents=True)
    (shop / ".git/worktrees/hotfix/commondir").write_text("../..\n")
    worktree.mkdir()
    (worktree / ".git").write_text(f"gitdir: {shop}/.git/worktrees/hotfix\n")
    for folder in (shop, worktree, shop / "deleted/since", repository(machine.home / "blog")):
        ClaudeCode(machine, folder=folder).turn(GREEN)
    gone = Codex(machine, folder="/gone/checkout")
    gone.lines[0]["payload"]["git"] = {"repository_url": "https://example.com/Acme/Shop"}
    gone.turn(GREEN)

    assert [learned(machine, *each)["sessions"] for each in ([], ["--project", "blog"], ["--all"])] == [4, 1, 5]
    assert machine.selfmodel("learn", "--all").out.count("## ") == 2
    assert "--all reads the 5 sessions of other projects" in machine.selfmodel("learn", "--project", "shpo").err


def test_transcripts_from_another_host_get_the_name_given_and_no_host(machine, agent):
    sessions = three_sessions(machine, folder="/Users/someone/shop/.worktrees/2")
    folder = shutil.move(sessions[0].path.parent, machine.home / "copied")
    assert machine.selfmodel("learn", folder).out.startswith("## shop: 3 sessions")
    machine.selfmodel("learn", folder, "--project", "store", "--send")
    assert {(each["host"], each["labels"]["project"]) for each in agent.samples()} == {(None, "store")}


def test_a_format_that_cannot_be_read_is_said(machine):
    folder = ClaudeCode(machine).turn(GREEN).path.parent
    (folder / "other.jsonl").write_text('{"role": "user", "content": "Hello"}\n')
    (folder / "openclaw-agent.sqlite").write_text("no database")
    (folder / "empty.jsonl").touch()
    status, out, err = machine.selfmodel("learn", folder)
    assert (status, "1 session of" in out) == (0, True)
    assert "other.jsonl: it is no transcript of Claude Code" in err
    assert "openclaw-agent.sqlite: its database cannot be read" in err
    assert machine.selfmodel("learn", folder / "other.jsonl").status == 1
    assert machine.selfmodel("learn", folder / "absent").status == 2


def test_with_no_transcripts_it_says_what_to_do(machine):
    assert "name their folder" in machine.selfmodel("learn").err
    assert learned(machine)["sessions"] == 0
