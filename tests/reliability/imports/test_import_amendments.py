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
    assert "1 new, 1 amendment, 1 duplicate." in run_import(REOPENED, "--amend", "--dry-run")
    assert run_import(REOPENED, "--amend").startswith("Recorded 2 outcomes, of which 1 amended an earlier one; 1 dup")
    assert results(api) == [("t0", False), ("t1", True), ("t2", True), ("t9", False)]
    assert run_import(REOPENED, "--amend").startswith("Recorded 0 outcomes; 3 duplicates skipped.")


def test_a_column_says_which_rows_amend(api, run_import):
    run_import("ID;Domain;Result;Amend\nt0;database;pass;\nt0;database;fail;YES\nt1;database;pass;no")
    assert results(api) == [("t0", False), ("t1", True)]


def test_an_amendment_needs_an_id(api, run_import):
    with pytest.raises(CommandError, match=r"Line 2.*id"):
        run_import("domain,success\ndatabase,no", "--amend")


def test_undoing_the_import_gives_back_the_earlier_verdicts(api, solved, run_import, correct):
    before = samples(api), state(api)
    run_import(REOPENED, "--amend")
    correct(f"{Import.objects.get().get_absolute_url()}undo/")
    work_on_imports()
    assert ((samples(api), state(api)), Lesson.objects.count(), all_disagreements()) == (before, 0, [])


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


@pytest.mark.parametrize("cost", ["€3", "-1", "high", "1,200"])
def test_a_cost_that_is_not_plainly_dollars_is_not_stored(api, run_import, cost):
    said = run_import(f"domain;success;cost\ndatabase;1;{cost}") + run_import.notices
    assert (samples(api)[0]["cost"], "cost" in said) == (None, True)
