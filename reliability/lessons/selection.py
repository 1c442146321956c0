"""Which lessons an agent is told: the commonest, and those that are pinned, kept or on trial."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import BigIntegerField, Count, Exists, ExpressionWrapper, F, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.lookups import Exact

from reliability.models import SINGLED_OUT, Domain, Lesson, LessonQuerySet, Mistake, Sample, Trial
from selfmodel_common.names import digest
from selfmodel_common.shared.block_layout import MAX_LISTED, RankedTexts
from selfmodel_common.shared.mistakes import safe_to_tell
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.sql.statements import Statement

# Names a list of lessons: a domain's id, and True for strategies or False for failure patterns.
Kind = tuple[int, bool]
GROUP = ExpressionWrapper(F("shape") + F("domain_id"), BigIntegerField())  # Identifies one shape in one domain.

# A database uses a partial index only if the query spells out its condition, with no parameter.
IN_A_PROJECT = ~Q(project=RawSQL("''", []))

tellable = lru_cache(maxsize=4096)(safe_to_tell)  # Every receipt and every block masks the same lessons again.


class Told(NamedTuple):
    first_seen: object
    first_arrival: int
    id: int
    text: str


def ranks(favoured: int) -> list[int]:
    """Return the ranks for a list in order of priority.

    The first `favoured` lessons rank below 0, so they are cut only after the ordinary lessons of every list.
    """
    return [*range(-MAX_LISTED, 0)[:favoured], *range(favoured, MAX_LISTED)]


def ranked(by_priority: Sequence[Told], total: int, favoured: int = 0) -> RankedTexts:
    """Rank the lessons, and order them oldest first. Written lessons that have no sample come first."""
    leading = zip(ranks(favoured), by_priority, strict=False)
    by_age = sorted(leading, key=lambda each: (each[1].first_seen is not None, each[1]))
    return RankedTexts([(rank, tellable(lesson.text)) for rank, lesson in by_age], total)


def told_in_project() -> LessonQuerySet:
    """Return the told lessons for a compiled query. Its `project` parameter is a `project_key`, or "" for any."""
    with_no_project = Q(project_count=0) | Q(project_count__lt=F("count")) | Q(written=True)
    there = {"lesson": OuterRef("pk"), "project": Param("project"), "voided": False}
    seen_there = Exists(Sample.objects.filter(IN_A_PROJECT, **there)) | Exists(Mistake.objects.filter(**there))
    # A mistake's stored text follows the samples of all its projects. Repeated Mistakes words it for each project.
    others = Mistake.objects.filter(lesson=OuterRef("pk"), voided=False, project__gt="")
    elsewhere = Exists(others.filter(project__lt=Param("project"))) | Exists(
        others.filter(project__gt=Param("project"))
    )
    in_its_words = Q(captured=False) | Q(mistake="") | SINGLED_OUT | ~Q(elsewhere)
    return Lesson.objects.told().filter(Q(Exact(Param("project"), "")) | (with_no_project | seen_there) & in_its_words)


def told_except_hidden() -> LessonQuerySet:
    """Return `told_in_project`, with a `hidden` parameter that is `never_empty` of `GROUP` values."""
    return _except_hidden(told_in_project())


def _except_hidden(lessons: LessonQuerySet) -> LessonQuerySet:
    return lessons.alias(group=GROUP).exclude(group__in=Param("hidden"))


def never_empty(ids: Collection[int]) -> set[int]:
    return {0, *ids}


def _leading_of(told: LessonQuerySet) -> QuerySet[Lesson, Any]:
    own = _except_hidden(told).filter(domain=Param("domain_id"), success=Param("success"))
    return own.by_priority().values_list(*Told._fields)[:MAX_LISTED]


_leading_in_project = CompiledQuery(lambda: _leading_of(told_in_project()))
# Given no project, PostgreSQL would plan the query above afresh each time, which takes longer than the write.
_leading = CompiledQuery(lambda: _leading_of(Lesson.objects.told()))
_totals = CompiledQuery(
    lambda: told_except_hidden().filter(domain__in=Param("ids")).values_list("domain", "success").annotate(Count("id"))
)
_all_of = CompiledQuery(
    lambda: (
        told_except_hidden()
        .filter(domain__in=Param("ids"))
        .by_priority()
        .values_list("domain", "success", *Told._fields)
    )
)


def told_texts(domain_id: int, success: bool, hidden: Collection[int], project: str) -> Statement[list[str]]:
    """Select a domain's failure patterns or its strategies, at a cost that does not grow with their number."""
    return (_leading_in_project if project else _leading).statement(
        lambda rows: ranked(list(map(Told._make, rows)), 0).texts,
        domain_id=domain_id,
        success=success,
        hidden=never_empty(hidden),
        project=project,
    )


def told_lessons(
    domains: Sequence[Domain], hidden: Collection[int] = (), project: str = ""
) -> dict[Kind, tuple[list[Told], int]]:
    """Return each list's leading lessons and its total. Only a domain with a list past the limit costs more queries."""
    scope = {"hidden": never_empty(hidden), "project": project}
    counts = _totals(ids={domain.pk for domain in domains}, **scope)
    totals = {(domain_id, success): total for domain_id, success, total in counts}
    crowded = {domain_id for (domain_id, _), total in totals.items() if total > MAX_LISTED}
    rows: dict[Kind, list[Told]] = defaultdict(list)
    for domain_id, success, *row in _all_of(ids={domain_id for domain_id, _ in totals} - crowded, **scope):
        rows[domain_id, success].append(Told(*row))
    for domain_id, success in totals:
        if domain_id in crowded:
            rows[domain_id, success] += map(Told._make, _leading(domain_id=domain_id, success=success, **scope))
    kinds = [(domain.pk, success) for domain in domains for success in (False, True)]
    return {kind: (rows[kind], totals.get(kind, 0)) for kind in kinds}


def _singled_out_ids() -> QuerySet[Lesson, Any]:
    """Select these apart from the other conditions, so that SQLite uses their own small index."""
    domains = Domain.objects.filter(agent=Param("agent_id")).active()
    return Lesson.objects.filter(SINGLED_OUT, domain__in=domains).values("id")


_of_agent = CompiledQuery(
    lambda: (
        told_in_project()
        .filter(pk__in=_singled_out_ids())
        .by_priority()
        .values_list(
            *("domain", "domain__name", "success", "kept", "pinned", "trial", "trial__state", "trial__withholds"),
            GROUP,
            *Told._fields,
        )
    )
)
_withheld = CompiledQuery(
    lambda: (
        Lesson.objects.filter(SINGLED_OUT, domain=Param("domain_id"))
        .filter(trial__state=Trial.State.RUNNING, trial__withholds=True)
        .values_list("trial", GROUP)
    )
)


@dataclass
class SingledOut:
    """The lessons that get special treatment in one session's prompt. Each list is in order of priority."""

    always: dict[Kind, list[Told]] = field(default_factory=lambda: defaultdict(list))  # Kept, or on trial.
    pinned: dict[Kind, list[Told]] = field(default_factory=lambda: defaultdict(list))
    # A trial hides whole groups, because the other lessons of a group would say the same thing.
    hidden: set[int] = field(default_factory=set)
    domain_names: dict[int, str] = field(default_factory=dict)  # The names of the domains in `always`.

    def leave_out(self, lesson_ids: Collection[int], groups: Collection[int]) -> None:
        """Take out lessons, and hide their groups, because they are withheld or are told elsewhere."""
        self.hidden.update(groups)
        for lessons in (*self.always.values(), *self.pinned.values()):
            lessons[:] = [lesson for lesson in lessons if lesson.id not in lesson_ids]

    def favoured(self, kind: Kind) -> list[Told]:
        return [*self.always.get(kind, ()), *self.pinned.get(kind, ())]


def singled_out(agent_id: int, session_id: str, project: str) -> SingledOut:
    found, rows = SingledOut(), _of_agent(agent_id=agent_id, project=project)
    for domain_id, name, success, kept, pinned, trial_id, state, withholds, group, *row in rows:
        lesson, kind = Told(*row), (domain_id, success)
        on_trial = session_id and state == Trial.State.RUNNING
        if gets_lessons(trial_id, session_id) if on_trial else kept:
            found.always[kind].insert(0 if on_trial else len(found.always[kind]), lesson)
            found.domain_names[domain_id] = name
        elif on_trial and withholds:
            found.hidden.add(group)
        elif pinned:
            found.pinned[kind].append(lesson)
    return found


def withheld_groups(domain_id: int) -> Statement[list[tuple[int, int]]]:
    """Select (trial id, group) for each group that a running trial hides from half of the sessions.

    Unlike `singled_out`, this query is quick enough to run on every write.
    """
    return _withheld.statement(lambda rows: [(trial_id, group) for trial_id, group in rows], domain_id=domain_id)


def gets_lessons(trial_id: int, session_id: str) -> bool:
    """Return whether the session is in the half that gets the trial's lessons.

    Changing this formula would move the sessions of running trials from one half to the other.
    """
    return int(digest(f"{trial_id}:{session_id}"), 16) % 2 == 0
