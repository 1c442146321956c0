"""The recipes, as the manual prints them, on the real frameworks and the real OpenTelemetry SDK."""

import json

import pytest

from tests.live import ROOT
from tests.tools.conftest import SUITES

FRAMEWORKS = ["pydantic-ai", "OpenAI Agents SDK"]
LESSON = "answered without settling the refund"


def follow(run, *headings, **env):
    return json.loads(run("python", SUITES / "follow_recipe.py", ROOT / "docs/telemetry.md", *headings, **env).stdout)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_with_the_client(run, site, framework):
    instructions = follow(run, f"{framework}, with the client")

    samples = site.samples("refunds")[::-1]
    assert [(each["task"], each["success"]) for each in samples] == [(f"ticket-{n}", n in (0, 3)) for n in range(4)]
    assert [LESSON in each for each in instructions] == [False, False, True, True]
    assert samples[2]["missing"] == "binary:no-such-converter"


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_with_opentelemetry(run, site, framework, compression):
    service = {"OTEL_SERVICE_NAME": "helpdesk", "OTEL_RESOURCE_ATTRIBUTES": "service.version=1.4"}
    headings = "Setting up OpenTelemetry", f"{framework}, with OpenTelemetry"
    follow(run, *headings, OTEL_EXPORTER_OTLP_COMPRESSION=compression, **service)

    samples = site.samples("refunds")[::-1]
    assert [each["success"] for each in samples] == [True, False, False, True]
    assert len(site.call("self-model/samples")["items"]) == len({each["task"] for each in samples}) == 4
    assert {(each["host"], each["model"], each["labels"]["version"]) for each in samples} == {
        ("helpdesk", "scripted-1", "1.4")
    }
    assert all(each["seconds"] and each["tokens"] for each in samples[:2])
    assert samples[1]["failurePattern"] == LESSON
    assert samples[2]["failurePattern"]
    is_written = framework != "pydantic-ai"  # Its recipe gives the lesson as an evaluator's explanation.
    assert [each["captured"] for each in samples[1:3]] == [not is_written, True]
    assert site.call("self-model")["domains"]["refunds"]["knownFailurePatterns"] == [LESSON] * is_written
    site.server.manage("backup", "all.gz")
    assert "secret order" not in run("zcat", site.server.folder / "all.gz").stdout


def test_a_mistake_on_three_spans_is_told(run, site):
    follow(run, "Setting up OpenTelemetry", *["Report mistakes"] * 3)

    assert [(each["tokens"], each["firstTime"]) for each in site.samples("lint")] == [(1200, False)] * 3
    mistakes = site.call("mistakes?project=acme/shop")["items"]
    assert [(each["rule"], each["text"], each["calls"], each["told"]) for each in mistakes] == [
        ("errcheck", "Error return value is not checked", 6, True),
        (None, "TestTotal failed", 0, False),
    ]
