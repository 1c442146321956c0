"""Mistakes on spans, and which of a span's texts are captured."""

import json

import pytest

from tests.api_cast import samples, state
from tests.otlp import AGENT, CRASHED, JSON, PROTOBUF, evaluation, judged_span, send, span
from tests.reliability.lessons.cast import ERRCHECK, misuse, repeated
from tests.selfmodel_site.backups.cast import contents

BOTH = [ERRCHECK | {"calls": 2}, misuse("page")]
BLANK = {"rule": None, "failed": None, "worked": None, "calls": 0}
NOW = {"endTimeUnixNano": "0"}
REFUNDS = {"selfmodel.domain": "refunds"}


@pytest.mark.parametrize("content_type", [JSON, PROTOBUF])
@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("a typo", [{"text": "a typo"}]),
        (["a typo", json.dumps(ERRCHECK)], [{"text": "a typo"}, ERRCHECK]),
        (json.dumps(BOTH), BOTH),
        (BOTH, BOTH),
        ([], []),
        (["a" * 5000] * 21, [{"text": "a" * 1999 + "…"}] * 20),
    ],
)
def test_a_span_carries_mistakes(api, content_type, value, expected):
    send(api, judged_span(1, True, mistakes=value), content_type=content_type)
    assert samples(api)[0]["mistakes"] == [BLANK | each for each in expected]


def test_a_span_or_an_evaluation_says_first_time_and_tokens(api):
    ours = {"selfmodel.first_time": "true", "selfmodel.tokens": 7.0}
    send(api, judged_span(1, True, first_time=False, tokens=1200), judged_span(2, True))
    send(api, evaluation(0, "pass", **ours))
    assert [(each["firstTime"], each["tokens"]) for each in samples(api)] == [(False, 1200), (None, None), (True, 7)]


def test_three_sessions_mistake_is_told_to_their_project(api):
    spans = [judged_span(n, True, mistakes=[json.dumps(ERRCHECK)], session_id=f"s{n}") for n in (1, 2, 3)]
    send(api, *spans, resource={"selfmodel.label.project": "shop"})
    assert repeated(api, project="shop") == ["errcheck: Error return value is not checked (3 sessions)"]
    assert repeated(api, project="blog") == []


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"mistakes": 3}, "selfmodel.mistakes must say what each mistake was"),
        ({"mistakes": '{"text": '}, "selfmodel.mistakes is not valid JSON"),
        ({"mistakes": '{"rule": "E1"}'}, "has a mistake whose text is required"),
        ({"tokens": -1}, "selfmodel.tokens must be a whole number"),
        ({"first_time": "maybe"}, "selfmodel.first_time must be true or false"),
    ],
)
def test_a_faulty_attribute_is_named_and_costs_only_its_span(api, fields, fault):
    reply = send(api, judged_span(1, False, **fields), judged_span(2, True), content_type=JSON).json()
    assert fault in reply["partialSuccess"]["errorMessage"]
    assert [each["success"] for each in samples(api)] == [True]


def test_a_mistake_is_masked_while_its_result_waits(api):
    mistake = json.dumps({"text": "refused", "failed": "curl https://jo:hunter22@example.com"})
    send(api, evaluation(1, "pass", **{"selfmodel.mistakes": mistake}))
    assert "curl" in contents()
    assert "hunter22" not in contents()


@pytest.mark.parametrize(
    ("record", "told"),
    [
        (lambda: judged_span(1, False) | CRASHED, []),
        (lambda: judged_span(1, False, captured=False) | CRASHED, []),
        (lambda: judged_span(1, False, failure_pattern="no codec", captured=True), []),
        (lambda: evaluation(0, "fail", why="rude", **REFUNDS, **{"selfmodel.note": "mine"}), []),
        (lambda: evaluation(0, "pass", why="polite", **REFUNDS, **{"selfmodel.note": "mine"}), []),
        (lambda: evaluation(0, "pass", why="polite", **REFUNDS, **{"selfmodel.failure_pattern": "unused"}), []),
        (lambda: judged_span(1, False, failure_pattern="KeyError: ask first") | CRASHED, ["KeyError: ask first"]),
        (lambda: judged_span(1, True, strategy="retry") | CRASHED, ["retry"]),
        (lambda: evaluation(0, "fail", why="rude", **REFUNDS, **{"selfmodel.failure_pattern": "be kind"}), ["be kind"]),
        (lambda: span(1, AGENT | REFUNDS | {"selfmodel.failure_pattern": "ask first"}, **CRASHED), ["ask first"]),
    ],
)
def test_only_a_text_that_was_written_as_a_lesson_is_told_at_once(api, record, told):
    api.record("refunds", occurredAt="2020-01-01T00:00:00Z")
    send(api, record())
    domain = state(api, "refunds")
    assert domain["knownFailurePatterns"] + domain["recommendedStrategies"] == told
    assert samples(api)[1]["captured"] == (not told)


@pytest.mark.parametrize("success", [False, True])
def test_a_spans_error_is_no_reason_for_a_gap(api, success):
    send(api, judged_span(1, success, missing="sox", host="build-01") | CRASHED | NOW)
    assert "sox" in api.prompt(host="build-01")
    assert "it broke" not in api.prompt(host="build-01")


def test_an_error_is_told_once_three_sessions_have_had_it(api):
    for trace, session in enumerate("aabc", 1):
        send(api, judged_span(trace, False, session_id=session) | CRASHED)
        assert ("it broke" in api.prompt(brief=False)) == (session == "c")
