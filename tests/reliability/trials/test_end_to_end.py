import random

import pytest
from selfmodel_client import Client

from tests.live import Server, wait_until

LESSON = "migrated without a dry run"


@pytest.mark.slow
def test_an_agent_goes_from_weak_to_a_proven_lesson_with_no_person_involved(server, tmp_path):
    key, dice = server.key(), random.Random(1)

    def trials():
        return server.call("/v1/self-model/trials", key=key).json()["items"]

    def do_task(url, session):
        client = Client(url, key, session=session, directory=tmp_path / "client")
        is_told = LESSON in client.context(brief=True)
        client.record("database", dice.random() < (0.9 if is_told else 0.6), failure_pattern=LESSON)
        return is_told

    with Server(tmp_path / "other", beside=server) as other:
        for number in range(1500):
            do_task([server, other][number % 2].url, f"session-{number}")
            if number % 20 == 0 and any(trial["state"] != "running" for trial in trials()):
                break
        wait_until(lambda: [(trial["state"], trial["lessons"]) for trial in trials()] == [("helps", [LESSON])])
        assert all(do_task(server.url, f"later-{number}") for number in range(40))
        assert "Traceback" not in server.log.read_text() + other.log.read_text()
