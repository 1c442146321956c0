import pytest
from django.urls import reverse

from bench.splits import split
from reliability.corrections.deleting import start_deleting_domains
from reliability.corrections.lessons import approve_lessons, set_kept
from reliability.lessons.selection import gets_lessons
from reliability.models import Trial
from reliability.trials.lifecycle import start_project_trial, start_trial
from selfmodel_common.errors import InvalidRequest
from tests.api_cast import SIGNATURE
from tests.cast import Api, at
from tests.reliability.lessons.cast import ERRCHECK, FAILED_TEST, lesson_of, listed, repeat, repeated, turn
from tests.reliability.trials.test_trials import halves, item, look
from tests.reliability.views.test_mistakes import words
from tests.stepping import finish

UNUSED = {"rule": "F401", "text": "imported but unused"}
START = reverse("start_project_trial")


def begin(api, project="shop"):
    repeat(api, ERRCHECK, project=project)
    return start_project_trial(agent=api.agent, project=project, signature=SIGNATURE)


def work(api, trial, turns_of, sessions=40):
    """`turns_of` takes a session's name and whether it is told."""
    names = [f"session {n}" for n in range(sessions)]
    api.record_all(each for name in names for each in turns_of(name, gets_lessons(trial.pk, name)))
    look()
    trial.refresh_from_db()


def backfire(api, trial):
    work(api, trial, lambda name, told: [turn(name, *[UNUSED] * told), turn(name, *[ERRCHECK] * (name == "session 3"))])


@pytest.mark.parametrize("project", ["Acme/Shop", ""])
def test_one_click_leads_an_agent_that_reads_its_block_to_a_proven_section(api, reviewer, project):
    repeat(api, ERRCHECK, project=project)
    assert f'name="project" value="{project}"' in reviewer.get("/mistakes/").text
    form = {"agent": "Atlas", "project": project.lower()}
    [address] = {reviewer.post(START, form)["Location"] for _ in range(2)}
    for session in map(str, range(30)):
        is_told = "errcheck" in api.prompt(sessionId=session, project=project)
        api.record(**turn(session, *[ERRCHECK] * (not is_told), project=project, tokens=900 if is_told else 1200))
    look()
    found = item(api)
    assert (found["state"], found["project"], found["domain"], found["url"]) == ("helps", project, None, address)
    assert found["lessons"] == ["errcheck: Error return value is not checked (3 sessions)"]
    assert (found["with"]["firstTime"], found["without"]["firstTime"]) == (found["with"]["samples"], 0)
    assert found["without"]["successes"] == found["without"]["samples"]
    page = words(reviewer.get(address))
    assert all(each in page for each in ("repeated mistakes helps.", "↓ Rarer", "used 300 fewer tokens"))
    assert all(repeated(api, sessionId=each, project=project) for each in halves(Trial.objects.get()))


@pytest.mark.parametrize("form", [{}, {"agent": "nobody"}, {"agent": "atlas", "project": "blog"}])
def test_a_trial_whose_halves_would_not_differ_is_refused(api, reviewer, form):
    repeat(api, ERRCHECK)
    repeat(api, UNUSED, project="blog", sessions="ab")
    assert 'name="project" value="blog"' not in reviewer.get("/mistakes/").text
    assert 'class="toast' in reviewer.post(START, form, follow=True).text
    assert not Trial.objects.exists()


@pytest.mark.parametrize("project", ["shop", ""])
def test_the_other_half_is_told_no_mistake_by_any_path(api, project):
    approved, tried, anywhere = ({"rule": name, "text": f"{name} is broken"} for name in ("approved", "tried", "any"))
    repeat(api, anywhere, project="")
    repeat(api, ERRCHECK, tried, FAILED_TEST, success=False, failurePattern="a written lesson")
    api.record(**turn("d", approved, success=False))
    approve_lessons(domain=api.domain("lint"), lessons=[lesson_of(approved)], signature=SIGNATURE)
    set_kept(lesson=lesson_of(FAILED_TEST), kept=True, signature=SIGNATURE)
    other = start_trial(domain=api.domain("lint"), lessons=[lesson_of(tried)], signature=SIGNATURE)
    trial = start_project_trial(agent=api.agent, project="shop", signature=SIGNATURE)
    api.survey()
    sessions = {gets_lessons(trial.pk, f"s{n}"): f"s{n}" for n in range(60) if gets_lessons(other.pk, f"s{n}")}
    for session, expected in [(sessions[True], True), (sessions[False], False), ("", True)]:
        asked = {"sessionId": session, "project": project}
        replies = [api.send("context", brief=brief, parts=True, **asked) for brief in (False, True)]
        replies += [api.send("check", host="build-01", needs=["git"], domain="lint", **asked)]
        replies += [api.record(**turn(session, project=project, success=False))]
        for reply in map(str, replies):
            texts = [each["text"] for each in (ERRCHECK, FAILED_TEST, approved, tried, anywhere)]
            assert [text in reply for text in texts] == [expected] * 5
            assert "a written lesson" in reply


def test_other_projects_and_agents_are_told_as_before(api):
    repeat(api, ERRCHECK, UNUSED, project="blog")
    repeat(Api("scout"), ERRCHECK)
    untold = halves(begin(api))[1]
    assert len(repeated(api, sessionId=untold, project="blog")) == 2
    assert [line[:4] for line in repeated(api, sessionId=untold)] == ["F401"]
    assert len(repeated(Api("scout"), sessionId=untold, project="shop")) == 1


def test_the_told_half_gets_the_section_as_it_stands(api):
    told, untold = halves(begin(api))
    repeat(api, UNUSED, sessions="defg")
    assert [len(repeated(api, sessionId=each, project="shop")) for each in (told, untold)] == [2, 0]


def test_only_the_projects_work_during_the_trial_counts_in_whatever_domain(api):
    told, untold = halves(begin(api))
    api.record_all([turn(told), turn(told, domain="tests", firstTime=False), turn(untold, success=False)])
    api.record_all([turn(told, project=""), turn(told, project="blog"), turn(None)])
    api.record_all([turn(told, voided=True), turn(told, occurredAt=at(0))])
    Api("scout").record(**turn(told))
    counts = [[item(api)[half][name] for name in ("samples", "successes", "firstTime")] for half in ("with", "without")]
    assert counts == [[2, 2, 1], [1, 0, 0]]


def test_a_line_that_causes_a_new_mistake_hurts_and_that_project_alone_is_told_none_until_a_person_says(api, reviewer):
    repeat(api, ERRCHECK, project="blog")
    backfire(api, trial := begin(api))
    page = words(reviewer.get(trial.get_absolute_url()))
    assert "F401 imported but unused lint · new since the trial began 100%" in page
    assert (trial.state, page.count("↑ Commoner"), page.count("Not clear")) == ("hurts", 1, 1)
    reviewer.post(reverse("stop-trial", args=[trial.pk]))  # From a page that still showed it running.
    assert [api.prompt(sessionId=each, project="shop") for each in [*halves(trial), ""]] == [""] * 3
    assert "F401" not in str(api.record(**turn(None)))
    assert [each["told"] for each in listed(api, project="shop")] == [False, False]
    assert (len(repeated(api, project="blog")), listed(api, project="blog")[0]["told"]) == (1, True)
    reviewer.post(reverse("stop-trial", args=[trial.pk]), {"again": ""})
    assert [len(repeated(api, sessionId=each, project="shop")) for each in halves(trial)] == [2, 2]
    assert item(api)["state"] == "hurts"


def test_what_has_hurt_is_not_shown_as_told_and_cannot_be_tried_where_no_session_would_get_it(api, viewer):
    backfire(api, begin(api))
    assert "Not among its repeated mistakes" in viewer.get(listed(api)[0]["url"]).text
    with pytest.raises(InvalidRequest, match="same prompt"):
        start_project_trial(agent=api.agent, project="", signature=SIGNATURE)
    with pytest.raises(InvalidRequest, match="same prompt"):
        start_trial(domain=api.domain("lint"), lessons=[lesson_of(UNUSED)], signature=SIGNATURE)


def test_a_project_that_was_hurt_can_be_tried_again(api):
    backfire(api, begin(api))
    again = start_project_trial(agent=api.agent, project="SHOP", signature=SIGNATURE)
    assert [bool(repeated(api, sessionId=each, project="shop")) for each in halves(again)] == [True, False]


def test_skipping_a_hard_check_is_no_gain_and_the_page_says_that_it_was_skipped(api, viewer):
    trial = begin(api)
    work(api, trial, lambda name, told: [turn(name, domain="shell"), *[turn(name, ERRCHECK)] * (not told)], 200)
    assert trial.is_running
    assert "lint Fewer told sessions did this work" in words(viewer.get(trial.get_absolute_url()))


@pytest.mark.parametrize(
    ("tokens", "said"),
    [
        (lambda n, told: (None, None), "cannot tell what tokens were saved or spent. 0 of 40 sessions"),
        (lambda n, told: (500, None if told else 500), "cannot tell what tokens"),
        (lambda n, told: (500 + 40 * told, None if n % 2 else 500), "40 more tokens on average, give or take 0. 20 of"),
        (lambda n, told: (500 + n % 7 * 1000, 0), "so there may be no difference"),
        (lambda n, told: (500 - told, None if n > 7 else 0), "so few sessions cannot show a difference"),
    ],
)
def test_tokens_count_only_where_a_whole_session_has_them(api, viewer, tokens, said):
    trial = begin(api)
    work(api, trial, lambda name, told: [turn(name, tokens=each) for each in tokens(int(name.split()[1]), told)])
    assert said in words(viewer.get(trial.get_absolute_url()))


def test_deleting_a_domain_takes_its_own_trial_and_leaves_the_projects(api, viewer):
    trial = begin(api)
    start_trial(domain=api.domain("lint"), lessons=[lesson_of(ERRCHECK)], signature=SIGNATURE)
    backfire(api, trial)
    finish(start_deleting_domains(agent=api.agent, domains=api.agent.domains.all(), signature=SIGNATURE))
    assert list(Trial.objects.all()) == [trial]
    assert "hurts." in words(viewer.get(trial.get_absolute_url()))


def test_a_trial_of_one_mistake_is_judged_by_right_first_time_too(api):
    repeat(api, ERRCHECK)
    trial = start_trial(domain=api.domain("lint"), lessons=[lesson_of(ERRCHECK)], signature=SIGNATURE)
    work(api, trial, lambda name, told: [turn(name, *[ERRCHECK] * (not told))])
    assert (trial.state, lesson_of(ERRCHECK).kept) == ("helps", True)


def test_the_benchmark_of_random_splits_counts_the_one_split_that_made_a_difference(api):
    api.record_all(turn(n, *[ERRCHECK] * (not gets_lessons(2, str(n))), project="splits") for n in range(1, 41))
    assert split(api.agent.pk, 2) == (40, {"running": 1, "helps": 1, "a mistake": 1})
