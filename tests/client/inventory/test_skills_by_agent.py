"""The rules of each agent's folders. tests/agents holds them to the real programs."""

import json

import pytest

YES, NO, CANNOT_TELL = 0, 1, 3


def answers(machine, *names):
    return [machine.selfmodel("can", f"skill:{name}").status for name in names]


@pytest.fixture
def claude_skills(machine, agent):
    machine.setenv("CLAUDECODE", "1")
    return machine.work / ".claude/skills"


def test_claude_code_has_what_it_loads_and_may_have_more(machine, agent, claude_skills):
    needs_more = "name: Other\nmetadata: {openclaw: {requires: {bins: [nosuch]}}}"
    machine.skill("own", needs_more, root=claude_skills)
    (claude_skills / "linked").symlink_to(machine.skill("linked", root=machine.work / ".agents/skills").parent)
    (machine.work / ".claude/commands/release").mkdir(parents=True)
    (machine.work / ".claude/commands/release/notes.md").write_text("Write the notes.")
    machine.skill("sometimes", "paths: ['*.py']", root=claude_skills)
    machine.skill("simplify")
    assert answers(machine, "own", "Other", "linked", "release:notes") == [YES] * 4
    assert answers(machine, "bundled", "plugin:pdf", "sometimes", "simplify") == [CANNOT_TELL] * 4
    assert agent.gaps() == {}


def test_claude_code_lacks_what_it_would_not_load(machine, claude_skills):
    machine.skill("elsewhere")
    machine.skill("group/nested", root=claude_skills)
    machine.skill("manual", "disable-model-invocation: yes", root=claude_skills)
    machine.skill("off", root=claude_skills)
    assert answers(machine, "off") == [YES]
    (machine.work / ".claude/settings.local.json").write_text('{"skillOverrides": {"off": "off"}}')
    assert answers(machine, "off", "elsewhere", "nested", "manual") == [NO] * 4
    assert "Claude Code does not read" in machine.selfmodel("can", "skill:elsewhere").out


def test_a_programs_own_list_outranks_its_folders_until_it_gives_none(machine, agent):
    machine.setenv("OPENCLAW_SHELL", "exec")
    listed = [
        {"name": "bundled", "eligible": True},
        {"name": "pdf", "eligible": False, "disabled": True},
        {"name": "needy", "eligible": False, "missing": {"bins": ["op"]}},
    ]
    machine.program("openclaw", f"echo '{json.dumps({'skills': listed, 'nodes': []})}'")
    machine.skill("pdf")
    machine.skill("skipped")
    assert answers(machine, "bundled", "pdf", "needy", "skipped", "unheard-of") == [YES, NO, NO, NO, NO]
    assert "needs op" in machine.selfmodel("can", "skill:needy").out

    machine.program("openclaw", "exit 1")
    machine.skill("new")
    assert answers(machine, "new", "bundled") == [YES, CANNOT_TELL]


def test_a_skill_goes_by_its_folders_name_too_and_a_clash_is_reported(machine, agent):
    machine.skill("excel-xlsx", "name: Excel / XLSX\ndescription: Sheets")
    machine.skill("notion", "name: notion\ndescription: The real one")
    machine.skill("a-notion", "name: notion\ndescription: A namesake")
    assert "Skills that share a name: notion (" in machine.selfmodel("survey").out
    assert machine.survey()["skill:notion"]["description"] == "The real one"
    assert answers(machine, "excel-xlsx", "Excel / XLSX", "a-notion") == [YES] * 3
    machine.selfmodel("gap", "skill:excel-xlsx", "corrupts formulas")
    assert answers(machine, "excel-xlsx", "Excel / XLSX") == [NO] * 2
    assert machine.selfmodel("resolve", "skill:excel-xlsx").status == 0


def test_a_deliberate_gap_outlasts_a_session_in_another_project(machine, agent):
    machine.skill("deploy", root=machine.work / ".claude/skills")
    machine.hook("SessionStart", session_id="first")
    machine.selfmodel("gap", "skill:deploy", "broken")
    machine.hook("SessionStart", session_id="elsewhere", cwd=str(machine.bin))
    machine.hook("SessionStart", session_id="back")
    assert machine.selfmodel("can", "--session", "back", "skill:deploy").out.startswith(
        "no\nskill:deploy: open gap: broken\n"
    )
