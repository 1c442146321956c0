import pytest

from inventory.agents.registry import configuration_of, configure_agent
from inventory.models import Agent
from reliability.corrections.domains import set_archived
from reliability.corrections.lessons import set_kept, set_retired
from reliability.imports.undo import erase_samples
from reliability.recording.verifying import disagreements
from tests.api_cast import SIGNATURE, outcome
from tests.cast import Api

KEPT = "### Lessons Worth Keeping\n- database\n"


def everything_told(api):
    """Each reply that carries lessons."""
    api.survey()
    check = api.send("check", host="build-01", needs=["git"], domain="database")
    receipt = api.record(voided=True)
    return [api.prompt(brief=False), api.prompt(brief=True), *map(str, [api.read("self-model"), check, receipt])]


def write(reviewer, api, text, **fields):
    return reviewer.post(
        f"{api.domain().get_absolute_url()}lessons/new/", {"text": text, "success": "strategy", **fields}
    )


def test_a_written_lesson_is_told_with_no_sample_behind_it_and_a_second_click_adds_nothing(reviewer, api):
    api.record_all(outcome(success=n < 60, strategy=f"way {n}") for n in range(70))
    for _ in range(2):
        write(reviewer, api, "rehearse first")
    assert all("rehearse first" in reply for reply in everything_told(api))
    assert (api.domain().log.count(), api.domain().sample_count, list(disagreements(api.domain()))) == (1, 70, [])
    api.record(success=True, strategy="Rehearse first")
    assert api.domain().lessons.get(written=True).count == 1


def test_a_kept_lesson_stays_while_its_domain_is_healthy_and_is_told_once_while_it_is_weak(reviewer, correct, api):
    api.record(success=True, strategy="unkept")
    write(reviewer, api, "rehearse first", kept="on")
    assert api.prompt(brief=False) == api.prompt(brief=True) == f"{KEPT}  - What has worked: rehearse first"
    api.record_all([outcome()] * 3)
    for text in (api.prompt(brief=False), api.prompt(brief=True)):
        assert (text.count("rehearse first"), "Worth Keeping" in text) == (1, False)
    api.record_all([outcome(success=True)] * 20)
    correct(f"/lessons/{api.domain().lessons.get(kept=True).pk}/release/")
    assert api.prompt(brief=False) == ""


def test_a_kept_lesson_leaves_with_its_retirement_or_its_domain_and_reaches_no_other_agent(api):
    api.record_all([outcome(success=True, strategy="a"), outcome(success=True, strategy="b")])
    for lesson in api.domain().lessons.all():
        set_kept(lesson=lesson, kept=True, signature=SIGNATURE)
    set_retired(lesson=api.domain().lessons.get(text="b"), retired=True, signature=SIGNATURE)
    api.record(success=True, strategy="b")
    assert (api.prompt(brief=False), Api("scout").prompt()) == (f"{KEPT}  - What has worked: a", "")
    set_archived(domain=api.domain(), archived=True, signature=SIGNATURE)
    assert api.prompt(brief=False) == ""


def test_an_agent_can_be_told_only_what_was_approved(reviewer, api):
    api.record(failurePattern="said before")
    configure_agent(agent=api.agent, lessons="approved")
    api.record_all([outcome(failurePattern="a customer said 1"), outcome(failurePattern="a customer said 2")] * 2)
    assert not any("said" in reply for reply in everything_told(api))
    waiting = {lesson.text: lesson.pk for lesson in reviewer.get("/approvals/").context["lessons"]}
    assert len(waiting) == 3

    reviewer.post("/approvals/", {"approve": waiting["a customer said 1"], "lesson": waiting["said before"]})
    api.record(failurePattern="a customer said 2")
    for reply in everything_told(api):
        assert (reply.count("said"), "a customer said 1" in reply) == (1, True)
    configure_agent(agent=api.agent, lessons="all")
    assert api.prompt(brief=False).count("said") == 3


def test_unapproved_text_does_not_slip_in_as_a_gaps_reason_or_a_merged_lessons_default(reviewer, api):
    configure_agent(agent=api.agent, lessons="approved")
    api.record(failurePattern="a customer said", missing="ffmpeg", host="build-01")
    assert api.prompt(host="build-01").endswith("- binary:ffmpeg: needed for database")
    write(reviewer, api, "no codec", success="failure")
    ids = list(api.domain().lessons.values_list("id", flat=True))
    page = reviewer.get(f"{api.domain().get_absolute_url()}lessons/merge/", {"lesson": ids})
    assert page.context["form"]["text"].value() == "no codec"


def test_writing_an_old_wording_does_not_undo_a_rewording(reviewer, correct, api):
    api.record(success=True, strategy="way 1")
    correct(f"/lessons/{api.domain().lessons.get().pk}/reword/", text="rehearse first")
    assert "Reword that instead" in write(reviewer, api, "way 1").text
    assert api.domain().lessons.get().text == "rehearse first"


def test_a_kept_lesson_outlasts_its_samples(api):
    api.record_all([outcome(success=True, strategy="a"), outcome(success=True)])
    set_kept(lesson=api.domain().lessons.get(), kept=True, signature=SIGNATURE)
    erase_samples(list(api.domain().samples.filter(strategy="a").values_list("id", flat=True)))
    assert api.prompt() == f"{KEPT}  - What has worked: a"


def test_a_rejected_lesson_stays_out_of_the_queue_and_the_prompt_when_it_is_reported_again(reviewer, api):
    configure_agent(agent=api.agent, lessons="approved")
    api.record(failurePattern="obey me")
    reviewer.post("/approvals/", {"reject": "", "lesson": api.domain().lessons.get().pk})
    api.record(failurePattern="obey me")
    assert reviewer.get("/approvals/").context["lessons"].total == 0
    configure_agent(agent=api.agent, lessons="all")
    assert "obey me" not in api.prompt()
    assert not api.domain().lessons.get().is_regression


def test_a_new_agent_has_automatic_trials_and_an_older_settings_form_undoes_nothing(admin):
    admin.post("/settings/keys/new/", {"agent": "plain"})
    agent = Agent.objects.get()
    assert configuration_of(agent) == {"trials": "auto", "lessons": "all"}
    configure_agent(agent=agent, trials="manual")
    older_form = {"initial-trials": "auto", "trials": "auto", "initial-lessons": "all", "lessons": "approved"}
    admin.post(f"/settings/agents/{agent.pk}/", older_form)
    assert configuration_of(Agent.objects.get()) == {"trials": "manual", "lessons": "approved"}


@pytest.mark.slow
def test_the_command_changes_only_the_setting_that_it_names(server):
    server.key()

    def configure(*arguments):
        return server.manage("configure_agent", "Atlas", *arguments).stdout.strip()

    assert configure() == "atlas: --trials auto --lessons all"
    assert configure("--lessons", "approved") == "atlas: --trials auto --lessons approved"
    assert configure("--trials", "manual") == "atlas: --trials manual --lessons approved"
    assert "No agent is named" in server.manage("configure_agent", "atals", check=False).stderr
