"""A reader in Tokyo, on a site whose own zone is UTC."""

from datetime import UTC, datetime

import pytest
from django.utils import timezone

from reliability.channels.digest import next_digest_time
from reliability.diagnosis.history import findings_for, recent_history
from reliability.models import Review, Sample
from tests.cast import at, finish_review
from tests.reliability.imports.test_import_upload import preview, upload

NOON = datetime(2026, 5, 1, 12, tzinfo=UTC)


@pytest.fixture
def reader(reviewer):
    reviewer.cookies["selfmodel_zone"] = "Asia/Tokyo"
    return reviewer


def test_a_page_its_labels_and_its_footer_are_in_the_readers_zone_and_nobody_elses(reader, viewer, api):
    api.record(occurredAt=NOON.isoformat())
    address = api.domain().get_absolute_url()
    for expected in ("1 May 2026, 21:00", "Times are in Asia/Tokyo"):
        assert expected in reader.get(address).text
    assert "When (Asia/Tokyo)" in reader.get("/record/").text
    assert "1 May 2026, 12:00" in viewer.get(address).text


@pytest.mark.parametrize("name", ["Mars/Olympus", "../UTC", "Asia", ""])
def test_an_unknown_zone_gives_the_sites(viewer, settings, name):
    settings.TIME_ZONE, viewer.cookies["selfmodel_zone"] = "Europe/Berlin", name
    assert "Times are in Europe/Berlin" in viewer.get("/").text


def test_a_typed_time_is_in_the_readers_zone(reader, api):
    reader.post(
        "/record/", {"agent": api.agent.pk, "domain": "a", "result": "success", "occurred_at": "2026-05-01 21:00"}
    )
    assert Sample.objects.get().occurred_at == NOON


def test_an_imported_time_is_in_the_sites_zone_and_that_is_said(reader, api):
    file = "domain,success,occurredAt\na,1,2026-05-01 12:00"
    assert "Times without an offset are in UTC" in preview(reader, file).text
    upload(reader, file)
    assert Sample.objects.get().occurred_at == NOON


def test_the_api_and_a_hosts_file_are_the_same_for_everyone(reader, api):
    api.survey(binaries=["git"])
    api.send("inventory/gaps", host="build-01", what="zip", why="absent", occurredAt=at(20 * 60))
    plain = api.get("inventory.md", host="build-01").text
    api.client.cookies["selfmodel_zone"] = "Asia/Tokyo"
    assert "2026-05-01" in plain
    assert api.get("inventory.md", host="build-01").text == plain
    assert reader.get(f"/hosts/{api.agent.hosts.get().pk}/capabilities.md").text == plain


def test_a_finding_names_the_sites_zone_whoever_reads_it(api):
    api.record_all({"domain": "database", "success": n < 100, "occurredAt": at(60 * n)} for n in range(140))
    with timezone.override("Asia/Tokyo"):
        [finding] = findings_for(recent_history(api.domain()))
    assert "since 5 May at 04:00 UTC" in finding.summary


def test_a_digest_is_due_at_the_same_moment_whoever_asked_for_it():
    with timezone.override("Asia/Tokyo"):
        assert next_digest_time().astimezone(UTC).hour == 9


def test_a_reviews_record_is_the_same_whoever_finishes_or_downloads_it(reader, viewer, api):
    api.record()
    reader.post(f"{api.domain().get_absolute_url()}follow-up/", {"note": "on it"})
    with timezone.override("Asia/Tokyo"):
        finish_review()
    address = f"/audit/{Review.objects.get().pk}/review.md"
    assert f"{api.domain().log.get().at:%Y, %H:%M}" in viewer.get(address).text
    assert reader.get(address).text == viewer.get(address).text
