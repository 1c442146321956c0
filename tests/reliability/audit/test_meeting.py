"""A review as people hold it: the page is opened, things happen, and then its form is sent."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from reliability.audit.sections import NOBODY
from reliability.models import LogEntry, Review
from tests.cast import Api, Team, finish_review
from tests.reliability.audit.test_audit_route import listed
from tests.reliability.audit.test_review import history, sections


class Screen:
    def __init__(self, person, **query):
        self.person, self.page = person, person.get("/audit/", {"agent": "", **query})
        self.sheet = self.page.context["sheet"]
        self.fields = {"sheet": self.sheet.sealed()}
        self.fields |= {f"domain-{row['domain_id']}-owner": row["owner"] for row in self.sheet.rows}

    def type(self, domain, **texts):
        self.fields |= {f"domain-{domain.pk}-{name}": text for name, text in texts.items()}
        return self

    def send(self, **fields):
        return self.person.post(self.page.wsgi_request.get_full_path(), self.fields | fields, follow=True)

    def finish(self, **fields):
        return self.send(**fields).context["review"]


def rows_of(review):
    return [(row["domain"], row["owner"]) for section in review.sections for row in section["rows"]]


def decided(review):
    return [(each["agent"], each["domain"], each["action"], each["why"]) for each in review.decisions]


@pytest.fixture
def weak(api):
    for name in ("build", "deploy"):
        history(api, name, 1, "00")
    return api.domain("build"), api.domain("deploy")


def test_saving_saves_every_row_and_keeps_the_summary(reviewer, weak):
    screen = Screen(reviewer).type(weak[0], owner="ci team").type(weak[1], note="ask ops")
    page = screen.send(save="", summary="half a thought")
    assert "half a thought" in page.text
    assert not Review.objects.exists()
    assert [each["action"] for each in page.context["decisions"]] == ["Added a note", "Made ci team the owner"]
    Screen(reviewer).finish(summary="a whole thought")
    assert "half a thought" not in reviewer.get("/audit/").text


def test_finishing_saves_and_records_what_was_typed_once(reviewer, weak):
    screen = Screen(reviewer).type(weak[0], owner="ci team").type(weak[1], owner="ops", note="soon")
    review = screen.finish()
    assert screen.finish() == review
    assert rows_of(review) == [("build", "ci team"), ("deploy", "ops")]
    assert decided(review) == [
        ("atlas", "build", "Made ci team the owner", ""),
        ("atlas", "deploy", "Made ops the owner", "soon"),
    ]
    assert LogEntry.objects.count() == 2


def test_an_untouched_owner_does_not_undo_a_colleagues(reviewer, admin, api, weak):
    screen = Screen(reviewer).type(weak[0], note="mine")
    Screen(admin).type(weak[0], owner="ci team").send(save="")
    screen.finish()
    assert api.domain("build").owner == "ci team"


def test_a_row_that_cannot_be_saved_keeps_its_text_and_the_review_open(reviewer, correct, api, weak):
    history(api, "lint", 1, "00")
    screen = Screen(reviewer).type(weak[0], note="orphan").type(weak[1], owner="x" * 151)
    screen.type(api.domain("lint"), owner="ci team")
    correct(f"{weak[0].get_absolute_url()}merge/", target=weak[1].pk)
    page = screen.send(summary="my summary").text
    for text in ("orphan", "merged into another", "x" * 151, "at most 150", "my summary"):
        assert text in page
    assert (Review.objects.count(), api.domain("lint").owner) == (0, "ci team")


def test_a_sheet_that_cannot_be_read_records_nothing_and_loses_nothing(reviewer, weak):
    screen = Screen(reviewer).type(weak[0], note="my note")
    page = screen.send(sheet=screen.fields["sheet"][:-1], summary="my summary").text
    assert all(text in page for text in ("out of date", "my note", "my summary"))
    assert not Review.objects.exists()


@pytest.mark.parametrize("arrival", ["while it is open", "late"])
def test_what_nobody_saw_is_not_recorded_and_is_new_at_the_next_review(reviewer, api, weak, arrival):
    history(api, "search", 20, "1")
    screen = Screen(reviewer)
    review = screen.finish() if arrival == "late" else None
    history(api, "search", 2, "000")
    history(api, "unheard of", 2, "0")
    history(api, "build", 0.5, "0")
    review = review or screen.finish()
    assert [section["rows"] for section in review.sections] == [section["rows"] for section in screen.sheet.sections]
    assert sections(reviewer) == {"new": ["search", "unheard of"], "still": ["build", "deploy"]}
    assert listed(api.read("audit"))["new"] == [("atlas", "search"), ("atlas", "unheard of")]


def test_a_decision_that_nobody_saw_goes_into_the_next_record(reviewer, admin, weak):
    screen = Screen(reviewer)
    Screen(admin).type(weak[0], note="meanwhile").send(save="")
    assert decided(screen.finish()) == []
    assert decided(Screen(reviewer).finish()) == [("atlas", "build", "Added a note", "meanwhile")]


def test_rows_that_were_not_shown_are_counted_and_stay_new(reviewer, api):
    api.record_all({"domain": f"d{n}", "success": False} for n in range(8))
    assert len(Screen(reviewer, new=8).sheet.rows) == 8
    review = Screen(reviewer).finish()
    assert [name for name, _ in rows_of(review)] == [f"d{n}" for n in range(6)]
    assert "saw these 6 of 8" in reviewer.get(review.get_absolute_url()).text
    assert "2 more not shown" in reviewer.get(f"{review.get_absolute_url()}review.md").text
    assert sections(reviewer)["new"] == ["d6", "d7"]


def test_long_silent_domains_are_left_out_unless_there_is_nothing_else(viewer, api):
    history(api, "old", 40, "00")
    assert sections(viewer) == {"still": ["old"]}
    history(api, "live", 1, "00")
    assert sections(viewer) == {"new": ["live"]}
    assert sections(viewer, silent=1) == {"new": ["live"], "still": ["old"]}


def test_a_review_of_one_agent_moves_on_only_that_agents_audit(reviewer, api, weak):
    scout = Api("scout")
    history(scout, "search", 1, "0")
    Screen(reviewer).type(weak[0], note="of atlas").send(save="")
    review = Screen(reviewer, agent=scout.agent.pk).finish()
    assert (rows_of(review), decided(review), review.subject) == ([("search", "")], [], "scout")
    assert sections(reviewer, agent=scout.agent.pk) == {"still": ["search"]}
    assert list(listed(scout.read("audit"))) == ["still"]
    assert list(listed(Team().read("audit"))) == ["new"]
    assert sections(reviewer, agent="") == {"new": ["build", "deploy", "search"]}

    whole = Screen(reviewer).finish()
    assert decided(whole) == [("atlas", "build", "Added a note", "of atlas")]
    assert {Screen(reviewer, agent=each.agent.pk).sheet.period.start for each in (api, scout)} == {whole.period_end}


def test_a_review_of_one_owner_holds_their_rows_and_what_was_given_away(reviewer, admin, weak):
    Screen(admin).type(weak[0], owner="ci team").send(save="")
    assert sections(reviewer, owner="ci team") == {"new": ["build"]}
    review = Screen(reviewer, owner=NOBODY).type(weak[1], owner="ops").finish()
    assert (rows_of(review), decided(review)) == ([("deploy", "ops")], [("atlas", "deploy", "Made ops the owner", "")])
    assert sections(reviewer, owner="ci team") == {"new": ["build"]}


def test_a_domain_that_changes_hands_is_not_new_to_its_next_owners_review(reviewer, api, weak):
    Screen(reviewer).type(weak[0], owner="ci team").finish()
    Screen(reviewer, owner="ci team").finish()
    Screen(reviewer).type(weak[1], owner="ci team").send(save="")
    assert sections(reviewer, owner="ci team") == {"still": ["build", "deploy"]}


def test_reviews_of_two_agents_can_be_held_at_once(reviewer, admin, api, weak):
    scout = Api("scout")
    scout.record()
    screens = Screen(reviewer, agent=api.agent.pk), Screen(admin, agent=scout.agent.pk)
    assert [screen.finish().subject for screen in screens] == ["atlas", "scout"]


def test_whoever_finishes_second_is_told_even_with_the_same_summary(reviewer, admin, weak):
    second = Screen(admin).type(weak[0], note="second thoughts")
    Screen(reviewer).finish()
    assert "reviewer finished a review meanwhile" in second.send().text
    assert decided(Screen(admin).finish()) == [("atlas", "build", "Added a note", "second thoughts")]


@pytest.mark.parametrize("reviewed_since", [True, False])
def test_a_review_of_past_dates_starts_no_period_and_takes_none_of_this_weeks_decisions(
    reviewer, api, weak, reviewed_since
):
    history(api, "build", 12, "0")
    latest = Screen(reviewer).type(weak[0], note="this week").finish() if reviewed_since else None
    Screen(reviewer).type(weak[1], note="today").send(save="")
    since, until = (timezone.localdate() - timedelta(days) for days in (14, 10))
    page = Screen(reviewer, since=since, until=until).type(weak[0], note="looking back").send()
    assert "the current period stays as it is" in page.text
    assert decided(page.context["review"]) == [("atlas", "build", "Added a note", "looking back")]
    sheet = Screen(reviewer).sheet
    assert sheet.period.start == (latest.period_end if latest else sheet.period.end - timedelta(7))
    assert [each[-1] for each in decided(Screen(reviewer).finish())] == ["today", "looking back"]


def test_decisions_name_their_agent(reviewer, api, weak):
    scout = Api("scout")
    scout.record("deploy")
    live = Screen(reviewer).type(weak[1], note="one").type(scout.domain("deploy"), note="other").send(save="")
    record = Screen(reviewer).send()
    for page in (live, record):
        decisions = page.text.partition("<h2>Decisions")[2]
        assert [decisions.count(f'<span class="muted">{agent}</span>') for agent in ("atlas", "scout")] == [1, 1]


def test_a_review_as_release_1_stored_it_opens_and_is_followed(reviewer, weak):
    Screen(reviewer).type(weak[0], note="long ago").send(save="")
    review = finish_review()
    for section in review.sections:
        del section["name"], section["total"]
        for row in section["rows"]:
            del row["sentence"], row["peers"]
    for decision in review.decisions:
        del decision["id"], decision["time"], decision["domain_id"]
    review.scores = None
    review.save()
    LogEntry.objects.update(review=None)
    import_module("reliability.migrations.0008_review_scope").link_decisions(apps, None)

    for suffix in ("", "review.md"):
        text = reviewer.get(review.get_absolute_url() + suffix).text
        assert all(each in text for each in ("build", "0 of 2", "long ago", review.decisions[0]["at"]))
    assert sections(reviewer) == {"still": ["build", "deploy"]}
    assert Screen(reviewer, since=timezone.localdate() - timedelta(1)).sheet.decisions == []
