import pytest

from reliability.comparing import rivals, standings
from tests.api_cast import refusal
from tests.cast import Api, Team, at


def record(api, results, domain="deploy", **fields):
    """The n-th digit is the result of task n."""
    api.record_all(
        {"domain": domain, "success": digit == "1", "task": f"t{n}"} | fields for n, digit in enumerate(results)
    )


def counts(reply):
    return [(item["name"], item["successes"], item["samples"]) for item in reply["items"]]


GOOD, POOR = "1" * 18 + "00", "0" * 10 + "1" * 9 + "0"


@pytest.mark.parametrize("by", ["model", "host", "run", "label.Prompt"])
def test_each_kind_of_rival_is_compared_whatever_its_spelling(api, by):
    def named(name):
        return {"labels": {"prompt": name, "other": "x"}} if by.startswith("label") else {by: name}

    record(api, POOR, **named("old"))
    record(api, GOOD, **named("new"))
    record(api, GOOD, **named("NEW"))
    record(api, "0000", voided=True, **named("new"))
    record(api, "1111")
    reply = api.read("compare", by=by)
    assert (counts(reply), reply["best"]) == ([("new", 36, 40), ("old", 9, 20)], "new")
    assert (
        reply["summary"]
        == "new is best. new is ahead of old by 45 points (17 to 73), better on 10 tasks and worse on 1."
    )
    assert [item["behind"] for item in reply["items"]] == [None, {"by": 0.45, "low": 0.167, "high": 0.733}]


def test_it_goes_by_one_domain_or_by_all(api):
    for domain, first, second in [("deploy", GOOD, POOR), ("review", POOR, GOOD)]:
        record(api, first, domain, model="a")
        record(api, second, domain, model="b")
    assert [api.read("compare", by="model", domain=each)["best"] for each in ("Deploy", "review", "")] == [
        "a",
        "b",
        None,
    ]
    assert api.read("compare", by="model")["summary"].startswith("Cannot tell which is best. b is level with a (")


def test_it_says_why_it_cannot_tell(api):
    def summary():
        return api.read("compare", by="model")["summary"]

    assert summary() == "Cannot tell which is best. No sample names its model."
    record(api, GOOD, model="a")
    assert "Only a has samples" in summary()
    record(api, "1", model="c")
    assert "too few samples" in summary()
    record(api, GOOD, "review", model="b")
    assert "a and b share no domain" in summary()


def test_a_team_key_compares_agents_in_the_domains_that_they_share(api):
    record(api, POOR)
    record(api, "1" * 100, "easy")
    record(Api("scout"), GOOD, "Deploy")
    for domain in ("", "deploy"):
        assert Team().read("compare", by="agent", domain=domain)["best"] == "scout"
    assert refusal(api.get("compare", by="agent")) == (403, "Forbidden", "by")
    assert refusal(Team().get("compare", by="model")) == (400, "InvalidRequest", "agent")


@pytest.mark.parametrize("by", ["", "colour", "label.", "label"])
def test_an_unknown_kind_is_refused(api, by):
    assert refusal(api.get("compare", by=by)) == (400, "InvalidRequest", "by")


def test_an_unknown_domain_is_refused(api, viewer):
    assert refusal(api.get("compare", by="model", domain="nope")) == (404, "NotFound", "domain")
    assert "No domain is named" in viewer.get("/compare/?domain=nope").text


def test_only_so_many_samples_and_rivals_count_and_it_says_so(api, monkeypatch):
    monkeypatch.setattr(rivals, "MOST_SAMPLES", 50)
    monkeypatch.setattr(standings, "MOST_RIVALS", 2)
    for minute, (model, results) in enumerate([("old", POOR), ("a", GOOD), ("b", POOR), ("c", "1")]):
        record(api, results, model=model, occurredAt=at(minute))
    reply = api.read("compare", by="model")
    assert counts(reply) == [("a", 18, 20), ("b", 9, 20)]
    assert reply["summary"].endswith("Of 3, only the 2 with the most samples are compared.")
    assert "Only the latest samples count" in reply["summary"]


def test_an_archived_domain_does_not_use_up_the_samples_that_count(api, monkeypatch):
    monkeypatch.setattr(rivals, "MOST_SAMPLES", 50)
    for minute, (model, results, domain) in enumerate(
        [("a", GOOD, "deploy"), ("b", POOR, "deploy"), ("c", "1" * 60, "old")]
    ):
        record(api, results, domain, model=model, occurredAt=at(minute))
    api.agent.domains.filter(name="old").update(archived_at=at(10))
    reply = api.read("compare", by="model")
    assert counts(reply) == [("a", 18, 20), ("b", 9, 20)]
    assert "Only the latest samples count" not in reply["summary"]
    assert counts(api.read("compare", by="model", domain="old")) == [("c", 50, 50)]


@pytest.mark.parametrize("by", ["model", "label.prompt"])
def test_each_count_on_the_page_links_to_its_samples(api, viewer, monkeypatch, by):
    monkeypatch.setattr(rivals, "MOST_SAMPLES", 30)
    for minute, (name, domain, size) in enumerate([("a&b", "x", 20), ("a&b", "x", 7), ("c", "x", 8), ("c", "y", 9)]):
        record(api, "1" * size, domain, model=name, labels={"prompt": name}, occurredAt=at(minute))
    record(api, "1", "x", model="c", labels={"prompt": "c"}, voided=True)
    page = viewer.get("/compare/", {"by": by})
    linked = [count for _, cells in page.context["by_domain"] for count in cells if count.samples]
    assert sorted(count.samples for count in linked) == [7, 8, 9]
    for count in linked:
        assert count.url.replace("&", "&amp;") in page.text
        assert len(viewer.get(count.url).context["page"].samples) == count.samples


def test_the_page_says_what_to_do_when_there_is_nothing(viewer):
    assert "There is no agent yet" in viewer.get("/compare/").text
    Api("atlas")
    assert "Nothing to compare yet" in viewer.get("/compare/").text
