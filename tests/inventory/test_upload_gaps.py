from datetime import date

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from selfmodel_client.gap_file import _line_id
from selfmodel_client.gap_lines import GapLine, format_line
from selfmodel_client.settings import Settings

from inventory.models import GapReport
from tests.inventory.cast import HOST, open_gaps, report, resolve

DAY, TODAY = date(2026, 3, 14), date(2026, 5, 31)


@pytest.fixture
def upload(api, reviewer):
    def upload(text, encoding="utf-8", **fields):
        file = SimpleUploadedFile("capability-gaps.md", text.encode(encoding))
        return reviewer.post("/gaps/upload/", {"agent": api.agent.pk, "host": HOST, "file": file, **fields}).text

    return upload


def reports():
    return [(each.what, each.why, each.occurred_at.date()) for each in GapReport.objects.order_by("id")]


@pytest.mark.parametrize(
    "line",
    [
        "- ffmpeg | no codec | 2026-03-14",
        "* ffmpeg|no codec|2026/3/14",
        "  + `ffmpeg` | no  codec | 14.03.2026 ",
        "1. **ffmpeg** | no codec | March 14, 2026",
        "- [ ] ffmpeg | no codec | 14 Mar 2026 |",
        "| ffmpeg | no codec | 03/14/2026 |",
        "ffmpeg | no codec | 2026-03-14T09:30:00Z",
        "•\u00a0ffmpeg | no codec | Saturday, 14th March 2026",
        "- ffmpeg | no codec | Mar 14, 2026 at 9:30 PM.",
        "- ffmpeg | no codec | 2026-03-14 09:30 UTC",
        "- ffmpeg | no codec | (2026-03-14)",
        "- ffmpeg | no codec | **2026-03-14**",
        "- ffmpeg | no codec | since 2026-03-14",
        "- ffmpeg | no codec | 2026-03-14 <!-- ask again -->",
    ],
)
def test_a_line_reads_the_same_however_it_is_typed(upload, line):
    upload(line)
    assert reports() == [("ffmpeg", "no codec", DAY)]


@pytest.mark.parametrize(
    ("rest", "why", "day"),
    [
        ("cat a | wc fails | 2026-03-14", "cat a | wc fails", DAY),
        (r"cat a \| wc || true", "cat a | wc || true", TODAY),
        ("no codec |", "no codec", TODAY),
        ("no codec | 2026-03-14 (twice)", "no codec (twice)", DAY),
        ("needs 3.11.12", "needs 3.11.12", TODAY),
        ("too old | 3.11.12 wanted", "too old | 3.11.12 wanted", TODAY),
        ("2 decoders", "2 decoders", TODAY),
        ("since 2026-03-14", "since 2026-03-14", TODAY),
    ],
)
def test_a_reason_is_told_from_a_date(upload, rest, why, day):
    upload(f"- play video | {rest}")
    assert reports() == [("play video", why, day)]


def test_headings_comments_rules_and_table_headers_are_no_gaps(upload):
    page = upload(
        "# Gaps | all\n\n> Add yours\n---\n| **What** | **Why** | Date |\n|---|---|---|\n<!--\n- old | mended\n-->\n"
        "```\n- [what failed] | [why] | [date]\n```\n- jq | absent\nstray words"
    )
    assert reports() == [("jq", "absent", TODAY)]
    assert (page.count("<li>Line "), page.count("Line 14 ")) == (1, 1)


def test_a_reason_that_mentions_a_comment_swallows_no_line(upload):
    upload("- parse | stops at <!--\n- draw | stops at -->")
    assert [why for _, why, _ in reports()] == ["stops at <!--", "stops at -->"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_may_be_saved_in_any_usual_way(upload, encoding, newline):
    upload(f"- café | “no” menu | 2026-03-14{newline}- jq | absent{newline}", encoding)
    assert reports() == [("café", "“no” menu", DAY), ("jq", "absent", TODAY)]


@pytest.mark.parametrize(
    "line",
    [
        "- no reason",
        "- jq | 2026-03-14",
        "- jq | absent | 2026-02-30",
        "- jq | absent | 2031-01-01",
        f"- {'x' * 256} | long",
    ],
)
def test_a_line_that_cannot_be_read_is_named_and_the_rest_are_added(upload, line):
    assert "Line 3 " in upload(f"- ffmpeg | no codec | 2026-03-14\n\n{line}")
    assert reports() == [("ffmpeg", "no codec", DAY)]


def test_uploading_again_adds_only_new_lines_yet_identical_lines_each_count(api, upload, clock):
    text = "- jq | absent\n- jq | absent\n- ffmpeg | no codec | 2026-03-14\n"
    assert "Added 3 reports; 0 already here" in upload(text)
    clock.advance(days=2)
    assert "Added 1 report; 3 already here" in upload(f"- git | too old\n{text}".replace("2026-03-14", "14 March 2026"))
    assert "Added 3 reports" in upload(text, host="build-02")
    assert [count for *_, count in open_gaps(api)] == [2, 1, 1]


@pytest.mark.parametrize("day", [DAY, None])
@pytest.mark.parametrize("what", ["ffmpeg", "#1 | job", "*star*", "[x] box", "<!-- tag"])
def test_a_line_that_the_client_has_reported_is_not_counted_again(api, upload, tmp_path, what, day):
    line = GapLine(what, "cat | wc -->|", day)
    report(api, what, line.why, id=_line_id(Settings(host=HOST, directory=tmp_path), line, 0))
    assert "Added 0 reports; 1 already here" in upload(format_line(line).removesuffix(" | None"))


def test_an_old_file_does_not_reopen_a_resolved_gap_and_todays_line_does(api, upload):
    report(api)
    resolve(api)
    upload("- ffmpeg | no codec | 2026-05-30")
    assert open_gaps(api) == []
    upload("- ffmpeg | no codec | 2026-05-31")
    assert len(open_gaps(api)) == 1


def test_dates_that_read_both_ways_wait_for_a_choice(upload):
    assert "could be day/month or month/day" in upload("- git | old\n- jq | absent | 01/02/2026")
    assert reports() == []
    upload("- jq | absent | 01/02/2026", date_order="day")
    assert reports() == [("jq", "absent", date(2026, 2, 1))]


def test_one_clear_date_settles_the_others(upload):
    upload("- jq | absent | 01/02/2026\n- git | old | 03/14/2026")
    assert [day for *_, day in reports()] == [date(2026, 1, 2), DAY]


def test_a_file_of_too_many_lines_is_refused_whole(upload):
    assert "2,000 lines at most" in upload("- jq | absent\n" * 2001)
    assert reports() == []
