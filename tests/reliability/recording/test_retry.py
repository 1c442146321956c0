import pytest

from tests.api_cast import outcome, refusal, samples, state
from tests.cast import Api, at

SENT = outcome(id="run-1", host="build-01", model="small", failurePattern="locked")


def test_an_id_sent_again_changes_nothing(api):
    first = api.record(**SENT)
    assert api.record(**SENT) == first | {"duplicate": True}
    assert len(samples(api)) == 1


def test_a_duplicate_cannot_rewrite_the_sample_or_log_a_gap(api):
    api.record(**SENT)
    before = samples(api), state(api)
    assert api.record(**SENT | {"failurePattern": "other", "occurredAt": at(0), "missing": "jq"})["duplicate"]
    assert (samples(api), state(api)) == before
    assert api.read("inventory", host="build-01")["gaps"] == []


def test_another_spelling_of_a_name_is_still_a_duplicate(api):
    api.record(**SENT)
    assert api.record(**SENT | {"domain": "Database ", "host": "BUILD-01", "model": "Small"})["duplicate"]


@pytest.mark.parametrize(
    "change", [{"domain": "media"}, {"success": True}, {"host": "build-02"}, {"host": None}, {"model": "large"}]
)
def test_an_id_reused_for_something_else_is_a_conflict(api, change):
    api.record(**SENT)
    assert refusal(api.post("self-model/outcome", SENT | change)) == (409, "Conflict", "id")
    assert api.read("self-model")["activeDomains"] == ["database"]
    assert len(samples(api)) == 1


def test_ids_belong_to_one_agent(api):
    api.record(**SENT)
    assert not Api("other").record(**SENT | {"success": True})["duplicate"]


def test_ids_that_differ_in_case_are_two_ids(api):
    assert api.record_all([outcome(id="aB"), outcome(id="Ab")])["recorded"] == 2


def test_outcomes_without_an_id_each_count_and_get_one(api):
    api.record_all([outcome(), outcome(id=""), outcome(id=None)])
    assert len({each["id"] for each in samples(api)}) == 3
