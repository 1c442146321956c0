"""A rule that is written once as a `Q` must give one answer in SQL and in Python, missing times included."""

from datetime import timedelta
from itertools import product

from django.utils import timezone

from inventory.models import Gap, Host
from reliability.models import Domain, Lesson

NOW = timezone.now()
TIMES = [NOW - timedelta(days=days) for days in (9, 2, 1)]


def test_a_domain_is_weak_or_active_alike(api):
    cases = product([0, 1], [0.7494, 0.7495], [None, *TIMES], [None, *TIMES])
    domains = Domain.objects.bulk_create(
        Domain(agent=api.agent, sample_count=count, score=score, archived_at=archived, last_sample_at=last)
        for count, score, archived, last in cases
    )
    assert set(Domain.objects.weak()) == {each for each in domains if each.is_weak} != set()
    assert set(Domain.objects.active()) == {each for each in domains if each.is_active} != set(domains)


def test_a_lesson_is_retired_alike(api):
    api.record()
    lessons = Lesson.objects.bulk_create(
        Lesson(domain=api.domain(), success=False, count=1, retired_at=retired, last_seen=seen)
        for retired, seen in product([None, *TIMES], repeat=2)
    )
    assert set(Lesson.objects.retired()) == {each for each in lessons if each.is_retired} != set()
    assert set(Lesson.objects.in_use()) == {each for each in lessons if not each.is_retired} != set()


def test_a_gap_is_open_alike(api):
    host = Host.objects.create(agent=api.agent, last_seen=NOW)
    gaps = Gap.objects.bulk_create(
        Gap(host=host, key=n, last_reported=reported, last_deliberate=deliberate, closed_at=closed)
        for n, (reported, deliberate, closed) in enumerate(product(TIMES, [None, *TIMES], [None, *TIMES]))
    )
    assert set(Gap.objects.open()) == {each for each in gaps if each.state == "open"}
    assert {each.state for each in gaps} == {"open", "lapsed", "closed"}
