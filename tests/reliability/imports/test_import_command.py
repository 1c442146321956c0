import io
import json
import sqlite3

import pytest
from django.core.management import CommandError, call_command

from inventory.models import Agent
from reliability.imports.importing import import_outcomes
from reliability.imports.options import ImportOptions
from reliability.imports.spool import Spool
from tests.api_cast import exact_scores, outcome, samples, state
from tests.cast import at

FULL = outcome(
    id="run-1",
    failurePattern="locked",
    strategy="waited",
    occurredAt="2026-05-01T09:30:00.123456Z",
    host="build-01",
    model="small",
    sessionId="s1",
    note="see the log",
    missing="psql",
)


@pytest.mark.parametrize("content", [json.dumps(FULL), f"{','.join(FULL)}\n{','.join(map(str, FULL.values()))}"])
def test_a_file_carries_every_field_of_an_outcome(api, run_import, content):
    assert run_import(content) == "Recorded 1 outcome; 0 duplicates skipped."
    assert samples(api)[0].items() >= FULL.items()


def test_without_times_the_files_order_counts(api, run_import):
    run_import("domain,success\n" + "database,false\n" + "database,true\n" * 3)
    assert [each["scoreAfter"] for each in samples(api)] == [0.533, 0.65, 0.72, 0.767]


def test_with_times_a_file_of_several_batches_may_be_in_any_order(api, run_import):
    results = [n * n % 7 > 1 for n in range(1200)]
    run_import("domain,success,occurredAt\n" + "".join(f"database,{results[n]},{at(n)}\n" for n in range(1199, -1, -1)))
    stored = api.domain().samples.order_by("occurred_at").values_list("score_after", flat=True)
    assert list(stored) == pytest.approx(exact_scores(results), abs=1e-9)


def test_a_new_agent_is_created(run_import):
    run_import("domain,success\ndatabase,1", agent="Newcomer")
    assert Agent.objects.get(name="Newcomer").samples.count() == 1


def test_ignored_columns_are_named_and_inert(run_import):
    assert run_import("domain,shift,success,\x1b[31mreason\ndatabase,3,1,x").endswith("Ignored columns: shift, reason.")
    assert run_import(json.dumps(outcome(cost={"usd": 3}))).endswith("Ignored columns: cost.")


def test_a_name_that_the_terminal_cannot_show_does_not_fail_the_import(api, tmp_path):
    (tmp_path / "file").write_bytes("domain,success,費\ndatabase,1,3".encode())
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    call_command("import_outcomes", tmp_path / "file", agent="atlas", stdout=terminal)
    assert rb"Ignored columns: \u8cbb." in terminal.buffer.getvalue()


def test_json_numbers_stay_as_written_and_nan_is_absent(api, run_import):
    run_import('{"domain": "database", "success": 0, "id": 7, "model": 4.10, "failurePattern": NaN, "host": null}')
    assert samples(api)[0].items() >= {"id": "7", "model": "4.10", "failurePattern": None, "host": None}.items()


def test_a_voided_row_is_kept_but_does_not_count(api, run_import):
    run_import("domain,success,failurePattern,voided\ndatabase,false,rig was down,true\ndatabase,true,,")
    assert [each["voided"] for each in samples(api)] == [True, False]
    assert (state(api)["reliabilityScore"], state(api)["knownFailurePatterns"]) == (0.867, [])


def test_each_stage_reports_its_progress(api):
    seen = []

    def progress(rows, stage, total):
        for row in rows:
            seen.append((stage, total))
            yield row

    import_outcomes(
        agent="atlas",
        file=io.BytesIO(b"domain,success\na,1\nb,0"),
        reporter="test",
        options=ImportOptions(),
        progress=progress,
    )
    assert seen == [("Checking", None)] * 2 + [("Recording", 2)] * 2


def test_a_file_that_is_not_there_gets_one_line(db, tmp_path):
    with pytest.raises(CommandError, match="No such file"):
        call_command("import_outcomes", tmp_path / "absent.csv", agent="atlas")


def test_no_room_for_the_sorting_file_gets_one_line(run_import, monkeypatch):
    def full(*arguments):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(Spool, "fill", full)
    with pytest.raises(CommandError, match=r"disk is full\. Nothing was stored"):
        run_import("domain,success\ndatabase,1")
