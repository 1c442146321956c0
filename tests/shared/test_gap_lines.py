from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selfmodel_client.inventory.gap_file import format_line
from selfmodel_client.shared.gap_lines import read_gap_lines
from selfmodel_client.shared.text import one_line

HOST, DAY = "build-01", date(2026, 3, 14)


def read(text, host=HOST):
    return read_gap_lines(text, host)


def gaps_in(lines):
    return [line.problem or (line.what, line.why, line.day) for line in lines]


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
        "- ffmpeg | no codec | 14.03.26",
        "- ffmpeg | no codec | 20260314",
        "- ffmpeg | no codec | 14-Mar-26",
        "- ffmpeg | no codec | 2026-03-14 <!-- ask again -->",
        "- ff\0mpeg | no codec | 2026-03-14\0",
        "```markdown\n- ffmpeg | no codec | 2026-03-14\n```",
    ],
)
def test_a_line_reads_the_same_and_has_one_id_however_it_is_typed(line):
    assert gaps_in(read(line)) == [("ffmpeg", "no codec", DAY)]
    assert read(line)[0].ids[0] == "line-92eea312e481d1509b55981d"


@pytest.mark.parametrize(
    ("rest", "why", "day"),
    [
        ("cat a | wc fails | 2026-03-14", "cat a | wc fails", DAY),
        (r"cat a \| wc || true", "cat a | wc || true", None),
        ("no codec |", "no codec", None),
        ("no access | 2026-05-14 (asked IT)", "no access (asked IT)", date(2026, 5, 14)),
        ("needs 3.11.12", "needs 3.11.12", None),
        ("too old | 3.10.12", "too old | 3.10.12", None),
        ("too old | 3.11.12 wanted", "too old | 3.11.12 wanted", None),
        ("ls | 2", "ls | 2", None),
        ("2 decoders", "2 decoders", None),
        ("since 2026-03-14", "since 2026-03-14", None),
    ],
)
def test_a_reason_is_told_from_a_date(rest, why, day):
    assert gaps_in(read(f"- play video | {rest}")) == [("play video", why, day)]


@pytest.mark.parametrize(
    "text",
    [
        "# Gaps | all",
        "Add yours below.",
        "> Add yours | below",
        "---",
        "| **What** | **Why** | Date |\n|---|---|---|",
        "```\n- [what failed] | [why] | [date]\n```",
        "<!--\n- old | fixed\n-->",
        "- [x] old thing | fixed now",
        "- ~~old thing | fixed now~~",
    ],
)
def test_what_is_not_a_gap_is_skipped(text):
    assert gaps_in(read(f"- jq | old\n{text}")) == [("jq", "old", None)]


def test_a_reason_that_mentions_a_comment_swallows_no_line():
    assert [line.why for line in read("- a | stops at <!--\n- b | stops at -->")] == ["stops at <!--", "stops at -->"]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("- ffmpeg is broken", "write it as - WHAT | WHY | YYYY-MM-DD"),
        ("- ffmpeg | 2026-03-14", "write it as - WHAT | WHY | YYYY-MM-DD"),
        ("- a | b | 01/02/2026", "“01/02/2026” could be day/month or month/day: write it as YYYY-MM-DD"),
        ("- a | b | 2026-02-31", "“2026-02-31” is not a date: write it as YYYY-MM-DD"),
        ("- a | b | 00/05/2026", "“00/05/2026” is not a date: write it as YYYY-MM-DD"),
        ("- a | b | 14-03-26", "“14-03-26” is not a date: write it as YYYY-MM-DD"),
        ("- a | b | 14 March", "“14 March” is not a date: write it as YYYY-MM-DD"),
        ("- a | b | 2026/ 3.14", "“2026/ 3.14” is not a date: write it as YYYY-MM-DD"),
        ("```\n- a | b\n```", "it is in a code fence, which marks an example: move it out to report it"),
    ],
)
def test_a_line_that_cannot_be_read_says_why_and_spoils_no_other(line, problem):
    assert gaps_in(read(f"- jq | old | 2026-03-14\n{line}")) == [("jq", "old", DAY), problem]


def test_one_clear_date_settles_the_order_of_the_others():
    assert [line.day for line in read("- jq | absent | 01/02/2026\n- git | old | 03/14/2026")] == [
        date(2026, 1, 2),
        DAY,
    ]


def test_ids_are_those_that_release_1_gave():
    lines = read("- jq | absent\n- JQ | absent\n- Café | “no” menu | 2026-03-14", "Build-01")
    assert [line.ids[0] for line in lines] == [
        "line-3c748d17ea28076b19f4c2c7",
        "line-62bf9d09fb277291a6af1ed7",
        "line-5894c1dc8468f19f8d358e8c",
    ]


awkward_text = st.lists(
    st.sampled_from([*"a |\\#*`-[]x>é~", "<!--", "<", "!--", "-->", "why", "2026-01-02"]), max_size=8
)
texts = awkward_text.map("".join).map(one_line).filter(bool)


@given(what=texts, why=texts)
def test_whatever_the_client_writes_reads_back_as_it_was(what, why):
    assert gaps_in(read(f"{format_line(what, why, DAY)}\n" * 2)) == [(what, why, DAY)] * 2
