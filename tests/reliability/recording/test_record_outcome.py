from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from reliability.corrections.domains import set_archived
from tests.api_cast import SIGNATURE, invalid, outcome, refusal, samples, state
from tests.cast import at

ROUTE = "self-model/outcome"


def test_the_reply_holds_the_domains_new_state(api):
    reply = api.record(failurePattern="no dry run")
    assert reply == {
        "sampleId": samples(api)[0]["sampleId"],
        "duplicate": False,
        "domain": "database",
        "weakDomains": ["database"],
        "domains": {
            "database": {
                "reliabilityScore": 0.533,
                "sampleCount": 1,
                "successCount": 0,
                "knownFailurePatterns": ["no dry run"],
                "recommendedStrategies": [],
                "url": f"/domains/{api.domain().pk}/",
            }
        },
    }


def test_the_reply_names_every_weak_domain_but_describes_only_its_own(api):
    api.record_all([outcome("media"), outcome("mail"), outcome("mail")])
    reply = api.record("database", True)
    assert (reply["weakDomains"], list(reply["domains"])) == (["mail", "media"], ["database"])


def test_a_domain_recovers_on_the_third_success(api):
    replies = [api.record(success=success) for success in (False, True, True, True)]
    assert [reply["domains"]["database"]["reliabilityScore"] for reply in replies] == [0.533, 0.65, 0.72, 0.767]
    assert [bool(reply["weakDomains"]) for reply in replies] == [True, True, True, False]


def test_only_the_text_that_fits_the_result_becomes_a_lesson(api):
    api.record(success=False, failurePattern="locked", strategy="tried at noon")
    api.record(success=True, failurePattern="slow", strategy="tried at night")
    assert (state(api)["knownFailurePatterns"], state(api)["recommendedStrategies"]) == (["locked"], ["tried at night"])
    assert [(each["failurePattern"], each["strategy"]) for each in samples(api)] == [
        ("locked", "tried at noon"),
        ("slow", "tried at night"),
    ]


def test_one_text_can_be_both_a_failure_pattern_and_a_strategy(api):
    api.record_all([outcome(failurePattern="retry"), outcome(success=True, strategy="retry")])
    assert state(api)["knownFailurePatterns"] == state(api)["recommendedStrategies"] == ["retry"]


@pytest.mark.parametrize("nothing", [None, "", " \n\t", "\x00"])
def test_a_blank_text_is_absent(api, nothing):
    fields = ["failurePattern", "strategy", "host", "model", "sessionId", "note", "missing"]
    api.record(**dict.fromkeys(fields, nothing))
    assert [samples(api)[0][field] for field in fields] == [None] * len(fields)
    assert state(api)["knownFailurePatterns"] == []


def test_snake_case_is_accepted(api):
    api.record(failure_pattern="locked", session_id="s1", occurred_at=at(0))
    [sample] = samples(api)
    assert (sample["failurePattern"], sample["sessionId"], sample["occurredAt"]) == (
        "locked",
        "s1",
        "2026-05-01T00:00:00Z",
    )


def test_two_spellings_of_one_field_cannot_drop_a_lesson(api):
    assert refusal(api.post(ROUTE, outcome(failurePattern="a", failure_pattern="b"))) == invalid("failure_pattern")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("success", value) for value in ("true", 1, 0, None, [])),
        *(("domain", value) for value in ("", "  ", "\x00", None, 7)),
        *(("occurredAt", value) for value in ("2026-05-01T10:00:00", "2026-05-01", "2026-13-01T10:00:00Z", 1777629600)),
        ("occurredAt", "9999-12-31T23:59:59-23:00"),
        ("failurePattern", ["a"]),
        ("failurePatern", "a typo"),
        ("sampleId", 1),
    ],
)
def test_a_bad_field_is_named_and_nothing_is_stored(api, field, value):
    assert refusal(api.post(ROUTE, outcome() | {field: value})) == invalid(field)
    assert samples(api) == []


def test_the_domain_and_the_result_are_required(api):
    assert refusal(api.post(ROUTE, {})) == invalid("domain", "success")


@pytest.mark.parametrize("time", ["2026-05-01T12:00:00.000001+02:00", "2026-05-01t10:00:00.000001999z"])
def test_a_time_is_kept_to_the_microsecond(api, time):
    api.record(occurredAt=time)
    assert datetime.fromisoformat(samples(api)[0]["occurredAt"]) == datetime(2026, 5, 1, 10, 0, 0, 1, UTC)


def test_a_clock_that_runs_ahead_is_taken_as_now(api):
    api.record(success=False, occurredAt=(timezone.now() + timedelta(hours=20)).isoformat())
    api.record(success=True)
    first, second = samples(api)
    assert (first["success"], second["success"]) == (False, True)
    assert first["occurredAt"] == first["receivedAt"]


def test_a_new_sample_brings_an_archived_domain_back_and_an_old_one_does_not(api):
    api.record()
    set_archived(domain=api.domain(), archived=True, signature=SIGNATURE)
    assert api.record(occurredAt=at(0))["weakDomains"] == []
    assert api.record()["weakDomains"] == ["database"]
