"""Whatever an agent could do before `selfmodel install`, it can do afterwards."""

import re
import shutil

import pytest

from tests.agents.programs import Gemini, OpenClaw, add_to, text_of, write

either_scope = pytest.mark.parametrize("scope", [[], ["--user"]], ids=["project", "user"])
only_gemini = pytest.mark.parametrize("program", [Gemini], indirect=True, ids=["gemini"])


def abilities(program):
    """What the model is offered in one prompt, and the files that its commands and the user's hook leave."""
    done = program.project / "done"
    done.mkdir()
    lines = ["touch done/plain", "ls | sort > done/redirected", "selfmodel can git > done/beside-ours 2>&1"]
    request = program.prompt(*map(program.shell, lines), options=program.unattended)[0]
    files = {path.name for path in done.iterdir()}
    shutil.rmtree(done)
    return files | program.tools_in(request) | program.skills_in(request)


@either_scope
def test_the_shell_the_tools_the_skills_and_the_users_own_hook_work_as_before(program, scope):
    write(program.project / program.skill_folder / "own/SKILL.md", "---\nname: own\ndescription: Is theirs\n---\n")
    program.add_own_hook("touch done/by-hook")
    if not isinstance(program, Gemini):  # Whose mode allows everything already.
        program.allow("selfmodel")
    program.consent()
    before = abilities(program)
    assert before > {"plain", "redirected", "beside-ours", "own"}
    assert "by-hook" in before or isinstance(program, OpenClaw)

    program.run("selfmodel", "install", program.target, *scope)
    program.consent()

    assert before - abilities(program) == set()


@only_gemini
@pytest.mark.parametrize("mode", ["default", "auto_edit", "yolo"])
def test_on_a_terminal_gemini_still_runs_a_safe_command_and_ours_unasked(program, site, mode):
    write(program.project / "a-file-to-list", "")
    program.run("selfmodel", "install", "gemini")
    program.consent()
    script = program.shell("ls"), program.record_failure("deploy", "skipped the smoke test")
    requests = program.converse(*script, options=["--approval-mode", mode])
    assert "Output: a-file-to-list" in text_of(requests[-1])
    assert len(site.samples("deploy")) == 1


@only_gemini
def test_doctor_finds_the_entries_that_deny_geminis_shell_and_installing_again_removes_them(program):
    program.run("selfmodel", "install", "gemini")
    program.consent()
    as_release_2_wrote = [f"run_shell_command(selfmodel {name})" for name in ("can", "record", "gap")]
    add_to(program.project / ".gemini/settings.json", tools={"allowed": as_release_2_wrote})
    touch = program.shell("touch ran")
    assert "denied by policy" in text_of(program.prompt(touch, options=program.unattended)[-1])
    assert re.search(r"BROKEN .*tools\.allowed.*selfmodel install gemini", program.run("selfmodel", "doctor", status=1))

    program.run("selfmodel", "install", "gemini")

    program.prompt(touch, options=program.unattended)
    assert (program.project / "ran").exists()
    program.run("selfmodel", "doctor")


@only_gemini
@pytest.mark.parametrize("mode", ["default", "yolo"])
def test_a_user_who_lists_geminis_commands_gets_ours_too_and_no_others(program, site, mode):
    add_to(program.home / ".gemini/settings.json", tools={"allowed": ["run_shell_command(touch)"]})
    program.run("selfmodel", "install", "gemini")
    program.consent()
    lines = ["touch listed", "mkdir unlisted", "selfmodel can git; mkdir unlisted", "selfmodel can $(mkdir unlisted)"]
    record = program.record_failure("deploy", "skipped the smoke test")
    program.prompt(*map(program.shell, lines), record, options=["--approval-mode", mode])
    assert [path.name for path in program.project.glob("*listed")] == ["listed"]
    assert len(site.samples("deploy")) == 1


@pytest.mark.parametrize("program", [OpenClaw], indirect=True, ids=["openclaw"])
def test_a_new_openclaw_workspace_still_gets_its_first_run(program):
    shutil.rmtree(program.project / ".git")  # OpenClaw takes a repository for a workspace that is set up already.
    program.run("selfmodel", "install", "openclaw")
    request = program.prompt()[0]
    assert (program.project / "BOOTSTRAP.md").exists()
    assert "selfmodel" in program.skills_in(request)
