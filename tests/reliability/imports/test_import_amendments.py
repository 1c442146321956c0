import pytest
from django.core.management import CommandError

from reliability.imports.jobs import work_on_imports
from reliability.models import Import, Lesson
from tests.api_cast import outcome, samples, state
from tests.cast import Api, at
from tests.stepping import all_disagreements

REOPENED = "id,domain,success,failurePattern\nt0,database,no,reopened\nt1,database,yes,\nt9,database,no,reopened"


@pytest.fixture
def solved(api):
    api.record_all(outcome(success=True, id=f"t{n}", occurredAt=at(n)) for n in range(3))


def results(api):
    return [(each["id"], each["success"]) for each in samples(api)]


def test_later_verdicts_are_refused_until_they_are_called_amendments(api, solved, run_import):
    with pytest.raises(CommandError, match="add --amend"):
        run_import(REOPENED)
    assert "1 new, 1 amendment, 1 duplicate." in run_import(REOPENED, "--amend", "--add", "--dry-run")
    assert run_import(REOPENED, "--amend", "--add").startswith(
        "Recorded 2 outcomes, of which 1 amended an earlier one; 1 dup"
    )
    assert results(api) == [("t0", False), ("t1", True), ("t2", True), ("t9", False)]
    assert run_import(REOPENED, "--amend", "--add").startswith("Recorded 0 outcomes; 3 duplicates skipped.")


def test_a_column_says_which_rows_amend(api, run_import):
    run_import("ID;Domain;Result;Amend\nt0;database;pass;\nt0;database;fail;YES\nt1;database;pass;no")
    assert results(api) == [("t0", False), ("t1", True)]


def test_an_amendment_needs_an_id(api, run_import):
    with pytest.raises(CommandError, match=r"Line 2.*id"):
        run_import("domain,success\ndatabase,no", "--amend")


@pytest.fixture
def undo(correct):
    def undo(place=0):
        correct(f"{Import.objects.order_by('id')[place].get_absolute_url()}undo/")
        work_on_imports()
        assert all_disagreements() == []

    return undo


def test_a_real_time_outranks_a_files_made_up_one_and_the_run_makes_no_second_sample(api, run_import):
    run_import("id,domain,success,model,run\nt0,database,yes,large,first", "--amend")
    api.record(id="t0", amend=True, occurredAt=at(0))
    assert (results(api), samples(api)[0]["model"]) == ([("t0", False)], "large")
    run_import("id,domain,success,note\nt0,database,yes,again", "--amend", "--run=second")
    assert (results(api), samples(api)[0]["run"]) == ([("t0", True)], "first")


def test_undoing_and_repeating_an_import_keeps_what_others_amended(api, run_import, undo):
    dated = "id,domain,success,occurredAt\nt0,database,yes,2026-05-01 09:00\nt1,database,yes,2026-05-01 10:00"
    run_import(dated, "--time-zone=Asia/Tokyo")
    api.record(id="t0", amend=True)
    undo()
    assert results(api) == [("t0", False)]
    run_import(dated, "--time-zone=UTC")
    assert (results(api), samples(api)[0]["occurredAt"]) == ([("t0", False), ("t1", True)], "2026-05-01T09:00:00Z")


def test_a_late_first_report_can_be_undone_and_corrected(api, run_import, undo):
    api.record(id="t0", amend=True)
    run_import("id,domain,success,model\nt0,database,yes,wrong")
    undo()
    run_import("id,domain,success,model\nt0,database,yes,right")
    assert (results(api), samples(api)[0]["model"]) == ([("t0", False)], "right")


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_sample_goes_with_the_last_import_that_reported_it(api, run_import, undo, order):
    for row in ("no,2026-05-02", "yes,2026-05-01"):
        run_import(f"id,domain,success,occurredAt\nt0,database,{row}", "--amend")
    undo(order[0])
    assert results(api) == [("t0", order[0] == 0)]
    undo(order[1])
    assert results(api) == []


def test_undoing_the_import_gives_back_the_earlier_verdicts(api, solved, run_import, undo):
    before = samples(api), state(api)
    run_import(REOPENED, "--amend", "--add")
    undo()
    assert ((samples(api), state(api)), Lesson.objects.count()) == (before, 0)


def test_an_export_carries_the_verdicts_that_stand(api, solved, run_import, viewer):
    api.record(id="t0", amend=True, failurePattern="reopened")
    export = viewer.get(f"/agents/{api.agent.pk}/samples.csv").getvalue()
    assert run_import(export).startswith("Recorded 0 outcomes; 3 duplicates skipped.")
    run_import(export, agent="copy")
    assert results(Api("copy")) == results(api)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("seconds,tokens,cost", "1.5,1200,0.25"),
        ("Duration seconds;Total Tokens;Cost (USD)", "1,5;1200.0;0,25"),
        ("SECONDS\tTOKENS\tCOST", "1.5 s\t1200\t$0.25"),
    ],
)
def test_amounts_are_read_as_people_write_them_and_a_blank_is_no_zero(api, run_import, header, cells):
    comma = next(each for each in "\t;," if each in header)
    run_import("domain,success,".replace(",", comma) + f"{header}\n" + f"a{comma}1{comma}{cells}\nb{comma}1{comma * 3}")
    used = [(each["seconds"], each["tokens"], each["cost"]) for each in samples(api)]
    assert used == [(1.5, 1200, 0.25), (None, None, None)]


@pytest.mark.parametrize(
    ("cost", "tokens"),
    [("1,250.75", "1,200,000"), ("1.250,75", "1.200.000"), ("1\xa0250,75", "1 200 000"), ("1'250.75", "1'200'000")],
)
def test_marks_between_thousands_are_read(api, run_import, cost, tokens):
    run_import(f"domain;success;cost;tokens\ndatabase;1;{cost};{tokens}")
    assert [(each["cost"], each["tokens"]) for each in samples(api)] == [(1250.75, 1_200_000)]


@pytest.mark.parametrize("cost", ["€3", "-1", "high", "1,200", "1,200,5", "1.200.5"])
def test_a_cost_that_is_not_plainly_dollars_is_not_stored(api, run_import, cost):
    said = run_import(f"domain;success;cost\ndatabase;1;{cost}") + run_import.notices
    assert (samples(api)[0]["cost"], "cost" in said) == (None, True)
