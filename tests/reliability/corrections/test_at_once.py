"""Corrections that race, sent to two servers that share a database."""

import re

import pytest

from tests.faults.load import agrees_with_a_replay
from tests.live import Server
from tests.live_site import Site

pytestmark = pytest.mark.slow

ROUNDS = 5


@pytest.fixture(scope="module")
def site(tmp_path_factory, migrated):
    folder = tmp_path_factory.mktemp("corrections")
    with Server(folder, copy_of=migrated) as first, Server(folder, beside=first) as second:
        yield Site(first, second)


def void(address, query):
    return f"{address}void/?{query}", {"newest": 10**9}


def merge(source, target):
    return f"{source}merge/", {"target": target.split("/")[2]}


def undos(site, address):
    return re.findall(r'href="(\S+unvoid/\?voiding=\d+)"', site.page(address).text)


def test_sets_that_overlap_are_voided_once_and_each_undone_once(site):
    for name in (f"overlap-{n}" for n in range(ROUNDS)):
        address = site.new_domain(name)
        before = site.domains()[name]
        site.post_at_once(void(address, "host=a"), void(address, "result=failure"))
        assert site.domains()[name]["sampleCount"] == 20
        first, second = undos(site, address)
        for undo in (first, second):
            site.post_at_once(*[(undo, {"newest": 10**9, "why": why}) for why in ("mine", "theirs")])
        assert site.domains()[name] == before
        assert len(re.findall(r"<li>Restored \d+ samples", site.page(address).text)) == 2
    assert agrees_with_a_replay(site.servers[0])


def test_two_domains_merged_into_each_other_become_one(site):
    for names in ((f"left-{n}", f"right-{n}") for n in range(ROUNDS)):
        left, right = map(site.new_domain, names)
        site.post_at_once(merge(left, right), merge(right, left))
        [kept] = [state for name, state in site.domains().items() if name in names]
        assert kept["sampleCount"] == 120
        assert site.page(right if kept["url"] == left else left).headers["Location"] == kept["url"]
    assert agrees_with_a_replay(site.servers[0])


def test_a_void_that_races_a_merge_never_falls_on_the_other_domain(site):
    for names in ((f"source-{n}", f"target-{n}") for n in range(ROUNDS)):
        source, target = map(site.new_domain, names)
        site.post_at_once(void(source, "host=a"), merge(source, target))
        assert site.domains()[names[1]]["sampleCount"] == (100 if undos(site, target) else 120)
    assert agrees_with_a_replay(site.servers[0])
