import pytest

from inventory.hosts import set_host_archived
from inventory.models import Gap, Host
from tests.api_cast import invalid, refusal
from tests.inventory.cast import HOST, check, open_gaps, report, resolve


def test_the_first_report_creates_the_host_and_the_gap(api):
    assert report(api, "convert video", capability="ffmpeg") == {
        "gapId": Gap.objects.get().pk,
        "what": "convert video",
        "why": "it crashes",
        "count": 1,
        "capability": "binary:ffmpeg",
        "duplicate": False,
        "open": True,
    }


def test_reports_of_one_capability_are_one_gap_that_keeps_them_all(api):
    report(api, "convert video", "no codec", capability="ffmpeg")
    report(api, "trim audio", "it crashes", capability="Binary:FFmpeg")
    assert open_gaps(api) == [("trim audio", "it crashes", 2)]
    assert set(Gap.objects.get().reports.values_list("what", flat=True)) == {"convert video", "trim audio"}


def test_without_a_capability_the_same_what_is_one_gap(api):
    for what in ("Send mail", "send  MAIL ", "send faxes"):
        report(api, what)
    assert [(what, count) for what, _, count in open_gaps(api)] == [("Send mail", 2), ("send faxes", 1)]


def test_gaps_are_apart_by_host_and_by_kind(api):
    ids = [report(api, "git"), report(api, "skill:git"), report(api, "git", host="build-02")]
    assert len({each["gapId"] for each in ids}) == 3


def test_an_id_makes_a_retry_safe_even_after_the_gap_is_resolved(api):
    report(api, id="g1")
    resolve(api)
    assert report(api, id="g1").items() >= {"duplicate": True, "open": False, "count": 1}.items()


@pytest.mark.parametrize("change", [{"what": "jq"}, {"host": "build-02"}])
def test_an_id_reused_for_another_gap_is_a_conflict(api, change):
    body = {"host": HOST, "what": "ffmpeg", "why": "it crashes", "id": "g1"}
    report(api, **body)
    assert refusal(api.post("inventory/gaps", body | change)) == (409, "Conflict", "id")


def test_a_written_reason_outlasts_automatic_and_older_ones(api, clock):
    report(api, why="no licence")
    report(api, why="not listed", automatic=True)
    report(api, why="an old reason", occurredAt=clock.ago(days=1))
    assert open_gaps(api) == [("ffmpeg", "no licence", 3)]


def test_a_reason_from_before_the_gap_was_resolved_does_not_come_back(api, clock):
    report(api, why="not listed", automatic=True)
    resolve(api)
    report(api, why="not found", automatic=True)
    report(api, why="an old reason", occurredAt=clock.ago(days=1))
    assert open_gaps(api) == [("ffmpeg", "not found", 3)]


def test_an_automatic_gap_lapses_seven_days_after_its_last_report(api, clock):
    report(api, automatic=True)
    clock.advance(days=6)
    report(api, automatic=True)
    clock.advance(days=6, hours=23)
    api.survey(tools=[])
    assert "ffmpeg" in api.prompt(host=HOST)
    clock.advance(hours=1)
    assert (open_gaps(api), api.prompt(host=HOST), Gap.objects.get().state) == ([], "", "lapsed")
    assert report(api, automatic=True).items() >= {"open": True, "count": 3}.items()


def test_a_lapsed_gap_blocks_nothing(api, clock):
    api.survey(binaries=["ffmpeg"])
    report(api, automatic=True)
    clock.advance(days=7)
    assert check(api, "ffmpeg")["can"]


def test_a_deliberate_gap_never_lapses(api, clock):
    report(api)
    report(api, automatic=True)
    clock.advance(days=400)
    assert len(open_gaps(api)) == 1


def test_only_a_report_from_after_the_archiving_brings_a_host_back(api, clock):
    api.survey()
    set_host_archived(host=Host.objects.get(), archived=True)
    report(api, occurredAt=clock.ago(hours=1))
    assert not Host.objects.current().exists()
    report(api)
    assert Host.objects.current().exists()


def test_a_report_needs_a_host_a_what_and_a_why(api):
    assert refusal(api.post("inventory/gaps", {"why": " "})) == invalid("host", "what", "why")
