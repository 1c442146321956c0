import json

import pytest

from reliability.domains import lookup
from reliability.models import OtlpExport, SpanFacts, TracedResult
from tests.api_cast import samples, state
from tests.cast import Api
from tests.otlp import AGENT, CRASHED, JSON, PROTOBUF, evaluation, judged_span, send, span
from tests.selfmodel_site.backups.cast import contents

REFUNDS = AGENT | {"metadata": json.dumps({"domain": "refunds", "customer": "a secret"})}


def results(api):
    return [(each["domain"], each["success"]) for each in samples(api)]


def fates():
    return sorted(TracedResult.objects.values_list("fate", flat=True))


@pytest.mark.parametrize("content_type", [JSON, PROTOBUF])
def test_a_span_carries_a_whole_outcome_and_a_retry_counts_once(api, content_type):
    fields = {"failure_pattern": "no codec", "missing": "ffmpeg", "task": "t1", "run": "nightly", "label.prompt": "v12"}
    record, resource = judged_span(1, False, **fields), {"service.name": "helpdesk", "service.version": "1.4"}
    for _ in range(2):
        assert send(api, record, resource=resource, content_type=content_type).content in (b"", b"{}")
    send(api, record, span(2, {}), resource=resource)  # A collector may batch it anew.

    [sample] = samples(api)
    expected = {"failurePattern": "no codec", "missing": "ffmpeg", "task": "t1", "run": "nightly", "host": "helpdesk"}
    assert sample.items() >= (expected | {"labels": {"version": "1.4", "prompt": "v12"}}).items()
    assert sample["occurredAt"].startswith("2026-04-24T")
    assert sorted(OtlpExport.objects.values_list("spans", flat=True)) == [1, 2]


@pytest.mark.parametrize("order", [1, -1])
def test_an_evaluation_takes_its_facts_from_its_span_whichever_comes_first(api, order):
    run = span(7, REFUNDS | {"gen_ai.conversation.id": "chat-1"})
    call = span(7, {"gen_ai.request.model": "small", "gen_ai.input.messages": "a secret"}, number=2, parent=1)
    send(api, call)
    for record in [evaluation(7, "fail", why="no refund"), run][::order] * 2:
        send(api, record, resource={"host.name": "web-1", "service.name": "helpdesk"})

    [sample] = samples(api)
    expected = {"domain": "refunds", "model": "small", "sessionId": "chat-1", "host": "web-1", "task": f"{7:032x}"}
    assert sample.items() >= expected.items()
    assert (sample["failurePattern"], state(api, "refunds")["knownFailurePatterns"]) == ("no refund", [])
    assert "a secret" not in contents()


def test_an_evaluation_waits_a_minute_for_its_span_and_then_goes_by_its_name(api, later):
    send(api, evaluation(1, "Pass"))
    later(seconds=50)
    assert results(api) == []
    later(seconds=11)
    send(api, span(1, REFUNDS))
    assert results(api) == [("settled", True)]


def test_an_evaluation_of_a_plain_span_stops_waiting_when_that_comes(api):
    send(api, evaluation(1, "pass", number=5))
    send(api, span(1, {}, number=5), resource={"host.name": "web-1"})
    assert [(each["domain"], each["host"]) for each in samples(api)] == [("settled", "web-1")]


def test_evaluations_with_no_span_count_at_once_and_each(api):
    alike = evaluation(0, "fail", **{"selfmodel.domain": "mail"})
    records = alike, alike, evaluation(0, "fail")
    for _ in range(2):
        send(api, *records, resource={"selfmodel.domain": "other"})
    assert results(api) == [("mail", False), ("mail", False), ("other", False)]


def test_an_older_librarys_span_event_counts_and_only_once_beside_its_log_record(api):
    record = evaluation(1, "fail", why="rude")
    event = {"name": record["eventName"], "attributes": record["attributes"]}
    send(api, span(1, REFUNDS, events=[event]))
    assert results(api) == [("refunds", False)]
    send(api, record)
    assert results(api) == [("refunds", False)]


def test_what_says_neither_pass_nor_fail_is_no_outcome(api):
    send(api, span(1, REFUNDS, status={"code": 1}), span(1, {"gen_ai.operation.name": "execute_tool"}, 2, 1, **CRASHED))
    broken = evaluation(1, name="judge", why="timed out", **{"error.type": "Timeout"})
    send(api, evaluation(1, "polite"), evaluation(1, "true", name="made up"), evaluation(1, score=0.9), broken)
    assert (results(api), fates()) == ([], ["bare_label", "bare_label", "needs_mark", "no_result"])


def test_a_crash_counts_only_in_a_domain_that_gets_other_results(api, later):
    send(api, span(1, REFUNDS, **CRASHED), span(2, AGENT, **CRASHED))
    later(seconds=61)
    assert (results(api), fates()) == ([], ["no_domain", "no_verdicts"])
    send(api, span(3, REFUNDS, **CRASHED))
    send(api, judged_span(4, True))
    assert results(api) == [("refunds", False), ("refunds", True)]
    assert (samples(api)[0]["failurePattern"], state(api, "refunds")["knownFailurePatterns"]) == ("it broke", [])


def test_one_failed_run_is_one_failure(api):
    send(api, evaluation(1, "fail"))
    judged = span(1, REFUNDS, **CRASHED)
    nested = [span(2, REFUNDS, 3, 2, **CRASHED), span(2, {}, 2, 1, **CRASHED), span(2, REFUNDS, **CRASHED)]
    wrapped = [span(3, REFUNDS, 2, 1, **CRASHED), judged_span(3, False)]
    send(api, judged, *nested, *wrapped)
    assert sorted(each["task"] for each in samples(api)) == [f"{trace:032x}" for trace in (1, 2, 3)]


@pytest.mark.parametrize(("models", "named"), [(["a", "a"], "a"), (["a", "b"], None), ([], "helper")])
def test_a_model_is_named_only_if_it_is_the_runs_one_model(api, models, named):
    calls = [span(1, {"llm.model_name": model}, 10 + n, 2) for n, model in enumerate(models)]
    helper = [span(1, {"llm.model_name": "helper"}, 4, 3), span(1, AGENT, 3, 2)]
    send(api, *calls, *helper, span(1, {}, 2, 1), judged_span(1, True))
    assert samples(api)[0]["model"] == named


@pytest.mark.parametrize("nanoseconds", [0, 5, 2**64 - 1])
def test_a_wrong_clock_costs_no_result(api, nanoseconds):
    send(api, judged_span(1, True) | {"endTimeUnixNano": str(nanoseconds)})
    [sample] = samples(api)
    assert sample["occurredAt"][:13] == sample["receivedAt"][:13]


def test_a_span_may_void_its_outcome(api):
    send(api, judged_span(1, "false", voided=True))
    assert samples(api)[0]["voided"] is True


def test_agents_do_not_share_spans(api):
    other = Api("scout")
    send(other, span(1, REFUNDS))
    send(api, evaluation(1, "pass"))
    assert (results(api), results(other), fates()) == ([], [], ["waiting"])


def test_an_outcome_that_recording_refuses_costs_only_itself(api, monkeypatch):
    monkeypatch.setattr(lookup, "MAX_DOMAINS", 1)
    send(api, judged_span(1, True), judged_span(2, True, "one too many"), judged_span(3, False))
    assert results(api) == [("refunds", True), ("refunds", False)]
    assert "would be one more" in TracedResult.objects.get(fate="refused").problem


def test_after_a_week_only_the_samples_remain_and_still_stop_a_repeat(api, later):
    record = judged_span(1, True)
    send(api, record)
    later(days=7, seconds=1)
    assert [model.objects.count() for model in (SpanFacts, TracedResult, OtlpExport)] == [0, 0, 0]
    send(api, record)
    assert len(samples(api)) == 1


@pytest.mark.parametrize(
    ("afterwards", "expected"),
    [
        ([[span(1, {}, 2, 1)], [span(1, REFUNDS, **CRASHED)]], [False]),
        ([[span(1, {}, 2, 1), judged_span(1, True)]], [True]),
        ([[evaluation(1, "pass")], [span(1, {}, 2, 1), span(1, REFUNDS)]], [True]),
        ([[span(1, {}, 2, 1), span(1, {})]], [False]),
        ([[evaluation(1, "fail", number=3)]], [False]),
        ([], [False]),
    ],
)
def test_a_crash_inside_another_run_counts_alike_however_the_spans_are_batched(api, later, afterwards, expected):
    api.record("refunds", True, occurredAt="2020-01-01T00:00:00Z")
    for records in [[span(1, REFUNDS, 3, 2, **CRASHED)], *afterwards]:
        send(api, *records)
    later(seconds=61)
    assert [success for _, success in results(api)[1:]] == expected


def test_a_failing_evaluation_of_a_crash_that_has_counted_adds_nothing(api):
    send(api, judged_span(2, True), span(1, REFUNDS, **CRASHED))
    send(api, evaluation(1, "fail"))
    assert results(api) == [("refunds", True), ("refunds", False)]


def test_control_characters_are_dropped(api):
    send(api, judged_span(1, False, failure_pattern="a\0b", note="a\0b", **{"label.a\0b": "a\0b"}))
    assert samples(api)[0].items() >= {"failurePattern": "ab", "note": "ab", "labels": {"ab": "ab"}}.items()
