import html
import re

import pytest

from reliability.diagnosis import assessments
from reliability.domains.changes import Signature
from tests.cast import at, catch_up
from tests.stepping import merge_domains, set_voided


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
    for expected in ("65%", "Weak", "1 of 2", "no dry run", "rehearse", "0.533", f"key {api.key[:9]}"):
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
        ({"until": "2026-05-01 00"}, "a"),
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


def test_the_chart_and_the_table_use_the_sites_time_zone(viewer, api, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    api.record(occurredAt=at(0))
    address = api.domain().get_absolute_url()
    trend, page = viewer.get(f"{address}chart/").json(), viewer.get(address).text
    assert (trend["zone"], trend["times"]) == ("Asia/Tokyo", ["2026-05-01 09:00:00.000"])
    assert "When (Asia/Tokyo)" in page
    assert "1 May 2026, 09:00" in page


def record_a_drop(api):
    api.record_all({"domain": "database", "success": n < 60, "host": "a", "occurredAt": at(n)} for n in range(90))
    catch_up()
    return api.domain().get_absolute_url()


def test_the_finding_and_the_owner_come_before_the_chart_and_the_form_is_a_click_away(reviewer, api):
    address = record_a_drop(api)
    page = reviewer.get(address).text
    assert page.index("0 of 30 succeeded since 1 May at 01:00") < page.index("Who is on it") < page.index("data-chart")
    assert "record-button" not in page
    assert 'href="?record=1"' in page
    assert "record-button" in reviewer.get(address, {"record": 1}).text


def test_the_stored_diagnosis_is_shown_only_while_it_is_current(viewer, api, monkeypatch):
    address = record_a_drop(api)
    with monkeypatch.context() as patched:
        patched.delattr(assessments, "recent_history")
        assert "0 of 30 succeeded" in viewer.get(address).text
    api.record(host="a")
    assert "0 of 31 succeeded" in viewer.get(address).text


def test_corrections_that_leave_the_count_and_the_score_alone_still_renew_the_diagnosis(viewer, api):
    api.record_all({"domain": "database", "success": True, "host": host} for host in "abccc")
    domain, signature = api.domain(), Signature("reviewer", "why")
    set_voided(domain=domain, samples=domain.samples.filter(host__name="a"), voided=True, signature=signature)
    catch_up()
    for host, voided in (("a", False), ("b", True)):
        set_voided(domain=domain, samples=domain.samples.filter(host__name=host), voided=voided, signature=signature)
    assert viewer.get(domain.get_absolute_url()).context["breakdowns"].by["host"].names == ["a", "c"]


def test_a_hosts_count_leads_to_the_samples_that_it_counts(viewer, api):
    api.record_all({"domain": "database", "success": True, "host": "a", "occurredAt": at(-n)} for n in range(1, 31))
    api.record(host="a", voided=True)
    address = record_history(api, 990)
    page = viewer.get(address)
    [query] = re.findall(r'href="(\?host=a&[^"]+)#samples"', page.text)
    counted = dict(page.context["breakdowns"].by["host"].worst)["a"].samples
    assert viewer.get(address + html.unescape(query)).context["matches"] == counted == 10


def test_a_domain_with_every_sample_voided_shows_no_score_and_offers_them_back(reviewer, api):
    api.record(failurePattern="no dry run")
    domain = api.domain()
    set_voided(domain=domain, samples=domain.samples.all(), voided=True, signature=Signature("reviewer", "why"))
    page = reviewer.get(domain.get_absolute_url()).text
    assert [text for text in ("80%", "Drag to zoom", "By date", "tokens") if text in page] == []
    assert f'href="{domain.get_absolute_url()}unvoid/">restore them all' in page


def test_nothing_is_ruled_out_from_too_few_samples(viewer, api):
    for size, headline in ((9, "Too early to say."), (1, "No trouble found. 10 of the last 10 succeeded.")):
        api.record_all([{"domain": "database", "success": True}] * size)
        assert f'id="evidence">{headline}' in viewer.get(api.domain().get_absolute_url()).text


def test_choosing_the_latest_samples_takes_the_list_there_too(viewer, api):
    page = viewer.get(record_history(api, 30), {"range": "all", "after": "0-0"}).text
    assert 'id="range-recent" href="?range=recent"' in page


@pytest.mark.parametrize("page", ["lessons/new/", "lessons/merge/", "lessons/approve/", "lessons/split/", "trial/"])
def test_the_lesson_forms_of_a_merged_domain_lead_to_its_successor(reviewer, api, page):
    api.record_all({"domain": name, "success": False} for name in ("db", "database"))
    old = api.domain("db").get_absolute_url()
    merge_domains(source=api.domain("db"), target=api.domain(), signature=Signature("reviewer", "why"))
    assert reviewer.get(old + page).url == api.domain().get_absolute_url()
