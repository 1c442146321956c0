from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile

from inventory.models import GapClosing, Host
from tests.inventory.cast import HOST, check, report, resolve


def listed(person, **query):
    return [row.host.name for row in person.get("/hosts/", query).context["freshness"]]


def states():
    live = set(Host.objects.live())
    assert live == {host for host in Host.objects.all() if host.is_live}
    return {host.name: host.why_not_live or "live" for host in Host.objects.all()}


@pytest.fixture
def runners(api, clock):
    """One lasting host, and 30 runners that have each just finished a job of 20 minutes."""
    api.survey("workstation", binaries=["git"])
    clock.advance(days=1)
    api.survey("workstation", binaries=["git"])
    for n in range(30):
        api.survey(f"ci-{n}", binaries=[])
    clock.advance(minutes=20)
    api.record_all({"domain": "ci", "success": True, "host": f"ci-{n}"} for n in range(30))


def test_runners_follow_the_lasting_hosts_and_then_step_aside(viewer, runners, clock):
    assert listed(viewer)[:2] == ["workstation", "ci-0"]
    clock.advance(hours=2)
    assert listed(viewer) == ["workstation"]
    page = viewer.get("/hosts/capability/", {"name": "git"})
    assert (page.context["lacking"].total, page.context["scope"].left_out) == (0, 30)
    assert viewer.get("/hosts/capability/", {"name": "git", "retired": "on"}).context["lacking"].total == 30
    assert listed(viewer, retired="on")[:2] == ["workstation", "ci-0"]


def test_runners_show_when_nothing_else_matches(viewer, runners, clock):
    clock.advance(days=2)
    assert listed(viewer, host="ci-29") == ["ci-29"]
    assert listed(viewer, stale="on", retired="on") == ["workstation"]


def test_a_host_that_comes_back_lasts_until_it_is_silent_for_thirty_days(api, clock):
    api.survey()
    clock.advance(hours=3)
    assert states() == {HOST: "short-lived"}
    api.record(host=HOST)
    clock.advance(days=29)
    assert states() == {HOST: "live"}
    clock.advance(days=1)
    assert states() == {HOST: "silent"}


def test_one_batch_can_show_that_a_host_lasts(api, clock):
    times = [("old", 9), ("old", 1), ("brief", 1)]
    api.record_all({"domain": "a", "success": True, "host": host, "occurredAt": clock.ago(days=n)} for host, n in times)
    assert states() == {"old": "live", "brief": "short-lived"}


@pytest.mark.parametrize("archived", [True, False])
def test_a_restored_host_is_listed_though_silent_for_35_days(reviewer, api, clock, archived):
    api.survey(binaries=["git"])
    host = Host.objects.get()
    if archived:
        reviewer.post(f"{host.get_absolute_url()}archive/")
    Host.objects.update(last_seen=clock.ago(days=35))
    seen = Host.objects.get().last_seen
    api.survey("other", binaries=[])
    assert listed(reviewer) == ["other"]
    assert 'name="restore"' in reviewer.get(host.get_absolute_url()).text
    reviewer.post(f"{host.get_absolute_url()}archive/", {"restore": ""})
    assert listed(reviewer) == [HOST, "other"]
    assert Host.objects.get(name=HOST).last_seen == seen
    assert check(api, "git", host="other")["approaches"][0]["missing"][0]["availableOn"] == []
    clock.advance(days=30)
    assert states()[HOST] != "live"


def test_what_a_person_enters_is_no_sign_of_life(reviewer, api, clock):
    api.survey()
    reviewer.post(f"{Host.objects.get().get_absolute_url()}archive/")
    before = Host.objects.values().get()
    clock.advance(hours=5)
    form = {"agent": api.agent.pk, "host": HOST}
    reviewer.post("/gaps/upload/", form | {"file": SimpleUploadedFile("gaps.md", b"- print | no printer")})
    reviewer.post("/gaps/log/", form | {"what": "scan", "why": "no scanner"})
    assert Host.objects.get().gaps.count() == 2
    assert Host.objects.values().get() == before


def test_an_upgrade_finds_the_runners_and_the_closings(api, runners, clock):
    report(api)
    resolve(api)
    Host.objects.update(new_since=None)
    GapClosing.objects.all().delete()
    import_module("inventory.migrations.0006_fill_live_hosts").fill(apps, None)
    clock.advance(hours=3)
    assert sorted(host.name for host in Host.objects.live()) == [HOST, "workstation"]
    assert GapClosing.objects.get().gap.what == "ffmpeg"
