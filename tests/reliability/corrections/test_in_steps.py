"""A correction in many steps ends as one in a single transaction does, and is right after each."""

import random
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from inventory.models import Gap
from reliability.corrections.jobs import work_on_corrections
from reliability.corrections.lessons import set_retired, write_lesson
from reliability.corrections.merging import start_merging
from reliability.corrections.rewording import start_merging_lessons, start_rewording
from reliability.corrections.voiding import start_voiding
from reliability.imports.undo import erase_samples
from reliability.models import Correction, Lesson
from tests.api_cast import SIGNATURE, outcome, samples
from tests.cast import Api, at
from tests.stepping import all_disagreements, finish, fix_steps, reword_lesson, step


def made_up(dice, name):
    text = dice.choice(["", "shared", "shared", "retired", "reworded", f"only {dice.randrange(9)}"])
    fields = {"id": name, "occurredAt": at(dice.randrange(40)), "voided": dice.random() < 0.1, "host": "rig"}
    missing = dice.choice(["", "", "jq"])
    return outcome(dice.choice("ab"), dice.random() < 0.3, failurePattern=text, missing=missing, **fields)


def curated(api, history):
    api.record_all(history)
    lesson = api.domain("a").lessons.get
    set_retired(lesson=lesson(text="retired"), retired=True, signature=SIGNATURE)
    reword_lesson(lesson=lesson(text="reworded"), text="in better words", signature=SIGNATURE)
    write_lesson(domain=api.domain("a"), success=True, text="by hand", kept=True, signature=SIGNATURE)
    return api


def void(api, voided=True):
    domain = api.domain("a")
    return start_voiding(
        domain=domain, samples=domain.samples.filter(success=False), voided=voided, signature=SIGNATURE
    )


def restore(api):
    finish(void(api))
    return void(api, voided=False)


def merge(api):
    return start_merging(source=api.domain("a"), target=api.domain("b"), signature=SIGNATURE)


def merge_lessons(api):
    lessons = list(api.domain("a").lessons.filter(success=False))
    return start_merging_lessons(domain=api.domain("a"), lessons=lessons, text="all", signature=SIGNATURE)


def reword(api):
    lesson = api.domain("a").lessons.get(text="shared")
    return start_rewording(lesson=lesson, text="retired", signature=SIGNATURE)


def all_about(api):
    def rows(queryset, fields):
        return sorted(queryset.values_list(*fields.split()), key=repr)

    lessons = Lesson.objects.filter(domain__agent=api.agent)
    return {
        "scores": [(each["id"], each["domain"], each["scoreAfter"]) for each in samples(api)],
        "samples": rows(api.agent.samples, "external_id lesson__text voided_in__action"),
        "lessons": rows(lessons, "domain__name text count first_seen last_seen pinned kept wordings__key"),
        "domains": rows(api.agent.domains, "name sample_count recent correction log__action"),
        "gaps": rows(Gap.objects.filter(host__agent=api.agent, count__gt=0), "count last_reported why closed_by"),
        "prompt": api.prompt(),
    }


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("start", [void, restore, merge, merge_lessons, reword])
def test_steps_among_writes_end_as_one_transaction_before_them_would(db, monkeypatch, start, seed):
    dice = random.Random(seed)
    history = [made_up(dice, f"old {n}") for n in range(60)]
    for text in ["shared", "retired", "reworded"] * 4:
        history.append(outcome("a", failurePattern=text, id=f"old {len(history)}", occurredAt=at(len(history) % 40)))
    paced, whole = (curated(Api(name), history) for name in ("paced", "whole"))
    fix_steps(monkeypatch, 10_000)
    assert start(whole).ended_at
    fix_steps(monkeypatch, 1)
    job, steps = start(paced), 0
    assert not job.ended_at
    while True:
        steps += 1
        batch = [made_up(dice, f"new {steps}") | {"occurredAt": at(dice.randrange(50) + steps / 100)}]
        for api in (paced, whole):
            assert api.record_all(batch + history[steps::20])["recorded"] == 1
        assert all_disagreements() == []
        if step(job, dice.randint(1, 12)):
            break
    assert all_disagreements() == []
    assert all_about(paced) == all_about(whole)


@pytest.fixture
def voiding(api, correct, monkeypatch):
    """The page that follows a void of ten samples, of which two are done."""
    api.record_all([outcome(host="rig")] * 10)
    api.record("other")
    fix_steps(monkeypatch, 2)
    return correct(f"{api.domain().get_absolute_url()}void/?host=rig", newest=10**9).text


def test_a_big_void_shows_its_progress_spares_newcomers_and_is_undone_in_one_click(api, reviewer, correct, voiding):
    assert "Voiding 10 samples is under way" in voiding
    assert "</progress> 20%" in voiding
    api.record(host="rig", occurredAt=at(0))
    assert work_on_corrections()
    assert not work_on_corrections()
    assert "is done" in reviewer.get(Correction.objects.get().get_absolute_url()).text
    assert api.domain().sample_count == 1
    correct(f"{api.domain().get_absolute_url()}unvoid/?voiding={api.domain().log.get().pk}", newest=10**9)
    work_on_corrections()
    assert api.domain().sample_count == 11


def test_a_busy_domain_refuses_a_second_correction_and_takes_a_note(api, correct, voiding):
    address, other = api.domain().get_absolute_url(), api.domain("other")
    for page in (
        correct(f"{address}unvoid/", newest=10**9),
        correct(f"{address}merge/", target=other.pk),
        correct(f"{other.get_absolute_url()}merge/", target=api.domain().pk),
        correct(f"{address}rename/", name="db"),
    ):
        assert "“database” is busy. Voiding 10 samples is 20% done." in page.text
    assert "still here" in correct(f"{address}follow-up/", note="still here").text
    assert Correction.objects.count() == 1


def test_the_background_leaves_a_correction_alone_until_its_lease_lapses(api, voiding):
    Correction.objects.update(leased_until=timezone.now() + timedelta(minutes=1))
    assert not work_on_corrections()
    Correction.objects.update(leased_until=timezone.now())
    assert work_on_corrections()


def test_the_log_counts_only_what_a_void_changed(api, voiding):
    erase_samples(list(api.domain().samples.filter(voided=False).values_list("id", flat=True)[:3]))
    work_on_corrections()
    assert api.domain().log.get().action == "Voided 7 samples"


@pytest.mark.parametrize("start", [void, merge])
def test_a_step_of_one_sample_reads_no_more_of_a_longer_history(db, monkeypatch, start):
    def cost(length):
        api, fetched = Api(f"agent {length}"), []
        for domain in "ab" * length:
            api.record_all([outcome(domain, failurePattern="x", host="rig", missing="jq", occurredAt=at(0))] * 350)
        job = start(api)
        with CaptureQueriesContext(connection) as queries:
            step(job, 1)
        with connection.cursor() as cursor:
            for sql in (each["sql"] for each in queries if each["sql"].startswith("SELECT")):
                cursor.execute(sql)
                fetched += cursor.fetchall()
        return len(queries), len(fetched)

    fix_steps(monkeypatch, 1)
    assert cost(2) == cost(3)
