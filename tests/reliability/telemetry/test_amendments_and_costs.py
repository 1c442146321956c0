import pytest

from tests import otlp
from tests.api_cast import samples

CHAT = {"gen_ai.operation.name": "chat"}
WORK = {"selfmodel.success": True, "selfmodel.domain": "refunds"}


def used(api):
    return [(each["seconds"], each["tokens"], each["cost"]) for each in samples(api)]


def call(trace, number, parent=1, **usage):
    return otlp.span(trace, CHAT | {f"gen_ai.usage.{name}": each for name, each in usage.items()}, number, parent)


@pytest.mark.parametrize("order", [[[0], [1]], [[1], [0]], [[0, 1]], [[1, 0]], [[0], [1], [0], [1], [0]]])
def test_the_later_span_with_an_id_stands_whichever_arrives_first(api, order):
    spans = (
        otlp.judged_span(1, True, id="t0", tokens=7),
        otlp.judged_span(2, False, id="t0", failure_pattern="reopened"),
    )
    for export in order:
        otlp.send(api, *(spans[each] for each in export))
    [item] = samples(api)
    assert (item["failurePattern"], item["tokens"]) == ("reopened", 7)
    assert [each["success"] for each in item["history"]] == [True, False]


def test_a_span_amends_an_outcome_that_came_by_the_api(api):
    api.record("refunds", True, id="t0", occurredAt="2026-01-01T00:00:00Z")
    otlp.send(api, otlp.judged_span(1, False, id="t0"))
    assert [(each["success"], each["occurredAt"]) for each in samples(api)] == [(False, "2026-01-01T00:00:00Z")]


def test_a_span_takes_its_own_time_and_what_its_model_calls_used(api):
    calls = call(1, 2, input_tokens=100, output_tokens=20, cost=0.25), call(1, 3, input_tokens=5, cost=0.5)
    work = otlp.span(1, WORK)
    otlp.send(api, calls[0])
    otlp.send(api, calls[1], work | {"startTimeUnixNano": str(int(work["endTimeUnixNano"]) - 1_500_000_000)})
    assert used(api) == [(1.5, 125, 0.75)]


def test_a_total_that_would_lack_a_call_is_unknown(api):
    otlp.send(api, call(1, 2, input_tokens=100, cost=0.25), call(1, 3, input_tokens=5, cost=0), otlp.span(1, WORK))
    assert used(api) == [(None, 105, None)]


def test_our_own_attributes_win_and_other_work_is_left_out(api):
    spans = [otlp.span(1, WORK, 2, 1), otlp.span(1, WORK | {"selfmodel.tokens": 9, "selfmodel.seconds": 2.5}, 3, 1)]
    otlp.send(api, call(1, 4, 2, input_tokens=10), call(1, 5, 3, input_tokens=300), *spans, otlp.span(1, {}))
    assert used(api) == [(None, 10, None), (2.5, 9, None)]


@pytest.mark.parametrize("outer", [{"input_tokens": 10}, {}])
def test_a_call_that_two_libraries_trace_counts_once(api, outer):
    around = otlp.span(1, {"llm.model_name": "small"} | {f"gen_ai.usage.{name}": n for name, n in outer.items()}, 2, 1)
    otlp.send(api, call(1, 3, 2, input_tokens=10), around, otlp.span(1, WORK))
    assert used(api) == [(None, 10, None)]
