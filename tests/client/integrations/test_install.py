import json
import subprocess

import pytest

EVENTS = ["SessionStart", "UserPromptSubmit", "PostToolUseFailure"]


@pytest.fixture
def settings(machine):
    (machine.work / ".claude").mkdir()
    return machine.work / ".claude/settings.json"


def files_in(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("target", ["claude-code", "openclaw"])
def test_it_adds_a_working_skill_and_no_key_and_a_second_time_changes_nothing(machine, target):
    assert machine.selfmodel("install", target).status == 0
    installed = files_in(machine.work)
    assert machine.selfmodel("install", target).out == "Already installed; nothing to change.\n"
    assert files_in(machine.work) == installed
    assert not any(b"not-a-real-key" in content or b"{selfmodel}" in content for content, _ in installed.values())
    assert machine.survey()["skill:selfmodel"]["available"]


def test_the_installed_hook_runs_even_though_the_client_is_not_on_path(machine, settings):
    machine.selfmodel("install", "claude-code")
    hooks = json.loads(settings.read_text())["hooks"]
    assert list(hooks) == EVENTS
    command = hooks["SessionStart"][0]["hooks"][0]["command"]
    done = subprocess.run(command, shell=True, input=machine.event("SessionStart"), capture_output=True, text=True)
    assert "capabilities.md" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_other_settings_and_hooks_are_kept(machine, settings, encoding):
    theirs = {"hooks": [{"type": "command", "command": "echo café"}]}
    before = {"model": "m-1", "hooks": {"SessionStart": [theirs], "Stop": [theirs]}}
    settings.write_bytes(json.dumps(before, ensure_ascii=False).encode(encoding))
    machine.selfmodel("install", "claude-code")
    after = json.loads(settings.read_text())
    assert (after["model"], after["hooks"]["Stop"], after["hooks"]["SessionStart"][0]) == ("m-1", [theirs], theirs)
    assert len(after["hooks"]["SessionStart"]) == 2


def test_a_hook_whose_client_moved_is_fixed_and_one_that_was_customised_is_kept(machine, settings):
    machine.program("selfmodel")
    commands = {"SessionStart": "'/old place/selfmodel' hook", "UserPromptSubmit": "SELFMODEL_HOST=ci selfmodel hook"}
    settings.write_text(json.dumps({"hooks": {name: [{"hooks": [{"command": c}]}] for name, c in commands.items()}}))
    machine.selfmodel("install", "claude-code")
    groups = [group for each in json.loads(settings.read_text())["hooks"].values() for group in each]
    assert [group["hooks"][0]["command"] for group in groups] == [
        "selfmodel hook",
        "SELFMODEL_HOST=ci selfmodel hook",
        "selfmodel hook",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [('{\n"a": 1,,}', "line 2"), ("[]", "a JSON object"), ('{"hooks": {"SessionStart": {}}}', "must be a list")],
)
def test_settings_that_cannot_be_read_stop_the_whole_install(machine, settings, text, message):
    settings.write_text(text)
    before = files_in(machine.work)
    result = machine.selfmodel("install", "claude-code")
    assert (result.status, files_in(machine.work)) == (2, before)
    assert message in result.err


def test_a_dry_run_shows_the_change_but_no_secret_and_writes_nothing(machine, settings):
    settings.write_text('{"env": {"SOME_TOKEN": "violet-harbour"}}')
    before = files_in(machine.work)
    shown = machine.selfmodel("install", "claude-code", "--dry-run").out
    assert '+    "UserPromptSubmit": [' in shown
    assert "+name: selfmodel" in shown
    assert "violet-harbour" not in shown
    assert files_in(machine.work) == before


def test_openclaw_gets_a_section_after_the_workspaces_own_rules(machine):
    (machine.work / "AGENTS.md").write_text("# Rules\n")
    machine.selfmodel("install", "openclaw")
    assert (
        (machine.work / "AGENTS.md").read_text().startswith("# Rules\n\n<!-- selfmodel-guide:start -->\n## Selfmodel")
    )


def test_for_the_user_it_goes_into_each_agents_home(machine):
    machine.selfmodel("install", "claude-code", "--user")
    machine.selfmodel("install", "openclaw", "--user")
    assert files_in(machine.work) == {}
    assert {str(path.relative_to(machine.home)) for path in files_in(machine.home)} == {
        ".claude/settings.json",
        ".claude/skills/selfmodel/SKILL.md",
        ".openclaw/workspace/AGENTS.md",
        ".openclaw/workspace/skills/selfmodel/SKILL.md",
    }


def test_a_skill_that_the_user_made_their_own_is_kept(machine):
    skill = machine.skill("selfmodel", "description: My own wording")
    machine.selfmodel("install", "openclaw")
    assert "My own wording" in skill.read_text()
