import pytest
from selfmodel_client import Client, Delivery

from tests.client.cast import HOST


def test_an_outcome_arrives_with_all_its_fields(machine, agent):
    options = ["--note", "line 1\nline 2", "--model", "m-1", "--session", "one", "--missing", "psql", "--id", "job-7"]
    assert machine.selfmodel("record", "database", "--fail", "no dry run", *options).status == 0
    expected = {"domain": "database", "success": False, "failurePattern": "no dry run", "note": "line 1\nline 2"}
    expected |= {"model": "m-1", "sessionId": "one", "host": HOST, "id": "job-7"}
    assert expected.items() <= agent.samples()[0].items()
    assert agent.gaps() == {"binary:psql": 1}
    assert machine.queue() == []


def test_the_text_of_a_result_is_optional(machine, agent):
    machine.selfmodel("record", "ci/cd", "--ok")
    machine.selfmodel("record", "ci/cd", "--fail")
    assert [sample["success"] for sample in agent.samples()] == [True, False]


def test_over_long_or_unprintable_text_is_shortened_rather_than_refused(agent):
    delivery = Client().record("失敗", False, failure_pattern="\0\udcff" + "é " * 9000, note="x " * 50_000 + "the end")
    assert delivery is Delivery.SENT
    [sample] = agent.samples()
    assert (len(sample["failurePattern"]), len(sample["note"])) == (2000, 10_000)
    assert sample["note"].endswith("the end")


@pytest.mark.parametrize(("domain", "message"), [(" ", "must not be blank"), ("d" * 101, "the limit is 100")])
def test_a_bad_domain_is_an_error_even_while_the_server_is_unreachable(machine, domain, message):
    result = machine.selfmodel("record", domain, "--ok")
    assert (result.status, machine.queue()) == (2, [])
    assert message in result.err


def test_success_must_be_a_boolean():
    with pytest.raises(TypeError, match="True or False"):
        Client().record("database", "false")


def test_a_report_is_sent_straight_away_when_the_disk_will_not_take_it(machine, agent, caplog):
    machine.state.write_text("a file where the folder should be")
    assert Client().record("database", False) is Delivery.SENT
    assert Client().gap("fax", "no modem") is Delivery.SENT
    assert "database" in Client().context()
    with agent.cut_off():
        assert Client().record("database", True) is Delivery.LOST
    assert "The report is lost" in caplog.text


def test_record_and_run_say_what_an_outcome_belongs_to(agent, machine):
    flags = [
        "--task=t1",
        "--run=nightly",
        "--label=prompt=v=12",
        "--url=https://me:hunter2@logs.example/1?token=abcdef",
    ]
    machine.selfmodel("record", "database", "--fail", "--voided", *flags)
    machine.selfmodel("run", "database", *flags, "--", machine.program("works"))
    fields = {
        "task": "t1",
        "run": "nightly",
        "labels": {"prompt": "v=12"},
        "url": "https://logs.example/1?token=[masked]",
    }
    assert [(each.items() >= fields.items(), each["voided"]) for each in agent.samples()] == [
        (True, True),
        (True, False),
    ]
