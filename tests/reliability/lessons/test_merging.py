"""What people decided about a lesson outlasts a merge."""

import pytest

from reliability.corrections.lessons import set_kept, set_retired
from reliability.recording.verifying import disagreements
from tests.api_cast import SIGNATURE, outcome
from tests.stepping import merge_domains, merge_lessons, reword_lesson

both_ways = pytest.mark.parametrize(("source", "target"), [("db", "database"), ("database", "db")])


def lesson(api, text, domain="database"):
    return api.domain(domain).lessons.get(text=text)


def retire(api, text, domain="database"):
    set_retired(lesson=lesson(api, text, domain), retired=True, signature=SIGNATURE)


def merged(api, source, target):
    merge_domains(source=api.domain(source), target=api.domain(target), signature=SIGNATURE)
    assert list(disagreements(api.domain())) == []
    return api.domain().lessons.get()


@both_ways
def test_a_lesson_that_each_domain_has_retired_stays_retired(api, source, target):
    for domain in ("db", "database"):
        api.record(domain, failurePattern="no dry run")
        retire(api, "no dry run", domain)
    assert merged(api, source, target).is_retired


@both_ways
def test_one_domains_retirement_holds_against_the_others_earlier_sightings(api, source, target):
    api.record_all(outcome(domain, failurePattern="no dry run") for domain in ("db", "database"))
    retire(api, "no dry run")
    assert merged(api, source, target).is_retired


@both_ways
def test_one_domains_rewording_and_keeping_hold(api, source, target):
    api.record_all(outcome(domain, failurePattern="err 42") for domain in ("db", "database"))
    reword_lesson(lesson=lesson(api, "err 42"), text="ran without a backup", signature=SIGNATURE)
    set_kept(lesson=lesson(api, "err 42", "db"), kept=True, signature=SIGNATURE)
    found = merged(api, source, target)
    assert (found.text, found.kept, found.approved, found.count) == ("ran without a backup", True, True, 2)
    api.record(failurePattern="err 42")
    assert api.domain().lessons.get().count == 3


def test_a_regression_merged_into_a_commoner_lesson_keeps_its_mark(api):
    api.record_all(outcome(failurePattern=text) for text in ["common"] * 5 + ["rare"])
    retire(api, "rare")
    api.record(failurePattern="rare")
    found = merge_lessons(domain=api.domain(), lessons=list(api.domain().lessons.all()), signature=SIGNATURE)
    assert (found.text, found.is_regression) == ("common", True)


def test_a_lesson_can_take_the_text_of_a_retired_one(api):
    api.record_all(outcome(failurePattern=text) for text in ["err 42", "no dry run"])
    retire(api, "no dry run")
    reword_lesson(lesson=lesson(api, "err 42"), text="no dry run", signature=SIGNATURE)
    found = api.domain().lessons.told().get()
    assert (found.text, found.count, found.is_regression) == ("no dry run", 2, False)
