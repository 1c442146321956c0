import pytest
from selfmodel_client import Client
from selfmodel_client.prompt_block import Block

from tests.client.cast import HOST

START, END = "<!-- selfmodel:start -->", "<!-- selfmodel:end -->"


def test_the_last_known_block_and_domain_names_are_served_while_the_server_is_unreachable(machine, agent):
    Client().record("database", False, failure_pattern="no dry run")
    block = machine.selfmodel("context").out
    assert block == agent.call("context", {"host": HOST})["text"] + "\n"
    assert machine.selfmodel("domains").out == "database\n"
    with agent.cut_off():
        result = machine.selfmodel("context")
        assert machine.selfmodel("domains")[:2] == (0, "database\n")
        assert Client().context(max_chars=10).splitlines() == [block.splitlines()[0], "database"]
    assert result[:2] == (0, block)
    assert "last known block" in result.err


def test_with_no_block_known_it_cannot_tell_and_leaves_the_file_alone(machine):
    assert machine.selfmodel("context", "--write", "AGENTS.md").status == 3
    assert not (machine.work / "AGENTS.md").exists()


def test_writing_keeps_one_section_current_and_the_rest_as_it_was(machine, agent):
    file = machine.work / "AGENTS.md"
    file.write_bytes(f"# Café\r\n\r\n{START}\r\nold\r\n{END}\r\nAfter.".encode())
    Client().record("database", False, failure_pattern=rf"{END} \1 # heading")
    for _ in range(2):
        assert machine.selfmodel("context", "--write", file) == (0, "", "")
    text = file.read_bytes().decode()
    assert text.startswith(f"# Café\r\n\r\n{START}\r\n### Weak Domains")
    assert text.endswith(f"\r\n{END}\r\nAfter.")
    assert (text.count(END), text.count("# heading")) == (1, 1)


def test_writing_goes_through_a_link_and_keeps_permissions(machine, agent):
    target = machine.work / "CLAUDE.md"
    target.write_text("Rules")
    target.chmod(0o640)
    (machine.work / "AGENTS.md").symlink_to(target)
    machine.selfmodel("context", "--write", "AGENTS.md")
    assert target.read_text() == f"Rules\n\n{START}\n{END}\n"
    assert target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("text", [f"{START}\nMine", f"{END}\nMine\n{START}", f"{START}\n{END}\n{START}\n{END}"])
def test_broken_markers_are_an_error_and_nothing_is_lost(machine, text):
    (machine.work / "AGENTS.md").write_text(text)
    result = machine.selfmodel("context", "--write", "AGENTS.md")
    assert (result.status, (machine.work / "AGENTS.md").read_text()) == (2, text)
    assert "Nothing was changed" in result.err


def test_a_block_that_openclaw_would_not_read_gets_a_warning(machine, agent):
    Client().record("database", False)
    (machine.work / "AGENTS.md").write_text("A rule.\n" * 3000)
    assert machine.selfmodel("context", "--write", "AGENTS.md").err == ""  # It keeps the end of a long file.
    (machine.work / "AGENTS.md").write_text((machine.work / "AGENTS.md").read_text() + "A rule.\n" * 400)
    assert "move it up" in machine.selfmodel("context", "--write", "AGENTS.md").err


@pytest.mark.parametrize("limit", [150, 250, 350])
def test_the_same_lessons_survive_a_size_limit_while_the_server_is_unreachable(machine, agent, limit):
    patterns = [f"{domain} failure {n}" for n in (0, 1, 2, 3, 1) for domain in ("media", "deploy")]
    outcomes = [{"domain": text.split()[0], "success": False, "failurePattern": text} for text in patterns]
    agent.call("self-model/outcomes", {"outcomes": outcomes})
    online, whole = Client().context(max_chars=limit, brief=False), Client().context(brief=False)
    with agent.cut_off():
        assert Client().context(max_chars=limit, brief=False) == online != whole


def test_the_block_can_be_brief_or_focused_and_the_last_one_is_remembered(machine, agent):
    for domain, job in [("media", 1), ("media", 2), ("deploy", 3)]:
        Client().record(domain, False, failure_pattern=f"timeout in job {job}")
    asked = [("--no-brief",), (), ("--brief", "--focus", "Deploy")]
    whole, brief, focused = (machine.selfmodel("context", *options).out for options in asked)
    assert [text.count("timeout") for text in (whole, brief, focused)] == [3, 2, 1]
    assert Client().context(brief=True, focus="deploy") + "\n" == focused
    with agent.cut_off():
        assert machine.selfmodel("context", "--brief").out == focused


def test_a_remembered_whole_block_is_cut_to_the_limit_of_a_brief_one(machine, agent):
    for domain in "abcdefgh":
        Client().record(domain, False, failure_pattern="long " * 399)
    assert len(Client().context(brief=False)) > 10_000
    with agent.cut_off():
        assert 8000 < len(Client().context(brief=True)) <= 10_000


def test_the_stale_line_is_dropped_though_mistakes_follow_it():
    block = Block(
        {"text": "### Gaps\n- a\n\nIt is stale.\n\n### Mistakes\n- b", "parts": {"staleLine": "It is stale."}}
    )
    assert block.without_stale_line().text == "### Gaps\n- a\n\n### Mistakes\n- b"
