import json
from datetime import date

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from selfmodel_client.inventory.gap_file import queue_new_lines
from selfmodel_client.settings import Settings
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection

from inventory.models import GapReport
from tests.inventory.cast import HOST, open_gaps, report, resolve

DAY, TODAY = date(2026, 3, 14), date(2026, 5, 31)


@pytest.fixture
def upload(api, reviewer):
    def upload(text, encoding="utf-8", **fields):
        file = SimpleUploadedFile("capability-gaps.md", text.encode(encoding))
        form = {"agent": api.agent.pk, "host": HOST, "new_host": "on", "file": file}
        return reviewer.post("/gaps/upload/", form | fields).text

    return upload


def reports():
    return [(each.what, each.why, each.occurred_at.date()) for each in GapReport.objects.order_by("id")]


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


def test_a_file_of_too_many_lines_is_refused_whole(upload):
    assert "2,000 lines at most" in upload("- jq | absent\n" * 2001)
    assert reports() == []


def test_a_time_in_the_line_is_kept(upload):
    upload("- ffmpeg | no codec | Mar 14, 2026 at 9:30 PM.\n- jq | absent | 2026-03-14T09:30:00+02:00")
    assert [f"{each.occurred_at:%H:%M}" for each in GapReport.objects.order_by("id")] == ["21:30", "07:30"]


@pytest.mark.parametrize(
    "line",
    [
        "- ffmpeg | no codec | (2026-03-14)",
        "- helm | no access | 2026-05-14 (asked IT)",
        "- python3 | too old | 3.10.12",
        "- ff\0mpeg | no codec",
        r"- \#1 \| job | cat \| wc",
    ],
)
def test_a_line_that_the_client_has_reported_is_not_counted_again(api, upload, tmp_path, line):
    (tmp_path / "capability-gaps.md").write_text(line)
    settings = Settings(host=HOST, directory=tmp_path)
    queue_new_lines(Connection(settings))
    [queued] = outbox.queued(settings)
    api.send("inventory/gaps", **json.loads(queued.read_text()) | {"occurredAt": None})

    assert "Added 0 reports; 1 already here" in upload(line)
