import pytest

from reliability.models import Sample


@pytest.fixture
def form(api):
    return {"agent": api.agent.pk, "domain": "Deploy", "result": "failure", "failure_pattern": "no plan", "token": "t"}


def test_an_outcome_is_recorded_under_the_persons_name(reviewer, api, form):
    assert "is now at 53%, which is weak" in reviewer.post("/record/", form, follow=True).text
    assert Sample.objects.get().reporter == "reviewer"
    assert "Known failure: no plan" in api.prompt()


def test_the_same_form_sent_twice_records_once(reviewer, form):
    reviewer.post("/record/", form)
    reviewer.post("/record/", form)
    assert Sample.objects.count() == 1


def test_going_back_and_sending_something_else_records_again(reviewer, form):
    reviewer.post("/record/", form)
    reviewer.post("/record/", {**form, "result": "success"})
    assert Sample.objects.count() == 2


def test_the_field_that_was_hidden_is_not_recorded(reviewer, form):
    reviewer.post("/record/", {**form, "result": "success", "strategy": "a plan"})
    assert Sample.objects.values_list("failure_pattern", "strategy").get() == ("", "a plan")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"result": ""}, "Say whether it was a success or a failure"),
        ({"domain": "x" * 101}, "at most 100 characters"),
        ({"occurred_at": "2999-01-01T00:00"}, "must not be more than a day ahead"),
    ],
)
def test_a_refused_form_says_why_and_keeps_what_was_typed(reviewer, form, fault, message):
    page = reviewer.post("/record/", {**form, "note": "a long story", **fault}).text
    for expected in (message, "a long story", 'value="no plan"'):
        assert expected in page
    assert not Sample.objects.exists()


def test_domains_in_use_are_suggested(reviewer, api):
    api.record("ci/cd")
    assert '<option value="ci/cd">' in reviewer.get("/record/").text


def test_the_prompt_page_shows_exactly_what_the_agent_is_told(viewer, api):
    api.record(failurePattern="no dry run", host="build-01", missing="psql")
    shown = viewer.get("/prompt/", {"host": "build-01"}).context
    told = api.send("context", host="build-01")
    assert (shown["prompt"].text, shown["tokens"]) == (told["text"], told["totalTokens"])
