import errno
import os
import shutil

import pytest
from selfmodel_client import Client
from selfmodel_client.inventory import last_survey

from tests.client.cast import HOST


def test_a_binary_that_no_survey_asked_about_is_looked_up_and_remembered(machine, agent):
    machine.program("pandoc")
    assert "binary:pandoc" not in machine.survey()
    assert machine.selfmodel("can", "pandoc") == (0, "yes\n", "")
    machine.survey()
    assert agent.names("binaries") == ["pandoc"]


def test_a_no_names_what_is_missing_and_logs_a_gap_that_installing_it_closes(machine, agent):
    agent.call("inventory/snapshots", {"host": "build-01", "binaries": [{"name": "pandoc"}]})
    machine.program("git")
    assert machine.selfmodel("can", "git", "pandoc")[:2] == (1, "no\npandoc: not listed (available on build-01)\n")
    assert agent.gaps() == {"binary:pandoc": 1}
    machine.program("pandoc")
    assert machine.selfmodel("can", "pandoc").status == 0
    assert agent.gaps() == {}


def test_a_fresh_inventory_answers_without_another_survey_and_a_stale_one_does_not(machine, agent, monkeypatch):
    runs = machine.work / "runs"
    machine.program("git", f"printf x >> {runs}")
    machine.survey()
    assert machine.selfmodel("can", "git").status == 0
    assert runs.read_text() == "x"

    agent.call("inventory/gaps", {"host": HOST, "what": "fax", "why": "no modem"})
    machine.selfmodel("can", "git")
    assert runs.read_text() == "xx"
    machine.selfmodel("can", "git", "--session", "new")
    assert runs.read_text() == "xxx"
    monkeypatch.setattr(last_survey, "LIFETIME", 0)
    machine.selfmodel("can", "git")
    assert runs.read_text() == "xxxx"


def test_a_skill_or_binary_removed_since_the_survey_is_noticed(machine, agent):
    skill, git = machine.skill("pdf"), machine.program("git")
    assert Client().can("skill:pdf", "git")
    skill.unlink()
    assert Client().can("skill:pdf", "git").missing == {"skill:pdf": "not listed"}
    machine.survey()
    git.unlink()
    assert not Client().can("git")


def test_a_session_keeps_the_skills_of_the_folder_it_started_in(machine, agent, monkeypatch):
    machine.skill("pdf")
    machine.survey("--session", "one")
    monkeypatch.chdir(machine.home)
    assert Client(session="one").can("skill:pdf")


def test_while_the_server_is_unreachable_the_last_survey_and_its_gaps_answer(machine, agent):
    for name in ("git", "jq", "make"):
        machine.program(name)
    machine.survey()
    agent.call("inventory/gaps", {"host": HOST, "what": "jq", "why": "too old"})
    machine.survey()
    with agent.cut_off():
        machine.selfmodel("gap", "make", "no rules")
        answer = Client().can("git", "jq", "make", "ffmpeg")
        assert answer.offline
        assert answer.missing == {"jq": "open gap: too old", "make": "open gap: no rules", "ffmpeg": "not listed"}
        assert machine.selfmodel("can", "ffmpeg").status == 1
        assert machine.selfmodel("can", "git").status == 0
    machine.selfmodel("flush")
    assert agent.gaps() == {"jq": 1, "make": 1, "binary:ffmpeg": 1}


def test_installing_a_binary_lifts_its_gap_without_the_server_too(machine):
    assert machine.selfmodel("can", "pandoc").status == 1
    machine.program("pandoc")
    assert machine.selfmodel("can", "pandoc").status == 0


def test_there_is_no_telling_about_tools_that_nobody_named_while_the_server_is_unreachable(machine):
    result = machine.selfmodel("can", "tool:Bash")
    assert (result.status, result.out.splitlines()[0]) == (3, "cannot tell")
    assert machine.queue() == []


def test_a_read_only_key_can_ask_and_does_not_survey_at_every_prompt(machine, agent):
    machine.program("git")
    machine.setenv("SELFMODEL_KEY", agent.server.key("reader"))
    machine.survey()
    machine.setenv("SELFMODEL_KEY", agent.server.key("reader", read_only=True))
    assert machine.selfmodel("can", "git") == (0, "yes\n", "")
    runs = machine.work / "runs"
    machine.program("git", f"printf x >> {runs}")
    for event in ("SessionStart", "UserPromptSubmit", "UserPromptSubmit"):
        machine.hook(event)
    assert runs.read_text() == "x"
    result = machine.selfmodel("record", "database", "--ok")
    assert result.status == 1
    assert "read-only" in result.err


def test_there_is_no_telling_about_tools_until_this_session_names_them(machine, agent):
    assert machine.selfmodel("can", "tool:Bash")[:2] == (3, "cannot tell\ntool:Bash: not looked for\n")
    machine.selfmodel("tools", "--session", "one", "Bash")
    assert [Client(session="two").can(need).can for need in ("tool:Bash", "tool:Read")] == [True, None]
    assert agent.gaps() == {}
    assert Client(session="two").survey(tools=["Bash"]).startswith("Already current")
    assert Client(session="two").can("tool:Read").can is False


@pytest.mark.parametrize("name", ["rg", "cd", "kubectl get pods"])
def test_there_is_no_telling_about_what_the_shell_may_provide(machine, agent, name):
    machine.setenv("CLAUDECODE", "1")
    assert (machine.selfmodel("can", name).status, agent.gaps()) == (3, {})


def test_the_compose_plugin_is_found_by_its_own_name(machine, agent):
    machine.program("docker", '[ "$1" != buildx ] && echo version 2.29.7')
    assert [Client().can(name).can for name in ("docker compose", "docker-compose", "docker buildx")] == [
        True,
        False,
        False,
    ]


def test_a_full_disk_gives_no_false_no(machine, agent, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert machine.selfmodel("can", "sed").status == 1
    machine.selfmodel("resolve", "sed")
    machine.program("sed")
    monkeypatch.setattr(os, "fsync", full)
    assert (machine.selfmodel("can", "sed").status, agent.gaps()) == (3, {})


def test_each_of_two_machines_with_one_name_is_answered_for_itself(machine, agent):
    def on(name, *arguments):
        (machine.home / name).mkdir(exist_ok=True)
        machine.setenv("SELFMODEL_DIR", str(machine.home / name))
        machine.setenv("PATH", str(machine.bin if name == "full" else machine.home))
        return machine.selfmodel(*arguments).status

    machine.program("gh")
    on("slim", "survey")
    on("full", "survey")
    assert [on(name, "can", "gh") for name in ("slim", "full", "slim")] == [1, 0, 1]


def test_looking_for_a_binary_for_the_first_time_does_not_close_a_reviewers_gap(machine, agent):
    machine.program("helm")
    machine.survey()
    agent.call("inventory/gaps", {"host": HOST, "what": "helm", "why": "wrong cluster"})
    assert Client().can("helm").missing == {"helm": "open gap: wrong cluster"}


def test_a_read_only_key_is_answered_for_its_own_host_with_the_servers_gaps(machine, agent):
    machine.program("git")
    machine.program("jq")
    machine.setenv("SELFMODEL_KEY", agent.server.key("read-only"))
    machine.selfmodel("gap", "jq", "too old")
    machine.setenv("SELFMODEL_KEY", agent.server.key("read-only", read_only=True))
    assert Client().can("git", "jq", "gh").missing == {"jq": "open gap: too old", "gh": "not listed"}


def test_tools_pass_only_to_a_session_of_the_same_program_in_the_same_folder(machine, agent):
    machine.hook("SessionStart", session_id="first")
    places = {"same": {}, "other program": {"agent": "gemini"}, "other folder": {"cwd": str(machine.bin)}}
    for session, place in places.items():
        machine.selfmodel("tools", "--session", "first", "WebFetch")
        machine.survey()
        machine.hook("SessionStart", session_id=session, **place)
        assert Client(session=session).can("tool:WebFetch").can is (True if session == "same" else None)


def test_a_look_through_another_path_does_not_close_a_deliberate_gap(machine, agent):
    shutil.copy(machine.program("pip"), machine.home)
    machine.survey()
    machine.selfmodel("gap", "pip", "externally managed")
    for path in (machine.home, machine.bin):
        machine.setenv("PATH", str(path))
        assert Client().can("pip").can is False


def test_a_binarys_name_is_spelled_as_the_file_system_needs_it(machine, agent):
    answer = machine.program("git").with_name("GIT").exists()
    machine.skill("shouting", "description: Works\nmetadata: {openclaw: {requires: {bins: [GIT]}}}")
    assert [Client().can(need).can for need in ("GIT", "git", "skill:shouting")] == [answer, True, answer]
    with agent.cut_off():
        assert Client().can("GIT").missing == ({} if answer else {"GIT": "not listed: it is spelled git"})
    assert "binary:GIT" not in agent.gaps()


def test_a_gap_on_what_is_installed_now_says_so_and_how_to_resolve_it(machine, agent):
    machine.selfmodel("gap", "pandoc", "pandoc is not installed")
    machine.program("pandoc")
    said = (
        "no\npandoc: open gap: pandoc is not installed\n"
        "pandoc is installed now. If the gap no longer holds, run: selfmodel resolve pandoc\n"
    )
    assert machine.selfmodel("can", "pandoc").out == said
    machine.selfmodel("resolve", "pandoc")
    assert machine.selfmodel("can", "pandoc").out == "yes\n"
