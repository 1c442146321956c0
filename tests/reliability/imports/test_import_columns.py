import io
import json
from datetime import date, datetime, time

import pytest
from django.core.management import CommandError
from openpyxl import Workbook

from reliability.imports.formats import json_stream
from tests.api_cast import samples, state

ROWS = [
    {"domain": "café", "success": False, "cost": float("nan")},
    {"domain": "media", "success": True, "note": "]},{"},
]
RESEARCH = [
    {"task_id": n, "reward": float(n > 0), "info": {"agent.model": "small", "tags": ["easy"]}} for n in range(3)
]


def fields(api, *names):
    return [tuple(each[name] for name in names) for each in samples(api)]


def workbook(**sheets):
    book, file = Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("read_size", [1, 7, 65536])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2).replace("\n", "\r\n"),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        json.dumps({"count": 1e-5, "ids": [1, 2], "outcomes": ROWS, "meta": {"a": [{}]}}),
        f"```json\n{json.dumps(ROWS)}\n```".encode("utf-16"),
    ],
)
def test_json_may_be_a_list_indented_or_wrapped(api, run_import, monkeypatch, content, read_size):
    monkeypatch.setattr(json_stream, "_READ", read_size)
    run_import(content)
    assert fields(api, "domain", "success", "note") == [("café", False, None), ("media", True, "]},{")]


def test_a_workbook_reads_as_its_csv_would(api, run_import):
    when = datetime(2026, 3, 14, 21, 30)  # noqa: DTZ001
    rows = [
        ["Week 11"],
        [],
        ["Domain", "Success", "Date", "ID", "Note"],
        ["café", False, when, 7],
        [],
        ["media", 1, when],
    ]
    assert run_import(workbook(Notes=[["read me"]], Results=rows)).startswith("Recorded 2 ")
    assert fields(api, "domain", "success", "occurredAt")[0] == ("café", False, "2026-03-14T21:30:00Z")
    assert "Warning" not in run_import.notices
    as_csv = "Domain,Success,Date,ID,Note\ncafé,FALSE,2026-03-14 21:30,7,\nmedia,1,2026-03-14 21:30,,"
    assert run_import(as_csv).startswith("Recorded 0 ")


def test_with_several_sheets_of_outcomes_it_asks(api, run_import):
    file = workbook(**{month: [["domain", "success"], [month, "yes"]] for month in ("October", "November")})
    with pytest.raises(CommandError, match=r"October, November\. Add --sheet"):
        run_import(file)
    run_import(file, "--sheet", "november")
    assert fields(api, "domain") == [("November",)]


@pytest.mark.parametrize(
    "header", ["Domain,Success,Date", "domain,success,Timestamp", "Category,Result,Created at", "area,passed,time"]
)
def test_the_usual_names_are_matched_and_renaming_one_adds_nothing(api, run_import, header):
    run_import(f"Result\n{header}\ndatabase,pass,2026-03-14 21:30")
    assert fields(api, "domain", "success", "occurredAt") == [("database", True, "2026-03-14T21:30:00Z")]
    assert "Took occurredAt from" in run_import.notices
    assert run_import("domain,success,occurredAt\ndatabase,pass,2026-03-14 21:30").startswith("Recorded 0 ")


def test_a_file_with_our_names_gets_no_guess_that_changes_its_prompt(api, run_import):
    assert run_import("domain,success,error,time\ndatabase,0,the answer is 42,35000").endswith("columns: error, time.")
    assert state(api)["knownFailurePatterns"] == []


def test_a_date_column_that_cannot_be_read_is_not_passed_over_in_silence(run_import):
    run_import("domain,success,Date\ndatabase,0,last week")
    assert "“Date” was not taken for the time" in run_import.notices


def test_research_results_need_only_a_domain(api, run_import):
    with pytest.raises(CommandError, match="Add --domain NAME"):
        run_import(json.dumps(RESEARCH))
    columns = ["--column=model=info.agent.model", "--column=label.level=info.tags.0"]
    run_import(json.dumps(RESEARCH), "--domain=retail", "--label=prompt=v12", *columns)
    labels = {"level": "easy", "prompt": "v12"}
    assert fields(api, "task", "success", "model", "labels") == [(str(n), n > 0, "small", labels) for n in range(3)]


def test_a_column_may_feed_two_fields_or_none(api, run_import):
    run_import("domain,success,id\nkernel,1,x", "--column=task=domain", "--domain=bench", "--column=id=")
    assert fields(api, "domain", "task") == [("bench", "kernel")]
    assert samples(api)[0]["id"] != "x"


def test_a_header_of_unknown_names_is_not_mistaken_for_the_row_below(api, run_import):
    content = "Art,Ergebnis\na,success\nb,failure"
    with pytest.raises(CommandError, match=r"Which column has the result\? It has: Art, Ergebnis\."):
        run_import(content, "--domain=x")
    assert run_import(content, "--column=domain=art", "--column=success=Ergebnis").startswith("Recorded 2 ")


def test_numbers_wait_for_a_pass_mark(api, run_import):
    content = "domain;score\na;1\na;0,7\na;0,69"
    with pytest.raises(CommandError, match=r"Line 3, column score: “0,7” is a number.* --pass-mark"):
        run_import(content)
    run_import(content, "--pass-mark=0.7")
    assert fields(api, "success") == [(True,), (True,), (False,)]


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("--column=task=tsak", "No row has “tsak”, for task. There are: domain, success."),
        ("--column=success=ok", "No row has “ok”, for success"),
        ("--column=colour=domain", "--column must name domain, success"),
        ("--column=task", "with “=” between them"),
        ("--label==x", "--label must have names"),
        ("--encoding=zip", "--encoding must be a name such as"),
        ("--pass-mark=nan", "--pass-mark"),
    ],
)
def test_a_wrong_option_is_named(api, run_import, option, complaint):
    with pytest.raises(CommandError) as refused:
        run_import("domain,success\na,1", option)
    assert complaint in str(refused.value)
    assert samples(api) == []


def test_columns_that_release_1_ignored_cannot_stop_a_file(api, run_import):
    run_import(f"domain,success,url,task,labels\na,1,javascript:x,{'t' * 256},bug\na,1,n/a,short,")
    assert fields(api, "url", "task", "labels") == [(None, None, {}), (None, "short", {})]
    assert "Line 2 and 1 more row: url was left out, since it must be an http" in run_import.notices


def test_a_row_of_result_words_is_no_header(api, run_import):
    run_import("Name,Result,Detail\nlogin,fail,timed out\ncart,pass,ok\npay,pass,fine", "--domain=shop")
    assert fields(api, "success") == [(False,), (True,), (True,)]


def test_full_rows_above_a_guessed_header_are_named(run_import):
    run_import("Name,Ergebnis\nlogin,pass\ntest,pass\npay,pass", "--domain=shop")
    assert "Left out: 2 full rows above" in run_import.notices


def test_with_two_columns_that_may_hold_the_result_it_asks(run_import):
    with pytest.raises(CommandError, match=r"Which column has the result\? It has: status, reward\."):
        run_import('{"task_id": 1, "status": "success", "reward": 0.0}', "--domain=retail")


@pytest.mark.parametrize(
    "content",
    [
        "Domain,Success,Date,Time\na,1,14.03.2026,21:30\na,1,14.03.2026,",
        "Domain,Success,Time,Date\na,1,9:30 PM,3/14/2026\na,1,,3/14/2026",
        workbook(
            a=[
                ["domain", "success", "Date", "Time"],
                ["a", 1, date(2026, 3, 14), time(21, 30)],
                ["a", 1, date(2026, 3, 14)],
            ]
        ),
    ],
    ids=["24 hours", "12 hours", "workbook"],
)
def test_a_date_and_a_time_of_day_may_have_a_column_each(api, run_import, content):
    run_import(content)
    assert fields(api, "occurredAt") == [("2026-03-14T00:00:00Z",), ("2026-03-14T21:30:00Z",)]


def test_a_guessed_or_doubled_column_cannot_stop_a_file_either(run_import):
    content = "domain,success,Date,Task,task\na,1,2026-03-14,x,y\na,1,n/a,x,y\na,1,1850-01-01 10:00,x,y"
    assert run_import(content).startswith("Recorded 3 ")
    assert "Line 3: its date cannot be read" in run_import.notices
    assert "Line 4: occurredAt was left out" in run_import.notices
