import re
import shutil

import pytest

from tests.client.cast import HOST


def test_a_survey_reaches_the_server_and_the_next_prints_only_what_changed(machine, agent):
    git = machine.program("git")
    machine.program("jq")
    machine.skill("pdf")
    first = machine.selfmodel("survey", "--tool", "Bash")
    assert first == (0, "New: binary:git 1.0, binary:jq 1.0, skill:pdf, tool:Bash\nAlready current: nodes\n", "")
    assert machine.selfmodel("survey").out == "Already current: skills, tools, nodes, binaries\n"

    git.unlink()
    machine.program("jq", "echo 2.0")
    machine.write_gaps("- send a fax | no modem\n")
    assert machine.selfmodel("survey").out.splitlines() == [
        "Changed: binary:jq 2.0",
        "Gone: binary:git",
        "New gaps: send a fax (no modem)",
        "Already current: skills, tools, nodes",
    ]
    assert (agent.names("binaries"), agent.names("tools")) == (["jq"], ["Bash"])
    assert not agent.inventory()["stale"]


def test_capabilities_md_is_the_same_with_or_without_the_server(machine, agent):
    def undated(text):
        return re.sub(r"last_updated: \S+|\d{4}-\d\d-\d\d", "", text)

    machine.program("git")
    machine.skill("pdf", "description: Reads\nproduces: text\nmetadata: {openclaw: {requires: {bins: [qpdf]}}}")
    machine.write_gaps("- send a fax | no modem | or line\n")
    machine.survey("--tool", "Bash", "--session", "one")
    online = (machine.state / "capabilities.md").read_text()
    assert online == agent.server.call(f"/v1/inventory.md?host={HOST}", key=agent.key).text
    with agent.cut_off():
        machine.survey("--session", "one")
    assert undated((machine.state / "capabilities.md").read_text()) == undated(online)


def test_tools_named_while_the_server_was_unreachable_reach_it_later(machine, agent):
    with agent.cut_off():
        result = machine.selfmodel("survey", "--tool", "Bash")
        machine.survey()
    assert result.status == 0
    assert "New: tool:Bash" in result.out
    assert "on this host only" in result.err
    assert machine.selfmodel("can", "tool:Bash").status == 0
    assert agent.names("tools") == ["Bash"]


def test_each_session_keeps_its_own_tools(machine, agent):
    machine.survey("--session", "one", "--tool", "Bash")
    machine.survey("--session", "two", "--tool", "Read")
    assert [machine.selfmodel("can", "--session", name, "tool:Bash").status for name in ("one", "two")] == [0, 1]
    with agent.cut_off():
        assert [machine.selfmodel("can", "--session", name, "tool:Read").status for name in ("two", "one")] == [0, 1]


def test_text_from_the_host_is_cleaned_masked_and_shortened_rather_than_refused(machine, agent):
    machine.setenv("DEPLOY_TOKEN", "violet-harbour")
    machine.program("gh", 'printf "\\033[31mbad login $DEPLOY_TOKEN" >&2; exit 1')
    machine.skill("long", f'name: {"n" * 300}\ndescription: "one\\n# two \\e[2J"')
    assert "\x1b" not in machine.selfmodel("survey").out
    inventory = agent.inventory()
    assert inventory["binaries"][0]["detail"] == "it exits with status 1: bad login [masked]"
    assert inventory["skills"][0]["description"] == "one # two"


def test_what_another_host_lists_is_looked_up_here_but_neither_run_nor_called_new(machine, agent):
    machine.program("kubectl", f"echo > {machine.work}/ran")
    machine.survey()
    names = ["kubectl", "helm", str(machine.bin / "kubectl")]
    agent.call("inventory/snapshots", {"host": "other", "binaries": [{"name": name} for name in names]})
    assert machine.selfmodel("survey").out.startswith("Listed for the first time: binary:kubectl\n")
    inventory = agent.inventory()
    assert (agent.names("binaries"), inventory["lastChange"]["added"]) == (["kubectl"], [])
    assert "helm" in inventory["lookedFor"]
    assert not (machine.work / "ran").exists()


def test_hundreds_of_skills_are_counted_and_can_be_searched(machine, agent):
    for number in range(200):
        machine.skill(f"skill-{number}", f"description: Does job{number}x")
    machine.program("git")
    printed, file = machine.selfmodel("survey").out, (machine.state / "capabilities.md").read_text()
    assert printed.startswith("New: binary:git 1.0, 200 skills\n")
    assert all(len(text) < 500 and "selfmodel search" in text for text in (printed, file))
    assert machine.selfmodel("search", "job17x").out == "- skill:skill-17: Does job17x\n"


@pytest.mark.parametrize("offline_first", [False, True])
def test_a_binary_that_is_lost_with_the_clients_folder_is_removed(machine, agent, offline_first):
    sox = machine.program("sox")
    machine.selfmodel("can", "sox")
    sox.unlink()
    shutil.rmtree(machine.state)
    if offline_first:
        with agent.cut_off():
            machine.survey()
    assert "Gone: binary:sox" in machine.selfmodel("survey").out
    assert agent.inventory()["lastChange"]["removed"] == ["binary:sox"]


def test_a_binary_that_is_lost_with_the_skill_that_required_it_is_removed(machine, agent):
    files = machine.program("sox"), machine.skill("audio", "metadata: {openclaw: {requires: {bins: [sox]}}}")
    machine.survey()
    for file in files:
        file.unlink()
    assert "Gone: binary:sox, skill:audio" in machine.selfmodel("survey").out
