"""Amendments on real servers, among a voiding, a merge and a kill."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.cast import at
from tests.faults.load import BATCH, Writers, agrees_with_a_replay, outcome, stored_samples
from tests.faults.test_corrections import is_idle, percent_done
from tests.live import Server, wait_until
from tests.live_site import Site

pytestmark = pytest.mark.slow

SAMPLES, TICKETS = 8000, 200


def amendments(number):
    """They come back to the same tickets, which lie all through the history. The highest number must stand."""
    verdict = {"amend": True, "success": number % 3 == 0, "failurePattern": f"reopened {'abcd'[number % 4]}"}
    verdict |= {"domain": "big", "occurredAt": at(SAMPLES + number), "note": str(number)}
    tickets = [(2 * number + step) % TICKETS * (SAMPLES // TICKETS) for step in range(5)]
    return BATCH, {"outcomes": [outcome(f"t{n}", **verdict) for n in tickets]}


@pytest.mark.parametrize("killed_in", ["void", "merge"])
def test_amendments_among_corrections_and_a_kill_leave_everything_agreeing(server, tmp_path, killed_in):
    site, sent, numbers = Site(server), {}, count()

    def request(name):
        return sent.setdefault(number := next(numbers), amendments(number))

    site.new_domain("deploy")
    for start in range(0, SAMPLES, 1000):
        part = range(start, start + 1000)
        batch = [
            outcome(f"t{n}", domain="big", host="ab"[n // 40 % 2], failurePattern=f"job {n}", occurredAt=at(n))
            for n in part
        ]
        assert server.call(BATCH, {"outcomes": batch}, key=site.key).status == 200
    forms = {
        "void": ("/domains/2/void/?host=a", {"newest": 10**9}),
        "merge": ("/domains/2/merge/", {"target": 1}),
    }

    for action, form in forms.items():
        with ThreadPoolExecutor() as pool, Writers([server], site.key, count=3, request=request) as writers:
            writers.wait_for(3)
            posting = pool.submit(site.post_at_once, form)
            if action == killed_in:
                wait_until(lambda: percent_done(site))
                server.kill()
            else:
                posting.result()
                wait_until(lambda: is_idle(site), seconds=300)
        assert writers.refusals == []
        assert agrees_with_a_replay(server)
        if action == killed_in:
            server.start()
            with Server(tmp_path / "second", beside=server) as second:
                with Writers([server, second], site.key, count=2, request=request, each=60) as writers:
                    wait_until(lambda: is_idle(site), seconds=300)
                assert writers.refusals == []

    for number in sorted(sent, reverse=True):  # Those that had no answer are retried, and so are all the rest.
        assert server.call(*sent[number], key=site.key).status == 200
    latest = {each["id"]: each for number in sorted(sent) for each in sent[number][1]["outcomes"]}
    stored = {each["id"]: each for each in stored_samples(server, site.key)}
    assert {id: stored[id]["note"] for id in latest} == {id: each["note"] for id, each in latest.items()}
    assert {(each["host"], each["voided"]) for id, each in stored.items() if id in latest} == {
        ("a", True),
        ("b", False),
    }
    assert site.domains()["deploy"]["sampleCount"] == 60 + SAMPLES // 2
    assert agrees_with_a_replay(server)
