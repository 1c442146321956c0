"""Shapes are slow to work out, so a write with many to find must not hold the lock meanwhile."""

import io
import json
from itertools import count
from types import SimpleNamespace

import pytest
from django.db import connection

from reliability.imports.importing import import_outcomes
from reliability.imports.options import ImportOptions
from reliability.lessons import confirming
from reliability.recording import lessons
from reliability.recording.verifying import disagreements
from selfmodel_common import slow_work
from tests.api_cast import outcome, samples

GROUPS = 12
WORDS = ["".join(chr(ord("a") + int(digit)) for digit in f"{n:03}") for n in range(GROUPS)]


@pytest.fixture
def locked(db, monkeypatch):
    """For each text or group that is worked out, whether a write was open. Each seems to take a whole allowance."""
    seen, depth = [], len(connection.atomic_blocks)

    def watched(function):
        return lambda item: seen.append(len(connection.atomic_blocks) > depth) or function(item)

    monkeypatch.setattr(slow_work, "time", SimpleNamespace(monotonic=count(step=slow_work._ALLOWANCE * 8).__next__))
    monkeypatch.setattr(lessons, "_keys", watched(lessons._keys))
    monkeypatch.setattr(confirming, "_in_common", watched(confirming._in_common))
    return seen


def as_batch(api, outcomes):
    api.record_all(outcomes)


def as_file(api, outcomes):
    file = io.BytesIO(json.dumps(outcomes).encode())
    import_outcomes(agent=api.agent.name, file=file, reporter="import", options=ImportOptions())


@pytest.mark.parametrize("send", [as_batch, as_file])
def test_lessons_are_grouped_and_worded_outside_the_lock(api, locked, send):
    send(api, [outcome(failurePattern=f"{word} broke at {n}", captured=True) for word in WORDS for n in range(3)])

    assert (len(locked), sum(locked)) == (4 * GROUPS, 2)  # One text and one group showed how slow it is.
    stored = api.domain().lessons.values_list("text", "count", "unconfirmed")
    assert sorted(stored) == [(f"{word} broke at …", 3, False) for word in WORDS]
    assert list(disagreements(api.domain())) == []


def test_so_are_those_of_amendments_in_many_domains(api, locked):
    api.record_all(outcome(word, True, id=word) for word in WORDS)
    api.record_all(outcome(word, id=word, amend=True, failurePattern=f"{word} broke") for word in WORDS)

    assert (len(locked), sum(locked)) == (GROUPS, 1)
    assert [len(each["history"]) for each in samples(api)] == [2] * GROUPS


def test_so_are_the_mistakes_of_one_outcome(api, locked):
    api.record(mistakes=[{"text": f"{word} broke"} for word in WORDS])

    assert (len(locked), sum(locked)) == (GROUPS, 1)
    assert [len(each["mistakes"]) for each in samples(api)] == [GROUPS]


def test_a_write_ends_although_it_finds_new_work_each_time(locked):
    numbers = count()

    def write():
        return slow_work.computed(str, [next(numbers), next(numbers)])

    assert len(slow_work.with_slow_work_outside(write)) == 2
