from datetime import UTC, datetime, timedelta

import pytest
from selfmodel_client import Client
from selfmodel_client.outcomes import recording
from selfmodel_client.transport import request


@pytest.mark.parametrize("error", [timedelta(days=-2), timedelta(hours=25)], ids=["slow", "fast"])
def test_reports_count_as_of_when_they_happened_whatever_the_hosts_clock_says(machine, agent, monkeypatch, error):
    def set_clock(offset):
        clock = type("Clock", (), {"now": lambda zone: datetime.now(zone) + offset})
        for module in (recording, request):
            monkeypatch.setattr(module, "datetime", clock)

    start = datetime.now(UTC)
    set_clock(error - timedelta(hours=1))
    with agent.cut_off():
        Client().record("database", True)
    set_clock(error)
    Client().record("database", False)

    queued, at_once = agent.samples()
    assert start <= datetime.fromisoformat(queued["occurredAt"]) + timedelta(hours=1) <= datetime.now(UTC)
    assert (at_once["success"], at_once["occurredAt"]) == (False, at_once["receivedAt"])
