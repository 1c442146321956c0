"""Erasing a text from mistakes, and from the keys of their groups."""

from reliability.lessons.captured_text import captured_key, mistake_key
from selfmodel_common.shared.mistakes import Mistake
from tests.api_cast import samples
from tests.reliability.lessons.cast import ERRCHECK, listed, repeat, repeated
from tests.selfmodel_site.erasing.cast import columns_holding
from tests.selfmodel_site.erasing.test_erasing import erase
from tests.stepping import all_disagreements


def test_a_word_goes_from_mistakes_and_from_the_keys_of_their_groups(api):
    denied = {"text": "swordfish is denied", "failed": "login swordfish", "worked": "login -q swordfish"}
    repeat(api, denied, success=False, failurePattern="bad swordfish", captured=True)
    keys = [mistake_key(Mistake(denied["text"])).encode(), captured_key(False, "bad swordfish").encode()]
    assert all(map(columns_holding, keys))
    erase("swordfish")
    assert (columns_holding(b"swordfish", *keys), all_disagreements()) == (set(), [])
    assert samples(api)[0]["mistakes"][0]["worked"] == "login -q [erased]"
    assert repeated(api)[0].startswith("\\[erased] is denied (3 sessions)")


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
