"""What is said of a gap that blocks several tasks, or whose capability has been installed since."""

import pytest

from inventory.models import Gap
from tests.inventory.cast import HOST, check, inventory, report, resolve

BOTH = ["- export PDF (binary:dot): cairo crashes", "- draw diagram (binary:dot): no fonts"]


@pytest.fixture
def dot(api):
    api.survey(binaries=["dot"])
    report(api, "draw diagram", "no fonts", capability="binary:dot")
    report(api, "export PDF", "cairo crashes", capability="binary:dot")


def told(api):
    return [line for line in api.prompt(host=HOST).splitlines() if line.startswith("- ")]


def test_each_task_is_told_with_its_own_reason_and_the_capability(api, dot):
    assert told(api) == BOTH
    why = check(api, "dot")["approaches"][0]["missing"][0]["why"]
    assert why == "open gap: export PDF: cairo crashes; draw diagram: no fonts"
    text = api.get("inventory.md", host=HOST).text
    assert all(line.replace("): ", ") | ") in text for line in BOTH)
    [gap] = inventory(api)["gaps"]
    assert (gap["what"], gap["why"]) == ("export PDF", "cairo crashes")
    assert [task["why"] for task in gap["tasks"]] == ["cairo crashes", "no fonts"]


def test_a_gap_that_an_earlier_release_mixed_up_is_told_rightly(api, dot):
    Gap.objects.update(what="draw diagram")
    assert told(api) == BOTH
    assert inventory(api)["gaps"][0]["what"] == "export PDF"


def test_a_task_has_its_latest_reason_and_ends_when_the_gap_is_resolved(api, dot):
    report(api, "Draw Diagram", "no layout", capability="dot")
    report(api, "binary:dot", "command not found", automatic=True)
    assert told(api) == ["- Draw Diagram (binary:dot): no layout", BOTH[0]]
    resolve(api, "dot")
    report(api, "export PDF", "cairo crashes", capability="dot")
    assert told(api) == BOTH[:1]


@pytest.mark.parametrize("words", ["export PDF", "fonts", "dot"])
def test_the_gaps_page_finds_and_shows_every_task(dot, viewer, words):
    page = viewer.get("/gaps/", {"q": words}).text
    assert all(text in page for text in ("draw diagram: no fonts", "export PDF: cairo crashes", "1 open gap on"))


def test_a_gap_says_when_its_capability_has_been_installed_since(api, viewer):
    report(api, "pandoc", "pandoc is not installed")
    api.survey(binaries=["pandoc", "jq"])
    report(api, "jq", "too old")
    hint = "installed now; resolve this gap if it works"
    assert told(api) == [f"- pandoc ({hint}): pandoc is not installed", "- jq: too old"]
    assert check(api, "pandoc")["approaches"][0]["missing"][0]["installed"]
    pages = [viewer.get(gap.get_absolute_url()).text for gap in Gap.objects.order_by("id")]
    assert ["is installed now" in page for page in pages] == [True, False]
    api.survey(binaries=["jq"])
    assert told(api)[0] == "- pandoc: pandoc is not installed"
