"""Erasing a text from mistakes, and from the keys of their groups."""

import pytest

from reliability.corrections.rewording import start_merging_group
from reliability.lessons.captured_text import captured_key, mistake_key
from reliability.lessons.shapes import shape_key
from reliability.lessons.sightings import group_key
from reliability.trials.lifecycle import start_project_trial
from selfmodel_common.shared.mistakes import Mistake
from tests.api_cast import SIGNATURE, outcome, samples
from tests.reliability.lessons.cast import ERRCHECK, listed, repeat, repeated
from tests.selfmodel_site.erasing.cast import columns_holding, erase
from tests.stepping import all_disagreements, finish


def test_a_word_goes_from_mistakes_and_from_the_keys_of_their_groups(api):
    denied = {"text": "swordfish is denied", "failed": "login swordfish", "worked": "login -q swordfish"}
    repeat(api, denied, success=False, failurePattern="bad swordfish", captured=True)
    keys = [mistake_key(Mistake(denied["text"])).encode(), captured_key(False, "bad swordfish").encode()]
    assert all(map(columns_holding, keys))
    erase("swordfish")
    assert (columns_holding(b"swordfish", *keys), all_disagreements()) == (set(), [])
    assert samples(api)[0]["mistakes"][0]["worked"] == "login -q [erased]"
    assert repeated(api)[0].startswith("\\[erased] is denied (3 sessions)")


@pytest.mark.parametrize(("text", "is_a_value"), [("swordfish lost job {}", False), ("lost job 'swordfish {}'", True)])
def test_a_decision_about_a_whole_group_keeps_no_key_of_the_text(api, text, is_a_value):
    api.record_all(outcome(failurePattern=text.format(n)) for n in range(3))
    which = {"success": False, "shape": shape_key(text.format(0))}
    finish(start_merging_group(domain=api.domain(), **which, text="Retry", retired=False, signature=SIGNATURE))
    erase("swordfish")
    assert (bool(columns_holding(group_key(**which).encode())), columns_holding(b"swordfish")) == (is_a_value, set())


@pytest.mark.parametrize(
    ("project", "session", "goes_on"), [("Swordfish", "a", False), ("shop", "swordfish", False), ("shop", "a", True)]
)
def test_a_projects_trial_stops_if_its_name_or_its_sessions_change(api, project, session, goes_on):
    repeat(api, {"rule": "R1", "text": "swordfish is denied"}, project=project)
    trial = start_project_trial(agent=api.agent, project=project, signature=SIGNATURE)
    repeat(api, sessions=[session], project=project)
    repeat(api, sessions=["swordfish 2"], project="blog")
    erase("swordfish")
    trial.refresh_from_db()
    assert (trial.is_running, trial.in_force, columns_holding(b"swordfish", b"Swordfish")) == (goes_on, goes_on, set())


def test_erasing_one_value_leaves_its_group_whole(api):
    repeat(api, {"text": "no user 'swordfish'", "failed": "id"}, sessions="a")
    erase("swordfish")
    repeat(api, {"text": "no user 'other'", "failed": "id"}, sessions="bc")
    assert [each["sessions"] for each in listed(api)] == [3]


def test_a_project_or_session_that_is_erased_keeps_its_mistakes(api):
    repeat(api, ERRCHECK, sessions=["swordfish 1", "swordfish 2", None], project="Acme/Swordfish")
    erase("swordfish")
    assert (columns_holding(b"swordfish"), all_disagreements()) == (set(), [])
    assert len(repeated(api, project="acme/[erased]")) == 1
