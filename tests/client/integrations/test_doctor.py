import json

import pytest
from selfmodel_client import Client


def test_with_every_link_working_it_names_each_and_records_nothing(machine, agent):
    machine.selfmodel("install", "claude-code", "--user")
    result = machine.selfmodel("doctor")
    links = ["address", "proxy", "certificate", "key", "clock", "queue", "hooks", "permissions"]
    assert [line.split()[:2] for line in result.out.splitlines()] == [["ok", link] for link in links]
    assert (result.status, agent.samples()) == (0, [])


def test_a_server_that_is_down_is_named_with_the_reports_that_wait_for_it(machine, agent):
    with agent.cut_off():
        Client().record("database", True)
        assert machine.broken_links().keys() == {"address", "queue"}
    assert (machine.broken_links(), len(agent.samples())) == ({}, 1)


@pytest.mark.parametrize(
    ("variable", "value", "link"),
    [("SELFMODEL_URL", "", "address"), ("SELFMODEL_KEY", "", "key"), ("SELFMODEL_KEY", "revoked", "key")],
)
def test_a_wrong_setting_is_named(machine, agent, variable, value, link):
    machine.setenv(variable, value)
    assert {name: variable in advice for name, advice in machine.broken_links().items()} == {link: True}


def test_a_wrong_clock_a_refused_report_and_a_folder_that_cannot_be_written_are_named(machine, agent, clock):
    clock.set(hours=-1)
    for success in (True, False):
        Client().record("database", success, id="twice")
    broken = machine.broken_links()
    assert "60 minutes behind" in broken["clock"]
    assert "1 refused report" in broken["queue"]
    machine.setenv("SELFMODEL_DIR", str(machine.program("a-file")))
    assert "SELFMODEL_DIR" in machine.broken_links()["queue"]


@pytest.mark.parametrize(
    ("change", "link", "advice"),
    [
        (lambda settings: settings.pop("hooks"), "hooks", "selfmodel install claude-code --user"),
        (lambda settings: settings.pop("permissions"), "hooks", "selfmodel install claude-code --user"),
        (lambda settings: settings.update(disableAllHooks=True), "permissions", "disableAllHooks"),
        (lambda settings: settings["permissions"].update(ask=["Bash"]), "permissions", "outranks ours"),
    ],
)
def test_an_install_that_was_undone_or_overruled_is_named(machine, agent, change, link, advice):
    machine.selfmodel("install", "claude-code", "--user")
    path = machine.home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    change(settings)
    path.write_text(json.dumps(settings))
    assert advice in machine.broken_links()[link]


@pytest.mark.parametrize(
    ("target", "name", "old", "new"),
    [
        ("gemini", ".gemini/settings.json", "{", '{"hooksConfig": {"disabled": ["selfmodel hook gemini"]},'),
        ("codex", ".codex/config.toml", "args =", "enabled = false\nargs ="),
        ("openclaw", ".openclaw/openclaw.json", "{", '{"tools": {"exec": {"mode": "allowlist"}},'),
    ],
)
def test_a_setting_of_another_agent_that_is_in_the_way_is_named(machine, agent, target, name, old, new):
    machine.selfmodel("install", target, "--user")
    path = machine.home / name
    path.write_text(path.read_text().replace(old, new, 1))
    assert str(path) in machine.broken_links()["permissions"]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"tools": {"allowed": ["run_shell_command(selfmodel can)"]}}, "`selfmodel install gemini` to remove them"),
        ({"policyPaths": ["~/policies"]}, ".gemini/policies to that list"),
    ],
)
def test_a_gemini_project_that_spoils_a_whole_install_for_the_user_is_named(machine, agent, settings, advice):
    machine.selfmodel("install", "gemini", "--user")
    (machine.work / ".gemini").mkdir()
    (machine.work / ".gemini/settings.json").write_text(json.dumps(settings))
    assert advice in machine.broken_links()["permissions"]


def test_only_the_folder_itself_gives_trust_and_an_agent_that_is_not_connected_does_not_count(machine, agent):
    machine.selfmodel("install", "claude-code")
    (machine.home / ".openclaw").mkdir()
    (machine.home / ".openclaw/openclaw.json").write_text("{{")
    for folder, broken in ((machine.work.parent, {"permissions"}), (machine.work, set())):
        trust = {"projects": {str(folder): {"hasTrustDialogAccepted": True}}}
        (machine.home / ".claude.json").write_text(json.dumps(trust))
        assert machine.broken_links().keys() == broken
