import io

import pytest
from django.core.management import CommandError
from django.utils.dateparse import parse_datetime
from openpyxl import Workbook

from inventory.agents.leases import Lease, LeaseLost
from reliability.imports import pieces, reading, spool
from reliability.imports.options import ImportOptions
from reliability.models import Sample
from reliability.recording.verifying import disagreements
from tests.cast import at

HEADER = "domain,success,failurePattern,host,occurredAt\n"
FILE = HEADER + "".join(f"database,{n % 4 == 0},fault {n % 3},build-01,{at(10 * n)}\n" for n in range(60))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(spool, "MAX_BATCH", 7)
    monkeypatch.setattr(spool, "_WRITTEN_AT_ONCE", 3)
    monkeypatch.setattr(pieces, "MOST_ROWS", 14)


def test_totals_carry_from_batch_to_batch(api, run_import):
    api.record(failurePattern="fault 1", occurredAt=at(305))  # So the first half of the file is late.
    run_import(FILE)
    domain = api.domain()
    assert (domain.sample_count, sorted(domain.lessons.values_list("count", flat=True))) == (61, [15, 15, 16])
    assert list(disagreements(domain)) == []
    assert api.agent.hosts.get().last_seen == parse_datetime(at(590))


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


@pytest.mark.parametrize("own_id", ["a", "two  spaces", "x" * 255], ids=len)
def test_an_id_is_known_again_many_batches_later_also_as_another_run_has_changed_it(api, run_import, own_id):
    header, between = "id,domain,success,run\n", "".join(f"{n},database,1,\n" for n in range(20))
    both_runs = f"{own_id},database,1,first\n{own_id},database,0,second\n"
    run_import(header + both_runs, agent="other")
    changed = Sample.objects.get(success=False).external_id
    result = run_import(f"{header}{both_runs}{between}{both_runs}{changed},database,0,second\n")
    assert result.startswith("Recorded 22 outcomes; 3 duplicates")
    assert api.agent.imports.get().preview["new"] == 22
