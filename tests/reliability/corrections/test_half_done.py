"""What readers and the background work make of a correction that is half done."""

import pytest
from django.db import IntegrityError

from reliability.alerts.jobs import assess, watch_domains
from reliability.channels.digest import queue_digests
from reliability.corrections.merging import start_merging
from reliability.corrections.rewording import start_merging_lessons
from reliability.corrections.voiding import start_voiding
from reliability.domains import export as exporting
from reliability.imports.undo import erase_samples
from reliability.models import Alert, Channel, Sample, Trial
from reliability.trials.jobs import watch_trials
from reliability.trials.lifecycle import start_trial
from tests.api_cast import SIGNATURE, outcome, samples
from tests.cast import at, catch_up
from tests.stepping import finish, fix_steps, merge_domains


def merging(api, monkeypatch, size):
    fix_steps(monkeypatch, size)
    return start_merging(source=api.domain("db"), target=api.domain(), signature=SIGNATURE)


def test_no_alert_opens_on_the_failures_that_a_void_has_yet_to_reach(api, monkeypatch):
    api.record_all([outcome(success=True, host="rig")] * 100 + [outcome(host="rig")] * 20)
    read_before = api.domain()
    fix_steps(monkeypatch, 5)
    job = start_voiding(domain=api.domain(), samples=api.domain().samples.all(), voided=True, signature=SIGNATURE)
    assert api.domain().is_weak
    assess(read_before)
    catch_up()
    finish(job)
    catch_up()
    assert not Alert.objects.exists()


def test_an_alert_outlasts_a_merge_into_a_domain_that_has_no_counted_sample_yet(api, monkeypatch):
    api.record_all([outcome("db")] * 20 + [outcome("db", voided=True), outcome(voided=True)])
    catch_up()
    job = merging(api, monkeypatch, 1)
    assert not api.domain().is_active
    watch_domains()
    finish(job)
    assert Alert.objects.open().get().domain == api.domain()


def test_a_trial_is_not_stopped_or_judged_meanwhile(api, monkeypatch):
    api.record_all([outcome(failurePattern="x")] + [outcome(success=True)] * 9)
    start_trial(domain=api.domain(), lessons=list(api.domain().lessons.all()), signature=SIGNATURE)
    fix_steps(monkeypatch, 1)
    job = start_voiding(domain=api.domain(), samples=api.domain().samples.all(), voided=True, signature=SIGNATURE)
    watch_trials()
    assert Trial.objects.get().is_running
    finish(job)
    watch_trials()
    assert not Trial.objects.get().is_running


def test_the_weekly_digest_waits(api, monkeypatch):
    channel = Channel.objects.create(url="https://hooks.example/selfmodel", digest_due_at=at(0))
    api.record_all([outcome("db")] * 9 + [outcome()])
    job = merging(api, monkeypatch, 1)
    queue_digests()
    assert not channel.deliveries.exists()
    finish(job)
    queue_digests()
    assert channel.deliveries.exists()


def test_a_domain_that_is_being_merged_away_is_already_part_of_the_other(api, viewer, monkeypatch):
    api.record_all([outcome("db")] * 9 + [outcome()])
    old, new = api.domain("db").get_absolute_url(), api.domain().get_absolute_url()
    merging(api, monkeypatch, 2)
    model = api.read("self-model")
    assert model["weakDomains"] == list(model["domains"]) == ["database"]
    assert len(samples(api, domain="db")) == 10
    assert "Merging “db” into “database” is under way" in viewer.get(old, follow=True).text
    for address in (old, new):
        assert viewer.get(f"{address}samples.jsonl", follow=True).getvalue().count(b"\n") == 10


@pytest.fixture(params=["csv", "jsonl"])
def download(request, api, viewer, monkeypatch):
    """Of ten samples, with its first piece taken."""
    monkeypatch.setattr(exporting, "_CHUNK", 3)
    api.record_all([outcome("db", note="mine")] * 10 + [outcome()])
    pieces = iter(viewer.get(f"{api.domain('db').get_absolute_url()}samples.{request.param}").streaming_content)
    return [next(pieces)], pieces


def test_a_download_has_every_row_although_its_domain_is_merged_away(api, download):
    received, pieces = download
    merge_domains(source=api.domain("db"), target=api.domain(), signature=SIGNATURE)
    assert b"".join([*received, *pieces]).count(b"mine") == 10


def test_a_download_that_loses_a_row_says_so_and_is_cut_off(api, download):
    received, pieces = download
    erase_samples([api.domain("db").samples.latest("id").pk])
    with pytest.raises(exporting.IncompleteExport):
        received.extend(pieces)
    assert received[-1].startswith(b"This export is incomplete")


def test_a_lesson_needs_no_approval_after_an_undoing_while_its_own_samples_are_on_their_way(api, monkeypatch):
    api.record_all([outcome(failurePattern="mine", occurredAt=at(minute)) for minute in range(4)])
    api.record_all([outcome(failurePattern="imported")] * 9 + [outcome(failurePattern="mine")] * 2)
    imported = list(Sample.objects.order_by("id").values_list("id", flat=True)[4:])
    fix_steps(monkeypatch, 1)
    lessons = list(api.domain().lessons.all())
    job = start_merging_lessons(domain=api.domain(), lessons=lessons, text="", signature=SIGNATURE)
    erase_samples(imported)
    finish(job)
    assert api.domain().lessons.values_list("count", "held").get() == (4, False)


def test_a_write_that_loses_its_row_to_a_merge_or_deletion_is_told_to_try_again(api, monkeypatch):
    def lose(*_):
        raise IntegrityError

    api.record_all([outcome("db"), outcome()])
    monkeypatch.setattr("reliability.recording.outcomes.entries_for", lose)
    assert api.post("self-model/outcome", outcome()).status_code == 500
    merging(api, monkeypatch, 100)
    assert api.post("self-model/outcome", outcome()).status_code == 503
