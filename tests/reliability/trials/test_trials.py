from datetime import timedelta
from itertools import count, islice

import pytest
from django.utils import timezone

from inventory.agents.registry import configure_agent
from reliability.corrections.domains import set_archived
from reliability.corrections.lessons import set_kept, set_retired
from reliability.lessons.selection import gets_lessons
from reliability.models import Trial
from reliability.recording.outcomes import record_outcomes
from reliability.schemas import ImportedOutcome
from reliability.trials import jobs, progress
from reliability.trials.choosing import recoveries, untested_lessons
from reliability.trials.jobs import watch_trials
from reliability.trials.lifecycle import start_trial, stop_trial
from tests.api_cast import SIGNATURE, outcome
from tests.cast import Api, at
from tests.stepping import merge_domains, reword_lesson

LESSON = "no dry run"
NO_TOKENS = {"tokensPerSession": None, "sessionsWithTokens": 0}


def look():
    jobs._looks.clear()
    watch_trials()


def recover(api, lesson=LESSON, **fields):
    fell, rose = outcome(failurePattern=lesson, **fields), outcome(success=True, **fields)
    api.record_all([{"sessionId": "fell"} | fell] * 6 + [{"sessionId": "rose"} | rose] * 30)


def begin(api, automatic=True):
    recover(api)
    lessons = list(api.domain().lessons.all())
    return start_trial(domain=api.domain(), lessons=lessons, signature=SIGNATURE, automatic=automatic)


def halves(trial):
    """A session of each."""
    return [next(f"s{n}" for n in count() if gets_lessons(trial.pk, f"s{n}") == told) for told in (True, False)]


def work(api, trial, sessions, succeeds):
    names = [f"session {n}" for n in range(sessions)]
    results = (outcome(success=succeeds(gets_lessons(trial.pk, name)), sessionId=name) for name in names)
    while batch := list(islice(results, 1000)):
        api.record_all(batch)
    api.record_all([outcome(success=True)] * 30)
    look()


def item(api):
    return api.read("self-model/trials")["items"][0]


@pytest.mark.parametrize("brief", [False, True])
def test_one_half_always_gets_the_lesson_and_everyone_else_what_the_score_gives(api, brief):
    told, untold = halves(begin(api))
    assert (
        api.prompt(sessionId=told, brief=brief) == f"### Lessons Worth Keeping\n- database\n  - Known failure: {LESSON}"
    )
    assert api.prompt(sessionId=untold, brief=brief) == api.prompt(brief=brief) == ""
    api.record_all([outcome()] * 9)
    assert [api.prompt(sessionId=each, brief=brief).count(LESSON) for each in (told, untold, "")] == [1, 1, 1]


@pytest.mark.parametrize("brief", [False, True])
def test_that_half_gets_it_among_any_number_of_commoner_lessons(api, brief):
    told, untold = halves(begin(api))
    api.record_all(outcome(failurePattern="x" * n) for n in range(1, 60) for _ in range(7))
    assert [LESSON in api.prompt(sessionId=each, brief=brief) for each in (told, untold)] == [True, False]


def test_a_withheld_lesson_is_in_no_reply_to_the_other_half(api):
    told, untold = halves(begin(api, automatic=False))
    api.record_all([outcome()] * 9)
    api.survey()
    for session, expected in [(told, True), (untold, False), ("", True)]:
        replies = [api.prompt(sessionId=session, brief=brief) for brief in (False, True)]
        replies += [api.send("check", host="build-01", needs=["git"], domain="database", sessionId=session)]
        replies += [api.record(sessionId=session)]
        assert [LESSON in str(reply) for reply in replies] == [expected] * 4


def test_the_rest_of_a_group_is_withheld_and_retired_with_its_lesson_in_that_domain_alone(api):
    api.record_all(outcome(name, failurePattern=f"timeout in job {n}") for n in range(9) for name in ("database", "db"))
    trial = start_trial(domain=api.domain(), lessons=untested_lessons(api.domain()), signature=SIGNATURE)
    assert api.prompt(sessionId=halves(trial)[1], brief=False).count("timeout") == 9
    assert api.prompt(sessionId=halves(trial)[1], brief=True).count("timeout") == 1
    work(api, trial, 60, lambda told: not told)
    api.record(failurePattern="timeout in job 77")
    assert [api.domain(name).lessons.told().count() for name in ("database", "db")] == [0, 9]


def test_a_trial_that_compared_nothing_does_not_say_that_there_was_no_difference(api, monkeypatch):
    work(api, begin(api), 1010, lambda told: False)
    assert item(api)["summary"].startswith("It cannot tell: the domain was mostly weak")

    for module in (progress, jobs):
        monkeypatch.setattr(module, "MOST_SAMPLES", 50)
    trial = start_trial(domain=api.domain(), lessons=list(api.domain().lessons.all()), signature=SIGNATURE)
    api.record_all([outcome(success=True, sessionId="one"), *[outcome(success=True)] * 20])
    assert "almost no sessions" in item(api)["warning"]
    work(api, trial, 0, None)
    assert item(api)["state"] == "stopped"


def test_only_work_that_a_session_is_known_to_have_done_during_the_trial_counts(api):
    told, untold = halves(begin(api))
    api.record_all([outcome(success=True, sessionId=told), outcome(sessionId=told), outcome(sessionId=untold)])
    api.record_all([outcome(), outcome(sessionId=told, voided=True), outcome(sessionId=told, occurredAt=at(0))])
    api.record("media", sessionId=told)
    undated = ImportedOutcome(domain="database", success=True, session_id=told, undated=True)
    record_outcomes(agent_id=api.agent.pk, outcomes=[undated], reporter="import")
    assert {name: item(api)[name] for name in ("domain", "lessons", "state", "with", "without")} == {
        "domain": "database",
        "lessons": [LESSON],
        "state": "running",
        "with": {"sessions": 1, "samples": 2, "successes": 1, "firstTime": 1, **NO_TOKENS},
        "without": {"sessions": 1, "samples": 1, "successes": 0, "firstTime": 0, **NO_TOKENS},
    }
    assert Api("scout").read("self-model/trials")["items"] == []


def test_a_lesson_that_helps_is_kept_and_the_log_the_audit_and_the_chart_say_so(api, viewer):
    work(api, begin(api), 60, lambda told: told)
    ended = item(api)
    assert (ended["state"], LESSON in api.prompt()) == ("helps", True)
    api.record(sessionId="later")
    assert item(api) == ended
    for page in (api.domain().get_absolute_url(), "/audit/"):
        assert "This lesson helps. Over 60 sessions, 100% succeeded in the half" in viewer.get(page).text
    marks = viewer.get(f"{api.domain().get_absolute_url()}chart/").json()["marks"]
    assert [mark["label"].split()[1] for mark in marks if mark["name"] == "Trial"] == ["Kept", "Started"]


def test_a_lesson_that_hurts_is_retired_even_if_the_failure_comes_again(api):
    work(api, begin(api), 60, lambda told: not told)
    api.record_all([outcome(failurePattern=LESSON)] * 9)
    assert (item(api)["state"], LESSON in api.prompt()) == ("hurts", False)
    set_retired(lesson=api.domain().lessons.get(), retired=False, signature=SIGNATURE)
    assert LESSON in api.prompt()


def test_a_lesson_that_changes_nothing_is_left_as_it_was(api):
    trial = begin(api)
    work(api, trial, 1010, lambda told: True)
    assert (item(api)["state"], api.prompt(sessionId=halves(trial)[0])) == ("unclear", "")
    assert api.domain().lessons.told().filter(kept=False).count() == 1


def test_a_kept_lesson_can_be_tried_and_is_kept_again_if_the_trial_is_stopped(api):
    api.record(success=True, strategy=LESSON)
    set_kept(lesson=api.domain().lessons.get(), kept=True, signature=SIGNATURE)
    trial = start_trial(domain=api.domain(), lessons=list(api.domain().lessons.all()), signature=SIGNATURE)
    assert [LESSON in api.prompt(sessionId=each) for each in [*halves(trial), ""]] == [True, False, True]
    stop_trial(trial=trial, signature=SIGNATURE)
    assert LESSON in api.prompt(sessionId=halves(trial)[1])


def test_it_says_when_it_is_getting_no_sessions_and_stops_after_a_month(api, viewer):
    trial = begin(api)
    assert "no sessions yet" in viewer.get(trial.get_absolute_url()).text
    api.record_all([outcome(success=True)] * 5)
    assert "5 outcomes came with no sessionId" in viewer.get(trial.get_absolute_url()).text
    api.record_all([outcome(success=True, sessionId="always")] * 101)
    assert "almost no sessions" in item(api)["warning"]
    api.domain().samples.update(session_id="")
    Trial.objects.update(started_at=timezone.now() - timedelta(31))
    look()
    assert item(api)["state"] == "stopped"


@pytest.mark.parametrize(
    "change",
    [
        lambda api: reword_lesson(lesson=api.domain().lessons.get(), text="other", signature=SIGNATURE),
        lambda api: set_retired(lesson=api.domain().lessons.get(), retired=True, signature=SIGNATURE),
        lambda api: set_archived(domain=api.domain(), archived=True, signature=SIGNATURE),
        lambda api: configure_agent(agent=api.agent, lessons="approved"),
    ],
    ids=["reworded", "retired", "archived", "no longer approved"],
)
def test_a_trial_whose_question_has_changed_is_stopped_with_no_verdict(api, change):
    trial = begin(api)
    api.record_all(outcome(success=gets_lessons(trial.pk, f"{n}"), sessionId=f"{n}") for n in range(60))
    change(api)
    look()
    assert item(api)["state"] == "stopped"
    assert api.domain().log.filter(action__startswith="Stopped the trial").count() == 1


@pytest.mark.parametrize(("source", "target"), [("databse", "database"), ("database", "databse")])
@pytest.mark.parametrize("twin", ["absent", "respelt", "reworded", "retired"])
def test_a_trial_goes_on_through_a_merge(api, source, target, twin):
    trial = begin(api, automatic=False)
    api.record("databse", failurePattern="other" if twin == "absent" else LESSON.upper())
    if twin == "reworded":
        reword_lesson(lesson=api.domain("databse").lessons.get(), text="rehearse", signature=SIGNATURE)
    set_retired(lesson=api.domain("databse").lessons.get(), retired=twin == "retired", signature=SIGNATURE)
    merge_domains(source=api.domain(source), target=api.domain(target), signature=SIGNATURE)
    look()
    assert [LESSON in api.prompt(sessionId=each) for each in halves(trial)] == [True, False]
    work(api, trial, 60, lambda told: told)
    assert (item(api)["state"], item(api)["domain"]) == ("helps", target)


def test_a_form_that_will_stop_a_trial_says_so(api, reviewer):
    staying = begin(api)
    api.record_all(outcome("media", failurePattern=text) for text in ("one", "other"))
    media = api.domain("media")
    one, other = media.lessons.all()
    warnings = {
        f"{media.get_absolute_url()}merge/": "or stop if that has a trial running too",
        f"{media.get_absolute_url()}lessons/merge/?lesson={one.pk}&lesson={other.pk}": "The trial will stop",
        f"/domains/archive/?domain={media.pk}": "Its trial will stop",
    }
    assert not any(warning in reviewer.get(page).text for page, warning in warnings.items())
    start_trial(domain=media, lessons=[one], signature=SIGNATURE)
    assert all(warning in reviewer.get(page).text for page, warning in warnings.items())
    merge_domains(source=media, target=api.domain(), signature=SIGNATURE)
    assert list(Trial.objects.running()) == [staying]


def test_one_starts_by_itself_only_after_a_recovery_and_not_if_an_admin_forbids_it(api):
    configure_agent(agent=api.agent, trials="manual")
    recover(api)
    api.record_all([outcome("fine", True, strategy="y")])
    api.record_all(outcome("weak again", 0 < n < 9, failurePattern="x") for n in range(20))
    look()
    assert not Trial.objects.exists()
    configure_agent(agent=api.agent, trials="auto")
    look()
    assert list(Trial.objects.values_list("domain__name", "texts", "withholds")) == [("database", [LESSON], False)]


@pytest.mark.parametrize("fields", [{"sessionId": ""}, {"sessionId": "always"}, {"occurredAt": at(0)}])
def test_none_starts_by_itself_until_it_would_get_sessions(api, fields):
    recover(api, **fields)
    api.record(success=True)
    look()
    assert not Trial.objects.exists()
    api.record_all(outcome(success=True, sessionId=name) for name in "ab")
    look()
    assert Trial.objects.get().texts == [LESSON]


@pytest.mark.parametrize("after_an_automatic_one", [False, True])
def test_the_halves_of_a_trial_that_a_person_starts_differ_though_the_domain_is_weak(
    api, reviewer, after_an_automatic_one
):
    automatic = begin(api) if after_an_automatic_one else None
    api.record_all([outcome(failurePattern=LESSON)] * 19 + [outcome(success=True)])
    reviewer.post(f"{api.domain().get_absolute_url()}trial/", {"lesson": api.domain().lessons.get().pk})
    trial = Trial.objects.running().get()
    assert (api.domain().is_weak, trial != automatic) == (True, True)
    assert [LESSON in api.prompt(sessionId=each) for each in halves(trial)] == [True, False]


def test_it_never_tries_a_lesson_twice_nor_another_of_its_shape(api):
    for lesson in ("timeout in job 1", "timeout in job 1", "timeout in job 2", "disk full"):
        recover(api, lesson)
        look()
        for trial in Trial.objects.running():
            stop_trial(trial=trial, signature=SIGNATURE)
            reword_lesson(lesson=trial.lessons.get(), text=f"avoid {lesson}", signature=SIGNATURE)
    assert list(Trial.objects.order_by("id").values_list("texts", flat=True)) == [["timeout in job 1"], ["disk full"]]


def test_a_domain_that_keeps_crossing_the_line_suggests_one_and_a_second_click_finds_it_running(api, reviewer):
    recover(api)
    page = api.domain().get_absolute_url()
    assert "keeps crossing" not in reviewer.get(page).text
    api.record_all(([outcome()] * 4 + [outcome(success=True)] * 10) * 3)
    assert "keeps crossing" in reviewer.get(page).text
    first, second = (reviewer.post(f"{page}trial/")["Location"] for _ in range(2))
    assert first == second == Trial.objects.get().get_absolute_url()
    assert "keeps crossing" not in reviewer.get(page).text


@pytest.mark.parametrize("answer", ["helps", "hurts", "kept by hand"])
def test_no_trial_is_suggested_once_the_question_has_been_answered(api, viewer, answer):
    api.record_all(([outcome(failurePattern=LESSON)] * 4 + [outcome(success=True)] * 10) * 4)
    lesson, page = api.domain().lessons.get(), api.domain().get_absolute_url()
    api.record(success=True, strategy="an untried lesson")
    assert "A trial would tell" in viewer.get(page).text
    if answer == "kept by hand":
        set_kept(lesson=lesson, kept=True, signature=SIGNATURE)
    else:
        trial = start_trial(domain=api.domain(), lessons=[lesson], signature=SIGNATURE)
        api.record_all(
            outcome(success=gets_lessons(trial.pk, f"{n}") == (answer == "helps"), sessionId=f"{n}") for n in range(30)
        )
        jobs.judge(trial)
        assert (trial.state, recoveries(api.domain()) >= 3) == (answer, True)
    assert "A trial would tell" not in viewer.get(page).text


def test_no_trial_is_offered_that_could_not_start(api, reviewer):
    def offers():
        pages = [reviewer.get(f"{api.domain().get_absolute_url()}{page}").text for page in ("", "lessons/")]
        return [*("Start a trial" in page for page in pages), ">Try<" in pages[1]]

    recover(api)
    assert offers() == [True, True, True]
    set_archived(domain=api.domain(), archived=True, signature=SIGNATURE)
    assert offers() == [False, False, False]
    stop_trial(trial=begin(api), signature=SIGNATURE)
    assert offers() == [False, False, True]


def test_a_lesson_that_awaits_approval_cannot_be_tried(api, reviewer):
    configure_agent(agent=api.agent, lessons="approved", trials="auto")
    recover(api)
    look()
    response = reviewer.post(f"{api.domain().get_absolute_url()}trial/", {"lesson": api.domain().lessons.get().pk})
    assert "wait for approval" in response.text
    assert not Trial.objects.exists()


def test_a_trial_that_release_2_ended_reads_as_it_did(api, viewer):
    told, untold = ({"sessions": 50, "samples": 50, "successes": count} for count in (45, 30))
    trial = begin(api)
    trial.progress = {"told": told, "untold": untold, "conclusion": "helps"}
    trial.end(Trial.State.HELPS)
    assert item(api)["with"] == told | NO_TOKENS | {"firstTime": None}
    assert "<b>90%</b> succeeded" in viewer.get(trial.get_absolute_url()).text
