import json
import time
from contextlib import closing
from datetime import datetime, timedelta
from http.client import HTTPConnection

import pytest
from django.utils import timezone

from selfmodel_site.accounts.keys import _live_keys
from tests.api_cast import invalid, outcome, refusal, samples


def send(api, sent_at, *times):
    body = {"outcomes": [outcome(occurredAt=str(at)) for at in times]}
    headers = {"Selfmodel-Sent-At": str(sent_at)}
    return api.client.post("/v1/self-model/outcomes", body, content_type="application/json", headers=headers)


@pytest.mark.parametrize("error", [timedelta(days=-2), timedelta(hours=25), timedelta(days=-20_000)], ids=str)
def test_times_are_moved_by_the_error_of_the_senders_clock(api, error):
    now = timezone.now()
    assert send(api, now + error, now + error - timedelta(hours=3), now + error - timedelta(hours=1)).status_code == 200
    earlier, later = (datetime.fromisoformat(each["occurredAt"]) for each in samples(api))
    assert later - earlier == timedelta(hours=2)
    assert now <= later + timedelta(hours=1) <= timezone.now()


@pytest.mark.parametrize("sent_at", ["yesterday", "2026-13-01T00:00:00Z", "9999-01-01T00:00:00Z", "0001-01-01T00:00Z"])
def test_a_time_of_sending_that_makes_no_sense_is_refused(api, sent_at):
    assert refusal(send(api, sent_at, timezone.now())) == invalid("outcomes.0.occurredAt")


@pytest.mark.parametrize("route", ["self-model/outcome", "self-model/outcomes"])
def test_a_wait_for_a_busy_server_is_not_taken_for_a_slow_clock(api, monkeypatch, route):
    sent, real_now = timezone.now(), timezone.now

    def after_a_wait(**hashes):
        monkeypatch.setattr(timezone, "now", lambda: real_now() + timedelta(seconds=30))
        return _live_keys(**hashes)

    monkeypatch.setattr("selfmodel_site.accounts.keys._live_keys", after_a_wait)
    body = outcome(occurredAt=str(sent))
    body = {"outcomes": [body]} if route.endswith("s") else body
    api.client.post(f"/v1/{route}", body, content_type="application/json", headers={"Selfmodel-Sent-At": str(sent)})

    assert [datetime.fromisoformat(each["occurredAt"]) for each in samples(api)] == [sent]


@pytest.mark.slow
def test_a_wait_for_a_stalled_server_to_read_the_request_is_not_taken_for_a_slow_clock(server):
    key, sent = server.key(), timezone.now()
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        with server.frozen():
            headers = {"Authorization": f"Bearer {key}", "Selfmodel-Sent-At": str(timezone.now())}
            connection.request("POST", "/v1/self-model/outcome", json.dumps(outcome(occurredAt=str(sent))), headers)
            time.sleep(2)
        assert connection.getresponse().status == 200
    [sample] = server.call("/v1/self-model/samples", key=key).json()["items"]
    assert datetime.fromisoformat(sample["occurredAt"]) == sent
