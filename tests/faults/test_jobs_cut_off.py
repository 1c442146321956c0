"""Each background job is cut off before each of its writes in turn. The next server must end where it would have."""

import io
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import count

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.utils import timezone

from inventory.agents.quota import quota
from inventory.models import DailyUse
from reliability.channels.messages import Message, enqueue
from reliability.corrections.merging import start_merging
from reliability.domains import stretches
from reliability.domains.changes import Signature
from reliability.imports.importing import start_import
from reliability.imports.jobs import work_on_imports
from reliability.imports.options import ImportOptions
from reliability.lessons.selection import gets_lessons
from reliability.models import Alert, Channel, Domain, Import, Lesson, Run, TracedResult, Trial
from reliability.recording.verifying import disagreements
from reliability.telemetry.rules import set_rule
from reliability.trials import jobs
from reliability.trials.lifecycle import start_trial
from selfmodel_site.models import Submission
from selfmodel_site.server.jobs import THREADS
from tests import otlp
from tests.cast import catch_up
from tests.stepping import set_voided

JOBS = {job.__name__: job for jobs in THREADS for job in jobs}
KILLED_ELSEWHERE = {
    "start_deliveries",  # It sends from other processes: see tests/reliability/channels/test_live.py.
    "give_space_back",  # It needs a file: see tests/selfmodel_site/storage/test_free_space.py.
}
_WRITES = ("INSERT", "UPDATE", "DELETE")


class Killed(BaseException):
    pass


def outcomes(results, domain="database", **fields):
    return [{"domain": domain, "success": each == "1", "failurePattern": "no dry run", **fields} for each in results]


def a_channel(**fields):
    return Channel.objects.create(service="Webhook", url=f"http://127.0.0.1/{Channel.objects.count()}", **fields)


def a_file(api, text="domain,success,failurePattern\n" + "database,0,no dry run\ndeploy,1,\n" * 3, run="", **more):
    file, options = io.BytesIO(text.encode()), ImportOptions(run=run)
    start_import(agent=api.agent.name, file=file, file_name="a", reporter="a", options=options, **more)


class Work:
    """For each job, what gives it something to do."""

    def work_on_imports(api):
        """It adds to a run, replaces one of its results and repeats another."""
        for results in ("11", "10"):
            work_on_imports()
            rows = "".join(f"{n},suite,t{n},{each}\n" for n, each in enumerate(results))
            a_file(api, f"id,domain,task,success\n{rows}", run="build", confirmed=True)
        a_file(api, confirmed=True)

    def drop_old_previews(api):
        a_file(api)
        work_on_imports()

    def forget_old(api):
        otlp.send(api, otlp.judged_span(1, True), otlp.span(2, otlp.AGENT))

    def queue_digests(api):
        for _ in range(2):
            a_channel(digest_due_at=timezone.now())

    def store_stretches(api):
        for _ in range(3):
            api.record_all(outcomes("01" * 400))

    def decide_overdue(api):
        otlp.send(api, otlp.evaluation(1, "fail", why="rude"), otlp.evaluation(2, "pass"))

    def apply_new_rules(api):
        otlp.send(api, *(otlp.evaluation(0, score=score, **{"selfmodel.domain": "tone"}) for score in (0.2, 0.9)))
        set_rule(agent=api.agent, name="settled", pass_mark=0.5, lower_is_better=False, ignored=False, by="a")

    def watch_domains(api):
        api.record_all(outcomes("1" * 60 + "0" * 30))

    def judge_runs(api):
        for result in "100":
            name = f"build {Run.objects.count()}"
            api.record_all([each for n in range(10) for each in outcomes(result, run=name, task=f"t{n}")])

    def announce_alerts(api):
        Work.watch_domains(api)
        catch_up()
        a_channel(), a_channel()

    def watch_trials(api):
        """One to start, and one to conclude."""
        api.record_all([*outcomes("00", sessionId="a"), *outcomes("1" * 20, sessionId="b"), *outcomes("0", "deploy")])
        deploy = api.domain("deploy")
        trial = start_trial(domain=deploy, lessons=deploy.lessons.all(), signature=Signature("a", ""))
        for session in map(str, range(60)):
            api.record_all(outcomes("01"[gets_lessons(trial.pk, session)], "deploy", sessionId=session))

    def work_on_corrections(api):
        api.record_all([*outcomes("01" * 200), *outcomes("0" * 30, "deploy")])
        start_merging(source=api.domain(), target=api.domain("deploy"), signature=Signature("a", ""))

    def forget_corrections(api):
        api.record()
        set_voided(domain=api.domain(), samples=api.domain().samples.all(), voided=True, signature=Signature("a", ""))

    def forget_orphans(api):
        channel = a_channel()
        Channel.objects.all().delete()
        enqueue(channel=channel, message=Message("alert.opened", "A title", "", {}))

    def watch_limits(api):
        a_channel(), a_channel()
        DailyUse.objects.create(agent=api.agent, day=timezone.localdate() + timedelta(days=30), stored=quota())

    def forget_submissions(api):
        Submission.objects.create(fingerprint="a")


def state():
    models = [
        model
        for app in ("inventory", "reliability", "selfmodel_site")
        for model in apps.get_app_config(app).get_models()
    ]
    facts = [
        [round(domain.score, 9) for domain in Domain.objects.all()],  # A replay stops once it is this near.
        Domain.objects.values_list("name", "sample_count", "assessment__sample_count"),
        Lesson.objects.values_list("text", "count", "kept"),
        Alert.objects.values_list("summary", "news", "told"),
        Trial.objects.values_list("domain__name", "state"),
        Import.objects.values_list("state", "recorded"),
        Run.objects.values_list("name", "standing", "trouble"),
        TracedResult.objects.values_list("fate"),
    ]
    return {model.__name__: model.objects.count() for model in models}, [sorted(map(repr, rows)) for rows in facts]


@contextmanager
def killed_before(nth_write):
    """From then on nothing reaches the database, but for the rolling back that it would do by itself."""
    writes, is_dead = count(), False

    def execute(execute, sql, *rest):
        nonlocal is_dead
        # A prepared statement may be a write.
        is_dead = is_dead or (sql.startswith((*_WRITES, "EXECUTE")) and next(writes) == nth_write)
        if is_dead and "SAVEPOINT" not in sql:
            raise Killed
        return execute(sql, *rest)

    with connection.execute_wrapper(execute), suppress(Killed):
        yield lambda: is_dead


def test_every_job_is_tried():
    assert JOBS.keys() == {name for name in vars(Work) if not name.startswith("_")} | KILLED_ELSEWHERE


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(JOBS.keys() - KILLED_ELSEWHERE))
def test_a_job_that_is_cut_off_is_finished_by_the_next_server(api, monkeypatch, name):
    monkeypatch.setattr(stretches, "LONG_HISTORY", 2000)
    monkeypatch.setattr(stretches, "_STORED_AT_ONCE", 23)
    getattr(Work, name)(api)
    before, endings, began = state(), [], timezone.now()

    def run_after(wait):
        monkeypatch.setattr(timezone, "now", lambda: began + wait)
        monkeypatch.setattr(jobs, "_looks", {})
        for _ in range(3):
            JOBS[name]()

    for nth_write in count():
        with transaction.atomic():
            with killed_before(nth_write) as was_killed:
                run_after(timedelta(days=8))
            if was_killed():
                run_after(timedelta(days=8, minutes=5))
            endings.append(state())
            assert [each for domain in Domain.objects.all() for each in disagreements(domain)] == []
            transaction.set_rollback(True)
        if not was_killed():
            break

    *cut_off, undisturbed = endings
    assert undisturbed != before
    assert cut_off
    for ending in cut_off:
        assert ending == undisturbed
