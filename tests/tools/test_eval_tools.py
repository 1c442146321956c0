"""Each tool runs for real, and Selfmodel's totals must be the tool's own."""

import json
import re
import sys

import pytest

from tests.tools.conftest import SUITES


def totals(site):
    [run] = site.call("runs")["items"]
    return run["successes"], run["samples"] - run["successes"], run["voided"]


def prompt(site):
    return site.call("context", {})["text"]


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_inspect(run, site, log_format):
    own = json.loads(run("python", SUITES / "capitals.py", log_format).stdout)

    asked = run("selfmodel", "import", own["log"], status=1).stderr
    assert "Which scorer decides? It has: scores.includes.value, scores.f1.value." in asked
    assert "--pass-mark" in run("selfmodel", "import", own["log"], "--column=success=scores.f1.value", status=1).stderr
    for recorded in (own["total"], 0):
        done = run("selfmodel", "import", own["log"], "--column=success=scores.includes.value")
        assert done.stdout.startswith(f"Recorded {recorded} outcomes")

    passed, failed, voided = totals(site)
    assert (passed + failed, voided) == (own["completed"], own["total"] - own["completed"])
    assert passed / (passed + failed) == pytest.approx(own["accuracy"])
    samples = site.samples("capitals")
    assert sorted(each["task"] for each in samples) == ["2", "2", "crash", "crash", "de", "de", "fr", "fr"]
    assert {(each["model"], each["labels"]["level"]) for each in samples} == {("mockllm/model", "easy")}
    assert len({each["occurredAt"] for each in samples}) == 1
    used = {(each["seconds"] > 0, each["tokens"], each["cost"]) for each in samples if not each["voided"]}
    assert used == {(True, 12, None)}
    assert {each["failurePattern"] for each in samples if each["voided"]} == {"RuntimeError('the sandbox died')"}

    run("selfmodel", "import", own["invalidated"], "--column=success=scores.includes.value")
    assert {each["task"] for each in site.samples("capitals") if each["voided"]} == {"crash", "fr"}
    assert totals(site) == (passed - 2, failed, voided + 2)


def test_promptfoo(run, site, tmp_path):
    run(
        "promptfoo",
        "eval",
        "-c",
        SUITES / "greetings.yaml",
        "-o",
        "out.json",
        "--repeat",
        "2",
        "--no-cache",
        status=100,
    )
    own = json.loads((tmp_path / "out.json").read_text())["results"]["stats"]

    run("selfmodel", "import", "out.json")
    run("selfmodel", "gate", "--run", site.call("runs")["items"][0]["name"], "--min-rate=0.5")  # It has no fault.

    assert (own["successes"], own["failures"] + own["errors"]) == (8, 20)
    assert totals(site) == (8, 8, 12)
    samples = site.samples("greetings")
    assert len({each["task"] for each in samples}) == 7
    voided = {each["task"] for each in samples if each["voided"]}
    assert voided == {"grader crashes", "grading command crashes", "grading command is absent"}
    assert {each["model"] for each in samples} >= {"echo (Hello {{name}})", "echo (Hello, {{name}}!)"}
    assert {each["cost"] for each in samples} == {None}  # It writes 0 for a provider whose price it does not know.
    assert 'Expected output to contain "the secret answer"' in {each["failurePattern"] for each in samples}
    assert "greetings" in prompt(site)
    assert "secret answer" not in prompt(site)


def test_pytest_and_the_gate(run, site, tmp_path):
    (tmp_path / "test_checks.py").write_bytes((SUITES / "checks.py").read_bytes())

    def build(name, broken):
        summary = run(sys.executable, "-m", "pytest", "--junitxml=report.xml", BROKEN=broken, status=1).stdout
        assert "Left out: 2 skipped tests" in run("selfmodel", "import", "report.xml", "--run", name).stderr
        return {kind: int(count) for count, kind in re.findall(r"(\d+) ([a-z]+)", summary.splitlines()[-1])}

    own = build("main", broken="1")
    assert totals(site) == (own["passed"], own["failed"] + own["error"], 0) == (20, 2, 0)
    assert all(each["seconds"] is not None for each in site.call("self-model/samples")["items"])
    build("flaky", broken="2")
    build("bad", broken="11")

    run("selfmodel", "gate", "--run", "flaky", "--against", "main")
    printed = run("selfmodel", "gate", "--run", "bad", "--against", "main", status=1).stdout
    assert re.findall(r"test_sum\[(\d+)\]", printed) == sorted(map(str, range(1, 11)), key=lambda n: f"{n}]")
    assert "secret answer" not in prompt(site)
