"""What `selfmodel install` promises, shown with each real program and a scripted model."""

import json
import re

import pytest

from tests.agents.programs import ClaudeCode, Codex, Gemini, OpenClaw, add_to, text_of, write
from tests.agents.scripted_model import Call
from tests.live import wait_until

LESSON = "Known failure: migrated without a dry run"
SUBTASK = "Count the tables."
SKILLS = {
    "plain": "name: plain\ndescription: Does things",
    "excel-xlsx": "name: Excel / XLSX\ndescription: Has a name of its own",
    "x-plain": "name: plain\ndescription: Claims the name of another",
    "group/nested": "name: nested\ndescription: Is two levels down",
    "undescribed": "name: undescribed",
    "for-people": "name: for-people\ndescription: Is hidden from the model\ndisable-model-invocation: true",
    "needy": 'name: needy\ndescription: Needs a binary\nmetadata: {"openclaw": {"requires": {"bins": ["nosuch"]}}}',
}
FOLDERS = ["skills", ".agents/skills", ".claude/skills", ".codex/skills", ".gemini/skills"]


def connect(program, site):
    failure = {"domain": "database", "success": False, "failurePattern": LESSON.partition(": ")[2]}
    site.call("self-model/outcome", failure)
    program.run("selfmodel", "install", program.target)
    program.consent()


def files_of(program):
    paths = [*program.home.rglob("*"), *program.project.rglob("*")]
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_uninstall_puts_things_back_and_doctor_waits_for_the_users_consent(program, site):
    before = files_of(program)
    program.run("selfmodel", "install", program.target)
    program.run("selfmodel", "uninstall", program.target)
    assert files_of(program) == before

    program.run("selfmodel", "install", program.target)
    if program.needs_consent:
        assert re.search(r"BROKEN +permissions .*trust", program.run("selfmodel", "doctor", status=1))
    program.consent()
    assert "skipped" not in program.run("selfmodel", "doctor")


def test_the_model_is_told_and_can_check_record_and_log_unasked(program, site):
    connect(program, site)
    program.allow("nosuchprogram", "sh", "head")
    write(program.project / ".selfmodel.toml", '[outcomes]\ntests = ["sh test*"]\nlint = ["sh lint*"]\n')
    write(program.project / "test.sh", '[ "$1" = fixed ]')
    write(program.project / "lint.sh", "echo error: a line is too long; exit 2")

    requests = program.prompt(
        program.check("git"),
        program.record_failure("deploy", "skipped the smoke test"),
        program.log_gap("fax", "no modem"),
        program.shell("nosuchprogram --version | head -1"),
        *map(program.shell, ["sh test.sh", "sh lint.sh", "sh test.sh fixed"]),
    )

    assert LESSON in text_of(requests[0])
    answers = [len(re.findall(r"^(?:Output: )?yes$", text_of(each), re.MULTILINE)) for each in requests[:2]]
    assert answers[1] > answers[0]
    inventory = site.inventory()
    assert {gap["what"] for gap in inventory["gaps"]} == {"fax", "binary:nosuchprogram"}
    [by_the_model] = site.samples("deploy")
    assert by_the_model["failurePattern"] == "skipped the smoke test"
    surveys = [
        json.loads(path.read_text()) for path in program.home.glob(".selfmodel/servers/*/hosts/*/surveys/*.json")
    ]
    assert {survey["session"] for survey in surveys} == {by_the_model["sessionId"], inventory["sessionId"]}
    assert by_the_model["sessionId"] == inventory["sessionId"]

    automatic = site.samples("tests") + site.samples("lint")
    assert [each["success"] for each in automatic] == [True, False]
    assert "a line is too long" in automatic[1]["failurePattern"]
    assert all(each["model"] and each["sessionId"] == inventory["sessionId"] for each in automatic)

    assert "Known failure: skipped the smoke test" in text_of(program.prompt()[0])


def test_the_block_reaches_a_sub_agent(program, site):
    connect(program, site)

    def of_sub_agent():
        return [text for text in map(text_of, program.model.requests) if SUBTASK in text and "Do the work." not in text]

    with program.running():
        assert LESSON in text_of(program.prompt(*program.delegate(SUBTASK))[0])
        wait_until(of_sub_agent)
    assert LESSON in of_sub_agent()[0]


def test_a_long_block_arrives_whole(program, site):
    connect(program, site)
    lessons = [f"Lesson {number}: {'失敗した理由 ' * 25}end" for number in range(32)]
    failures = [{"domain": f"domain {n}", "success": False, "failurePattern": text} for n, text in enumerate(lessons)]
    site.call("self-model/outcomes", {"outcomes": failures})
    told = text_of(program.prompt()[0])
    assert [lesson for lesson in lessons if lesson not in told] == []


def test_no_skill_gets_a_false_yes_or_a_false_no(program, site):
    for name, frontmatter in SKILLS.items():
        write(program.project / program.skill_folder / name / "SKILL.md", f"---\n{frontmatter}\n---\nSteps.\n")
    for base in (program.project, program.home):
        for folder in FOLDERS:
            name = re.sub(r"\W+", "-", f"{base.name}/{folder}")
            write(base / folder / name / "SKILL.md", f"---\nname: {name}\ndescription: Is in one folder\n---\n")
    write(program.project / ".claude/commands/release/notes.md", "Write the release notes.\n")
    connect(program, site)

    offered = program.skills_in(program.prompt()[0])

    if not isinstance(program, ClaudeCode):  # Which cannot be asked for the skills that are built into it.
        wait_until(lambda: "skills" not in site.inventory()["partial"])
    inventory = site.inventory()
    answers = {}
    for name in offered | {skill["name"] for skill in inventory["skills"]}:
        reply = site.call("check", {"host": inventory["host"], "needs": [f"skill:{name}"], "logGap": False})
        answers[name] = reply["can"] if reply["certain"] else None
    assert {"plain", "selfmodel"} <= {name for name, can in answers.items() if can} <= offered
    assert {name for name, can in answers.items() if can is False} & offered == set()
    assert list(answers.values()).count(False) >= len(FOLDERS)


@pytest.mark.parametrize("program", [OpenClaw], indirect=True, ids=lambda kind: kind.target)
def test_a_plain_shell_has_openclaws_own_answer_on_its_skills(program, site):
    needs = {"tides": "{}", "vault": '{"env": ["VAULT_URL"]}', "irc": '{"config": ["channels.irc"]}'}
    for name, requires in needs.items():
        text = f'---\nname: {name}\ndescription: Works\nmetadata: {{"openclaw": {{"requires": {requires}}}}}\n---\n'
        write(program.home / ".openclaw/skills" / name / "SKILL.md", text)
    entries = {"tides": {"enabled": False}, "vault": {"env": {"VAULT_URL": "x"}}}
    add_to(program.home / ".openclaw/openclaw.json", skills={"entries": entries})
    program.run("selfmodel", "can", "skill:vault", "skill:skill-creator")
    answer = program.run("selfmodel", "can", "skill:tides", "skill:irc", status=1)
    assert answer.count("unavailable") == 2


@pytest.mark.parametrize("program", [ClaudeCode, Gemini], indirect=True, ids=lambda kind: kind.target)
def test_nothing_that_runs_a_program_or_writes_a_file_is_allowed(program, site):
    connect(program, site)
    write(program.bin / "marker", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    commands = ["run tests -- marker", "survey --binary marker", "context --write ran", "uninstall " + program.target]
    program.prompt(*(program.shell(f"selfmodel {command}") for command in commands))
    assert not (program.project / "ran").exists()
    assert "Already installed" in program.run("selfmodel", "install", program.target)


@pytest.mark.parametrize("program", [ClaudeCode], indirect=True, ids=lambda kind: kind.target)
def test_mcp_beside_the_hook_is_the_same_session(program, site):
    connect(program, site)
    write(program.project / ".mcp.json", {"mcpServers": {"selfmodel": {"command": "selfmodel", "args": ["mcp"]}}})
    allowed = {"enabledMcpjsonServers": ["selfmodel"], "permissions": {"allow": ["mcp__selfmodel"]}}
    write(program.project / ".claude/settings.local.json", allowed)
    program.prompt(Call("mcp__selfmodel__record_outcome", {"domain": "deploy", "success": True}))
    assert [each["sessionId"] for each in site.samples("deploy")] == [site.inventory()["sessionId"]]


@pytest.mark.parametrize("program", [ClaudeCode], indirect=True, ids=lambda kind: kind.target)
def test_a_namesake_that_is_not_loaded_gives_no_false_no_for_a_built_in_skill(program, site):
    built_in = program.skills_in(program.prompt()[0])
    for name in built_in:
        write(program.home / ".agents/skills" / name / "SKILL.md", "---\ndescription: Is for another agent\n---\n")
    connect(program, site)
    program.prompt()
    assert len(built_in) > 5
    assert [skill["name"] for skill in site.inventory()["skills"]] == ["selfmodel"]


@pytest.mark.parametrize("program", [ClaudeCode, Codex, Gemini], indirect=True, ids=lambda kind: kind.target)
def test_an_install_for_the_user_works_too(program, site):
    program.run("selfmodel", "install", program.target, "--user")
    program.consent()
    program.prompt(program.record_failure("deploy", "skipped the smoke test"))
    assert [each["sessionId"] for each in site.samples("deploy")] == [site.inventory()["sessionId"]]
    assert "skipped" not in program.run("selfmodel", "doctor")
