"""Background work that raises every time ends as failed, says so, and holds up nothing else."""

import io
from datetime import timedelta
from itertools import count

import pytest
from django.db import OperationalError
from django.utils import timezone

from inventory.models import AdminAction, Agent
from reliability.alerts import jobs as alert_jobs
from reliability.channels import digest
from reliability.channels import jobs as channel_jobs
from reliability.corrections import jobs
from reliability.corrections.deleting import start_deleting_agent, start_deleting_domains, start_deleting_host
from reliability.corrections.merging import start_merging
from reliability.corrections.rewording import start_merging_lessons
from reliability.corrections.voiding import start_voiding
from reliability.diagnosis.assessments import waiting_domains
from reliability.imports.importing import start_import, undo_import
from reliability.imports.jobs import work_on_imports
from reliability.imports.options import ImportOptions
from reliability.models import Channel, Correction, Delivery, Domain, Sample, StoredAssessment, TracedResult, Trial
from reliability.telemetry import deciding
from reliability.trials import jobs as trial_jobs
from reliability.trials.lifecycle import start_trial
from selfmodel_common.errors import Conflict
from tests import otlp
from tests.api_cast import SIGNATURE, outcome
from tests.reliability.channels.cast import queue
from tests.stepping import all_disagreements, finish, fix_steps, set_voided


def fault(*arguments, **options):
    raise ZeroDivisionError


def break_for(monkeypatch, module, name, is_unlucky):
    real = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: fault() if is_unlucky(*given) else real(*given))


def work_on_corrections():
    Correction.objects.update(leased_until=timezone.now())
    while jobs.work_on_corrections():
        pass


@pytest.fixture
def failed(api, monkeypatch):
    """Start a correction over ten samples, take two of them, and have every later step raise."""
    api.record_all(outcome(name, failurePattern="slow", host="box") for name in ("db", "database") for _ in range(10))
    fix_steps(monkeypatch, 2)

    def failed(start, **what):
        job = start(signature=SIGNATURE, **what)
        with monkeypatch.context() as patch:
            patch.setitem(jobs.STEPS, job.kind, fault)
            work_on_corrections()
        job.refresh_from_db()
        assert (job.failed, bool(job.ended_at), all_disagreements()) == (True, True, [])
        return job

    return failed


def test_a_failed_void_says_how_far_it_got_and_frees_its_domain_and_the_digests(api, failed, reviewer, caplog):
    Channel.objects.create(url="https://hooks.example/a", digest_due_at=timezone.now())

    job = failed(start_voiding, domain=api.domain(), samples=Sample.objects.all(), voided=True)

    assert list(api.domain().log.order_by("id").values_list("action", flat=True)) == [
        "Voided 2 samples",
        "Voiding 10 samples failed at 20%",
    ]
    assert "failed at 20%" in reviewer.get(job.get_absolute_url()).text
    assert [(each.levelname, each.exc_info[0]) for each in caplog.records] == [("ERROR", ZeroDivisionError)]
    digest.queue_digests()
    assert Delivery.objects.get().type == "audit.digest"
    assert set_voided(domain=api.domain(), samples=Sample.objects.all(), voided=True, signature=SIGNATURE) == 8


def test_a_failed_merge_frees_its_target_and_can_be_tried_again(api, failed, reviewer, viewer):
    job = failed(start_merging, source=api.domain("db"), target=api.domain())
    api.record("other")

    newest = Sample.objects.filter(pk=api.record()["sampleId"])
    assert set_voided(domain=api.domain(), samples=newest, voided=True, signature=SIGNATURE) == 1
    with pytest.raises(Conflict, match="failed half way"):
        start_merging(source=api.domain(), target=api.domain("other"), signature=SIGNATURE)
    Correction.objects.update(ended_at=timezone.now() - timedelta(days=30))
    jobs.forget_corrections()
    assert "Try again</button>" in reviewer.get("/").text
    assert viewer.post(job.get_absolute_url()).status_code == 403

    reviewer.post(job.get_absolute_url())
    work_on_corrections()

    assert dict(Domain.objects.values_list("name", "sample_count")) == {"database": 20, "other": 1}
    assert (api.domain().lessons.get().count, all_disagreements()) == (20, [])
    assert api.domain().log.filter(by="reviewer", action=f"{job.title} was tried again").exists()
    assert "Try again</button>" not in reviewer.get("/").text


def test_a_failed_merge_of_lessons_can_be_tried_again(api, failed, reviewer):
    api.record_all([outcome(failurePattern="sluggish")] * 8)
    job = failed(start_merging_lessons, domain=api.domain(), lessons=list(api.domain().lessons.all()), text="")

    reviewer.post(job.get_absolute_url())
    work_on_corrections()

    assert (api.domain().lessons.get().count, Correction.objects.unfinished().count()) == (18, 0)


def test_a_last_step_that_cannot_be_committed_is_not_taken_for_done(api, monkeypatch):
    api.record_all([outcome()] * 4)
    fix_steps(monkeypatch, 2)
    job = start_voiding(domain=api.domain(), samples=Sample.objects.all(), voided=True, signature=SIGNATURE)
    take_step = jobs.take_step
    monkeypatch.setattr(jobs, "take_step", lambda *given: fault(take_step(*given)))
    monkeypatch.setattr(jobs, "PAGE_PATIENCE", 60)

    jobs.finish_if_quick(job)

    assert (job.failed, job.percent, api.domain().sample_count) == (True, 50, 2)


def test_an_agent_can_be_deleted_after_one_of_its_merges_failed(api, failed):
    failed(start_merging, source=api.domain("db"), target=api.domain())

    finish(start_deleting_agent(agent=api.agent, signature=SIGNATURE))

    assert (Agent.objects.count(), Sample.objects.count(), Correction.objects.unfinished().count()) == (0, 0, 0)


@pytest.mark.parametrize("kind", ["domains", "host", "agent"])
def test_a_failed_deletion_is_in_the_admin_log_and_can_be_tried_again(api, failed, admin, kind):
    start, what, left = {
        "domains": (start_deleting_domains, {"agent": api.agent, "domains": Domain.objects.filter(name="db")}, 10),
        "host": (start_deleting_host, {"host": api.agent.hosts.get()}, 0),
        "agent": (start_deleting_agent, {"agent": api.agent}, 0),
    }[kind]
    job = failed(start, **what)
    assert AdminAction.objects.filter(action__startswith=f"{job.title} failed at").exists()

    admin.post(job.get_absolute_url())
    work_on_corrections()

    assert (Correction.objects.unfinished().count(), Sample.objects.exclude(host=None).count()) == (0, left)


@pytest.mark.parametrize(("error", "times"), [(ZeroDivisionError, 2), (OperationalError, 10)])
def test_a_passing_error_or_a_long_outage_fails_no_correction(api, monkeypatch, error, times):
    api.record_all([outcome()] * 10)
    fix_steps(monkeypatch, 2)
    job = start_voiding(domain=api.domain(), samples=Sample.objects.all(), voided=True, signature=SIGNATURE)
    calls, real = count(), jobs.STEPS[job.kind]

    def unsteady(job, size):
        if next(calls) < times:
            raise error
        return real(job, size)

    monkeypatch.setitem(jobs.STEPS, job.kind, unsteady)
    for _ in range(times if error is OperationalError else 0):
        with pytest.raises(OperationalError):
            work_on_corrections()
    work_on_corrections()

    assert (Correction.objects.get().failed, api.domain().sample_count) == (False, 0)


def test_a_trial_that_cannot_be_judged_is_stopped_and_the_next_is_judged(api, monkeypatch):
    api.record_all(outcome(name, failurePattern="slow", sessionId="s") for name in ("a", "b"))
    domains = api.domain("a"), api.domain("b")
    unlucky, other = (start_trial(domain=d, lessons=list(d.lessons.all()), signature=SIGNATURE) for d in domains)
    api.record("b", sessionId="s")
    break_for(monkeypatch, trial_jobs, "progress_of", lambda trial: trial == unlucky)
    monkeypatch.setattr(trial_jobs, "_looks", {})
    monkeypatch.setattr(trial_jobs, "_TURN", 60)

    trial_jobs.watch_trials()

    unlucky, other = Trial.objects.order_by("id")
    assert (unlucky.state, unlucky.ending) == (
        "stopped",
        "Selfmodel failed to judge it. The server's log has the cause.",
    )
    assert (other.is_running, other.progress["told"]["samples"] + other.progress["untold"]["samples"]) == (True, 1)


def test_a_domain_that_cannot_be_assessed_waits_for_its_next_sample(api, monkeypatch):
    api.record_all([outcome("a"), outcome("b")])
    break_for(monkeypatch, alert_jobs, "recent_history", lambda domain: domain.name == "a")

    for domain in waiting_domains():
        alert_jobs.assess(domain)

    assert {each.domain.name: bool(each.content) for each in StoredAssessment.objects.all()} == {"a": False, "b": True}
    assert not waiting_domains().exists()
    api.record("a")
    assert waiting_domains().get().name == "a"


def test_a_digest_that_cannot_be_written_is_told_on_its_channel_and_the_others_go(api, monkeypatch):
    due = {"url": "https://hooks.example/a", "digest_due_at": timezone.now()}
    unlucky, other = Channel.objects.create(agent=api.agent, **due), Channel.objects.create(**due)
    break_for(monkeypatch, digest, "_digest", lambda agent: agent)

    digest.queue_digests()

    unlucky.refresh_from_db()
    assert ("failed to write" in unlucky.error, unlucky.digest_due_at > timezone.now()) == (True, True)
    assert Delivery.objects.get().channel == other


def test_a_message_that_cannot_be_sent_is_given_up_and_the_queue_moves_on(db, monkeypatch):
    channel = Channel.objects.create(url="https://hooks.example/a")
    queue(1, 2)
    monkeypatch.setattr(channel_jobs, "send", fault)

    channel_jobs.deliver(channel_jobs.claim(channel.pk))

    channel.refresh_from_db()
    assert (channel.given_up, "Selfmodel failed" in channel.error, Delivery.objects.get().title) == (1, True, "Alert 2")
    assert channel_jobs.claim(channel.pk)


def test_a_span_that_cannot_be_decided_is_refused_and_the_rest_count(api, monkeypatch):
    break_for(monkeypatch, deciding, "_outcome", lambda result, facts, success: not success)

    otlp.send(api, otlp.judged_span(1, True), otlp.judged_span(2, False), otlp.judged_span(3, True))

    assert sorted(TracedResult.objects.values_list("fate", flat=True)) == ["counted", "counted", "refused"]
    assert Sample.objects.count() == 2


def test_an_undo_that_fails_says_what_is_left_and_can_be_asked_for_again(api, monkeypatch, reviewer):
    file = io.BytesIO(b"domain,success\na,1\na,0")
    job = start_import(agent="atlas", file=file, file_name="a", reporter="x", options=ImportOptions(), confirmed=True)
    work_on_imports()
    undo_import(job=job, by="reviewer")

    with monkeypatch.context() as patch:
        patch.setattr("reliability.imports.undo.erase_samples", fault)
        work_on_imports()

    status, page = api.read(f"imports/{job.pk}"), reviewer.get(job.get_absolute_url()).text
    assert (status["ended"], status["ok"], "left 2 samples" in status["text"]) == (True, False, True)
    assert ("Not fully undone" in page, "Nothing was stored" in page) == (True, False)
    undo_import(job=job, by="reviewer")
    work_on_imports()
    assert (api.read(f"imports/{job.pk}")["state"], Sample.objects.count()) == ("undone", 0)
