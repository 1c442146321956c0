from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F

from reliability.models import Domain, Lesson
from reliability.recording.verifying import disagreements
from tests.selfmodel_site.backups.cast import record_history

TICK = timedelta(microseconds=1)


@pytest.fixture
def domain(db):
    return record_history(120)


def test_a_sound_site_passes(domain, capsys):
    call_command("verify")

    assert capsys.readouterr().out == "Replayed 119 samples in 1 domain. Everything agrees.\n"


def test_a_disagreement_is_printed_and_fails_the_command(domain, capsys):
    Domain.objects.update(sample_count=200)

    with pytest.raises(CommandError, match="Found 1 disagreement"):
        call_command("verify")
    assert capsys.readouterr().out == "atlas / database: sample_count is 200, but a replay gives 119\n"


@pytest.mark.parametrize(
    ("field", "wrong"),
    [
        ("score", F("score") + 2e-9),
        ("sample_count", F("sample_count") + 1),
        ("success_count", F("success_count") - 1),
        ("recent", "01"),
        ("last_sample_at", F("last_sample_at") - TICK),
    ],
)
def test_each_total_of_a_domain_is_checked(domain, field, wrong):
    Domain.objects.update(**{field: wrong})

    [found] = disagreements(domain)

    assert found.startswith(f"{field} is ")


@pytest.mark.parametrize(
    ("field", "step"),
    [("count", 1), ("first_seen", TICK), ("first_arrival", 1), ("last_seen", TICK), ("last_arrival", 1)],
)
def test_each_total_of_a_lesson_is_checked(domain, field, step):
    lesson = domain.lessons.get(success=False, mistake="")
    Lesson.objects.filter(pk=lesson.pk).update(**{field: F(field) + step})

    [found] = disagreements(domain)

    assert found.startswith(f"lesson {lesson.pk}: {field} is ")


@pytest.mark.parametrize("wrong", [F("score_after") + 2e-9, None])
def test_a_wrong_score_is_reported_for_that_sample_alone(domain, wrong):
    sample = domain.samples.filter(external_id="run-7")
    sample.update(score_after=wrong)

    [found] = disagreements(domain)

    assert found.startswith(f"sample {sample.get().pk}: score_after is ")


def test_rounding_is_no_disagreement(domain):
    domain.samples.filter(voided=False).update(score_after=F("score_after") + 5e-10)

    assert list(disagreements(domain)) == []


def test_a_lesson_left_in_another_domain_is_reported_in_both(domain):
    other = Domain.objects.create(agent=domain.agent, name="other")
    domain.lessons.filter(success=True).update(domain=other)

    [found] = disagreements(domain)

    assert found.endswith("belongs to another domain")
    assert "count is" in next(disagreements(other))
