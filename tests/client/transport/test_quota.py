"""What the client does with a 429."""

import json
import time

import pytest
from selfmodel_client import Client, Delivery

REFUSAL = json.dumps({"error": "TooMany", "message": "This agent has stored its daily quota."})


@pytest.mark.parametrize(("retry_after", "held_for"), [(60, 60), (80_000, 300)])
def test_reports_stay_queued_and_the_server_is_left_alone_for_a_while(
    machine, faulty, monkeypatch, retry_after, held_for
):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    faulty.reply = lambda body: (429, REFUSAL, {"Retry-After": retry_after})

    for _ in range(3):
        result = machine.selfmodel("record", "database", "--ok")
        assert (result.status, "daily quota. The report is queued." in result.err) == (0, True)
        now += held_for / 3
    assert (len(faulty.requests), len(machine.queue())) == (1, 3)

    now += 1
    faulty.reply = lambda body: (200, '{"recorded": 4}')
    assert Client().record("database", True) is Delivery.SENT
    assert machine.queue() == []


def test_a_flush_that_is_asked_for_tries_at_once_and_ends_the_wait(machine, faulty):
    faulty.reply = lambda body: (429, REFUSAL, {"Retry-After": 60})
    client = Client()
    assert client.record("database", True) is Delivery.QUEUED

    faulty.reply = lambda body: (200, '{"sampleId": 1}')

    assert client.flush() == 0
    assert client.record("database", True) is Delivery.SENT
