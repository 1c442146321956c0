import pytest

from bench.best import SCENARIOS
from bench.costs import share_called_cheaper
from tests.api_cast import invalid, outcome, refusal
from tests.reliability.comparing.test_compare import GOOD, POOR, record


def per_success(api, measure="cost", **query):
    return {each["name"]: each[measure] for each in api.read("compare", by="model", **query)["items"]}


def test_failures_are_paid_for_by_the_successes(api):
    record(api, GOOD, model="large", cost=0.9, tokens=1800, seconds=4.5)
    record(api, POOR, model="small", cost=0.09, tokens=900, seconds=9)
    amounts = [per_success(api, measure) for measure in ("cost", "tokens", "seconds")]
    assert amounts == [{"large": 1, "small": 0.2}, {"large": 2000, "small": 2000}, {"large": 5, "small": 20}]
    reply = api.read("compare", by="model")
    assert (reply["best"], reply["cheapest"]) == ("large", "small")
    assert reply["summary"].startswith("large succeeds most, but small costs least.")
    assert "$1.00 against $0.20" in reply["summary"]


def test_an_absent_figure_is_never_zero(api):
    record(api, "1" * 20, model="some", cost=1)
    record(api, "1" * 20, model="some")
    record(api, "1" * 20, model="free", cost=0)
    record(api, "1" * 20, model="silent")
    record(api, "0" * 20, model="useless", cost=1)
    reply = api.read("compare", by="model")
    assert per_success(api) == {"some": 1, "free": 0, "silent": None, "useless": None}
    assert ([each["measured"]["cost"] for each in reply["items"] if each["name"] == "some"], reply["cheapest"]) == (
        [20],
        None,
    )
    assert (
        "the 40 of 60 samples that have a figure"
        in api.read("compare", by="model", between=["some", "free"])["summary"]
    )


def test_one_figure_does_not_make_a_rival_cheapest(api):
    api.record_all(outcome(success=True, model="a", cost=None if n else 0.01) for n in range(100))
    api.record_all(outcome(success=True, model="b", cost=2 if n % 2 else 0.01) for n in range(100))
    reply = api.read("compare", by="model")
    assert (reply["cheapest"], "could be chance" in reply["summary"]) == (None, True)


def test_figures_for_different_tasks_are_not_like_work(api):
    api.record_all(outcome(success=True, model="a", task=f"t{n}", cost=1 if n < 5 else None) for n in range(50))
    api.record_all(outcome(success=True, model="b", task=f"t{n}", cost=None if n < 5 else 9) for n in range(50))
    assert per_success(api) == {"a": None, "b": None}


def test_neither_a_useless_rival_nor_a_tiny_price_hides_the_cheapest(api, viewer):
    for model, results, cost in (("useless", "0" * 20, 1), ("tiny", GOOD, 1e-320), ("dear", GOOD, 1e9)):
        record(api, results, model=model, cost=cost)
    assert api.read("compare", by="model")["cheapest"] == "tiny"
    assert "Cheapest" in viewer.get("/compare/", {"by": "model"}).text


def test_a_rival_that_got_the_dear_work_does_not_look_dear(api):
    for model, long, short in (("a", 40, 10), ("b", 10, 40)):
        api.record_all([outcome("long", True, model=model, cost=10)] * long)
        api.record_all([outcome("short", True, model=model, cost=1)] * short)
    api.record_all([outcome("only b does this", True, model="b", cost=100)] * 20)
    assert per_success(api) == {"a": 5.5, "b": 5.5}


def test_shared_tasks_are_compared_and_their_retries_are_paid_for(api):
    record(api, "1" * 20, model="a", cost=1)
    record(api, "0" * 10, model="b", cost=1)
    record(api, "1" * 10, model="b", cost=1)
    assert per_success(api) == {"a": 1, "b": 2}


def test_two_of_four_get_a_sentence_of_their_own(api, viewer):
    for model, results in {"top": "1" * 20, "next": GOOD, "third": POOR, "last": "0" * 20}.items():
        record(api, results, model=model)
    reply = api.read("compare", by="model", between=["THIRD", "last"])
    assert ([each["name"] for each in reply["items"]], reply["best"]) == (["third", "last"], "third")
    assert "third is best" in viewer.get("/compare/", {"by": "model", "between": ["third", "last"]}).text
    assert refusal(api.get("compare", by="model", between=["top", "Top"])) == invalid("between")
    assert refusal(api.get("compare", by="model", between=["top", "typo"]))[0] == 404
    assert "“typo” has no samples" in viewer.get("/compare/", {"by": "model", "between": ["top", "typo"]}).text


@pytest.mark.parametrize("amount", [-1, "1", True, 1e300])
@pytest.mark.parametrize("measure", ["seconds", "tokens", "cost"])
def test_an_amount_is_a_number_of_zero_or_more(api, measure, amount):
    assert refusal(api.post("self-model/outcome", outcome(**{measure: amount}))) == invalid(measure)


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_of_two_equals_neither_is_often_called_cheaper(scenario):
    assert share_called_cheaper(scenario, runs=150) <= 0.1
