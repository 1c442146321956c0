"""Big corrections on real servers: killed half way, shared between two, and read across."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cast import at
from tests.faults.load import BATCH, Writers, agrees_with_a_replay, outcome
from tests.live import Server, wait_until
from tests.live_site import Site

pytestmark = pytest.mark.slow

SAMPLES = 8000
PROGRESS = "from reliability.models import Correction; print(Correction.objects.under_way().get().progress)"
# The form, and how many samples it adds to the other domain.
CORRECTIONS = {
    "void": ({"newest": 10**9}, 0),
    "merge": ({"target": 1}, SAMPLES),
    "delete": ({"name": "big"}, 0),
}


def percent_done(site):
    found = re.search(r"</progress> (\d+)%", site.page("/").text)
    return int(found[1]) if found else 0


def is_idle(site):
    overview = site.page("/")
    assert overview.status == 200
    return "is under way" not in overview.text


@pytest.mark.parametrize("action", CORRECTIONS)
def test_when_its_server_is_killed_two_others_do_the_rest_once_among_writes(server, tmp_path, action):
    site, (fields, moved) = Site(server), CORRECTIONS[action]
    site.new_domain("deploy")
    for start in range(0, SAMPLES, 1000):
        numbers = range(start, start + 1000)
        batch = [outcome(f"old-{n}", domain="big", failurePattern=f"job {n}", occurredAt=at(n)) for n in numbers]
        assert server.call(BATCH, {"outcomes": batch}, key=site.key).status == 200
    with ThreadPoolExecutor() as pool:
        pool.submit(site.post_at_once, (f"/domains/2/{action}/", fields))
        wait_until(lambda: percent_done(site))
        server.kill()
    assert 0 < int(server.manage("shell", "--no-imports", "-c", PROGRESS).stdout) < SAMPLES
    assert agrees_with_a_replay(server)

    server.start()
    with Server(tmp_path / "second", beside=server) as second, Writers([server, second], site.key, count=2) as writers:
        wait_until(lambda: is_idle(site), seconds=300)
    counts = {name: state["sampleCount"] for name, state in site.domains().items()}
    assert (writers.refusals, counts) == ([], {"deploy": 60 + moved + len(writers.acknowledged)})
    assert agrees_with_a_replay(server)
    assert action != "void" or "Voided 8,000 samples" in site.page("/domains/2/").text


def test_no_read_fails_while_domains_are_merged_and_deleted(server):
    site, statuses = Site(server), set()
    target, *others = (site.new_domain(f"domain {n}") for n in range(13))

    def correct():
        for n, address in enumerate(others, 1):
            form = (f"{address}merge/", {"target": 1}) if n % 3 else (f"{address}delete/", {"name": f"domain {n}"})
            site.post_at_once(form)
            wait_until(lambda: is_idle(site))

    with ThreadPoolExecutor() as pool:
        correcting = pool.submit(correct)
        while not correcting.done():
            for route in ("self-model/samples?limit=1000", "self-model/samples?limit=500", "self-model", "context.md"):
                statuses.add(server.call(f"/v1/{route}", key=site.key).status)
            statuses |= {site.page(address).status for address in (target, "/hosts/1/")}
    correcting.result()
    assert statuses == {200}
    assert site.domains()["domain 0"]["sampleCount"] == 9 * 60
