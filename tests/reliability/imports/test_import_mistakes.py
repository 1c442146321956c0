import csv
import io
import json

import pytest
from django.core.management import CommandError

from reliability.models import Import
from tests.api_cast import samples
from tests.cast import at
from tests.reliability.imports.test_import_columns import fields, workbook
from tests.reliability.imports.test_import_upload import preview
from tests.reliability.lessons.cast import ERRCHECK, misuse, repeated


def table(column, *cells):
    text = io.StringIO()
    csv.writer(text).writerows([["domain", "success", column], *(["lint", "true", cell] for cell in cells)])
    return text.getvalue()


def texts(api):
    return [[mistake["text"] for mistake in each["mistakes"]] for each in samples(api)]


MISTAKES = [ERRCHECK | {"calls": 4}, misuse("page")]
HEADER = ["Domain", "Success", "Mistakes", "First time", "Tokens", "Captured", "Strategy"]
ROW = ["lint", True, json.dumps(MISTAKES), False, 1200, True, "quote it"]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(dict(zip(HEADER, ROW, strict=True)) | {"Mistakes": MISTAKES}),
        json.dumps([dict(zip(HEADER, ROW, strict=True))]),
        workbook(Results=[HEADER, ROW]),
        "\t".join(HEADER) + "\n" + "\t".join(map(str, ROW)),
    ],
    ids=["JSON", "JSON within JSON", "workbook", "tabs"],
)
def test_every_format_takes_the_four_fields(api, run_import, content):
    run_import(content)
    blank = {"rule": None, "failed": None, "worked": None, "calls": 0}
    expected = [blank | each for each in MISTAKES], False, 1200, True
    assert fields(api, "mistakes", "firstTime", "tokens", "captured") == [expected]
    assert "The new rows have 2 mistakes." in run_import.notices


def test_a_rule_that_three_rows_broke_is_told(api, run_import):
    run_import(table("mistakes", *[json.dumps(ERRCHECK)] * 3))
    assert repeated(api) == ["errcheck: Error return value is not checked (3 sessions)"]


def test_a_plain_text_is_one_mistake_and_a_word_for_nothing_is_none(api, run_import):
    plain = ["forgot the lock, twice", "[E501] line too long", "{name} is undefined", "2 typos", "失敗"]
    nothing = ["", "N/A", "None.", "-", "no", "[]", "null"]
    run_import(table("mistakes", *plain, '["one", "two"]', *nothing))
    assert texts(api) == [*([each] for each in plain), ["one", "two"], *[[]] * len(nothing)]
    assert "Warning" not in run_import.notices


def test_tokens_may_be_written_as_pandas_does(api, run_import):
    run_import(table("tokens", "1200.0", "n/a", "0"))
    assert fields(api, "tokens") == [(1200,), (None,), (0,)]


@pytest.mark.parametrize(
    ("column", "usual", "other"),
    [
        *(("mistakes", "many", each) for each in ["3", "0", "0.5", "1e-05", "12%", "3/10", "yes", "[4, 7]"]),
        *(("tokens", "2", each) for each in ["1.5", "12.000", "1,234", "-1", "12k", "the, cat"]),
        ("firstTime", "0", "2026-03-14"),
    ],
)
def test_a_column_that_only_has_the_name_is_ignored_whole(api, run_import, column, usual, other):
    assert run_import(table(column, usual, other)).endswith(f"0 duplicates skipped. Ignored columns: {column}.")
    assert fields(api, "mistakes", "tokens", "firstTime") == [([], None, None)] * 2
    assert f"The column {column} is ignored" in run_import.notices
    assert f"Line 3 has “{other}”." in run_import.notices


def test_json_that_only_has_the_names_still_imports(api, run_import):
    row = {"domain": "a", "success": True, "tokens": {"in": 5}, "captured": "2026-03-14", "mistakes": [{"step": 3}]}
    assert run_import(json.dumps(row)).startswith("Recorded 1 ")
    assert fields(api, "mistakes", "tokens", "captured") == [([], None, False)]


def test_a_count_far_down_the_file_is_no_mistake_either(api, run_import):
    run_import(table("mistakes", *["n/a"] * 200, "3"))
    assert texts(api) == [[]] * 201
    assert "Line 202: mistakes was left out, since it must say what each mistake was." in run_import.notices


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        ('[{"text": "cut of', "is not valid JSON"),
        ("['as', 'Python']", "is not valid JSON"),
        ('[{"rule": "E1"}]', "has a mistake whose text is required"),
        ('{"text": "a", "calls": -1}', "has a mistake whose calls must be a whole number"),
        ('[{"txet": "a"}]', "must have objects with no fields but text, rule, failed, worked, calls"),
        (json.dumps(["a"] * 21), "must have at most 20 items"),
        pytest.param("a" * 2001, "has a mistake whose text must be at most 2,000 characters", id="long"),
    ],
)
def test_a_faulty_cell_is_named_and_stops_the_file_only_if_its_column_was_chosen(api, run_import, cell, fault):
    with pytest.raises(CommandError, match=f"Line 3, column slips: .*{fault}"):
        run_import(table("slips", "a typo", cell), "--column=mistakes=slips")
    run_import(table("mistakes", "a typo", cell))
    assert texts(api) == [["a typo"], []]
    assert f"Line 3: mistakes was left out, since it {fault}" in run_import.notices


def test_a_secret_in_a_mistake_is_masked(api, run_import):
    run_import(table("mistakes", json.dumps({"text": "refused", "failed": "curl https://jo:hunter22@example.com"})))
    assert "hunter22" not in str([samples(api), Import.objects.get().preview])


@pytest.mark.parametrize("time", ["", at(0)])
def test_rows_that_differ_only_in_their_mistakes_each_count_once(api, run_import, time):
    for cell in ["", "a typo", "a slip"] * 2:
        run_import(f"domain,success,occurredAt,mistakes\nlint,true,{time},{cell}", "--add")
    assert texts(api) == [[], ["a typo"], ["a slip"]]


def test_the_preview_shows_mistakes_and_tokens(reviewer, api, run_import):
    content = "domain,success,mistakes,tokens,firstTime\nlint,1,<b>slip</b>,1200,\nlint,1,,,no"
    printed = run_import(content, "--dry-run")
    assert "lint | success | Mistakes: <b>slip</b> | 1,200 tokens" in printed
    assert "lint | success | Not right first time" in printed
    page = preview(reviewer, content).text
    assert all(each in page for each in ["Mistakes: &lt;b&gt;slip", "1 new mistake.", "1,200"])


def test_json_that_was_typed_into_a_cell_may_have_line_breaks_and_hard_spaces(api, run_import):
    run_import(table("mistakes", '[{"text":\N{NO-BREAK SPACE}"a\ntypo"}]'))
    assert texts(api) == [["a typo"]]
