import json
import re
import subprocess
import tomllib

import pytest
from selfmodel_client.integrations.edits import HARMLESS_COMMANDS
from selfmodel_client.settings import PROGRAMS

EVENTS = [
    "SessionStart",
    "UserPromptSubmit",
    "SubagentStart",
    "Stop",
    "SessionEnd",
    "PostToolUseFailure",
    "PostToolUse",
]


@pytest.fixture
def settings(machine):
    (machine.work / ".claude").mkdir()
    return machine.work / ".claude/settings.json"


def files_in(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("target", PROGRAMS)
def test_it_adds_a_working_skill_and_no_key_and_a_second_time_changes_nothing(machine, target):
    assert machine.selfmodel("install", target).status == 0
    installed = files_in(machine.work) | files_in(machine.home)
    assert machine.selfmodel("install", target).out == "Already installed; nothing to change.\n"
    assert files_in(machine.work) | files_in(machine.home) == installed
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
    before = {"model": "m-1", "hooks": {"SessionStart": [theirs], "PreCompact": [theirs]}}
    settings.write_bytes(json.dumps(before, ensure_ascii=False).encode(encoding))
    machine.selfmodel("install", "claude-code")
    after = json.loads(settings.read_text())
    assert (after["model"], after["hooks"]["PreCompact"], after["hooks"]["SessionStart"][0]) == (
        "m-1",
        [theirs],
        theirs,
    )
    assert len(after["hooks"]["SessionStart"]) == 2


def test_a_file_with_one_broken_byte_is_refused_and_not_garbled(machine, settings):
    damaged = '{"model": "café – naïve", "outputStyle": "'.encode() + b'\xe9"}'
    settings.write_bytes(damaged)
    assert "save it as UTF-8" in machine.selfmodel("install", "claude-code").err
    assert settings.read_bytes() == damaged


def test_a_hook_whose_client_moved_is_fixed_and_one_that_was_customised_is_kept(machine, settings):
    machine.program("selfmodel")
    commands = {"SessionStart": "'/old place/selfmodel' hook", "UserPromptSubmit": "SELFMODEL_HOST=ci selfmodel hook"}
    settings.write_text(json.dumps({"hooks": {name: [{"hooks": [{"command": c}]}] for name, c in commands.items()}}))
    machine.selfmodel("install", "claude-code")
    groups = [group for each in json.loads(settings.read_text())["hooks"].values() for group in each]
    assert [group["hooks"][0]["command"] for group in groups[:3]] == [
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


def test_openclaw_is_left_to_write_its_own_rules_and_loses_only_what_release_1_put_in_them(machine):
    rules = machine.work / "AGENTS.md"
    machine.selfmodel("install", "openclaw")
    assert not rules.exists()
    sections = [f"\n<!-- {name}:start -->\nOld\n<!-- {name}:end -->\n" for name in ("selfmodel-guide", "selfmodel")]
    rules.write_text("".join(["# Rules\n", *sections, "Be kind.\n"]))
    machine.selfmodel("install", "openclaw")
    assert rules.read_text() == "# Rules\nBe kind.\n"


def test_openclaws_skill_moves_out_of_the_workspace(machine):
    machine.skill("selfmodel", "description: Written by `selfmodel install`")
    machine.selfmodel("install", "openclaw")
    assert files_in(machine.work) == {}
    assert (machine.home / ".openclaw/skills/selfmodel/SKILL.md").exists()


def test_for_the_user_it_goes_into_each_agents_home(machine):
    machine.selfmodel("install", "claude-code", "--user")
    machine.selfmodel("install", "openclaw", "--user")
    assert files_in(machine.work) == {}
    assert {str(path.relative_to(machine.home)) for path in files_in(machine.home)} == {
        ".claude/settings.json",
        ".claude/skills/selfmodel/SKILL.md",
        ".openclaw/openclaw.json",
        *(f".openclaw/selfmodel-plugin/{name}" for name in ("index.js", "package.json", "openclaw.plugin.json")),
        ".openclaw/skills/selfmodel/SKILL.md",
    }


def test_a_skill_that_the_user_made_their_own_is_kept(machine):
    skill = machine.skill("selfmodel", "description: My own wording")
    machine.selfmodel("install", "openclaw")
    assert "My own wording" in skill.read_text()


THEIR_FILES = {
    "claude-code": (".claude/settings.json", '{\r\n\t"permissions": {"allow": ["Bash(ls *)"]},\r\n\t"n": 1.50\r\n}'),
    "gemini": (
        ".gemini/settings.json",
        '// Ours\n{\n  "tools": {\n    "allowed": [\n      "glob" // Safe\n    ]\n  },\n'
        '  "security": {"environmentVariableRedaction": {"allowed": ["SELFMODEL_URL"]}}\n}\n',
    ),
    "openclaw": (
        ".openclaw/openclaw.json",
        "{\n  // Mine\n  plugins: {allow: ['voice',], entries: {voice: {}},},\n}\n",
    ),
    "codex": (".codex/config.toml", '# Mine\nmodel = "m-1"\n\n[mcp_servers.docs]  # Slow\ncommand = "docs"\n'),
}


def contents(machine):
    return {path: path.is_file() and path.read_bytes() for path in machine.home.parent.rglob("*")}


@pytest.mark.parametrize("scope", [[], ["--user"]], ids=["project", "user"])
@pytest.mark.parametrize("target", PROGRAMS)
def test_uninstall_puts_back_every_byte(machine, target, scope):
    name, text = THEIR_FILES[target]
    for has_files in (False, True):
        for folder in (machine.home, machine.work) if has_files else ():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(text.encode())
        before = contents(machine)
        assert machine.selfmodel("install", target, *scope).status == 0
        assert contents(machine) != before
        assert machine.selfmodel("uninstall", target, *scope).status == 0
        assert contents(machine) == before
    assert machine.selfmodel("uninstall", target, *scope).out.startswith("Not installed")


def test_uninstall_keeps_what_was_added_since(machine, settings):
    machine.selfmodel("install", "claude-code")
    later, theirs = json.loads(settings.read_text()), {"type": "command", "command": "say done"}
    later["hooks"]["Stop"][0]["hooks"].append(theirs)
    later["permissions"]["allow"].insert(2, "Bash(selfmodel flush)")
    settings.write_text(json.dumps(later))
    machine.selfmodel("uninstall", "claude-code")
    kept = {"hooks": {"Stop": [{"hooks": [theirs]}]}, "permissions": {"allow": ["Bash(selfmodel flush)"]}}
    assert json.loads(settings.read_text()) == kept


def test_codex_keeps_the_trust_that_it_wrote_after_our_server(machine):
    machine.selfmodel("install", "codex", "--user")
    path = machine.home / ".codex/config.toml"
    assert "SELFMODEL_KEY" in tomllib.loads(path.read_text())["mcp_servers"]["selfmodel"]["env_vars"]
    path.write_text(path.read_text() + '\n[projects."/work"]\ntrust_level = "trusted"\n')
    machine.selfmodel("uninstall", "codex", "--user")
    assert tomllib.loads(path.read_text()) == {"projects": {"/work": {"trust_level": "trusted"}}}


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers.docs.command = "docs"\nsandbox_mode = "read-only"\nmcp_servers.docs.args = ["-v"]',
        '[mcp_servers.docs]\r\ncommand = "docs"\r\n\r\n# Mine\r\n[tui]\r\nanimations = false\r\n\r\n',
        '[mcp_servers.docs]\ncommand = "docs"\n[[skills.config]]\npath = "a"\n[tui]\n[[skills.config]]\npath = "b"\n',
        '[mcp_servers.selfmodel]\ncommand = "selfmodel"\nenv.SELFMODEL_KEY = "their-own"\n',
    ],
)
def test_codexs_settings_mean_what_they_did_however_they_are_written(machine, text):
    path = machine.work / ".codex/config.toml"
    path.parent.mkdir()
    path.write_bytes(text.encode())
    machine.selfmodel("install", "codex")
    before, after = tomllib.loads(text), tomllib.loads(path.read_text())
    assert after.pop("mcp_optional_startup_grace_ms") == 10_000
    before["mcp_servers"].setdefault("selfmodel", after["mcp_servers"]["selfmodel"])
    assert after == before
    machine.selfmodel("uninstall", "codex")
    assert path.read_bytes() == text.encode()


CODEX_AFTER_RELEASE_2 = """mcp_optional_startup_grace_ms = 10000  # For the selfmodel server
model = "m-1"  # Mine

[mcp_servers.selfmodel]
command = "/old place/selfmodel"
args = ["mcp"]
env_vars = ["SELFMODEL_URL", "SELFMODEL_KEY", "SELFMODEL_HOST", "SELFMODEL_DIR", "CODEX_HOME", "SSL_CERT_FILE", \
"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"]

# Added since
[tui]
animations = false
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("between_names", [" ", "\n  "], ids=["as written", "reformatted"])
@pytest.mark.parametrize("installs_again", [False, True])
def test_uninstall_gives_back_a_codex_file_that_release_2_edited(machine, newline, between_names, installs_again):
    path = machine.work / ".codex/config.toml"
    path.parent.mkdir()
    path.write_text(CODEX_AFTER_RELEASE_2.replace('", "', f'",{between_names}"'), newline=newline)
    if installs_again:
        machine.selfmodel("install", "codex")
        assert "old place" not in tomllib.loads(path.read_text())["mcp_servers"]["selfmodel"]["command"]
    machine.selfmodel("uninstall", "codex")
    theirs = 'model = "m-1"  # Mine\n\n# Added since\n[tui]\nanimations = false\n'
    assert path.read_bytes().decode() == theirs.replace("\n", newline)


def test_a_codex_project_does_not_shorten_the_users_own_wait_for_servers(machine):
    machine.selfmodel("install", "codex")
    (machine.home / ".codex").mkdir()
    (machine.home / ".codex/config.toml").write_text("mcp_optional_startup_grace_ms = 60000\n")
    machine.selfmodel("install", "codex")
    assert tomllib.loads((machine.work / ".codex/config.toml").read_text()).keys() == {"mcp_servers"}


def test_codex_servers_in_one_inline_table_stop_the_install(machine):
    (machine.work / ".codex").mkdir()
    (machine.work / ".codex/config.toml").write_text('mcp_servers = {docs = {command = "docs"}}')
    before = contents(machine)
    assert "[table] of its own" in machine.selfmodel("install", "codex").err
    assert contents(machine) == before


def test_gemini_projects_neither_hide_the_users_lists_nor_depend_on_each_other(machine, monkeypatch):
    users = machine.home / ".gemini/settings.json"
    theirs = '{"security": {"environmentVariableRedaction": {"allowed": ["CI"]}}}'
    users.parent.mkdir()
    users.write_text(theirs)
    for folder in (machine.work, machine.bin):
        monkeypatch.chdir(folder)
        machine.selfmodel("install", "gemini")
    machine.selfmodel("uninstall", "gemini")
    assert json.loads((machine.work / ".gemini/settings.json").read_text()).keys() == {"hooks"}
    [policy] = machine.home.glob(".gemini/policies/*")
    assert tomllib.loads(policy.read_text())["rule"][0]["commandPrefix"][0].endswith("selfmodel can")
    assert users.read_text() == theirs


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_geminis_allowed_tools_lose_our_old_entries_and_keep_the_users(machine, command):
    path = machine.work / ".gemini/settings.json"
    path.parent.mkdir()
    allowed = ["run_shell_command(git)", "run_shell_command(selfmodel can)", "run_shell_command(/old/selfmodel gap)"]
    path.write_text(json.dumps({"tools": {"allowed": allowed}}))
    machine.selfmodel(command, "gemini")
    assert json.loads(path.read_text())["tools"] == {"allowed": ["run_shell_command(git)"]}


def test_a_command_that_is_allowed_with_any_options_has_none_that_runs_or_writes(machine, capsys):
    harmless = {"--task", "--run", "--label", "--url", "--voided"} | {
        "--help",
        "--session",
        "--ok",
        "--fail",
        "--note",
        "--model",
        "--missing",
        "--id",
        "--amend",
        "--seconds",
        "--tokens",
        "--cost",
    }
    for name in HARMLESS_COMMANDS:
        with pytest.raises(SystemExit):
            machine.selfmodel(name, "--help")
        assert {"--help"} <= set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) <= harmless
