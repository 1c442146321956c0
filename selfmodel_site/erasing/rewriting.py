"""Erasing a text from rows, in short transactions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

from django.db import connection

from inventory.agents.locking import NO_AGENT
from inventory.agents.pacing import Pacer
from selfmodel_common.sql.storing import update_rows
from selfmodel_site.erasing.names import NAMING, Follower, is_taken, own_key
from selfmodel_site.erasing.places import Changes, Place, path_to_agent
from selfmodel_site.erasing.remembering import Memory, was_given
from selfmodel_site.erasing.spellings import Unwanted, numbered_mark


class Rewriter:
    def __init__(self, unwanted: Unwanted, by: str) -> None:
        self._unwanted, self._by = unwanted, by
        self._pacers: dict[int, Pacer] = {}

    def erase_from(self, place: Place) -> Iterator[int]:
        """Erase the text from one table, and yield the number of changed rows after each step."""
        for found in place.search(self._unwanted):
            yield 0
            for agent_id, ids in _by_lock(place, list(found)).items():
                pacer = self._pacers.setdefault(agent_id, Pacer(agent_id))
                while ids:
                    taken, changed = pacer.turn(partial(self._rewrite_some, place, ids))
                    del ids[:taken]
                    yield changed

    def _rewrite_some(self, place: Place, ids: Sequence[int], size: int) -> tuple[int, int]:
        """Rewrite up to `size` rows, and return how many were taken and how many changed.

        Each row is read again under the lock, so no other write is undone and no row is rewritten twice.
        """
        some, changed = ids[:size], 0
        memory = Memory(self._unwanted)
        follower = Follower(self._unwanted, self._by, memory)
        for row in place.rows.filter(pk__in=some).select_for_update(no_key=True):
            if changes := place.changes(vars(row), self._unwanted):
                changes = self._kept_apart(row, changes)
                memory.note(row, changes)
                follower.follow(row, changes)
                _store(row, changes)
                changed += 1
        memory.save()
        return len(some), changed

    def _kept_apart(self, row: Any, changes: Changes) -> Changes:
        """Add the new key to the changes, and number a name that is taken. Merging the rows would change scores."""
        if not (names := NAMING & changes.keys()):
            return changes
        for number in count(2):
            changes |= own_key(row, changes)
            if not is_taken(row, changes) and not was_given(row, changes):
                break
            changes |= {name: self._unwanted.erased(getattr(row, name), numbered_mark(number)) for name in names}
        return changes


def _by_lock(place: Place, ids: list[int]) -> dict[int, list[int]]:
    path = path_to_agent(place.model)
    # SQLite has one lock for all agents, so one pacer must cover all the rows.
    if not ids or path is None or connection.vendor == "sqlite":
        return {NO_AGENT: ids}
    groups = defaultdict(list)
    for pk, agent_id in place.rows.filter(pk__in=ids).values_list("pk", path):
        groups[agent_id or NO_AGENT].append(pk)
    return groups


def _store(row: Any, changes: Changes) -> None:
    fields = [row._meta.get_field(name) for name in changes]
    values = [field.get_db_prep_save(changes[field.name], connection) for field in fields]
    update_rows(type(row), [connection.ops.quote_name(field.column) for field in fields], [[*values, row.pk]])
