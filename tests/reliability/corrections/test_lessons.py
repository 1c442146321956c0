import re

import pytest

from tests.cast import at


def lesson_page(api, text, action):
    return f"/lessons/{api.domain().lessons.get(text=text).pk}/{action}/"


def told(api):
    return api.read("self-model")["domains"]["database"]["knownFailurePatterns"]


def test_the_old_wording_counts_toward_a_reworded_lesson_and_samples_keep_theirs(correct, api):
    api.record(failurePattern="err 42")
    correct(lesson_page(api, "err 42", "reword"), text="ran without a backup")
    api.record(failurePattern="ERR 42")
    assert api.domain().lessons.values_list("text", "count").get() == ("ran without a backup", 2)
    assert [each["failurePattern"] for each in api.read("self-model/samples")["items"]] == ["ERR 42", "err 42"]


def test_rewording_onto_another_lesson_points_to_merging(correct, api):
    api.record(failurePattern="a")
    api.record(failurePattern="b")
    assert "Merge the two instead" in correct(lesson_page(api, "a", "reword"), text="B").text
    assert told(api) == ["a", "b"]


def test_the_lessons_of_a_group_merge_only_when_a_person_says_so(reviewer, correct, api):
    patterns = ["timed out after 30 s", "disk full", "timed out after 45 s"]
    for pattern in patterns:
        api.record(failurePattern=pattern)
    address = f"{api.domain().get_absolute_url()}lessons/"
    (_, group), _ = reviewer.get(address).context["kinds"][0]["groups"]
    assert told(api) == patterns
    correct(f"{address}merge/?lesson={group[0].pk}&lesson={group[1].pk}", text="timed out")
    api.record(failurePattern="timed out after 45 s")
    assert told(api) == ["timed out", "disk full"]
    assert api.domain().lessons.get(text="timed out").count == 3


def test_a_failure_and_a_strategy_do_not_merge(correct, api):
    api.record(failurePattern="a")
    api.record(success=True, strategy="b")
    ticked = "&".join(f"lesson={each.pk}" for each in api.domain().lessons.all())
    correct(f"{api.domain().get_absolute_url()}lessons/merge/?{ticked}", text="c")
    assert api.domain().lessons.count() == 2


def test_a_pinned_lesson_outlasts_the_ceiling(correct, api):
    api.record(failurePattern="old but vital")
    api.record_all({"domain": "database", "success": False, "failurePattern": f"noise {n}"} for n in range(60))
    assert "old but vital" not in api.prompt(brief=False)
    correct(lesson_page(api, "old but vital", "pin"))
    assert "old but vital" in api.prompt(brief=False)
    assert (told(api)[0], len(told(api))) == ("old but vital", 50)


def test_a_retired_failure_returns_as_a_regression_only_when_it_happens_again(reviewer, correct, api):
    api.record(failurePattern="no dry run", occurredAt=at(0))
    correct(lesson_page(api, "no dry run", "retire"))
    api.record(failurePattern="no dry run", occurredAt=at(1))
    assert "no dry run" not in api.prompt()
    api.record(failurePattern="no dry run")
    assert "no dry run" in api.prompt()
    assert "Regression" in reviewer.get(api.domain().get_absolute_url()).text


def test_the_receipt_the_self_model_and_the_prompt_agree_on_a_retired_failure_that_returns(correct, api):
    api.record(failurePattern="no dry run", occurredAt=at(0))
    correct(lesson_page(api, "no dry run", "retire"))
    receipt = api.record(failurePattern="no backup")["domains"]["database"]["knownFailurePatterns"]
    assert receipt == told(api) == ["no backup"]
    receipt = api.record(failurePattern="no dry run")["domains"]["database"]["knownFailurePatterns"]
    assert receipt == told(api) == ["no dry run", "no backup"]


@pytest.mark.parametrize("count", [5, 60])
def test_lessons_are_told_oldest_first_and_the_least_recent_are_left_out_first(api, count):
    patterns = [f"failure {n:02}." for n in range(count)]
    api.record_all({"domain": "database", "success": False, "failurePattern": each} for each in patterns)
    receipt = api.record(failurePattern=patterns[0])["domains"]["database"]["knownFailurePatterns"]

    assert receipt == told(api) == [patterns[0], *patterns[1:][-49:]]
    assert re.findall(r"failure \d+\.", api.prompt(brief=False, maxChars=185)) == [patterns[0], patterns[-1]]
