"""Pages that say what is so, and no more."""

import re

from inventory.models import Host
from tests.api_cast import SIGNATURE, outcome
from tests.cast import Api, at, catch_up
from tests.reliability.audit.test_review import history
from tests.stepping import set_voided


def columns(page):
    return re.findall(r"<th[^>]*>(\w+)", page.partition("folding samples")[2].partition("</thead>")[0])


def test_the_list_drops_columns_that_are_empty_or_the_same_in_every_row(viewer, api):
    api.record_all(outcome(task=f"t{n}", model="large", occurredAt=at(n)) for n in range(2))
    page = viewer.get(api.domain().get_absolute_url()).text
    assert (columns(page), "model large" in page) == (["When", "Task", "Result", "Score", "What"], True)
    api.record(model="small", host="build-01")
    assert columns(viewer.get(api.domain().get_absolute_url()).text)[-2:] == ["Host", "Model"]


def test_typed_dates_replace_a_zoom(viewer, api):
    api.record_all(outcome(id=day, occurredAt=f"2026-{day}T12:00:00Z") for day in ("11-10", "12-10"))
    address = api.domain().get_absolute_url()
    november = viewer.get(f"{address}chart/").json()["starts"][0]
    query = {"start": november, "end": november}
    for more, day in (({}, "11-10"), ({"since": "2026-12-01", "until": "2026-12-31"}, "12-10")):
        assert [each.external_id for each in viewer.get(address, query | more).context["page"].samples] == [day]


def test_a_finding_that_has_ended_is_marked_and_comes_last(viewer, api):
    history(api, "ended", 2, "1" * 150 + "0" * 40 + "1" * 100)
    api.record_all(outcome("going on", n % 2 == 0 or n % 6 == 5, host="ab"[n % 2]) for n in range(200))
    api.record_all([outcome("going on", True, host="a")] * 20)
    catch_up()
    [found] = [each["items"] for each in api.read("audit")["sections"] if each["name"] == "finding"]
    assert [(each["domain"], each["isOver"]) for each in found] == [("going on", False), ("ended", True)]
    assert viewer.get("/audit/").text.count("Now over") == 1


def test_a_preview_or_an_empty_list_says_what_is_so(reviewer, api):
    api.record(run="build 1", host="build-01", missing="jq")
    assert "No gap matches" in reviewer.get("/gaps/", {"q": "fax"}).text
    assert "scout has no runs" in reviewer.get("/runs/", {"agent": Api("scout").agent.pk}).text
    set_voided(domain=api.domain(), samples=api.domain().samples.all(), voided=True, signature=SIGNATURE)
    page = reviewer.get(f"{api.domain().get_absolute_url()}unvoid/").text
    assert ("counts again" in page, "struck through" in page) == (True, False)


def test_snapshots_of_one_day_differ_from_their_first_letters(viewer, api):
    for binaries in (["git"], ["jq"]):
        api.survey(binaries=binaries)
    page = viewer.get(f"/hosts/{Host.objects.get().pk}/difference/").text
    options = re.findall(r'<option value="\d+"[^>]*>(.{12})', page)
    assert len(set(options)) == 2
