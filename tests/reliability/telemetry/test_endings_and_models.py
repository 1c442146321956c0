import pytest

from reliability.models import TracedResult
from tests.api_cast import samples
from tests.otlp import AGENT, CRASHED, judged_span, raised, send, span

RUN = AGENT | {"selfmodel.domain": "refunds"}
ASKED, ANSWERED = "gen_ai.request.model", "gen_ai.response.model"


def said(message):
    return {"status": {"code": 2, "message": message}}


def failures(api, *spans):
    send(api, judged_span(9, True), *spans)
    return [each["failurePattern"] for each in samples(api) if not each["success"]]


@pytest.mark.parametrize(
    ("attributes", "ending"),
    [
        ({}, raised("GeneratorExit")),
        ({}, raised("langgraph.errors.GraphInterrupt", "(Interrupt(value='Refund?'),)")),
        ({}, raised("pydantic_ai.exceptions.ApprovalRequired")),
        ({}, raised("20", "This operation was aborted")),
        ({}, said("GraphInterrupt((Interrupt(value='Refund?'),))Traceback")),
        ({}, said('[{"value": "Refund?"}]\n\nGraphInterrupt: [{"value": "Refund?"}]\n    at interrupt')),
        ({}, said("<class 'asyncio.exceptions.CancelledError'>: ")),
        ({"error.type": "asyncio.CancelledError"}, said("")),
        ({"error.type": "System.OperationCanceledException"}, said("The operation was canceled.")),
    ],
)
def test_a_run_that_pauses_or_is_cancelled_is_no_failure(api, viewer, attributes, ending):
    assert failures(api, span(1, RUN | attributes, **ending)) == []
    assert "Paused or cancelled" in viewer.get(f"/sources/telemetry/{api.agent.pk}/").text


@pytest.mark.parametrize(
    ("attributes", "ending", "lesson"),
    [
        ({"error.type": "openai.RateLimitError"}, said(""), "RateLimitError"),
        ({"error.type": "timeout"}, {}, "timeout"),
        ({"error.type": "KeyError"}, said("'order'"), "KeyError: 'order'"),
        ({"error.type": "a.KeyError"}, said("KeyError: 'order'"), "KeyError: 'order'"),
        ({"error.type": "_OTHER"}, said(""), None),
        ({}, raised("CommandError", "GraphInterrupt"), "CommandError: GraphInterrupt"),
        ({}, said("Command failed\nCancelledError"), "Command failed"),
        ({}, raised("A") | {"events": raised("GraphInterrupt")["events"] + raised("B")["events"]}, "B"),
    ],
)
def test_a_crash_is_known_and_named_by_whatever_it_has(api, attributes, ending, lesson):
    assert failures(api, span(1, RUN | attributes, **ending)) == [lesson]


def test_a_span_that_starts_as_a_failure_may_pause_but_not_be_cut_off(api):
    paused, cut_off = judged_span(1, False) | raised("GraphInterrupt"), judged_span(2, False) | raised("CancelledError")
    assert failures(api, paused, cut_off) == ["CancelledError"]


def test_a_pause_does_not_hide_a_crash_within_it(api):
    assert failures(api, span(1, RUN, 2, 1, **CRASHED), span(1, RUN, **raised("GraphInterrupt"))) == ["it broke"]


@pytest.mark.parametrize(
    ("around", "ending", "expected"),
    [({}, CRASHED, ["it broke"]), ({}, {}, []), (AGENT, {}, []), (AGENT, said("outer"), ["outer"])],
)
def test_a_crash_takes_a_domain_only_from_work_that_it_ended(api, around, ending, expected):
    send(api, span(1, AGENT, 2, 1, **CRASHED))
    assert failures(api, span(1, around | {"selfmodel.domain": "refunds"}, **ending)) == expected


def test_the_crash_of_a_judge_is_not_the_agents(api):
    judge = span(1, {"evaluator_name": "LLMJudge"}, 2, 1)
    assert failures(api, span(1, RUN, 3, 2, **CRASHED), judge, span(1, RUN)) == []
    assert TracedResult.objects.get(kind="crash").fate == "no_result"


def test_a_workflow_is_a_run(api):
    assert failures(api, span(1, RUN | {"gen_ai.operation.name": "invoke_workflow"}, **CRASHED)) == ["it broke"]


@pytest.mark.parametrize("prefix", ["ai.telemetry.metadata.", "ai.settings.context."])
def test_vercels_metadata_counts_once_though_each_span_has_it(api, prefix):
    own = {"domain": "refunds", "sessionId": "talk", "selfmodel.success": False, "selfmodel.label.a": "b"}
    metadata = {prefix + name: value for name, value in own.items()}
    call = span(1, metadata | {"ai.operationId": "ai.generateText.doGenerate"}, 2, 1)
    send(api, call, span(1, metadata | {"ai.operationId": "ai.generateText", "ai.model.id": "small"}))
    assert [(each["domain"], each["sessionId"], each["model"], each["labels"]) for each in samples(api)] == [
        ("refunds", "talk", "small", {"a": "b"})
    ]


@pytest.mark.parametrize(
    ("own", "calls", "model"),
    [
        ({ASKED: "big", ANSWERED: "spare"}, [], "spare"),
        ({"llm.model_name": "big", "llm.response.model_name": "spare"}, [], "spare"),
        ({"model_name": "fallback:big,spare"}, [({ASKED: "big", ANSWERED: "spare"}, {})], "spare"),
        ({ASKED: "big"}, [({ASKED: "big"}, CRASHED), ({ASKED: "spare"}, {})], "spare"),
        ({ASKED: "big"}, [({ANSWERED: "big-2026-01-02"}, {}), ({ANSWERED: "small"}, {})], "big-2026-01-02"),
        ({ASKED: "big"}, [({"gen_ai.operation.name": "embeddings", ANSWERED: "vectors"}, {})], "big"),
        ({ASKED: "big"}, [(AGENT | {ANSWERED: "helper"}, {})], "big"),
        ({"selfmodel.model": "mine", ANSWERED: "spare"}, [({ANSWERED: "spare"}, {})], "mine"),
    ],
)
def test_the_model_is_the_one_that_answered(api, own, calls, model):
    within = [span(1, attributes, 2 + n, 1, **ending) for n, (attributes, ending) in enumerate(calls)]
    send(api, *within, span(1, RUN | own | {"selfmodel.success": True}))
    assert samples(api)[0]["model"] == model


def test_a_crash_before_any_answer_goes_by_the_version_that_has_been_answering(api):
    for trace, model in enumerate(["big-2026-01-02", "big-mini"], 1):
        send(api, judged_span(trace, True, model=model))
    send(api, span(3, {ASKED: "big"}, 2, 1, **CRASHED), span(3, RUN, **CRASHED))
    assert [each["model"] for each in samples(api) if not each["success"]] == ["big-2026-01-02"]
