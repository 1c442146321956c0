"""Wherever an evaluation hangs, its outcome describes the agent's work and not the judge's."""

import pytest

from reliability.models import SpanFacts
from reliability.telemetry.rules import set_trace_url
from tests.api_cast import samples
from tests.otlp import AGENT, CRASHED, JSON, PROTOBUF, as_event, evaluation, judged_span, linked_to, send, span

RUN = AGENT | {"selfmodel.domain": "refunds", "gen_ai.conversation.id": "talk", "gen_ai.request.model": "big"}
JUDGE = {"openinference.span.kind": "EVALUATOR", "llm.model_name": "judge"}
AGENTS_OWN = ("refunds", "talk", "spare", False)


def chat(response="r1", model="spare"):
    names = {"operation.name": "chat", "request.model": "big", "response.model": model, "response.id": response}
    return {f"gen_ai.{name}": value for name, value in names.items()} | {"gen_ai.usage.input_tokens": 10}


def listed(label="fail", prefix="evaluations.0.evaluation", **fields):
    return {f"{prefix}.{name}": value for name, value in ({"name": "settled", "label": label} | fields).items()}


def within_the_run():
    calls = [span(1, chat("r0"), 3, 2), span(1, chat(), 4, 2)]
    return [*calls, span(1, {"gen_ai.operation.name": "execute_tool"}, 5, 2), span(1, {}, 2, 1)]


def seen(api):
    return [(each["domain"], each["sessionId"], each["model"], each["success"]) for each in samples(api)]


FAILED = as_event(evaluation(0, "fail"))
FORMS = {
    "under the chat span": [evaluation(1, "fail", number=4)],
    "by the response's id": [evaluation(0, "fail", **{"gen_ai.response.id": "r1", "gen_ai.request.model": "judge"})],
    "by the trace's id": [evaluation(1, "fail") | {"spanId": ""}],
    "with no event name": [evaluation(1, "fail") | {"eventName": ""}],
    "on the judge's call": [
        span(2, chat("r9", "judge"), events=[as_event(evaluation(0, "fail", **{"gen_ai.response.id": "r1"}))])
    ],
    "an event on a linked span": [span(2, JUDGE, events=[FAILED], **linked_to(1))],
    "on a plain linked span": [span(2, listed() | {"llm.model_name": "judge"}, **linked_to(1, 4))],
    "in both forms": [span(2, JUDGE | listed(), events=[FAILED], **linked_to(1))],
    "from a judge that ran twice": [span(trace, JUDGE | listed(), **linked_to(1)) for trace in (2, 3)],
    "as an annotation": [span(2, JUDGE | listed(prefix="annotations.0.annotation"), **linked_to(1))],
    "of the trace": [span(2, JUDGE | listed(prefix="trace.evaluations.0.evaluation"), **linked_to(1, 4))],
    "by a judge within the run": [span(1, chat("r9", "judge"), 9, 8), span(1, JUDGE | listed(), 8, 1)],
    "on a call within the judge": [span(2, chat("r9", "judge"), 2, 1, events=[FAILED]), span(2, JUDGE, **linked_to(1))],
    "as a span": [span(1, {"gen_ai.evaluation.name": "settled", "gen_ai.evaluation.score.label": "fail"}, 8, 4)],
}


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_counts_once_for_the_agent_whenever_it_comes(api, form, place):
    exports = [within_the_run(), [span(1, RUN)]]
    exports.insert(place, FORMS[form])
    for content_type in [JSON, PROTOBUF][:: -1 if place else 1]:
        for records in exports:
            send(api, *records, content_type=content_type)
        assert seen(api) == [AGENTS_OWN]


def test_a_moved_evaluation_has_the_agents_trace_host_and_usage(api):
    set_trace_url(agent=api.agent, template="https://traces.example/{traceId}")
    send(api, *within_the_run(), span(1, chat("r9", "judge"), 9, 8), span(1, JUDGE, 8, 1), span(1, RUN))
    send(api, span(2, JUDGE, **linked_to(1)), resource={"service.name": "judge", "service.version": "9"})
    send(api, evaluation(2, "fail"))
    [sample] = samples(api)
    expected = {"url": f"https://traces.example/{1:032x}", "task": f"{1:032x}", "host": None, "labels": {}}
    assert sample.items() >= (expected | {"tokens": 20, "model": "spare"}).items()


def test_a_judge_whose_target_never_comes_is_not_blamed(api, later):
    send(api, span(2, JUDGE | listed(), **linked_to(1)), span(3, JUDGE | listed("pass")))
    later(seconds=61)
    assert seen(api) == [("settled", None, None, False), ("settled", None, None, True)]


def test_listed_evaluations_each_count_and_one_with_no_name_spoils_nothing(api):
    more = listed("correct", "evaluations.1.evaluation", name="tone") | {"evaluations.2.evaluation.label": "fail"}
    send(api, span(1, RUN | listed(explanation="no refund") | more))
    assert {(each["success"], each["failurePattern"], each["captured"]) for each in samples(api)} == {
        (False, "no refund", True),
        (True, None, False),
    }


def test_an_evaluation_of_a_session_finds_its_domain_but_names_no_model(api):
    send(api, span(1, RUN), span(2, RUN))
    send(api, span(3, JUDGE | listed(prefix="session.evaluations.0.evaluation") | {"session.id": "talk"}))
    assert seen(api) == [("refunds", "talk", None, False)]


def test_an_evaluation_of_the_trace_finds_the_run_under_its_root(api):
    inner = span(1, chat() | listed(prefix="trace.annotations.0.annotation"), 3, 2)
    send(api, inner, span(1, RUN, 2, 1))
    send(api, span(1, {}))
    assert seen(api) == [AGENTS_OWN]


def test_an_evaluation_of_a_span_that_was_not_kept_goes_by_its_trace(api, later):
    send(api, *within_the_run(), span(1, RUN))
    send(api, evaluation(1, "fail", number=5))
    later(seconds=61)
    assert seen(api) == [AGENTS_OWN]


def test_an_evaluation_waits_for_a_long_run_but_not_for_ever(api, later):
    send(api, *(span(trace, chat(), 2, 1, events=[FAILED]) for trace in (1, 2)))
    later(minutes=59)
    send(api, span(1, RUN))
    assert seen(api) == [AGENTS_OWN]
    later(minutes=2)
    assert sorted(seen(api)) == [AGENTS_OWN, ("settled", None, "spare", False)]


def test_nothing_waits_for_a_parent_in_another_process(api):
    send(api, span(1, chat(), 2, 1, events=[FAILED], flags=0x300))
    assert seen(api) == [("settled", None, "spare", False)]


def test_an_id_that_two_responses_share_ties_nothing(api, later):
    send(api, *(each for trace in (1, 2) for each in (span(trace, chat(), 2, 1), span(trace, RUN))))
    send(api, evaluation(0, "fail", **{"gen_ai.response.id": "r1"}))
    later(seconds=61)
    assert seen(api) == [("settled", None, None, False)]


def test_a_link_from_the_agents_own_span_moves_nothing(api):
    send(api, span(2, AGENT | {"selfmodel.domain": "mail"}), span(1, RUN | listed(), **linked_to(2)))
    assert seen(api) == [("refunds", "talk", "big", False)]


def test_a_result_takes_the_domain_of_the_span_around_it(api):
    send(api, span(1, {"selfmodel.success": False}, 8, 1), *within_the_run())
    send(api, span(1, RUN))
    assert seen(api) == [AGENTS_OWN]


@pytest.mark.parametrize("order", [1, -1])
def test_a_failed_call_and_the_crash_of_its_run_are_one_failure(api, order):
    send(api, judged_span(2, True))
    for records in [[evaluation(1, "fail", number=4)], [*within_the_run(), span(1, RUN, **CRASHED)]][::order]:
        send(api, *records)
    assert seen(api)[1:] == [AGENTS_OWN]


def test_spans_that_belong_to_no_agents_work_are_not_kept(api):
    send(api, span(1, {"http.route": "/"}), span(1, {"db.system": "sqlite"}, 2, 1))
    assert not SpanFacts.objects.exists()


def test_spans_that_are_their_own_ancestors_still_count(api, later):
    send(api, span(1, chat() | listed(), 2, 3), span(1, chat(), 3, 2))
    later(minutes=61)
    assert seen(api) == [("settled", None, "spare", False)]


def test_spans_kept_by_the_last_release_still_serve(api):
    row = {"agent": api.agent, "trace_id": f"{1:032x}", "received_at": "2100-01-01T00:00:00Z"}
    call = {"model": "small", "calls": {"tokens": 5}, "host": "web-1"}
    SpanFacts.objects.create(**row, span_id=f"{1:016x}", is_model_call=False, facts={"domain": "a", "is_root": True})
    SpanFacts.objects.create(**row, span_id=f"{2:016x}", parent_id=f"{1:016x}", is_model_call=True, facts=call)
    send(api, evaluation(1, "pass"))
    assert [(each["domain"], each["model"], each["tokens"]) for each in samples(api)] == [("a", "small", 5)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_span_with_an_id_of_its_own_links_to_the_trace_of_the_work(api, order):
    set_trace_url(agent=api.agent, template="https://traces.example/{traceId}")
    for record in [judged_span(1, True, id="t0"), judged_span(2, False, id="t0")][::order]:
        send(api, record)
    assert [each["url"] for each in samples(api)] == [f"https://traces.example/{1:032x}"]
