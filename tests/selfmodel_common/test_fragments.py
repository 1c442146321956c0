import re

import pytest

from reliability.views import domain as domain_views
from tests.full_site import fill

FRAGMENTS = {
    "overview": ["results"],
    "hosts": ["results"],
    "gaps": ["results"],
    "prompt": ["results"],
    "domain": ["record", "samples", "sample-list", "log"],
    "audit": ["reviews"],
    "trials": ["results"],
    "approvals": ["results"],
}


def swap(client, address, target, **headers):
    reply = client.get(address, headers={"HX-Request": "true", "HX-Target": target, **headers})
    assert reply.status_code == 200
    return reply


def without_tokens(html):
    """And without "3 seconds ago", which may change between two requests."""
    return re.sub(r'value="(\w{64}|sm-\w+)"|[^>]*</time>', "", html).strip()


@pytest.mark.parametrize("route", FRAGMENTS)
def test_a_fragment_comes_alone_and_as_the_whole_page_has_it(admin, route):
    address = fill()[route]
    page = admin.get(address)
    for target in FRAGMENTS[route]:
        fragment = swap(admin, address, target)
        assert re.match(rf'\s*<\w+ [^>]*id="{target}"', fragment.text)
        assert without_tokens(fragment.text) in without_tokens(page.text)
        assert "HX-Target" in fragment["Vary"]


def test_paging_the_samples_does_not_run_the_diagnosis(admin, api, monkeypatch):
    api.record()
    monkeypatch.delattr(domain_views, "current_diagnosis")
    assert "Failure" in swap(admin, api.domain().get_absolute_url(), "samples").text


def test_the_address_keeps_what_the_other_fragments_show(admin, api):
    api.record()
    address = api.domain().get_absolute_url()
    reply = swap(admin, f"{address}?range=all", "samples", **{"HX-Current-URL": f"http://x{address}?log=2&axis=date"})
    assert reply["HX-Push-Url"] == f"{address}?log=2&range=all"
