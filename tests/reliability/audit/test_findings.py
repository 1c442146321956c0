from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from reliability.diagnosis import assessments
from reliability.diagnosis.assessments import claim, waiting_domains
from reliability.models import Alert
from reliability.scoring.evidence import verdict_on
from tests.cast import catch_up
from tests.forms import filled
from tests.reliability.audit.test_review import sections


def one_bad_host(api, domain="database", *, days_ago=3, rounds=30):
    start = timezone.now() - timedelta(days=days_ago)
    api.record_all(
        {"domain": domain, "host": host, "success": host != "b", "occurredAt": str(start + timedelta(seconds=n))}
        for n, host in enumerate("bacde" * rounds)
    )


def rows(person, **query):
    return [row for each in person.get("/audit/", query).context["sections"] for row in each["rows"]]


def test_a_finding_behind_a_healthy_score_is_on_the_audit_and_the_overview(api, viewer):
    one_bad_host(api)
    catch_up()
    assert not api.domain().is_weak
    assert not Alert.objects.exists()
    assert sections(viewer) == {"finding": ["database"]}
    assert "0 of 30 succeeded on b, against 100% otherwise." in viewer.get("/").text


def test_an_audit_with_an_end_links_to_the_samples_that_it_counts(api, viewer):
    one_bad_host(api, days_ago=6, rounds=25)
    one_bad_host(api, days_ago=1, rounds=15)
    catch_up()
    [row] = rows(viewer, until=timezone.localdate() - timedelta(4))
    assert row["finding"].startswith("0 of 25 succeeded")
    assert viewer.get(row["finding_url"]).context["matches"] == 25


def test_a_row_with_a_finding_does_not_also_say_that_it_cannot_tell(api, viewer):
    one_bad_host(api)
    api.record_all([{"domain": "database", "host": "b", "success": False}] * 2)
    assert verdict_on(api.domain().recent_results, weak=True).kind == "unclear"
    [row] = rows(viewer)
    assert (row["verdict"], bool(row["finding"])) == (None, True)


def test_a_stored_assessment_is_not_shown_once_its_samples_are_voided(api, viewer, correct):
    one_bad_host(api)
    catch_up()
    correct(f"{api.domain().get_absolute_url()}void/?result=failure", newest=10**9)
    assert sections(viewer) == {}


def test_assessed_domains_are_not_diagnosed_again_by_the_page_or_a_review(api, reviewer):
    for number in range(3):
        one_bad_host(api, f"domain-{number}")
    catch_up()
    with CaptureQueriesContext(connection) as queries:
        assert len(rows(reviewer)) == 3
        assert reviewer.post("/audit/", filled(reviewer, "/audit/", summary="")).status_code == 302
    assert not [each for each in queries if "label_lines" in each["sql"]]


@pytest.mark.parametrize(("assessed", "listed"), [(False, 1), (True, 3)])
def test_the_page_diagnoses_only_a_few_domains_itself_and_says_so(api, viewer, monkeypatch, assessed, listed):
    monkeypatch.setattr(assessments, "_MOST_MADE_AFRESH", 1)
    for number in range(3):
        one_bad_host(api, f"domain-{number}")
    if assessed:
        catch_up()
    for number in range(3):
        api.record(f"domain-{number}", True, host="a")
    assert len(rows(viewer)) == listed
    assert ("2 healthy domains have not been searched" in viewer.get("/audit/").text) != assessed


def test_only_one_process_gets_a_domain(api):
    for _ in range(2):
        api.record()
        mine, theirs = waiting_domains().get(), waiting_domains().get()
        lease = claim(mine)
        assert claim(theirs) is None
        lease.release()
        assert claim(theirs) is None
