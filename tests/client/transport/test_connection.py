import pytest
from selfmodel_client import Client, Delivery
from selfmodel_client.transport import connection

COMMANDS = [["survey"], ["can", "git"], ["gap", "fax", "no modem"], ["record", "db", "--ok"], ["context"], ["domains"]]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_wrong_key_gets_a_one_line_explanation(machine, agent, command):
    machine.setenv("SELFMODEL_KEY", "revoked-long-ago")
    result = machine.selfmodel(*command)
    [line] = result.err.splitlines()
    assert result.status == (3 if command[0] == "can" else 1)
    assert "check SELFMODEL_KEY" in line
    assert "revoked-long-ago" not in line


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        *[("SELFMODEL_URL", url) for url in ("", "nowhere:8000", "ftp://x", "http://x:port", "http://[", "http://a b")],
        *[("SELFMODEL_KEY", key) for key in ("", "“quoted”", "one\nX-Header: two")],
    ],
)
def test_a_setting_that_cannot_work_is_named_and_the_report_is_kept(machine, variable, value):
    machine.setenv(variable, value)
    result = machine.selfmodel("record", "database", "--ok")
    [line] = result.err.splitlines()
    assert (result.status, len(machine.queue())) == (1, 1)
    assert variable in line


@pytest.mark.parametrize("ending", ["/", "/v1", "/api/v1/"])
def test_the_url_may_end_in_the_apis_own_prefix(agent, ending):
    assert Client(agent.server.url + ending, f" {agent.key}\n").record("database", True) is Delivery.SENT


@pytest.mark.parametrize(
    "reply", [(200, "<html>Sign in</html>"), (200, '{"ok": true}'), (302, ""), (400, "<h1>Bad</h1>"), (404, "no")]
)
def test_another_sites_answer_is_neither_a_receipt_nor_a_refusal(machine, faulty, reply):
    faulty.reply = lambda body: reply
    result = machine.selfmodel("record", "database", "--ok")
    assert (result.status, len(machine.queue())) == (1, 1)
    assert "does not answer as Selfmodel" in result.err


@pytest.mark.parametrize("status", [429, 502, 503])
def test_a_busy_server_means_queue_and_carry_on(machine, faulty, status):
    faulty.reply = lambda body: (status, "later")
    assert machine.selfmodel("record", "database", "--ok").status == 0
    assert len(machine.queue()) == 1


def test_a_server_that_hangs_is_waited_for_once(machine, faulty, monkeypatch):
    monkeypatch.setattr(connection, "TIME_LIMIT", 0.5)
    faulty.reply = lambda body: None
    machine.program("git")
    client = Client()
    assert client.record("database", True) is Delivery.QUEUED
    assert client.can("git")
    assert client.context() == ""
    assert len(faulty.requests) == 1

    faulty.reply = lambda body: (200, '{"sampleId": 1}')
    assert client.flush() == 0
