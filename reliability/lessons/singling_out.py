"""The lessons that people and trials have singled out, as one session meets them."""

from collections import defaultdict
from dataclasses import dataclass, field

from reliability.lessons.halves import gets_lessons
from reliability.lessons.selection import GROUP, Kind, Told
from reliability.models import SINGLED_OUT, Domain, Lesson, Trial
from selfmodel_common.sql import CompiledQuery, Param, Statement

_of_agent = CompiledQuery(
    lambda: (
        Lesson.objects.filter(SINGLED_OUT, domain__in=Domain.objects.filter(agent=Param("agent_id")).active())
        .told()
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
    """Each list is in the order of priority."""

    always: dict[Kind, list[Told]] = field(default_factory=lambda: defaultdict(list))  # Kept, or on trial.
    pinned: dict[Kind, list[Told]] = field(default_factory=lambda: defaultdict(list))
    hidden: set[int] = field(default_factory=set)  # Whole groups, since the rest of one would say the same.
    domain_names: dict[int, str] = field(default_factory=dict)  # Of those in `always`.

    def favoured(self, kind: Kind) -> list[Told]:
        return [*self.always.get(kind, ()), *self.pinned.get(kind, ())]


def singled_out(agent_id: int, session_id: str) -> SingledOut:
    found, rows = SingledOut(), _of_agent(agent_id=agent_id)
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
    """Each after the trial that hides it from one half. Unlike `singled_out`, it is quick enough for every write."""
    return _withheld.statement(lambda rows: [(trial_id, group) for trial_id, group in rows], domain_id=domain_id)
