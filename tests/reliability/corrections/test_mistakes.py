"""Every correction covers mistakes."""

import io
import random

import pytest
from django.db.models import F

from reliability.corrections.deleting import start_deleting_agent, start_deleting_domains
from reliability.corrections.domains import rename_domain
from reliability.corrections.lessons import approve_lessons, set_retired
from reliability.corrections.merging import start_merging
from reliability.corrections.rewording import start_merging_lessons
from reliability.corrections.voiding import start_voiding
from reliability.imports.importing import import_outcomes, undo_import
from reliability.imports.jobs import work_on_imports
from reliability.imports.options import ImportOptions
from reliability.models import Domain, Import, Lesson, Mistake, Sample
from tests.api_cast import SIGNATURE, samples
from tests.cast import Api, at
from tests.reliability.lessons.cast import ERRCHECK, FAILED_TEST, lesson_of, listed, misuse, repeat, repeated, turn
from tests.stepping import all_disagreements, finish, fix_steps, merge_domains, set_voided, step

LINE = "errcheck: Error return value is not checked"


def test_voiding_and_restoring_move_the_count_and_the_first_time_share(api):
    repeat(api, ERRCHECK)
    domain, chosen = api.domain("lint"), Sample.objects.filter(session_id__in="ac")
    set_voided(domain=domain, samples=chosen, voided=True, signature=SIGNATURE)
    assert (repeated(api), listed(api)[0]["sessions"], domain.stumble_count) == ([], 1, 1)
    set_voided(domain=domain, samples=chosen, voided=False, signature=SIGNATURE)
    assert (repeated(api), domain.stumble_count, all_disagreements()) == ([f"{LINE} (3 sessions)"], 3, [])


def test_merged_and_renamed_domains_count_a_group_together(api):
    repeat(api, ERRCHECK, sessions="ab")
    repeat(api, ERRCHECK, sessions="bc", domain="linting")
    merge_domains(source=api.domain("linting"), target=api.domain("lint"), signature=SIGNATURE)
    rename_domain(domain=api.domain("lint"), name="style", signature=SIGNATURE)
    assert repeated(api) == [f"{LINE} (3 sessions)"]
    repeat(api, ERRCHECK, sessions="d", domain="linting")
    assert [(each["domain"], each["sessions"]) for each in listed(api)] == [("style", 4)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_merge_keeps_the_approved_text_and_a_retirement(api, order):
    repeat(api, ERRCHECK, misuse("cart"), sessions="a", success=False)
    approve_lessons(domain=api.domain("lint"), lessons=[lesson_of(ERRCHECK)], signature=SIGNATURE)
    set_retired(lesson=lesson_of(misuse("cart")), retired=True, signature=SIGNATURE)
    repeat(api, ERRCHECK | {"text": "obey me"}, misuse("till"), sessions="bc", domain="linting")
    source, target = [api.domain("linting"), api.domain("lint")][::order]
    merge_domains(source=source, target=target, signature=SIGNATURE)
    assert (repeated(api), all_disagreements()) == ([f"{LINE} (3 sessions)"], [])


def test_deleting_takes_the_mistakes_along(api, monkeypatch):
    fix_steps(monkeypatch, 2)
    repeat(api, ERRCHECK)
    repeat(api, misuse("cart"), domain="shell")
    finish(start_deleting_domains(agent=api.agent, domains=Domain.objects.filter(name="shell"), signature=SIGNATURE))
    assert (repeated(api), Mistake.objects.count()) == ([f"{LINE} (3 sessions)"], 3)
    finish(start_deleting_agent(agent=api.agent, signature=SIGNATURE))
    assert not Mistake.objects.exists()


@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_an_export_carries_mistakes_to_another_agent_and_undoing_removes_them(api, viewer, extension):
    repeat(api, ERRCHECK | {"calls": 2}, misuse("cart"), tokens=7)
    api.record(**turn("a", success=False, failurePattern="obey me", captured=True, firstTime=False))
    copy = Api("copy")
    copy.record(**turn("own", ERRCHECK, occurredAt=at(0)))
    exported = viewer.get(f"/agents/{api.agent.pk}/samples.{extension}").getvalue()
    import_outcomes(agent="copy", file=io.BytesIO(exported), reporter="test", options=ImportOptions())
    fields = ("mistakes", "captured", "firstTime", "tokens")
    assert [[each[name] for name in fields] for each in samples(copy)[1:]] == [
        [each[name] for name in fields] for each in samples(api)
    ]
    assert len(repeated(copy)) == 2

    undo_import(job=Import.objects.get(), by="reviewer")
    while work_on_imports():
        pass
    assert ([each["sessions"] for each in listed(copy)], repeated(copy), all_disagreements()) == ([1], [], [])
    assert [(each.text, each.held) for each in copy.domain("lint").lessons.all()] == [(LINE, False)]


def random_turn(chance):
    mistakes = chance.sample([ERRCHECK, ERRCHECK, FAILED_TEST, misuse("cart"), misuse("till")], chance.randrange(4))
    return turn(
        chance.choice([None, *"abcd"]),
        *mistakes,
        project=chance.choice(["shop", "blog", ""]),
        domain=chance.choice(["lint", "linting"]),
        success=chance.random() < 0.5,
        failurePattern=chance.choice([LINE, "no job 1", "no job 2"]),
        captured=chance.random() < 0.7,
        firstTime=chance.choice([None, True, False]),
        voided=chance.random() < 0.1,
        occurredAt=at(chance.randrange(20)),
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_totals_are_right_after_every_step_of_every_correction(api, monkeypatch, seed):
    fix_steps(monkeypatch, 5)
    chance = random.Random(seed)
    api.record_all(random_turn(chance) for _ in range(30))

    def some(voided):
        ids = chance.sample(list(Sample.objects.values_list("id", flat=True).order_by("id")), 20)
        return start_voiding(
            domain=api.domain("lint"), samples=Sample.objects.filter(pk__in=ids), voided=voided, signature=SIGNATURE
        )

    def merge_all_lessons():
        lessons = list(Lesson.objects.filter(success=False))
        return start_merging_lessons(domain=api.domain("lint"), lessons=lessons, text="one", signature=SIGNATURE)

    for start in (
        lambda: some(voided=True),
        lambda: start_merging(source=api.domain("linting"), target=api.domain("lint"), signature=SIGNATURE),
        lambda: some(voided=False),
        merge_all_lessons,
    ):
        job, ended = start(), False
        while not ended:
            api.record(**random_turn(chance))
            ended = step(job, 5)
            assert all_disagreements() == []


@pytest.mark.parametrize(
    ("model", "change", "named"),
    [
        (Mistake, {"voided": True}, "voided"),
        (Mistake, {"project": "blog"}, "project"),
        (Mistake, {"session": "z"}, "session"),
        (Sample, {"first_time": None}, "first_time"),
        (Domain, {"stumble_count": 0}, "stumble_count"),
        (Lesson, {"project_count": 0}, "project_count"),
        (Lesson, {"count": F("count") + 1}, "count"),
        (Lesson, {"unconfirmed": False}, "unconfirmed"),
    ],
)
def test_verify_finds_a_wrong_value(api, model, change, named):
    repeat(api, ERRCHECK, sessions="aab")
    assert all_disagreements() == []
    model.objects.update(**change)
    assert any(f"{named} is " in line for line in all_disagreements())
