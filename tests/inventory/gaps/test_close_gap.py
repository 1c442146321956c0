import pytest

from inventory.models import Gap
from tests.api_cast import refusal
from tests.inventory.cast import HOST, check, open_gaps, report, resolve

FFMPEG = {"name": "ffmpeg", "version": "6.0", "path": "/usr/bin/ffmpeg"}
BROKEN = FFMPEG | {"available": False}


@pytest.mark.parametrize("name", ["Convert video", "trim audio", "ffmpeg", "binary:ffmpeg"])
def test_a_gap_is_resolved_by_its_what_or_its_capability(api, name):
    report(api, "convert video", capability="ffmpeg")
    report(api, "trim audio", capability="ffmpeg")
    assert (resolve(api, name), resolve(api, name), open_gaps(api)) == (True, False, [])


def test_resolving_what_was_never_reported_is_a_404(api):
    body = {"host": HOST, "what": "jq"}
    assert refusal(api.post("inventory/gaps/resolve", body)) == (404, "NotFound", "host")
    report(api)
    assert refusal(api.post("inventory/gaps/resolve", body)) == (404, "NotFound", "what")


def test_a_report_after_closing_reopens_the_gap(api):
    report(api)
    resolve(api)
    report(api, why="it crashes again")
    assert open_gaps(api) == [("ffmpeg", "it crashes again", 2)]


def test_an_old_report_is_counted_but_reopens_nothing(api, clock):
    report(api)
    resolve(api)
    assert report(api, occurredAt=clock.ago(seconds=1)).items() >= {"open": False, "count": 2}.items()


def test_an_old_report_does_not_take_the_credit_from_whoever_resolved_the_gap(api, clock):
    api.survey(binaries=[])
    report(api)
    resolve(api)
    closed = Gap.objects.values_list("closed_at", "closed_by").get()
    api.survey(binaries=[FFMPEG])
    report(api, occurredAt=clock.ago(hours=1))
    assert Gap.objects.values_list("closed_at", "closed_by").get() == closed


def test_a_gap_that_an_automatic_report_reopened_lapses(api, clock):
    report(api)
    resolve(api)
    assert report(api, automatic=True)["open"]
    clock.advance(days=7)
    assert open_gaps(api) == []


@pytest.mark.parametrize("late", [False, True], ids=["in order", "from an old queue"])
@pytest.mark.parametrize(
    ("before", "automatic", "after", "closes"),
    [
        pytest.param([], False, [FFMPEG], True, id="newly listed"),
        pytest.param([BROKEN], False, [FFMPEG], True, id="newly available"),
        pytest.param([FFMPEG], False, [FFMPEG | {"version": "7.0"}], True, id="another version"),
        pytest.param([FFMPEG], False, [FFMPEG | {"path": "/opt/ffmpeg"}], True, id="another path"),
        pytest.param([FFMPEG], False, [FFMPEG], False, id="listed again"),
        pytest.param([FFMPEG], True, [FFMPEG, "jq"], False, id="listed again beside a change"),
        pytest.param([FFMPEG], False, [FFMPEG | {"description": "Video"}], False, id="described anew"),
        pytest.param([], False, [BROKEN], False, id="newly listed but unavailable"),
        pytest.param([FFMPEG], False, [], False, id="removed"),
        pytest.param(None, True, [FFMPEG], True, id="a first survey disproves an automatic gap"),
        pytest.param(None, False, [FFMPEG], False, id="a first survey cannot show that it was fixed"),
    ],
)
def test_a_survey_closes_a_gap_only_if_it_shows_something_new(api, clock, before, automatic, after, closes, late):
    if before is not None:
        api.survey(binaries=list(before))
    gap = {"what": "convert video", "capability": "ffmpeg", "automatic": automatic}
    if not late:
        report(api, **gap)
    clock.advance(hours=2)
    api.survey(binaries=list(after))
    if late:
        report(api, **gap, occurredAt=clock.ago(hours=1))
    assert (open_gaps(api) == []) == closes


def test_a_late_automatic_report_does_not_let_a_first_survey_close_a_deliberate_gap(api, clock):
    report(api)
    clock.advance(hours=2)
    api.survey(binaries=[FFMPEG])
    assert report(api, automatic=True, occurredAt=clock.ago(hours=1))["open"]


def test_an_old_report_does_not_close_a_gap_that_was_seen_after_the_survey(api, clock):
    api.survey(binaries=[])
    api.survey(binaries=[FFMPEG])
    report(api)
    assert report(api, occurredAt=clock.ago(hours=1))["open"]


def test_a_survey_closes_gaps_on_its_own_host_only(api):
    api.survey("build-02", binaries=[])
    report(api)
    api.survey("build-02", binaries=[FFMPEG])
    assert len(open_gaps(api)) == 1


def test_a_binary_that_is_lost_and_found_can_be_used_again(api):
    api.survey(binaries=[FFMPEG])
    api.survey(binaries=[])
    assert not check(api, "ffmpeg")["can"]
    assert "- binary:ffmpeg: not listed" in api.prompt(host=HOST)
    api.survey(binaries=[FFMPEG])
    assert (check(api, "ffmpeg")["can"], api.prompt(host=HOST)) == (True, "")


def test_a_gap_that_a_check_reopens_names_what_is_missing(api):
    api.survey(binaries=[])
    report(api, "parse json", capability="jq")
    resolve(api, "jq")
    check(api, "jq")
    assert "- binary:jq: not listed" in api.prompt(host=HOST)
