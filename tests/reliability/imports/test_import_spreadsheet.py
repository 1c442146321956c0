import pytest

from tests.api_cast import samples

PLAIN = "domain,success,failurePattern\ncafé,false,“no” menu\nmedia,true,\n"


def rows(api):
    return [(each["domain"], each["success"], each["failurePattern"]) for each in samples(api)]


@pytest.mark.parametrize(
    "content",
    [
        *(pytest.param(PLAIN.replace(",", each), id=f"split by {each!r}") for each in (";", "\t", "|", ", ")),
        *(
            pytest.param(PLAIN.replace("\n", each), id=f"ended by {each!r}")
            for each in ("\r\n", "\r", "\n\n", "\n,,\n")
        ),
        *(pytest.param(PLAIN.encode(each), id=each) for each in ("utf-8-sig", "cp1252", "utf-16")),
        pytest.param(f"\ufeff{PLAIN}".encode("utf-16-be"), id="utf-16-be"),
        pytest.param(
            PLAIN.replace("domain,success,failurePattern", '"DOMAIN", Success ,Failure Pattern'), id="headers"
        ),
        pytest.param(PLAIN.replace("failurePattern", "failure_pattern"), id="snake case"),
        pytest.param(f"Results, week 19,\n\n{PLAIN}", id="title"),
        pytest.param(f"sep=;\n{PLAIN.replace(',', ';')}", id="separator hint"),
        pytest.param(PLAIN.replace("\n", ",,\n"), id="empty columns"),
        pytest.param(PLAIN.replace("true,", "true"), id="short row"),
        pytest.param(PLAIN.replace("media", "\ufeffdomain,success,failurePattern\nmedia"), id="two files joined"),
        pytest.param(f"```csv\n{PLAIN}```\n", id="code fence"),
        pytest.param(
            "```json\r\n// Week 19\r\n# checked\r\n"
            '{"Domain": "café", "success": "no", "failure_pattern": "“no” menu"}\r\n\r\n'
            '{"domain": "media", "success": true}\r\n```'.encode("utf-16"),
            id="JSON Lines",
        ),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(api, run_import, content):
    assert run_import(content) == "Recorded 2 outcomes; 0 duplicates skipped."
    assert rows(api) == [("café", False, "“no” menu"), ("media", True, None)]


def test_a_domain_may_be_named_like_a_total(api, run_import):
    run_import("domain,success\nTotal,pass\ntotal2,1\ntotal cost,0")
    assert rows(api) == [("Total", True, None), ("total2", True, None), ("total cost", False, None)]


def test_a_result_may_be_spelled_in_many_ways(api, run_import):
    spellings = ["TRUE", "yes", "1", "pass", " Passed ", "1.0", "FALSE", "No", "0", "fail", "FAILED", "0.0"]
    run_import("domain,success\n" + "".join(f"database,{each}\n" for each in spellings))
    assert [success for _, success, _ in rows(api)] == [True] * 6 + [False] * 6


def test_a_quoted_cell_may_hold_delimiters_quotes_and_empty_lines(api, run_import):
    run_import('domain;success;note\ndatabase;0;"a; b, ""c""\r\n\r\n```\r\n{d}"')
    assert samples(api)[0]["note"] == 'a; b, "c"\n\n```\n{d}'


@pytest.mark.parametrize("text", ["a→b", "é", "Ü 拔堕黄端", "🙂🙂 ✓✗", "charset=cp1252 ü"])
def test_utf_8_is_never_taken_for_windows_1252(api, run_import, text):
    run_import(f"domain,success\n{text},1")
    assert rows(api) == [(text, True, None)]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_accent_may_come_late_in_a_long_file(api, run_import, encoding):
    run_import(("domain,success\n" + f"database,1{' ' * 60_000}\n" * 20 + "café,0\n").encode(encoding))
    assert rows(api)[20:] == [("café", False, None)]
