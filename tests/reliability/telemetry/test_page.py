import pytest

from tests.api_cast import samples
from tests.otlp import AGENT, evaluation, judged_span, send, span


@pytest.fixture
def address(api):
    return f"/sources/telemetry/{api.agent.pk}/"


def test_with_nothing_yet_it_gives_the_two_variables(viewer, address):
    page = viewer.get(address).text
    assert "OTEL_EXPORTER_OTLP_ENDPOINT=http://testserver" in page
    assert "Authorization=Bearer%20" in page


def test_it_says_what_became_an_outcome_and_why_the_rest_did_not(api, viewer, address):
    send(api, judged_span(1, True), span(2, AGENT))
    send(
        api,
        evaluation(2, "polite", name="tone"),
        evaluation(2, score=0.2),
        evaluation(1, score=0.9),
        evaluation(3, "pass"),
    )
    response = viewer.get(address)
    assert [response.context[name] for name in ("counted", "not_counted", "span_count", "log_count")] == [1, 4, 2, 4]
    for words in ("Such as “polite”", "A number with no pass mark", "Seen from 0.2 to 0.9", "Waiting for its span"):
        assert words in response.text


@pytest.mark.parametrize(("direction", "expected"), [({}, [0, 1, 1, 0]), ({"lower_is_better": "on"}, [1, 1, 0, 1])])
def test_a_pass_mark_counts_the_numbers_that_have_come_and_those_to_come(
    api, reviewer, address, later, direction, expected
):
    send(api, *(span(n, AGENT | {"selfmodel.domain": "refunds"}) for n in (1, 2, 3)))
    send(api, *(evaluation(n, score=score) for n, score in enumerate([0.2, 0.5, 0.9], 1)))
    later(days=2)  # By now the spans' own facts have gone.
    reviewer.post(f"{address}rule/?name=settled", {"pass_mark": "0.5", **direction})
    later(seconds=1)
    send(api, evaluation(0, score=0.1, **{"selfmodel.domain": "refunds"}))
    assert [each["success"] for each in samples(api, domain="refunds")] == expected


def test_an_ignored_evaluation_counts_once_it_is_no_longer_ignored(api, reviewer, address, later):
    reviewer.post(f"{address}rule/?name=settled", {"ignored": "on"})
    send(api, evaluation(0, "fail"), evaluation(0, "pass", name="other"))
    later(seconds=1)
    assert [each["domain"] for each in samples(api)] == ["other"]
    reviewer.post(f"{address}rule/?name=settled", {})
    later(seconds=1)
    assert len(samples(api)) == 2


def test_a_template_links_earlier_samples_to_their_traces(api, reviewer, address):
    send(api, judged_span(1, True), judged_span(2, True, url="https://own.example/log"))
    reviewer.post(address, {"template": "https://traces.example/{traceId}?span={spanId}"})
    link = f"https://traces.example/{1:032x}?span={1:016x}"
    assert [each["url"] for each in samples(api)] == [link, "https://own.example/log"]
    assert f'href="{link}"' in reviewer.get(api.domain("refunds").get_absolute_url()).text


@pytest.mark.parametrize("template", ["javascript:alert('{traceId}')", "https://traces.example/", "{traceId}"])
def test_a_template_must_be_a_web_address_with_the_traces_id(reviewer, address, template):
    assert list(reviewer.post(address, {"template": template}).context["form"].errors) == ["template"]
