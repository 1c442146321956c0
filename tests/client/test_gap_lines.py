from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selfmodel_client.gap_lines import GapLine, format_line, parse
from selfmodel_client.text import one_line

DAY = date(2026, 3, 14)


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
    ],
)
def test_a_line_reads_the_same_however_it_is_typed(line):
    assert parse(line) == ([GapLine("ffmpeg", "no codec", DAY)], [])


def test_a_pipe_may_stand_in_the_reason_and_the_date_may_be_left_out():
    assert parse("- jq | cat x | jq fails | 2026-03-14\n- wc | ls | 2")[0] == [
        GapLine("jq", "cat x | jq fails", DAY),
        GapLine("wc", "ls | 2", None),
    ]


def test_headings_prose_comments_and_table_headers_are_not_gaps():
    text = (
        "# Gaps | all\n\nAdd yours.\n---\n| What | Why | Date |\n|---|---|---|\n<!--\n- a | b\n-->\n```\n- c | d\n```"
    )
    assert parse(text) == ([], [])


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("- ffmpeg is broken", "line 2: write it as - WHAT | WHY | YYYY-MM-DD"),
        ("- ffmpeg | 2026-03-14", "line 2: write it as - WHAT | WHY | YYYY-MM-DD"),
        ("- a | b | 01/02/2026", "line 2: “01/02/2026” could be 2026-01-02 or 2026-02-01: write it as YYYY-MM-DD"),
        ("- a | b | 2026-02-31", "line 2: “2026-02-31” is not a date: write it as YYYY-MM-DD"),
    ],
)
def test_a_line_that_cannot_be_read_is_named_and_spoils_no_other(line, complaint):
    assert parse(f"- jq | old | 2026-03-14\n{line}") == ([GapLine("jq", "old", DAY)], [complaint])


awkward_text = st.lists(
    st.sampled_from([*"a |\\#*`-[]x>é", "<!--", "<", "!--", "-->", "why", "2026-01-02"]), max_size=8
)
texts = awkward_text.map("".join).map(one_line).filter(bool)


@given(texts, texts)
def test_whatever_is_written_reads_back_as_it_was(what, why):
    gap = GapLine(what, why, DAY)
    assert parse(f"{format_line(gap)}\n{format_line(gap)}\n") == ([gap, gap], [])
