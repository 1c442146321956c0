from datetime import timedelta

import pytest
from django.utils import timezone

from tests.api_cast import exact_scores, outcome, samples, state
from tests.cast import at


def test_a_late_sample_takes_its_place_in_the_history(api):
    api.record_all(outcome(success=True, occurredAt=at(minute)) for minute in (1, 2, 3))
    reply = api.record(success=False, occurredAt=at(0))
    assert reply["domains"]["database"]["reliabilityScore"] == 0.767
    assert [each["scoreAfter"] for each in samples(api)] == [0.533, 0.65, 0.72, 0.767]


def test_samples_of_one_moment_count_in_order_of_arrival(api):
    api.record(success=True, occurredAt=at(5))
    api.record(success=False, occurredAt=at(0))
    api.record(success=True, occurredAt=at(0))
    assert [each["scoreAfter"] for each in samples(api)] == [0.533, 0.65, 0.72]


@pytest.mark.parametrize("seconds", [0.05, 59])
@pytest.mark.parametrize("says_its_time", [False, True])
def test_a_clock_that_steps_back_does_not_reorder_what_happens_now(api, monkeypatch, seconds, says_its_time):
    before = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: before)
    api.record(success=True)
    monkeypatch.setattr(timezone, "now", lambda: before - timedelta(seconds=seconds))
    api.record(success=False, occurredAt=before.isoformat() if says_its_time else None)
    assert [(each["success"], each["scoreAfter"]) for each in samples(api)] == [(True, 0.867), (False, 0.65)]


def test_a_clock_that_was_far_ahead_does_not_misdate_later_samples(api, monkeypatch):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now + timedelta(hours=1))
    api.record(success=True)
    monkeypatch.setattr(timezone, "now", lambda: now)
    api.record(success=False)
    assert api.domain().samples.get(success=False).occurred_at == now


def test_one_microsecond_decides_the_order(api):
    api.record(success=True, occurredAt="2026-05-01T00:00:00.000001Z")
    api.record(success=False, occurredAt="2026-05-01T02:00:00+02:00")
    assert [each["success"] for each in samples(api)] == [False, True]


@pytest.mark.parametrize("late", [[0], [9], [10], [400], [798], [3, 335, 336, 790]])
def test_a_long_history_gets_the_scores_of_one_that_came_in_order(api, late):
    results = [n * n % 7 > 1 for n in range(800)]
    outcomes = [outcome(success=success, occurredAt=at(n)) for n, success in enumerate(results)]
    api.record_all(each for n, each in enumerate(outcomes) if n not in late)
    api.record_all(outcomes[n] for n in late)
    stored = api.domain().samples.order_by("occurred_at").values_list("score_after", flat=True)
    assert list(stored) == pytest.approx(exact_scores(results), abs=1e-9)
    assert api.domain().score == pytest.approx(exact_scores(results)[-1], abs=1e-9)


def test_a_late_sighting_moves_its_lesson_forward(api):
    for minute, text in [(1, "first"), (2, "second"), (0, "second")]:
        api.record(failurePattern=text, occurredAt=at(minute))
    assert state(api)["knownFailurePatterns"] == ["second", "first"]
