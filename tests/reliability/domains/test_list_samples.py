import pytest

from tests.api_cast import SIGNATURE, invalid, outcome, refusal, samples
from tests.cast import at
from tests.stepping import set_voided

ROUTE = "self-model/samples"


def ids(page):
    return [each["id"] for each in page["items"]]


def test_an_item_is_the_outcome_with_its_score(api):
    sent = outcome(
        id="run-1",
        failurePattern="locked",
        strategy="waited",
        occurredAt="2026-05-01T09:30:00.123456Z",
        host="build-01",
        model="small",
        sessionId="s1",
        note="see\nthe log",
        missing="psql",
    )
    sample_id = api.record(**sent)["sampleId"]
    [item] = samples(api)
    assert item.pop("reportedBy")
    assert item.pop("receivedAt")
    absent = {"task": None, "run": None, "url": None, "labels": {}}
    absent |= {"captured": False, "firstTime": None, "tokens": None, "mistakes": []}
    absent |= {"seconds": None, "cost": None, "history": [], "undated": False}
    assert item == sent | {"sampleId": sample_id, "scoreAfter": 0.533, "voided": False, "held": False} | absent


def test_pages_run_newest_first_through_samples_of_one_moment(api):
    api.record_all(outcome(id=str(n), occurredAt=at(n // 3)) for n in range(6))
    pages = [api.read(ROUTE, domain="database", limit=2)]
    while cursor := pages[-1]["next"]:
        pages.append(api.read(ROUTE, domain="database", limit=2, cursor=cursor))
    assert [ids(page) for page in pages] == [["5", "4"], ["3", "2"], ["1", "0"]]


def test_a_sample_that_arrives_between_pages_shifts_nothing(api):
    api.record_all(outcome(id=each) for each in "abcd")
    cursor = api.read(ROUTE, limit=2)["next"]
    api.record(id="e")
    assert ids(api.read(ROUTE, cursor=cursor)) == ["b", "a"]


def test_the_domain_is_an_optional_filter(api):
    api.record_all([outcome(id="a"), outcome("media", id="b")])
    assert (ids(api.read(ROUTE, domain="media")), ids(api.read(ROUTE))) == (["b"], ["b", "a"])


def test_a_page_holds_a_hundred_unless_told(api):
    api.record_all([outcome()] * 101)
    assert len(ids(api.read(ROUTE))) == 100


def test_a_voided_sample_is_listed_without_a_score(api):
    api.record()
    set_voided(domain=api.domain(), samples=api.domain().samples.all(), voided=True, signature=SIGNATURE)
    assert [(each["voided"], each["scoreAfter"]) for each in samples(api, domain="database")] == [(True, None)]


def test_an_unknown_domain_is_not_found(api):
    assert refusal(api.get(ROUTE, domain="nothing")) == (404, "NotFound", "domain")


@pytest.mark.parametrize(
    ("field", "value"),
    [("cursor", "abc"), ("cursor", "9" * 30 + "-1"), ("cursor", "\x00"), ("limit", 0), ("limit", "x")],
)
def test_a_bad_cursor_or_limit_is_named(api, field, value):
    assert refusal(api.get(ROUTE, **{field: value})) == invalid(field)
