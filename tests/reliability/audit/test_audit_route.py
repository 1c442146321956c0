from reliability.audit.sections import SECTIONS
from tests.api_cast import refusal
from tests.cast import Api, Team, at


def listed(reply):
    found = {each["name"]: [(item["agent"], item["domain"]) for item in each["items"]] for each in reply["sections"]}
    return {name: items for name, items in found.items() if items}


def test_it_has_the_sections_of_the_page(api):
    api.record("deploy", failurePattern="no smoke test")
    api.record("old", occurredAt=at(0))
    api.record("fine", success=True)
    reply = api.read("audit")
    assert {each["name"]: each["title"] for each in reply["sections"]} == SECTIONS
    assert listed(reply) == {"new": [("atlas", "deploy")], "still": [("atlas", "old")]}
    [item] = reply["sections"][0]["items"]
    assert (item["then"], item["now"], item["pattern"], item["patternCount"]) == (None, 0.533, "no smoke test", 1)
    assert item["url"] == api.domain("deploy").get_absolute_url()
    assert listed(api.read("audit", since="2026-04-30", until="2026-05-01")) == {"new": [("atlas", "old")]}


def test_a_key_sees_its_own_agent_and_a_team_key_all(api):
    api.record("deploy")
    Api("scout").record("search")
    assert listed(api.read("audit", agent="scout")) == {"new": [("atlas", "deploy")]}
    assert listed(Team().read("audit")) == {"new": [("atlas", "deploy"), ("scout", "search")]}
    assert listed(Team().read("audit", agent="scout")) == {"new": [("scout", "search")]}


def test_sections_are_paged(api):
    api.record_all({"domain": f"d{n}", "success": False} for n in range(5))
    reply = api.read("audit", limit=2, offset=2)
    assert (reply["sections"][0]["total"], listed(reply)) == (5, {"new": [("atlas", "d2"), ("atlas", "d3")]})


def test_a_period_that_ends_before_it_starts_is_refused(api):
    assert refusal(api.get("audit", since="2026-05-02", until="2026-05-01")) == (400, "InvalidRequest", "since")
    assert refusal(api.get("audit", until="9999-12-31")) == (400, "InvalidRequest", "until")
    assert refusal(api.get("audit", until="0161-09-26")) == (400, "InvalidRequest", "until")
