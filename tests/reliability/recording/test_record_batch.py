from tests.api_cast import invalid, outcome, refusal, samples, state
from tests.cast import Api, at

ROUTE = "self-model/outcomes"


def test_a_batch_counts_in_the_order_given(api):
    assert api.record_all(outcome(success=each) for each in (False, True, True, True)) == {
        "recorded": 4,
        "duplicates": 0,
    }
    assert [each["scoreAfter"] for each in samples(api)] == [0.533, 0.65, 0.72, 0.767]


def test_times_outrank_the_order_given(api):
    api.record_all([outcome(success=True, occurredAt=at(2)), outcome(success=False, occurredAt=at(1))])
    assert [each["scoreAfter"] for each in samples(api)] == [0.533, 0.65]


def test_a_batch_gives_what_its_outcomes_give_one_by_one(api):
    outcomes = [
        outcome(["database", "Media", "media "][n % 3], n % 4 == 0, failurePattern=f"f{n % 5}", strategy=f"s{n % 2}")
        for n in range(30)
    ]
    other = Api("other")
    api.record_all(outcomes)
    for each in outcomes:
        other.record(**each)
    for name in ("database", "Media"):
        assert state(api, name) | {"url": ""} == state(other, name) | {"url": ""}


def test_one_bad_outcome_is_named_by_its_place_and_refuses_all(api):
    response = api.post(ROUTE, {"outcomes": [outcome(), outcome(), outcome(), outcome(success="yes")]})
    assert response.json()["issues"] == ["outcomes.3.success: must be true or false"]
    assert samples(api) == []


def test_a_conflict_leaves_no_domain_host_or_gap_behind(api):
    api.record(id="a")
    batch = [outcome("media", host="new", missing="ffmpeg"), outcome(success=True, id="a")]
    assert refusal(api.post(ROUTE, {"outcomes": batch})) == (409, "Conflict", "outcomes.1.id")
    assert list(api.read("self-model")["domains"]) == ["database"]
    assert api.get("inventory", host="new").status_code == 404


def test_duplicates_are_counted_apart_within_a_batch_too(api):
    api.record(id="a")
    assert api.record_all(outcome(id=each) for each in "abbc") == {"recorded": 2, "duplicates": 2}
    assert state(api)["sampleCount"] == 3


def test_an_empty_batch_records_nothing(api):
    assert api.record_all([]) == {"recorded": 0, "duplicates": 0}


def test_the_outcomes_must_be_a_list_of_objects(api):
    assert refusal(api.post(ROUTE, {"outcomes": outcome()})) == invalid("outcomes")
    assert refusal(api.post(ROUTE, {"outcomes": ["database"]})) == invalid("outcomes.0")


def test_a_long_batch_keeps_odd_values_whole_and_knows_them_again(api):
    odd = ['"', "\\", '\\"', "{a,b}", "NULL", "null", "'); --", "%s %%", "é😀", "a\nb"]
    outcomes = [
        outcome(id=f"{text}{n or ''}", note=text, task=odd[0], cost=n / 3 or None, tokens=2**53 - 1, occurredAt=at(n))
        for n in range(12)
        for text in odd
    ]
    assert [api.record_all(outcomes)["recorded"] for _ in range(2)] == [120, 0]
    fields = ("id", "note", "task", "cost", "tokens")
    stored = api.domain().samples.order_by("id").values_list("external_id", *fields[1:])
    assert list(stored) == [tuple(each[name] for name in fields) for each in outcomes]
