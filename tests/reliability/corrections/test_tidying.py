import pytest

from inventory.models import AdminAction
from reliability.domains import lookup
from tests.api_cast import outcome
from tests.cast import Api, at


@pytest.fixture
def full(api, monkeypatch):
    monkeypatch.setattr(lookup, "MAX_DOMAINS", 4)
    monkeypatch.setattr(lookup, "MAX_WITH_ARCHIVED", 5)
    api.record_all(
        [outcome("busy"), outcome("old", occurredAt=at(-(10**6)))] * 2 + [outcome("job 1"), outcome("job 2")]
    )
    Api("scout").record("job 1")
    return f"?agent={api.agent.pk}"


def takes(api, name):
    return api.post("self-model/outcome", outcome(name)).status_code == 200


def test_the_refusal_names_the_page_that_makes_room_in_one_step(api, reviewer, correct, full):
    assert "/domains/tidy/" in api.post("self-model/outcome", outcome("new")).json()["message"]
    assert "Archive 2 domains" in reviewer.get("/domains/tidy/").text
    assert "Archived 2 domains" in correct("/domains/tidy/", which="single", newest=10**9).text
    assert takes(api, "new")
    assert api.read("self-model")["activeDomains"] == ["busy", "old", "new"]
    assert api.domain("job 1").log.get().why == "a good reason"
    assert Api("scout").domain("job 1").is_active


def test_a_sample_revives_an_archived_domain_even_past_the_limit(api, correct, full):
    correct(f"/domains/tidy/{full}", which="silent", newest=10**9)
    assert [takes(api, name) for name in ("new", "old", "newer")] == [True, True, False]
    assert len(api.read("self-model")["activeDomains"]) == 5


def test_archived_domains_have_a_limit_too_which_deleting_frees(api, admin, correct, full):
    correct(f"/domains/tidy/{full}", which="single", newest=10**9)
    assert [takes(api, name) for name in ("new", "newer")] == [True, False]
    admin.post(f"/domains/delete/{full}&which=archived", {"name": "atlas", "why": "ids", "newest": 10**9, "shown": 2})
    assert takes(api, "newer")
    assert AdminAction.objects.get().action == "Deleted 2 domains of “atlas”, with 2 samples"


def test_a_domain_that_is_newer_than_the_page_or_has_grown_since_is_spared(api, admin, full):
    newest = api.domain("job 1").pk
    api.record("job 1")
    admin.post(f"/domains/tidy/{full}", {"which": "single", "why": "ids", "newest": newest})
    admin.post(f"/domains/delete/{full}&which=single", {"name": "atlas", "why": "ids", "newest": newest, "shown": 1})
    assert len(api.read("self-model")["activeDomains"]) == 4


def test_nothing_is_deleted_if_an_older_domain_has_joined_the_group_since_the_page(api, admin, correct, full):
    address = f"/domains/delete/{full}&which=archived"
    correct(f"/domains/tidy/{full}", which="single", newest=10**9)
    drawn = admin.get(address).context["form"].initial
    correct(f"/domains/archive/?domain={api.domain('busy').pk}")
    assert "Look again" in admin.post(address, {"name": "atlas", "why": "ids", **drawn}, follow=True).text
    assert api.agent.domains.count() == 4
