import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from inventory.models import Gap, Host
from tests.cast import Api
from tests.inventory.cast import HOST, report, resolve


def found(person, **query):
    return [group.latest.what for group in person.get("/gaps/", query).context["groups"]]


def history(person, **query):
    page = person.get(Gap.objects.get().get_absolute_url(), query).text
    card = page[page.index('id="history"') : page.index('id="elsewhere"')]
    return [re.sub("<[^>]+>", "", entry) for entry in re.findall("(?s)<li>(.*?)\\s*<small>", card)]


@pytest.mark.parametrize("address", ["/gaps/log/", "/gaps/upload/"])
def test_another_agents_host_is_not_suggested_and_not_made_without_asking(reviewer, api, address):
    scout = Api("scout")
    api.survey("own")
    scout.survey(HOST)

    def send(**fields):
        file = SimpleUploadedFile("gaps.md", b"- print | no printer")
        form = {"agent": api.agent.pk, "host": HOST, "what": "print", "why": "no printer", "file": file}
        return reviewer.post(address, form | fields)

    for agent, names in [("", ["own"]), ("nonsense", ["own"]), (scout.agent.pk, [HOST])]:
        assert reviewer.get(address, {"agent": agent}).context["host_names"] == names
    question = send().text
    assert "atlas has no host named “build-01”. That name is a host of scout" in question
    assert 'type="checkbox" name="new_host"' in question
    assert (Host.objects.count(), Gap.objects.count()) == (2, 0)
    send(agent=scout.agent.pk, host=HOST.upper())
    send(new_host="on")
    assert [gap.host.label for gap in Gap.objects.order_by("id")] == ["build-01 (scout)", "build-01 (atlas)"]


def test_an_archived_hosts_open_gap_is_found_after_the_others(reviewer, api):
    for _ in range(3):
        report(api, "print", host="old")
    reviewer.post(f"{Host.objects.get().get_absolute_url()}archive/")
    report(api, "scan")
    assert found(reviewer) == ["scan", "print"]
    assert ">Archived<" in reviewer.get("/gaps/").text
    assert (found(reviewer, state="closed"), found(reviewer, live="on")) == ([], ["scan"])


def test_every_closing_and_reopening_is_in_the_history(reviewer, api):
    api.survey(binaries=[])
    report(api, why="absent")
    address = Gap.objects.get().get_absolute_url()
    for form in ({}, {}, {"reopen": ""}, {"reopen": ""}):
        reviewer.post(address, form)
    api.survey(binaries=["ffmpeg"])
    report(api, why="it crashes")
    report(api, why="it still crashes")
    reviewer.post(address)
    assert history(reviewer) == [
        "Closed by reviewer",
        "it still crashes",
        "Reopened it crashes",
        "Closed by a survey",
        "Reopened absent",
        "Closed by reviewer",
        "absent",
    ]


def test_a_late_report_shows_the_survey_that_has_closed_it(viewer, api, clock):
    api.survey(binaries=[])
    clock.advance(hours=2)
    api.survey(binaries=["ffmpeg"])
    for _ in range(2):
        report(api, why="absent", occurredAt=clock.ago(hours=1))
    assert history(viewer) == ["Closed by a survey", "absent", "absent"]


def test_a_closing_shows_on_one_page_of_a_long_history(viewer, api):
    for _ in range(51):
        report(api)
    resolve(api)
    assert history(viewer)[0].startswith("Closed by")
    assert history(viewer, page=2) == ["it crashes"]


@pytest.mark.parametrize("address", ["/gaps/log/", "/gaps/upload/"])
def test_with_no_agent_a_form_says_to_add_one(reviewer, address):
    assert "There is no agent yet" in reviewer.get(address).text
    Api("atlas")
    assert 'name="host"' in reviewer.get(address).text
