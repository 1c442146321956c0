"""The groups of mistakes, for the pages and the API.

A group is one `Lesson`, so `start_rewording`, `set_retired`, `set_kept` and `approve_lessons` each change a whole
group, and hold for its later texts.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Literal

from django.db.models import BigIntegerField, Count, Max, Min, QuerySet, Sum, Window
from django.db.models.functions import Cast, Least, RowNumber
from django.urls import reverse

from reliability.domains.samples import Samples, newest_first
from reliability.lessons.confirming import Example, told_form, wording_of
from reliability.lessons.repeated import commonest_told, examples_by_id, recent_mistakes
from reliability.lessons.selection import IN_A_PROJECT
from reliability.lessons.withholding import hurt_projects
from reliability.models import Domain, DomainQuerySet, Lesson, Mistake, Sample, project_key, project_label
from selfmodel_common.shared import mistakes as rules
from selfmodel_common.shared.mistakes import ENOUGH_SESSIONS, EXAMPLES, safe_to_tell

Order = Literal["costliest", "sessions", "calls", "latest"]
# Why a group is told or not. It is "rare" if it is in too few sessions, or ten others are commoner. It is "withheld" if
# trials have found that telling mistakes hurts in each of its projects.
State = Literal["repeated", "kept", "weak", "retired", "withheld", "waiting", "unnamed", "rare"]

_ORDERS: dict[Order, tuple[Any, ...]] = {
    # One hard test can cost more calls than any habit, but there is nothing to learn from it.
    "costliest": (Least("sessions", ENOUGH_SESSIONS).desc(), "-cost", "-sessions"),
    "sessions": ("-sessions", "-cost"),
    "calls": ("-cost", "-sessions"),
    "latest": ("-last_seen",),
}


@dataclass(frozen=True)
class MistakeGroup:
    """One rule or shape in one domain. Its texts are as they would be told, or the latest if too few agree."""

    lesson: Lesson
    rule: str
    text: str  # A person's wording, if there is one. `lesson.text` has all four texts in one line.
    failed: str
    worked: str
    projects: list[str]  # Commonest first, without the samples that name none.
    sessions: int
    recent_sessions: int  # Among the last 100 of each of its projects.
    sample_count: int
    calls: int
    first_seen: datetime
    last_seen: datetime
    state: State

    @property
    def domain(self) -> Domain:
        return self.lesson.domain

    @property
    def told(self) -> bool:
        return self.state in ("repeated", "kept", "weak")

    @property
    def url(self) -> str:
        return reverse("mistake", args=[self.lesson.pk])


def counted_mistakes(
    domains: DomainQuerySet,
    *,
    project: str = "",
    start: datetime | None = None,
    end: datetime | None = None,
    retired: bool | None = None,
) -> QuerySet[Mistake]:
    """Return the mistakes that count. With `.filter(lesson=...)` they are a group's examples and its trend."""
    wanted = {"project": project_key(project), "occurred_at__gte": start, "occurred_at__lt": end}
    lessons = Lesson.objects.filter(domain__in=domains.staying(), merging_into=None)
    if retired is not None:
        lessons = lessons.retired() if retired else lessons.in_use()
    return Mistake.objects.filter(lesson__in=lessons, voided=False, **{name: v for name, v in wanted.items() if v})


def samples_with(lesson_id: int, samples: Samples) -> Samples:
    """Keep the samples that count toward the lesson, by their own text or by a mistake."""
    own = Sample.objects.filter(lesson=lesson_id).values("id")
    return samples.filter(pk__in=own.union(Mistake.objects.filter(lesson=lesson_id).values("sample"), all=True))


def mistake_groups(
    domains: DomainQuerySet,
    *,
    project: str = "",
    start: datetime | None = None,
    end: datetime | None = None,
    order: Order = "sessions",
    limit: int = 100,
) -> list[MistakeGroup]:
    mistakes = counted_mistakes(domains, project=project, start=start, end=end)
    return described(list(group_totals(mistakes, order)[:limit]), mistakes)


def group_totals(mistakes: QuerySet[Mistake], order: Order = "sessions") -> QuerySet[Mistake, Any]:
    """Return a row for each group of these mistakes. Give one page of the rows to `described`."""
    totals = mistakes.values("lesson").annotate(
        sessions=Count("session", distinct=True),
        sample_count=Count("sample", distinct=True),
        cost=Cast(Sum("calls"), BigIntegerField()),
        first_seen=Min("occurred_at"),
        last_seen=Max("occurred_at"),
    )
    return totals.alias(arrival=Min("sample")).order_by(*_ORDERS[order], "first_seen", "arrival", "lesson_id")


def described(rows: Sequence[dict[str, Any]], mistakes: QuerySet[Mistake]) -> list[MistakeGroup]:
    """Turn rows of `group_totals(mistakes)` into groups."""
    lessons = Lesson.objects.select_related("domain__agent").in_bulk([row["lesson"] for row in rows])
    mistakes = mistakes.filter(lesson__in=list(lessons))
    (projects, names), examples = _projects(mistakes), _examples(mistakes)
    recent, hurt = cache(recent_mistakes), cache(hurt_projects)

    @cache
    def repeated(agent_id: int, project: str) -> set[int]:
        return {each.lesson_id for each in commonest_told(agent_id, {project, ""}, recent=recent)}

    def group(row: dict[str, Any], lesson: Lesson) -> MistakeGroup:
        agent_id, keys = lesson.domain.agent_id, projects[lesson.pk]
        told_in = set(keys) - hurt(agent_id)
        return MistakeGroup(
            lesson,
            *_texts(lesson, examples[lesson.pk]),
            projects=[names[key] for key in keys if key],
            recent_sessions=sum(len(recent(agent_id, key).get(lesson.pk, ())) for key in keys),
            calls=row["cost"],
            state=_state(lesson, [lesson.pk in repeated(agent_id, key) for key in told_in]),
            **{name: row[name] for name in ("sessions", "sample_count", "first_seen", "last_seen")},
        )

    return [group(row, lessons[row["lesson"]]) for row in rows if examples[row["lesson"]]]


def _projects(mistakes: QuerySet[Mistake]) -> tuple[dict[int, list[str]], dict[str, str]]:
    """Return the project keys of each lesson, and each key's name as a sample spells it."""
    keys, spelt_by = defaultdict(list), {}
    rows = mistakes.values_list("lesson", "project").annotate(times=Count("id"), one=Max("id"))
    for lesson_id, key, _, mistake_id in rows.order_by("-times", "project"):
        keys[lesson_id].append(key)
        spelt_by[key] = mistake_id
    return keys, _spellings(spelt_by)


def project_names(mistakes: QuerySet[Mistake]) -> dict[str, str]:
    """Return the name of each project of these mistakes, by its key."""
    rows = mistakes.values_list("agent", "project").annotate(Max("id"))  # With the agent, one index answers.
    return _spellings({key: mistake_id for _, key, mistake_id in rows if key})


def project_name(agent_id: int, key: str) -> str:
    """Return the project's name as its latest sample spells it."""
    latest = newest_first(Sample.objects.filter(IN_A_PROJECT, agent=agent_id, project=key, voided=False)).first()
    return project_label(latest.labels) if latest else key


def _spellings(mistake_ids: dict[str, int]) -> dict[str, str]:
    samples = Sample.objects.filter(mistakes__in=mistake_ids.values()).only("project", "label_lines")
    return {key: key for key in mistake_ids} | {each.project: project_label(each.labels) for each in samples}


def _examples(mistakes: QuerySet[Mistake]) -> dict[int, list[Example]]:
    """Return each lesson's latest mistake in each of its latest sessions."""
    latest = mistakes.values("lesson", "session").annotate(at=Max("occurred_at"), latest=Max("id"))
    latest = latest.annotate(place=Window(RowNumber(), partition_by="lesson", order_by=["-at", "-latest"]))
    ids = list(latest.filter(place__lte=EXAMPLES).order_by("place").values_list("lesson", "latest"))
    found = examples_by_id(pk for _, pk in ids)
    examples: dict[int, list[Example]] = defaultdict(list)
    for lesson_id, pk in ids:
        examples[lesson_id] += [found[pk]] if pk in found else []
    return examples


def _texts(lesson: Lesson, examples: Collection[Example]) -> tuple[str, str, str, str]:
    latest = next(iter(examples))[1]
    form = told_form(tuple(examples)) if len(examples) >= ENOUGH_SESSIONS else latest
    if not lesson.captured and lesson.text != wording_of(form):
        form = rules.Mistake(lesson.text, latest.rule)
    rule, text, failed, worked = map(safe_to_tell, (form.rule, form.text, form.failed, form.worked))
    return rule, text, failed, worked


def _state(lesson: Lesson, repeats: list[bool]) -> State:
    """`repeats` says, for each of the group's projects that is told its mistakes, whether the group repeats there."""
    if lesson.is_retired or not repeats:
        return "retired" if lesson.is_retired else "withheld"
    if any(repeats):
        return "repeated"
    if lesson.kept and lesson.is_allowed and lesson.domain.is_active:
        return "kept"
    if lesson.is_allowed and lesson.domain.is_weak and (lesson.pinned or not lesson.captured):
        return "weak"
    if lesson.mistake == Lesson.Kind.UNNAMED:
        return "unnamed"
    return "waiting" if lesson.is_waiting and not lesson.unconfirmed else "rare"
