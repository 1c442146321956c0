import io
from unittest.mock import patch

import pytest
from django.core.management import CommandError
from django.utils.dateparse import parse_datetime
from openpyxl import Workbook

from reliability.imports import reading
from reliability.imports.leases import Lease, LeaseLost
from reliability.imports.options import ImportOptions
from reliability.models import Sample
from reliability.recording import totals
from reliability.recording.outcomes import recording
from reliability.recording.verifying import disagreements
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
    with (
        patch.object(totals, "update_together", wraps=totals.update_together) as save,
        recording(agent_id=api.agent.pk, reporter="test") as record,
    ):
        for _ in range(5):
            record([Outcome(domain="database", success=False, failure_pattern="fault")])
    assert [len(update.rows) for call in save.call_args_list for update in call.args] == [1, 1]


def test_the_lease_is_renewed_while_a_workbook_is_opened(db):
    book, file, events = Workbook(), io.BytesIO(), []
    book.active.append(["domain", "success"])
    book.active.append(["database", "yes"])
    book.save(file)

    def progress(rows, stage, total):
        events.append(stage)
        return rows

    reading.Reading(file, ImportOptions(), None, progress, lambda: events.append("pulse")).check()
    assert events[0] == "pulse"


def test_a_command_that_was_taken_for_dead_says_so_and_stores_nothing(run_import, monkeypatch):
    def taken_over(lease):
        raise LeaseLost

    monkeypatch.setattr(Lease, "keep", taken_over)
    with pytest.raises(CommandError, match="interrupted before its file had been read"):
        run_import("domain,success\ndatabase,yes\n")
    assert not Sample.objects.exists()
