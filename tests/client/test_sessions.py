import pytest
from selfmodel_client import Client, sessions


@pytest.mark.parametrize("variable", ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "SELFMODEL_OPENCLAW_SESSION"])
def test_a_command_joins_the_session_of_its_agent_and_a_program_does_not(machine, variable):
    machine.setenv(variable, "exported")
    machine.selfmodel("record", "database", "--ok")
    machine.selfmodel("record", "database", "--ok", "--session", "given")
    Client().record("database", True)
    assert [each.get("sessionId") for each in machine.queue()] == ["exported", "given", None]


def test_where_the_agent_exports_no_session_the_hooks_note_gives_it(machine):
    machine.hook("SessionStart", "gemini", session_id="noted")
    assert (sessions.session_of_shell(), sessions.session_of_mcp_server()) == (("", ""), ("gemini", "noted"))
    machine.setenv("GEMINI_CLI", "1")
    assert sessions.session_of_shell() == ("gemini", "noted")


def test_an_agent_that_another_has_started_is_not_taken_for_it(machine):
    machine.setenv("CLAUDE_CODE_SESSION_ID", "outer")
    machine.setenv("CODEX_THREAD_ID", "inner")
    assert sessions.session_of_shell() == ("", "")
    machine.hook("SessionStart", "codex", session_id="inner")
    assert sessions.session_of_shell() == ("codex", "inner")
