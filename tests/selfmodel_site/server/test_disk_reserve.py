"""The disk that is kept free for admins, and what health says about writes."""

import shutil
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test import Client

from inventory.models import Agent
from reliability.corrections.jobs import work_on_corrections
from reliability.imports import jobs
from reliability.models import Import, Sample
from selfmodel_common import disk
from selfmodel_site import health
from selfmodel_site.server.limits import watch_limits
from tests.api_cast import outcome, refusal
from tests.cast import PASSWORD
from tests.selfmodel_site.server.test_quota import MEGABYTE, WAYS, upload


@pytest.fixture
def space(settings, monkeypatch):
    settings.RESERVE_MB, usage = 1, SimpleNamespace(free=MEGABYTE)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    monkeypatch.setattr(disk, "_reusable", 0)
    monkeypatch.setattr(health, "_until", 0)
    monkeypatch.setattr(health, "_problem", "")
    return usage


def test_no_agent_may_use_the_reserve_and_health_says_so(api, client, space):
    space.free -= 1

    for reply in (*(way(api, 1) for way in WAYS.values()), client.get("/v1/health")):
        assert (*refusal(reply), reply["Retry-After"]) == (503, "Unavailable", "2")
        assert "disk is nearly full" in reply.text
    assert api.get("self-model").status_code == client.get("/v1/health?writes=false").status_code == 200

    space.free += 1
    assert api.post("self-model/outcome", outcome()).status_code == client.get("/v1/health").status_code == 200


def test_an_admin_is_warned_and_can_sign_in_revoke_and_delete(api, admin, space):
    api.record()
    space.free, browser = 0, Client()

    page = browser.post("/accounts/login/", {"username": "admin", "password": PASSWORD}, follow=True)
    assert "The disk is nearly full" in page.text
    browser.post(f"/settings/keys/{api.agent.keys.get().pk}/revoke/")
    assert api.get("self-model").status_code == 401
    browser.post(f"/settings/agents/{api.agent.pk}/delete/", {"name": "atlas", "why": "It floods"})
    work_on_corrections()
    assert not Agent.objects.exists()


def test_an_import_that_reaches_the_reserve_is_taken_back(api, space, monkeypatch):
    store_some = jobs._store_some

    def fill_the_disk(lease, rows, size):
        space.free = 0
        return store_some(lease, rows, 1)

    monkeypatch.setattr(jobs, "_store_some", fill_the_disk)

    upload(api, "a,1,\n" * 2)

    job = Import.objects.get()
    assert (job.state, "disk is nearly full" in job.problem, Sample.objects.count()) == ("failed", True, 0)


@pytest.mark.only_on("sqlite")
def test_room_that_a_deletion_left_inside_the_file_makes_up_half_of_the_reserve(api, space):
    for statement in ("CREATE TABLE filler AS SELECT zeroblob(2000000)", "DROP TABLE filler"):
        connection.cursor().execute(statement)
    watch_limits()

    space.free = MEGABYTE // 2
    assert api.post("self-model/outcome", outcome()).status_code == 200
    space.free -= 1
    assert api.post("self-model/outcome", outcome()).status_code == 503


def test_a_disk_that_cannot_be_measured_refuses_nothing(api, settings, tmp_path):
    settings.DATA_DIR, settings.RESERVE_MB = tmp_path / "gone", 10**9

    assert api.post("self-model/outcome", outcome()).status_code == 200


def test_health_tries_a_write_only_now_and_then(db, client, space, monkeypatch):
    tries = []
    monkeypatch.setattr(health, "time", SimpleNamespace(monotonic=lambda: 1))
    monkeypatch.setattr(health, "_try_a_write", lambda: tries.append(1) or "It is read-only.")

    assert [client.get("/v1/health").status_code for _ in range(3)] == [503] * 3
    assert len(tries) == 1
