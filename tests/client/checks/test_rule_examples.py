import sysconfig

import pytest
from selfmodel_client.checks.output import mistakes_of_any_tool
from selfmodel_client.checks.rule_examples import ruff_example


@pytest.fixture(autouse=True)
def with_the_real_ruff(monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"))
    ruff_example.cache_clear()
    yield
    ruff_example.cache_clear()


def example_for(line):
    [mistake] = mistakes_of_any_tool(line, "")
    return mistake.worked


@pytest.mark.parametrize(
    ("rule", "start"),
    [("B905", "zip(a, b, strict=True)"), ("PTH123", "from pathlib import Path with Path("), ("D103", "def calculate")],
)
def test_a_broken_rule_carries_ruffs_own_example(rule, start):
    assert example_for(f"a.py:1:1: {rule} Its message").startswith(start)


@pytest.mark.parametrize(
    "line",
    [
        "a.py:1:1: E501 Line too long",
        "a.py:1:1: D202 No blank lines allowed after function docstring",
        "a.py:1:1: XYZ123 A plugin's rule",
        "a.ts(1,1): error TS2322: Type 'a' is not assignable",
    ],
)
def test_a_rule_of_layout_or_of_another_tool_has_none(line):
    assert example_for(line) == ""


def test_the_projects_own_ruff_is_never_run(monkeypatch, tmp_path):
    (ruff := tmp_path / ".venv/bin/ruff").parent.mkdir(parents=True)
    ruff.write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
    ruff.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert example_for("a.py:1:1: B905 `zip()` without an explicit `strict=`") == ""
    assert not (tmp_path / "ran").exists()
