import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.dateparse import parse_datetime

from reliability.files import reading
from reliability.recording import disagreements, recording, totals
from reliability.schemas import Outcome
from tests.cast import at

HEADER = "domain,success,failurePattern,host,occurredAt\n"
FILE = HEADER + "".join(f"database,{n % 4 == 0},fault {n % 3},build-01,{at(10 * n)}\n" for n in range(60))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(reading, "MAX_BATCH", 7)


@pytest.mark.parametrize("held", [1, 10_000])
def test_totals_carry_from_batch_to_batch(api, run_import, monkeypatch, held):
    monkeypatch.setattr(totals, "_MAX_HELD", held)
    api.record(failurePattern="fault 1", occurredAt=at(305))  # So the first half of the file is late.
    run_import(FILE)
    domain = api.domain()
    assert (domain.sample_count, sorted(domain.lessons.values_list("count", flat=True))) == (61, [15, 15, 16])
    assert list(disagreements(domain)) == []
    assert api.agent.hosts.get().last_seen == parse_datetime(at(590))


def test_in_one_transaction_each_total_is_saved_once(api):
    with CaptureQueriesContext(connection) as queries, recording(agent_id=api.agent.pk, reporter="test") as record:
        for _ in range(5):
            record([Outcome(domain="database", success=False, failure_pattern="fault")])
    assert sum("UPDATE" in query["sql"] and "SELECT" not in query["sql"] for query in queries) == 2
