import random

import pytest
from django.http import QueryDict
from django.utils import timezone

from reliability.corrections.domains import follow_up
from reliability.domains import stretches
from reliability.domains.changes import Signature
from reliability.domains.stretches import store_stretches
from reliability.models import Domain
from reliability.recording.verifying import disagreements
from reliability.scoring.score import published
from reliability.views import chart
from reliability.views.sample_selection import Selection
from selfmodel_site.management import demo_data
from tests.cast import at
from tests.stepping import merge_domains, set_voided

SIGNED = Signature("reviewer", "a good reason")
WEEK = {"since": "2026-05-08", "until": "2026-05-14"}


def record(api, outcomes):
    outcomes = [{"domain": "database", **each} for each in outcomes]
    for start in range(0, len(outcomes), 1000):
        api.record_all(outcomes[start : start + 1000])
    return api.domain()


def trend_of(person, domain, **query):
    """What the page at that address has its chart fetch."""
    selection = person.get(domain.get_absolute_url(), query).context["selection"]
    return person.get(f"{domain.get_absolute_url()}chart/?{selection.chart_query}").json()


def listed(person, domain, **query):
    """Every page of the list, oldest sample first."""
    pages = [person.get(domain.get_absolute_url(), query).context["page"]]
    while pages[-1].older:
        pages.append(person.get(domain.get_absolute_url(), query | {"before": pages[-1].older}).context["page"])
    return [sample.pk for page in pages for sample in page.samples][::-1]


def marked(trend, kind):
    return [(mark["place"], mark["label"], mark["named"]) for mark in trend["marks"] if mark["name"] == kind]


@pytest.fixture
def bad_day(api):
    """2,000 samples in four weeks. One host fails 26 times in a row, in the second."""
    fails = range(701, 753, 2)
    return record(
        api, [{"success": n not in fails, "host": "ab"[n % 2], "occurredAt": at(20 * n)} for n in range(2000)]
    )


def test_the_chart_starts_at_the_starting_score(viewer, api):
    api.record(failurePattern="no dry run")
    api.record(success=True, strategy="rehearse", failurePattern="not a lesson")
    trend = trend_of(viewer, api.domain())
    assert (trend["start"], trend["scores"], trend["lessons"]) == (0.8, [0.533, 0.65], ["no dry run", "rehearse"])


def test_the_chart_opens_on_the_latest_samples(viewer, bad_day):
    trend = trend_of(viewer, bad_day)
    latest = bad_day.samples.order_by("occurred_at")[1800:]
    assert (trend["start"], trend["ids"]) == (None, [each.pk for each in latest])


def test_a_filter_draws_every_sample_that_it_lists(viewer, bad_day):
    query = {"host": "b", "result": "failure", **WEEK}
    trend = trend_of(viewer, bad_day, **query)
    assert trend["ids"] == listed(viewer, bad_day, **query)
    assert (trend["successes"], trend["unbroken"]) == ([False] * 26, False)
    assert len(trend_of(viewer, bad_day, **WEEK)["ids"]) == 7 * 72


@pytest.mark.parametrize("query", [{"range": "all"}, {"since": "2026-05-03"}])
def test_thinning_keeps_the_worst_dip_and_every_failure(viewer, bad_day, query):
    trend = trend_of(viewer, bad_day, **query)
    assert len(trend["times"]) <= chart.STRETCHES
    assert (sum(trend["failures"]), sum(trend["sizes"])) == (26, trend["total"])
    assert min(trend["lowest"]) == published(min(each.score_after for each in bad_day.samples.all()))


def test_a_zoom_selects_exactly_its_stretches_though_all_samples_share_one_time(viewer, api):
    domain = record(api, [{"success": n % 3 > 0, "occurredAt": at(0)} for n in range(1200)])
    whole = trend_of(viewer, domain, range="all")
    zoom = {"start": whole["starts"][10], "end": whole["ends"][14]}
    ids = list(domain.samples.order_by("id").values_list("id", flat=True))
    assert trend_of(viewer, domain, **zoom)["ids"] == listed(viewer, domain, **zoom) == ids[80:120]
    assert trend_of(viewer, domain, start=whole["starts"][-1], end=whole["ends"][-1])["ids"] == ids[-8:]
    assert viewer.get(f"{domain.get_absolute_url()}samples.jsonl", zoom).getvalue().count(b"\n") == 40


@pytest.mark.parametrize("query", [{"start": "soon"}, {"end": "9" * 30}, {"voiding": "x"}, {"first": "x"}])
def test_an_address_that_cannot_be_read_says_so_and_selects_nothing(viewer, api, query):
    api.record()
    assert "Part of this address cannot be read" in viewer.get(api.domain().get_absolute_url(), query).text
    assert trend_of(viewer, api.domain(), **query)["total"] == 0


def test_a_point_is_picked_out_in_the_list_and_on_the_chart(viewer, bad_day):
    samples = list(bad_day.samples.order_by("occurred_at"))
    for sample, is_recent in ((samples[-1], True), (samples[-200], True), (samples[-201], False)):
        page = viewer.get(bad_day.get_absolute_url(), {"point": sample.pk})
        assert sample in page.context["page"].samples
        assert page.text.count('id="picked"') == 1
        trend = trend_of(viewer, bad_day, point=sample.pk)
        assert (trend["picked"]["id"], trend["total"]) == (sample.pk, 200 if is_recent else 2000)
    assert trend_of(viewer, bad_day, point="x")["picked"] is None


def test_a_sample_has_one_number_and_the_readers_time(viewer, api):
    api.record("other")
    number = api.record(occurredAt=at(0))["sampleId"]
    address = api.domain().get_absolute_url()
    with timezone.override("Asia/Tokyo"):
        trend = chart.trend_of(Selection(api.domain(), QueryDict()))
    assert (trend["ids"], trend["zone"], trend["times"]) == ([number], "Asia/Tokyo", ["2026-05-01 09:00:00.000"])
    assert f"<dt>Sample</dt><dd>{number}," in viewer.get(address).text


def test_only_a_change_that_a_finding_names_is_labelled(viewer, db):
    demo_data.fill()
    research, video = (Domain.objects.get(agent__name="atlas", name=n) for n in ("web-research", "video-encoding"))
    for domain, expected in ((research, ["The drop begins"]), (video, ["build-02 lost ffmpeg"])):
        marks = trend_of(viewer, domain)["marks"]
        assert "build-02 lost ffmpeg" in [mark["label"] for mark in marks]
        assert [mark["label"] for mark in marks if mark["named"]] == expected


def test_new_lessons_label_changes_and_what_people_did_are_marked(viewer, api):
    def outcome(n):
        labels = {"prompt": "v2" if 10 <= n < 20 else "v1", "seed": str(n)}
        return {"success": n < 7, "failurePattern": "no dry run", "labels": labels, "occurredAt": at(n // 4)}

    domain = record(api, map(outcome, range(30)))
    follow_up(domain=domain, owner="data team", note="", by="reviewer")
    trend = trend_of(viewer, domain)
    assert marked(trend, "New lesson") == [(7, "First seen: no dry run", False)]
    assert marked(trend, "Label change") == [(10, "prompt=v2, after v1", False), (20, "prompt=v1, after v2", False)]
    assert marked(trend, "Correction or note") == [(29.5, "reviewer: Made data team the owner", False)]
    zoomed = trend_of(viewer, domain, start=trend["starts"][12], end=trend["starts"][18])
    assert zoomed["marks"] == []


def test_a_group_of_lessons_is_marked_once_and_only_where_it_began(viewer, api):
    texts = [*(f"timeout in job {n}" for n in range(30)), "no dry run"]
    domain = record(api, [{"success": False, "failurePattern": t, "occurredAt": at(n)} for n, t in enumerate(texts)])
    first, second = "First seen: timeout in job 0", "First seen: no dry run"
    assert marked(trend_of(viewer, domain), "New lesson") == [(0, first, False), (30, second, False)]
    assert marked(trend_of(viewer, domain, since=at(1)), "New lesson") == [(29, second, False)]


def test_stored_stretches_agree_with_the_samples_whatever_happens_to_the_past(viewer, api, monkeypatch):
    for module in (chart, stretches):
        monkeypatch.setattr(module, "LONG_HISTORY", 1000)
    monkeypatch.setattr(stretches, "_FEWEST_TO_STORE", 1)
    monkeypatch.setattr(stretches, "_STORED_AT_ONCE", 5)
    dice = random.Random(1)
    domain = record(api, [{"success": dice.random() < 0.7, "occurredAt": at(n // 150)} for n in range(1300)])
    api.record("db", occurredAt=at(5))
    ordered = domain.samples.order_by("occurred_at", "id")

    def void(place, voided=True):
        set_voided(domain=domain, samples=domain.samples.filter(pk=ordered[place].pk), voided=voided, signature=SIGNED)

    changes = [
        lambda: None,
        lambda: api.record(),
        lambda: void(600),
        lambda: api.record(occurredAt=at(2)),
        lambda: void(0),
        lambda: void(0, voided=False),
        lambda: merge_domains(source=api.domain("db"), target=domain, signature=SIGNED),
    ]
    for change in changes:
        change()
        counted = list(ordered.filter(voided=False))
        parts = [counted[start : start + 100] for start in range(0, len(counted), 100)]
        for _ in ("before the background work", "after it"):
            trend = viewer.get(f"{domain.get_absolute_url()}chart/?range=all").json()
            assert trend["failures"] == [sum(not each.success for each in part) for part in parts]
            assert trend["lowest"] == [published(min(each.score_after for each in part)) for part in parts]
            means = [sum(each.score_after for each in part) / len(part) for part in parts]
            assert trend["scores"] == pytest.approx(means, abs=0.00051)
            store_stretches()
        assert domain.stretches.count() == len(parts) - 1
        assert list(disagreements(domain)) == []
    joined = stretches.stretches_of_domain(domain, 250)
    for mine, read in zip(joined, stretches.stretches_of(domain.samples.all(), 300), strict=True):
        assert mine == pytest.approx(read)
    domain.stretches.filter(pk=domain.stretches.earliest("id").pk).update(failures=100)
    assert ["failures is 100" in line for line in disagreements(domain)] == [True]
