"""Where failures come to light days later, the latest samples always look too good."""

from datetime import timedelta

import pytest
from django.utils import timezone

from reliability.models import Alert
from reliability.trials.progress import progress_of
from tests.api_cast import outcome
from tests.cast import catch_up
from tests.reliability.trials.test_trials import begin, halves


def ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


def work(api, *, every, domain="database", days=20, late=5, about=lambda age: {}):
    """Ten tickets a day. One in `every` is reopened `late` days on, if that day has come."""
    ages = {f"{domain}{n}": days - n / 10 for n in range(10 * days)}
    api.record_all(outcome(domain, True, id=id, occurredAt=ago(age), **about(age)) for id, age in ages.items())
    reopened = [(id, age - late) for id, age in list(ages.items())[::every] if age > late]
    api.record_all(outcome(domain, id=id, amend=True, occurredAt=ago(age)) for id, age in reopened)
    catch_up()


def test_the_tickets_that_are_not_yet_reopened_are_no_rise(api, viewer):
    work(api, every=2, late=8)
    assert viewer.get(api.domain().get_absolute_url()).context["findings"] == []


def test_reopened_tickets_open_an_alert_and_amending_them_back_closes_it(api):
    api.record_all(outcome(success=True, id=f"t{n}", occurredAt=ago(9 - n / 1000)) for n in range(100))
    catch_up()
    api.record_all(outcome(id=f"t{n}", amend=True) for n in range(70, 100))
    catch_up()
    assert Alert.objects.get().closed_at is None
    api.record_all(outcome(id=f"t{n}", amend=True, success=True) for n in range(70, 100))
    catch_up()
    assert Alert.objects.get().closed_at


def test_a_new_model_is_not_best_merely_because_its_tickets_are_new(api):
    work(api, every=2, about=lambda age: {"model": "new" if age < 5 else "old", "task": str(age)})
    reply = api.read("compare", by="model")
    assert (reply["items"][0]["name"], reply["best"]) == ("new", None)
    assert "may yet be amended" in reply["summary"]


def test_a_domain_is_not_ready_on_successes_that_are_too_new(api):
    work(api, every=3, days=24, late=12)
    work(api, every=50, domain="sound", late=2)
    ready = {each["domain"]: each["state"] for each in api.read("audit")["handover"]["items"]}
    assert ready == {"sound": "held"}


@pytest.mark.parametrize(("every", "state"), [(5, "left"), (100, "held")])
def test_many_reopened_tickets_end_a_hand_over_and_a_few_corrections_do_not(api, every, state):
    api.record_all(outcome(success=True, id=f"t{n}", occurredAt=ago(20 - n / 20)) for n in range(400))
    api.record_all(outcome(id=f"t{n}", amend=True) for n in range(0, 400, every))
    catch_up()
    assert [each["state"] for each in api.read("audit")["handover"]["items"]] == [state]


def test_a_trial_waits_for_its_outcomes_to_settle(api):
    trial = begin(api)
    api.record_all(outcome(success=True, sessionId=session) for session in halves(trial))
    assert progress_of(trial).unsettled == 0
    work(api, every=10)
    assert (progress_of(trial).sessions, progress_of(trial).unsettled) == (2, 2)
