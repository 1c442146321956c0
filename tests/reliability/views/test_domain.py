import pytest

from reliability.scoring import published
from tests.cast import at


def record_history(api, size):
    for start in range(0, size, 1000):
        numbers = range(start, min(start + 1000, size))
        api.record_all({"domain": "database", "success": n % 3 > 0, "id": str(n), "occurredAt": at(n)} for n in numbers)
    return api.domain().get_absolute_url()


def ids_on(response):
    return [sample.external_id for sample in response.context["page"].samples]


def test_it_shows_the_score_its_evidence_and_both_kinds_of_lesson(viewer, api):
    api.record(failurePattern="no dry run")
    api.record(success=True, strategy="rehearse")
    page = viewer.get(api.domain().get_absolute_url()).text
    for expected in ("65%", "Weak", "1 of 2", "9–90%", "no dry run", "rehearse", "0.533", f"key {api.key[:9]}"):
        assert expected in page


def test_paging_meets_every_sample_once_in_either_direction(viewer, api):
    address = record_history(api, 60)
    pages = [viewer.get(address)]
    while cursor := pages[-1].context["page"].older:
        pages.append(viewer.get(address, {"before": cursor}))
    assert [each for page in pages for each in ids_on(page)] == [str(n) for n in reversed(range(60))]
    assert ids_on(viewer.get(address, {"after": pages[-1].context["page"].newer})) == ids_on(pages[-2])
    assert ids_on(viewer.get(address, {"after": pages[0].context["oldest"]}))[-1] == "0"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"result": "success"}, "b"),
        ({"host": "BUILD-01"}, "a"),
        ({"model": "Large"}, "c"),
        ({"q": "ÜBER"}, "a"),
        ({"q": "100%"}, "c"),
        ({"since": "2026-05-01T00:10"}, "cb"),
        ({"until": "2026-05-01T00:10"}, "ba"),
        ({"until": "2026-05-01"}, "ba"),
        ({"since": "not a date"}, ""),
    ],
)
def test_samples_are_filtered(viewer, api, query, expected):
    api.record(id="a", host="build-01", failurePattern="überlauf 100", occurredAt=at(0))
    api.record(id="b", success=True, model="large-2", occurredAt=at(10.5))
    api.record(id="c", model="large", note="disk 100% full", occurredAt=at(24 * 60))
    assert ids_on(viewer.get(api.domain().get_absolute_url(), query)) == list(expected)


def test_a_lesson_leads_to_its_samples(viewer, api):
    for name, pattern in [("a", "timeout"), ("b", "other"), ("c", "Timeout")]:
        api.record(id=name, failurePattern=pattern)
    address = f"{api.domain().get_absolute_url()}?lesson={api.domain().lessons.get(text='timeout').pk}"
    assert address in viewer.get(api.domain().get_absolute_url()).text
    assert ids_on(viewer.get(address)) == ["c", "a"]


def test_the_chart_starts_at_the_starting_score(viewer, api):
    api.record(failurePattern="no dry run")
    api.record(success=True, strategy="rehearse", failurePattern="not a lesson")
    trend = viewer.get(f"{api.domain().get_absolute_url()}chart/").json()
    assert (trend["start"], trend["scores"], trend["lessons"]) == (0.8, [0.533, 0.65], ["no dry run", "rehearse"])


def test_a_long_chart_is_thinned_but_each_point_is_true(viewer, api):
    address = f"{record_history(api, 2501)}chart/"
    scores = [published(each.score_after) for each in api.domain().samples.order_by("occurred_at")]
    recent, whole = viewer.get(address).json(), viewer.get(address, {"range": "all"}).json()
    assert (recent["start"], recent["numbers"][0], recent["scores"]) == (None, 2302, scores[-200:])
    assert (whole["numbers"][0], whole["numbers"][-1], len(whole["numbers"])) == (1, 2501, 418)
    assert whole["scores"] == [scores[number - 1] for number in whole["numbers"]]


def test_the_chart_and_the_table_use_the_sites_time_zone(viewer, api, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    api.record(occurredAt=at(0))
    address = api.domain().get_absolute_url()
    trend, page = viewer.get(f"{address}chart/").json(), viewer.get(address).text
    assert (trend["zone"], trend["times"]) == ("Asia/Tokyo", ["2026-05-01 09:00:00.000"])
    assert "When (Asia/Tokyo)" in page
    assert "1 May 2026, 09:00" in page
