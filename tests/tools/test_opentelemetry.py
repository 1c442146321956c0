"""The Connect page's lines, pasted as they stand, before the real exporters of Python and JavaScript."""

import html
import re
import shutil

import pytest
from django.template.loader import render_to_string

from tests.live import wait_until
from tests.tools.conftest import INSTALLED, SUITES


@pytest.fixture
def blocks(site):
    page = render_to_string("connect/ways.html", {"site_url": site.server.url, "key": site.key})
    tab = re.search(r">OpenTelemetry</label>(.*?)</div>", page, re.DOTALL)[1]
    return [html.unescape(each) for each in re.findall(r"data-copy>(.*?)</pre>", tab, re.DOTALL)]


@pytest.fixture
def pasted(run, blocks):
    def pasted(*command, then=""):
        script = f'unset "${{!OTEL_@}}"\n{blocks[0]}\n{then}\nexec "$@"'
        return run("bash", "-c", script, "-", *command)

    return pasted


def test_opentelemetry_instrument(pasted, blocks, site):
    done = pasted("opentelemetry-instrument", "python", SUITES / "traced.py", blocks[1])

    assert done.stderr == ""
    assert [each["success"] for each in site.samples("refunds")] == [True]
    assert sorted((each["success"], each["model"], each["sessionId"]) for each in site.samples("mail")) == [
        (False, "spare", "talk"),
        (True, "spare", "talk"),
    ]


@pytest.mark.parametrize(
    "then", ["", "export OTEL_EXPORTER_OTLP_PROTOCOL=http/json OTEL_EXPORTER_OTLP_COMPRESSION=gzip"], ids=["", "json"]
)
def test_the_javascript_sdk_with_vercels_ai_sdk(pasted, site, tmp_path, then):
    (tmp_path / "node_modules").symlink_to(INSTALLED / "node_modules")
    pasted("node", shutil.copy(SUITES / "traced.mjs", tmp_path), then=then)

    wait_until(lambda: len(site.samples("refunds")) >= 3, 10)
    samples = site.samples("refunds")
    assert {each["task"]: (each["success"], each["failurePattern"], each["tokens"]) for each in samples} == {
        "answered": (True, None, 12),
        "crashed": (False, "TypeError: no order was found", None),
        "crashed in a stream": (False, "TypeError: no order was found", None),
    }
    assert {(each["model"], each["sessionId"]) for each in samples} == {("big-2026-01-02", "talk")}
