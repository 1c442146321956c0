"""Outcomes that arrive together share a transaction, and each still gets its own answer."""

from concurrent.futures import Future

import pytest
from django.db import OperationalError

from inventory.agents import Caller
from reliability.recording import pooling, totals
from reliability.schemas import Outcome
from selfmodel_common.errors import Conflict


@pytest.fixture
def caller(api):
    return Caller(api.agent.pk, "a test", read_only=False)


def outcome(name, success=True):
    return Outcome(domain="database", success=success, id=name)


def waiting(caller, *outcomes):
    """As if other threads had sent these while the pool's turn was taken."""
    queued = [(each, Future()) for each in outcomes]
    pooling._pools.setdefault(caller, pooling._Pool()).waiting.extend(queued)
    return [receipt for _, receipt in queued]


def test_a_refusal_reaches_only_the_outcome_at_fault(api, caller):
    api.record(id="taken", success=False)
    good, bad = waiting(caller, outcome("a"), outcome("taken"))
    last = pooling.record_pooled(caller=caller, outcome=outcome("b"))
    assert isinstance(bad.exception(0), Conflict)
    stored = dict(api.domain().samples.values_list("id", "external_id"))
    assert (stored[good.result(0).sample_id], stored[last.sample_id], len(stored)) == ("a", "b", 3)


def test_each_reply_has_the_totals_after_its_own_sample(api, caller):
    [first] = waiting(caller, outcome("a", success=False))
    second = pooling.record_pooled(caller=caller, outcome=outcome("b"))
    assert first.result(0).totals_after == (pytest.approx(8 / 15), 1, 0)
    assert second.totals_after == (pytest.approx(0.65), 2, 1)


def test_a_retry_in_the_same_pool_gets_the_first_ones_sample(api, caller):
    [first] = waiting(caller, outcome("a"))
    retry = pooling.record_pooled(caller=caller, outcome=outcome("a"))
    assert (first.result(0).duplicate, retry.duplicate) == (False, True)
    assert retry.sample_id == first.result(0).sample_id == api.domain().samples.get().pk


def test_a_failed_commit_fails_them_all(api, caller, monkeypatch):
    def fail(*arguments):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(totals, "update_instances", fail)
    [other] = waiting(caller, outcome("a"))
    with pytest.raises(OperationalError):
        pooling.record_pooled(caller=caller, outcome=outcome("b"))
    assert isinstance(other.exception(0), OperationalError)
    assert not api.agent.samples.exists()
