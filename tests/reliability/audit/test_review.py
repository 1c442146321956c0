from datetime import timedelta

import pytest
from django.utils import timezone

from reliability.models import Review
from reliability.scoring.evidence import Evidence, verdict_on
from selfmodel_site.management import demo_data
from tests.cast import Api, at
from tests.forms import filled


def history(api, domain, days_ago, results):
    start = timezone.now() - timedelta(days=days_ago)
    api.record_all(
        {"domain": domain, "success": each == "1", "occurredAt": (start + timedelta(seconds=n)).isoformat()}
        for n, each in enumerate(results)
    )


def sections(person, **query):
    found = person.get("/audit/", query).context["sections"]
    return {each["name"]: [row["domain"] for row in each["rows"]] for each in found if each["rows"]}


def test_domains_are_sorted_by_what_happened_in_the_period(viewer, api):
    for domain, before, lately in [
        ("fell", "111", "000"),
        ("born weak", "", "0"),
        ("stuck", "000", "0"),
        ("fixed", "0", "11111"),
        ("quiet", "111", ""),
        ("lucky", "10" * 20 + "1" * 10, "1"),
        ("fine", "111", "1"),
    ]:
        history(api, domain, 10, before)
        history(api, domain, 1, lately)
    assert sections(viewer) == {
        "new": ["born weak", "fell"],
        "still": ["stuck"],
        "hidden": ["lucky"],
        "recovered": ["fixed"],
        "silent": ["quiet"],
    }


def test_a_past_period_shows_the_scores_of_that_time(viewer, api):
    for days_ago, results in [(20, "1"), (10, "00"), (1, "1" * 9)]:
        history(api, "database", days_ago, results)
    since, until = (timezone.localdate() - timedelta(days) for days in (15, 5))
    [row] = viewer.get("/audit/", {"since": since, "until": until}).context["sections"][0]["rows"]
    assert (round(row["then"], 3), round(row["now"], 3)) == (0.867, 0.52)


@pytest.mark.parametrize(
    ("results", "weak", "verdict"),
    [
        ("000", True, "unclear"),
        ("1101" * 5, True, "unclear"),
        ("00000", True, "confirmed"),
        ("10" * 50, True, "confirmed"),
        ("1" * 93 + "0" * 7, True, "drop"),
        ("10" * 44 + "1" * 12, False, "hidden"),
        ("1000" * 10 + "1" * 30, False, None),
        ("1" * 100, False, None),
    ],
)
def test_the_verdict_follows_the_evidence(results, weak, verdict):
    found = verdict_on([each == "1" for each in results], weak=weak)
    assert (found and found.kind) == verdict


def test_the_interval_is_wilsons():
    evidence = Evidence(samples=100, successes=80)
    assert (round(evidence.low, 4), round(evidence.high, 4)) == (0.7112, 0.8666)


def test_agents_that_share_a_domain_stand_side_by_side(viewer, api):
    api.record("deploy")
    api.record("alone")
    Api("scout").record("Deploy", True)
    rows = viewer.get("/audit/", {"agent": api.agent.pk}).context["sheet"].rows
    peers = {row["domain"]: [(agent, round(score, 2)) for agent, score in row["peers"]] for row in rows}
    assert peers == {"deploy": [("scout", 0.87)], "alone": []}


def test_a_finished_review_keeps_its_record_and_starts_the_next_period(reviewer, correct, api):
    api.record(failurePattern="no dry run")
    address = api.domain().get_absolute_url()
    correct(f"{address}follow-up/", owner="data team", note="add a rehearsal")
    record = reviewer.post("/audit/", filled(reviewer, "/audit/", summary="watch it")).url
    correct(f"{address}rename/", name="renamed")
    for text in (reviewer.get(record).text, reviewer.get(f"{record}review.md").text):
        for expected in ("database", "53%", "no dry run", "data team", "add a rehearsal", "watch it"):
            assert expected in text
        assert "renamed" not in text
    assert sections(reviewer) == {"still": ["renamed"]}


def test_the_review_file_has_its_released_columns(reviewer, api):
    api.record(failurePattern="no dry run")
    record = reviewer.post("/audit/", filled(reviewer, "/audit/")).url
    header = "| Domain | Agent | Then | Now | Evidence | Verdict | Top failure | Finding | Owner |"
    assert header in reviewer.get(f"{record}review.md").text.splitlines()


def test_a_top_failure_from_before_the_period_says_so(viewer, api):
    api.record(failurePattern="no dry run", occurredAt=at(0))
    assert "(1×, before this period)" in viewer.get("/audit/").text
    api.record(failurePattern="locked")
    assert 'locked <span class="muted">(1×)' in viewer.get("/audit/").text


def test_a_double_click_finishes_one_review(reviewer, api):
    form = filled(reviewer, "/audit/", summary="done")
    for _ in range(2):
        reviewer.post("/audit/", form)
    assert Review.objects.count() == 1


def test_whoever_finishes_second_is_told_and_keeps_their_summary(reviewer, admin):
    second = filled(admin, "/audit/", summary="second thoughts")
    reviewer.post("/audit/", filled(reviewer, "/audit/", summary="first"))
    Api("atlas").record()
    page = admin.post("/audit/", second, follow=True).text
    assert "reviewer finished a review meanwhile" in page
    assert "second thoughts" in page


def test_the_demos_audit_names_the_binary_that_its_failing_host_lost(viewer):
    demo_data.fill()
    assert "on build-02 since it lost ffmpeg" in viewer.get("/audit/").text
    assert len(sections(viewer)) == 6
