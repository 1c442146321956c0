"""What `can` says of skills when no agent program is asking."""

import json

import pytest

from tests.client.inventory.test_skills_by_agent import CANNOT_TELL, NO, YES, answers


@pytest.fixture
def openclaw_home(machine, agent):
    root = machine.home / ".openclaw/workspace/skills"
    for name, requires in {"tides": {}, "vault": {"env": ["VAULT_URL"]}, "irc": {"config": ["channels.irc"]}}.items():
        machine.skill(name, f"description: Works\nmetadata: {json.dumps({'openclaw': {'requires': requires}})}", root)
    machine.skill("plain", root=root)
    entries = "{tides: {enabled: false}, vault: {env: {VAULT_URL: 'x'}}}"
    (machine.home / ".openclaw/openclaw.json").write_text(f"// JSON5\n{{skills: {{entries: {entries}}}}}")


def test_a_skill_that_openclaws_settings_may_overrule_is_not_judged_by_its_folder(machine, agent, openclaw_home):
    assert answers(machine, "tides", "vault", "irc", "plain") == [CANNOT_TELL] * 3 + [YES]
    assert "irc, tides, vault" in machine.selfmodel("survey").err
    assert agent.gaps() == {}
    machine.setenv("OPENCLAW_SHELL", "exec")  # OpenClaw itself gives no list either.
    assert answers(machine, "tides", "vault", "irc", "plain") == [CANNOT_TELL] * 3 + [YES]


def test_openclaw_on_path_is_asked_and_other_folders_still_count(machine, openclaw_home):
    eligible = {"tides": False, "vault": True, "irc": False, "bundled": True, "pdf": False}
    listed = [{"name": name, "eligible": is_so} for name, is_so in eligible.items()]
    machine.program("openclaw", f"echo '{json.dumps({'skills': listed, 'nodes': []})}'")
    machine.skill("pdf", root=machine.home / ".claude/skills")
    machine.skill("local")
    assert answers(machine, "vault", "bundled", "pdf", "local") == [YES] * 4
    assert answers(machine, "tides", "irc", "plain", "unheard-of") == [NO] * 4


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "openclaw"])
def test_a_program_that_gave_no_list_may_have_skills_built_in(machine, agent, name):
    machine.skill("local")
    assert answers(machine, "bundled") == [NO]
    machine.program(name, "exit 1")
    assert answers(machine, "bundled", "local") == [CANNOT_TELL, YES]


@pytest.mark.parametrize(
    ("folder", "file", "settings", "answer"),
    [
        (".claude", "settings.json", '{"skillOverrides": {"pdf": "off"}}', NO),
        (".gemini", "settings.json", '{"skills": {"disabled": ["pdf"]}}', CANNOT_TELL),
        (".codex", "config.toml", '[[skills.config]]\npath = "~/.codex/skills/pdf"\nenabled = false', CANNOT_TELL),
    ],
)
def test_a_skill_that_another_programs_settings_turn_off_gets_no_yes(machine, agent, folder, file, settings, answer):
    for name in ("pdf", "pdf-forms"):
        machine.skill(name, root=machine.home / folder / "skills")
    assert answers(machine, "pdf") == [YES]
    (machine.home / folder / file).write_text(settings)
    assert answers(machine, "pdf", "pdf-forms") == [answer, YES]
