from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from inventory.models import Agent
from reliability.corrections.domains import set_archived
from reliability.diagnosis.assessments import current_diagnosis
from reliability.imports.importing import undo_import
from reliability.imports.jobs import work_on_imports
from reliability.models import Import, Sample
from selfmodel_common.times import when
from tests.api_cast import SIGNATURE, outcome, samples, state
from tests.cast import Api, at
from tests.stepping import set_voided

UNDATED = "domain,success,failurePattern\n"


def warnings_of(run_import, content, *options):
    """From a dry run, which must store nothing."""
    before = Sample.objects.count(), Import.objects.count()
    lines = run_import(content, "--dry-run", *options).splitlines()
    assert (Sample.objects.count(), Import.objects.count()) == before
    return " ".join(line for line in lines if line.startswith("Warning: "))


def question_of(run_import, content, *options):
    """From a real import, which must store nothing."""
    before = Sample.objects.count()
    with pytest.raises(CommandError) as asked:
        run_import(content, *options)
    assert Sample.objects.count() == before
    return str(asked.value)


def test_a_dry_run_says_what_was_assumed_and_what_is_new(api, run_import):
    api.record(id="1")
    content = "ID;Domain;Result;Date;Shift\n1;database;fail;14.03.2026 21:30;3\n2;media;pass;15.03.2026 08:00;4"
    assert run_import(content, "--dry-run", "--time-zone=Europe/Berlin").splitlines() == [
        "Format: CSV",
        "Encoding: UTF-8",
        "Time zone: Europe/Berlin, for times without an offset",
        "Columns: occurredAt from “Date”, success from “Result”, id from “ID”, domain from “Domain”",
        "Ignored columns: Shift",
        "First rows:",
        "  2026-03-14 20:30:00 UTC | database | failure",
        "  2026-03-15 07:00:00 UTC | media | success",
        "2 rows: 1 passed, 1 failed, 0 voided. 1 new, 1 duplicate.",
        "This was a dry run. Nothing was stored.",
    ]


def test_a_guessed_encoding_is_said_and_can_be_changed(api, run_import):
    content = f"{UNDATED}数据库,false,没有备份".encode("gbk")
    assert "read as Windows-1252" in warnings_of(run_import, content)
    run_import(content, "--encoding=gbk")
    assert (state(api, "数据库")["knownFailurePatterns"], run_import.notices) == (["没有备份"], "")


def test_sheets_that_each_number_their_rows_from_one_are_named(api, run_import):
    october, november = (f"ID,domain,success,Date\n1,a,1,2025-{n}-01\n2,a,0,2025-{n}-02" for n in (10, 11))
    run_import(october)
    assert "Line 2 and 1 more row: skipped as a duplicate by its id" in warnings_of(run_import, november)
    assert run_import(november, "--column=id=").startswith("Recorded 2 ")


def test_a_row_that_lacks_a_cell_is_named(run_import):
    run_import("domain,success,failurePattern,occurredAt\na,0,slow,2026-03-14\na,0,2026-03-15")
    assert "Line 3: fewer cells" in run_import.notices


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (f"{UNDATED}a,1,\na,0,slow", f"{UNDATED}a,1,\na,0,slow\na,1,"),
        (f"{UNDATED}a,1,\na,0,slow", f"{UNDATED}b,1,\na,1,\na,0,slow"),
        (f"{UNDATED}a,1,\na,0,slow", f"{UNDATED}A,1,\nA,0,slow"),
        (f"domain,success,date\na,1,{at(0)}\na,0,", f"domain,success,date\na,1,{at(0)}\na,0,\na,1,{at(1)}"),
        (f"domain,success,date\na,1,{at(0)}", f"domain,success,date\nA,1,{at(0)}"),
    ],
)
def test_rows_that_seem_to_repeat_an_earlier_file_are_asked_about(run_import, first, second):
    run_import(first)
    assert warnings_of(run_import, first) == ""
    assert "repeat an earlier file" in question_of(run_import, second)
    assert run_import(second, "--add").startswith("Recorded ")


DATED = f"domain,success,date\na,1,{at(0)}\na,0,{at(1)}"


@pytest.mark.parametrize(
    ("first", "second"),
    [([], ["--label=a=b"]), ([], ["--run=x"]), (["--run=x"], []), (["--run=x"], ["--run=y"]), (["--label=a=b"], [])],
)
def test_a_dated_file_that_is_read_in_another_way_is_asked_about(run_import, first, second):
    run_import(DATED, *first)
    assert "count twice" in question_of(run_import, DATED, *second)


def test_so_is_one_whose_time_of_day_was_ignored_before(api, run_import):
    content = "Date,Clock,domain,success\n2026-03-14,21:30,a,1"
    run_import(content, "--column=timeOfDay=")
    assert "count twice" in question_of(run_import, content)
    run_import(content, "--add")
    assert [each["occurredAt"] for each in samples(api)] == ["2026-03-14T00:00:00Z", "2026-03-14T21:30:00Z"]


def test_a_day_number_takes_its_time_of_day_and_a_result_may_be_coloured(api, run_import):
    run_import("Date,Clock,domain,success\n46095,21:30,a,\x1b[32mPASS\x1b[0m")
    assert [(each["occurredAt"], each["success"]) for each in samples(api)] == [("2026-03-14T21:30:00Z", True)]


def test_a_sheet_of_dates_may_grow_within_a_day(run_import):
    content = "domain,success,date,failurePattern\na,0,2026-03-14,slow"
    run_import(content)
    assert run_import(f"{content}\na,0,2026-03-14,wrong").startswith("Recorded 1 ")


def sheet(*rows):
    """Each row is a domain, and all passed on one day."""
    return "domain,success,date\n" + "".join(f"{domain},1,2026-03-14\n" for domain in rows)


@pytest.mark.parametrize(("answer", "stored"), [("--add", "aaabc"), ("--add-new", "aabc")])
def test_an_equal_row_of_another_sheet_of_dates_is_asked_about_once(api, run_import, answer, stored):
    run_import(sheet(*"ab"))
    assert "shares 1 row with an earlier one, “outcomes”" in question_of(run_import, sheet(*"aac"))
    run_import(sheet(*"aac"), answer)
    for again in ([sheet(*"aac")], [sheet(*"aac"), "--add"], [sheet(*"ab")]):
        assert run_import(*again).startswith("Recorded 0 ")
    assert "".join(sorted(each["domain"] for each in samples(api))) == stored
    assert run_import(sheet(*"caad")).startswith("Recorded 1 ")


def test_a_sheet_that_grew_by_one_row_is_not_held_by_a_sheet_with_that_row(run_import):
    run_import(sheet(*"a"))
    assert run_import(sheet(*"ab")).startswith("Recorded 1 ")
    assert "shares 1 row" in question_of(run_import, sheet(*"bcd"))


def test_a_sheet_that_grows_by_a_row_of_another_is_asked_about(run_import):
    run_import(sheet(*"ab"))
    run_import(sheet(*"ac"), "--add")
    assert "shares 1 row" in question_of(run_import, sheet(*"aba"))
    assert run_import(sheet(*"aba"), "--add").startswith("Recorded 1 ")
    assert run_import(sheet(*"abaac")).startswith("Recorded 0 ")


def test_undoing_one_of_two_sheets_leaves_the_others_equal_row(api, run_import):
    run_import(sheet(*"ab"))
    run_import(sheet(*"ac"), "--add")
    undo_import(job=Import.objects.earliest("id"), by="ada")
    work_on_imports()
    assert run_import(sheet(*"ac")).startswith("Recorded 0 ")
    assert sorted(each["domain"] for each in samples(api)) == ["a", "c"]


def test_sheets_of_one_run_replace_their_equal_rows_or_add_to_them(run_import):
    run_import(sheet(*"ab"), "--run=x")
    assert run_import(sheet(*"ac"), "--run=x", "--add").startswith("Recorded 2 ")
    assert run_import(sheet(*"ac"), "--run=x", "--add").startswith("Recorded 0 ")
    assert run_import(sheet(*"ad"), "--run=x").startswith("Recorded 1 ")


def test_a_row_with_a_time_of_day_is_never_in_doubt(run_import):
    log = "domain,success,date\na,1,2026-03-15 00:00\na,1,2026-03-{0} 10:00\na,1,2026-03-{0} 11:00"
    run_import(log.format(14))
    assert run_import(log.format(15)).startswith("Recorded 2 ")
    run_import(sheet(*"bc") + "b,1,2026-03-14 09:30")
    assert run_import(sheet(*"bd") + "b,1,2026-03-14 09:30", "--add").startswith("Recorded 2 ")


def test_odd_results_are_all_asked_about_at_once(api, run_import):
    content = "Category;Result\n" + "".join(f"a;{each}\n" for each in ["ja", "Nein", "JA", "", "Skipped", "pass"])
    asked = "Line 2, column Result: what does each of these mean? “ja” (2 rows), “nein” (1 row), a blank (1 row), “sk"
    assert question_of(run_import, content).startswith(asked)
    run_import(content, "--value=Ja=success", "--value=nein=Failure", "--value==voided", "--value=skipped=skip")
    stored = [(each["success"], each["voided"]) for each in samples(api)]
    assert stored == [(True, False), (False, False), (True, False), (False, True), (True, False)]
    assert "Line 6: left out" in run_import.notices
    assert "--value must be" in question_of(run_import, content, "--value=ja=yes")


@pytest.mark.parametrize("grades", [("1", "0"), ("0.9", "0,2"), ("True", "False")])
def test_a_status_beside_a_grade_is_in_doubt(run_import, grades):
    content = "status;latency;correctness\n" + "".join(f"success;0.5;{each}\n" for each in grades)
    assert "Which column has the result? It has: status, correctness." in question_of(run_import, content, "--domain=a")


@pytest.mark.parametrize("content", ["status,latency\nsuccess,0.5\nfailed,0.7", "result,urgent\npass,yes\nfail,no"])
def test_a_plain_result_is_not(run_import, content):
    assert run_import(content, "--domain=a").startswith("Recorded 2 ")


def test_a_date_alone_is_shown_as_typed(run_import):
    run_import("domain,success,date\ndatabase,1,2026-03-14")
    with timezone.override("America/New_York"):
        assert ">14 Mar 2026<" in when(Sample.objects.get().occurred_at)


def test_other_rows_are_not(run_import):
    run_import(f"{UNDATED}a,1,\na,0,slow")
    assert "repeat" not in warnings_of(run_import, f"{UNDATED}a,1,\na,0,wrong\na,1,")
    run_import("domain,success,date\nb,1,2026-03-14")
    assert warnings_of(run_import, "domain,success,date\nb,1,2026-03-14\nb,1,2026-03-14") == ""


def test_undated_rows_that_would_move_a_live_domain_are_asked_about(api, run_import):
    api.record_all([outcome()] * 2)
    content = UNDATED + "database,1,\n" * 20
    assert "“database” from 40% to 93%, no longer weak" in question_of(run_import, content)
    set_archived(domain=api.domain(), archived=True, signature=SIGNATURE)
    assert "comes back from the archive" in question_of(run_import, content)
    run_import(content, "--add")
    assert int(state(api)["reliabilityScore"] * 100) == 93


def test_a_time_in_the_future_is_said(api, reviewer, run_import):
    ahead = timezone.now() + timedelta(hours=5)
    run_import(f"domain,success,occurredAt\na,1,{ahead.isoformat()}")
    assert "Line 2: its time is in the future, so it counts as of now" in run_import.notices
    form = {"agent": api.agent.pk, "domain": "a", "result": "success", "occurred_at": f"{ahead:%Y-%m-%dT%H:%M}"}
    assert "in the future, so it counts as of now" in reviewer.post("/record/", form, follow=True).text


def test_a_long_cell_in_an_ignored_column_is_no_fault(run_import):
    assert run_import(f"domain,success,transcript\na,1,{'x' * 200_000}").startswith("Recorded 1 ")


def test_a_header_alone_creates_nothing(run_import):
    run_import("domain,success\n", agent="atlsa")
    assert "The file has no rows" in run_import.notices
    assert (Agent.objects.count(), Import.objects.count()) == (1, 0)


def test_a_long_undated_file_shows_its_bad_model_and_no_drop(api, run_import):
    rows = [f"database,{n % 10 > 0},good\n" for n in range(1000)] + ["database,0,bad\n"] * 12
    run_import("domain,success,model\n" + "".join(rows))
    assert [each["subject"] for each in api.read("self-model/diagnosis", domain="database")["findings"]] == ["bad"]
    assert current_diagnosis(api.domain())[0].verdict is None  # The finding explains the failures.


def test_the_order_of_an_undated_file_shows_no_drop(api, run_import):
    run_import("domain,success\n" + "".join(f"database,{n % 10 > 0}\n" for n in range(1000)) + "database,0\n" * 12)
    assert current_diagnosis(api.domain())[0].verdict.title == "Cannot tell"


def test_the_time_of_an_import_is_no_evidence_of_a_drop_but_real_times_still_are(api, viewer, run_import):
    api.record_all(outcome(success=True, occurredAt=at(n)) for n in range(100))
    run_import(UNDATED + "database,0,\n" * 40, "--add")
    export = viewer.get(f"/agents/{api.agent.pk}/samples.csv").getvalue()
    run_import(export, agent="elsewhere")
    assert Api("elsewhere").read("self-model/diagnosis", domain="database")["findings"] == []
    assert api.read("self-model/diagnosis", domain="database")["findings"] == []
    api.record_all(outcome(occurredAt=at(100 + n)) for n in range(30))
    [(finding, address, _)] = viewer.get(api.domain().get_absolute_url()).context["findings"]
    assert (finding.kind, finding.summary[:8], viewer.get(address).context["matches"]) == ("drop", "0 of 30 ", 30)


@pytest.mark.parametrize("header", ["domain,success,occurredAt,note", "domain,success,occurredAt,id"])
@pytest.mark.parametrize(
    ("option", "right"),
    [("--time-zone=Europe/Berlin", "2026-02-01T11:00:00Z"), ("--month-first", "2026-01-02T12:00:00Z")],
)
def test_after_voiding_an_import_with_the_wrong_times_the_right_ones_count(api, run_import, header, option, right):
    content = f"{header}\ndatabase,0,01/02/2026 12:00,x"
    run_import(content, "--day-first")
    set_voided(domain=api.domain(), samples=api.domain().samples.all(), voided=True, signature=SIGNATURE)
    assert run_import(content, "--day-first").startswith("Recorded 0 ")
    for _ in range(2):
        run_import(content, option, *["--day-first"] * ("zone" in option))
    assert [each["occurredAt"] for each in samples(api, voided="false")] == [right]


def test_one_sample_that_was_voided_on_purpose_stays_so(api, run_import):
    content = "domain,success,occurredAt\ndatabase,0,2026-03-14\ndatabase,1,2026-03-15"
    run_import(content)
    set_voided(
        domain=api.domain(), samples=api.domain().samples.filter(success=False), voided=True, signature=SIGNATURE
    )
    assert run_import(content, "--time-zone=Asia/Tokyo").startswith("Recorded 0 ")
