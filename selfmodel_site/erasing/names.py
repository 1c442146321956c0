"""Updating the keys and rows that derive from an erased text. An old key would let a short password be guessed."""

import re
from collections.abc import Callable
from copy import copy
from typing import Any

from django.db.models import Model, QuerySet, UniqueConstraint

from inventory.agents.erased import Value
from inventory.agents.registry import find_agent
from inventory.capabilities import capability_key
from inventory.models import Agent, FormerAgentName, Gap, Host, Item
from reliability.domains.changes import Signature
from reliability.lessons.captured_text import captured_key, mistake_key
from reliability.lessons.shapes import shape_key
from reliability.lessons.sightings import group_key, wording_key
from reliability.models import (
    Correction,
    Domain,
    DomainName,
    Import,
    Lesson,
    LogEntry,
    Mistake,
    Revision,
    Run,
    Sample,
    Trial,
    Wording,
    decode_labels,
    project_key,
    project_label,
    session_of,
)
from reliability.trials.lifecycle import stop_trial, tell_again
from selfmodel_common.names import key_of
from selfmodel_common.shared import mistakes as rules
from selfmodel_site.erasing.places import Changes
from selfmodel_site.erasing.remembering import Memory
from selfmodel_site.erasing.spellings import MARK, Unwanted

NAMING = {"name", "text", "capability", "what", "external_id"}  # The columns by which rows are told apart.

OWN_KEYS: dict[type[Model], Callable[[Any], str]] = {
    **dict.fromkeys([Agent, FormerAgentName, Host, Run], lambda row: key_of(row.name)),
    Item: lambda item: key_of(f"{item.kind}:{item.name}"),
    Gap: lambda gap: capability_key(gap.capability or gap.what),
}

_QUOTED = re.compile("“(.*?)”(?= to “| as “| with |$)")
_MOVED_SESSIONS = "Erasing a text changed its sessions' ids, by which they were split."


def own_key(row: Any, changes: Changes) -> Changes:
    """Return the change to the row's own key or shape that follows from these changes to its text."""
    new = _changed(row, changes)
    if isinstance(row, Lesson) and not row.is_split:
        return {"shape": shape_key(new.text)}
    key = OWN_KEYS.get(type(row))
    return {"key": key(new)} if key and key(new) != key(row) and not _is_being_deleted(row) else {}


def _is_being_deleted(row: Any) -> bool:
    """Whether the row is being deleted. Its key must then remain a value that no name leads to."""
    if isinstance(row, Agent):
        return Correction.objects.deleting_agents().filter(agent_id=row.pk).exists()
    return isinstance(row, Host) and row.former_key is not None


def is_taken(row: Any, changes: Changes) -> bool:
    new = _changed(row, changes)
    if isinstance(row, Agent | FormerAgentName):
        return find_agent(new.name) is not None
    if isinstance(row, Domain):
        return DomainName.objects.filter(agent=row.agent_id, key=key_of(new.name)).exclude(domain=row).exists()
    if isinstance(row, Lesson) and not row.captured:  # A captured lesson is known by its shape, not by its text.
        wordings = Wording.objects.filter(domain=row.domain_id, key=wording_key(row.success, new.text))
        return wordings.exclude(lesson=row).exists()
    others = type(row)._base_manager.exclude(pk=row.pk)
    return any(
        others.filter(**{name: new.serializable_value(name) for name in constraint.fields}).exists()
        for constraint in row._meta.constraints
        if isinstance(constraint, UniqueConstraint) and changes.keys() & {*constraint.fields} & {*NAMING, "key"}
    )


def _changed(row: Any, changes: Changes) -> Any:
    new = copy(row)
    vars(new).update(changes)
    return new


class Follower:
    """Updates the other rows that depend on a row's text. An instance lasts for one transaction."""

    def __init__(self, unwanted: Unwanted, by: str, memory: Memory) -> None:
        self._unwanted, self._by, self._memory = unwanted, by, memory
        self._reworded: set[tuple[int, bool, str]] = set()
        self._lesson_domains: dict[int | None, int] = {}
        self._trials: dict[int, list[Trial]] = {}

    def follow(self, row: Any, changes: Changes) -> None:
        match row:
            case Agent() if "name" in changes:
                Import.objects.filter(agent=row).update(agent_name=changes["name"])
            case Domain() if "name" in changes:
                self._rename(row.agent_id, row.name, changes["name"])
            case Lesson() if not row.captured:
                self._reword(row.domain_id, row.success, row.text, changes["text"])
            case Trial() if "project" in changes:
                for end in (stop_trial, tell_again):
                    end(trial=row, signature=Signature(self._by, "Erasing a text changed its project's name."))
            case Sample():
                self._follow_sample(row, changes)
            case Revision():
                changes["erased"] = True
                self._follow_lesson(row, row.sample, changes)
            case Mistake():
                domain_id = self._domain_of_lesson(row)
                self._regroup(domain_id, lambda erase: mistake_key(rules.Mistake(erase(row.text), erase(row.rule))))
            # Only the log still has the text of a former name or wording, which is needed to find its key.
            case LogEntry() if "action" in changes:
                for old in _QUOTED.findall(row.action):
                    if (new := self._unwanted.erased(old)) != old:
                        self._rename(row.domain.agent_id, old, new)
                        for success in (True, False):
                            self._reword(row.domain_id, success, old, new)

    def _follow_lesson(self, verdict: Sample | Revision, sample: Sample, changes: Changes) -> None:
        if new_text := changes.get("strategy" if verdict.success else "failure_pattern"):
            domain_id = self._domain_of_lesson(sample)
            self._reword(domain_id, verdict.success, verdict.lesson_text, new_text)
            if verdict.captured:
                self._regroup(domain_id, lambda erase: captured_key(verdict.success, erase(verdict.lesson_text)))

    def _follow_sample(self, sample: Sample, changes: Changes) -> None:
        self._follow_lesson(sample, sample, changes)
        if "session_id" in changes:
            self._stop_trials_of(sample)
            sample.mistakes.update(session=session_of(changes["session_id"], sample.pk))
        if "label_lines" in changes and sample.project:
            # The sample stays in some project, even if the label's name is what was erased.
            project = project_key(project_label(decode_labels(changes["label_lines"]))) or MARK
            if project != sample.project:
                changes["project"] = project
                sample.mistakes.update(project=project)

    def _regroup(self, domain_id: int, key_after: Callable[[Callable[[str], str]], str]) -> None:
        """Replace the key of a text's group, unless the erased text was only a value, which no key holds."""
        old, new = key_after(str), key_after(self._unwanted.erased)
        if old != new and old != key_after(lambda text: self._unwanted.erased(text, "0")):
            _rekey(Wording.objects.filter(domain=domain_id), old, new)

    def _rename(self, agent_id: int, old: str, new: str) -> None:
        names = DomainName.objects.filter(agent=agent_id)
        if names.filter(key=key_of(old)).exists():
            self._memory.note_name(agent_id, Value("domain", old), new)
        _rekey(names, key_of(old), key_of(new))

    def _reword(self, domain_id: int, success: bool, old: str, new: str) -> None:
        if (domain_id, success, old) not in self._reworded:
            self._reworded.add((domain_id, success, old))
            _rekey(Wording.objects.filter(domain=domain_id), wording_key(success, old), wording_key(success, new))
            self._regroup(domain_id, lambda erase: group_key(success, shape_key(erase(old))))

    def _domain_of_lesson(self, row: Sample | Mistake) -> int:
        """Return the id of the domain of the row's lesson, which during a merge may not be the sample's domain."""
        if isinstance(row, Sample) and row.lesson_id is None:
            return row.domain_id
        if row.lesson_id not in self._lesson_domains and row.lesson:
            self._lesson_domains[row.lesson_id] = row.lesson.domain_id
        return self._lesson_domains[row.lesson_id]

    def _stop_trials_of(self, sample: Sample) -> None:
        """Stop the sample's trials. A session's id decides whether it is told the lessons, and that id is changing."""
        if sample.agent_id not in self._trials:
            self._trials[sample.agent_id] = list(Trial.objects.running().filter(agent=sample.agent_id))
        for trial in self._trials[sample.agent_id]:
            of_its_project = trial.of_a_project and project_key(trial.project) == sample.project
            is_counted = of_its_project or trial.domain_id == sample.domain_id
            if is_counted and trial.is_running and sample.occurred_at >= trial.started_at:
                stop_trial(trial=trial, signature=Signature(self._by, _MOVED_SESSIONS), even_if_busy=True)


def _rekey(aliases: QuerySet[Any], old: str, new: str) -> None:
    if aliases.filter(key=new).exists():
        aliases.filter(key=old).delete()
    else:
        aliases.filter(key=old).update(key=new)
