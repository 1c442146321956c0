import html
import re

import pytest

from tests.api_cast import outcome
from tests.stepping import all_disagreements


@pytest.fixture
def page(api):
    api.record_all(outcome(failurePattern=f"timeout in job {n}") for n in range(12))
    api.record(failurePattern="disk full")
    return f"{api.domain().get_absolute_url()}lessons/"


def lines(api):
    return [line.removeprefix("  - Known failure: ") for line in api.prompt(brief=True).splitlines()[2:]]


def ticking(api, *texts):
    return "?" + "&".join(f"lesson={api.domain().lessons.get(text=text).pk}" for text in texts)


def test_a_group_has_a_count_and_a_line_and_opens_to_its_texts_and_samples(viewer, api, page):
    response = viewer.get(page)
    (group, members), _ = response.context["kinds"][0]["groups"]
    assert (group.line, group.count, len(members)) == ("timeout in job …", 12, 8)
    assert "All 12 texts" in response.text
    own_page = viewer.get(page, {"group": group.shape, "kind": "failure"})
    assert own_page.context["members"].total == 12
    assert f"<h2>{group.line}</h2>" in own_page.text
    assert f'?group={group.shape}&amp;result=failure#samples">{group.count} samples' in own_page.text
    samples = viewer.get(api.domain().get_absolute_url(), {"group": group.shape, "result": "failure"}).text
    assert "timeout in job 11" in samples
    assert "disk full" not in samples.partition('id="samples"')[2].partition("</section>")[0]


def test_split_lessons_form_a_group_of_their_own_until_they_are_put_back(correct, api, page):
    correct(f"{page}split/{ticking(api, 'timeout in job 3', 'timeout in job 4')}")
    api.record_all(outcome(failurePattern=f"timeout in job {n}") for n in (3, 99))
    assert lines(api) == ["timeout in job … (11 alike)", "timeout in job 3 (3 alike)", "disk full"]
    correct(f"{page}regroup/{ticking(api, 'timeout in job 3', 'timeout in job 4')}")
    assert lines(api) == ["timeout in job … (14 alike)", "disk full"]


def test_a_reworded_lesson_moves_to_the_group_of_its_new_text(correct, api, page):
    correct(f"/lessons/{api.domain().lessons.get(text='timeout in job 0').pk}/reword/", text="ran out of memory")
    assert lines(api) == ["timeout in job … (11 alike)", "disk full", "ran out of memory"]


def group_action(viewer, page, action):
    return html.unescape(re.search(f'href="([^"]+)">{action} the group', viewer.get(page).text)[1])


def more_timeouts(api):
    api.record_all(outcome(failurePattern=f"timeout in job {n}", captured=n > 100) for n in (3, 50, 50, 101))
    return api.record(failurePattern="timeout in job 60")["domains"]["database"]["knownFailurePatterns"]


def test_rewording_a_group_holds_for_its_later_texts(correct, reviewer, api, page):
    correct(group_action(reviewer, page, "Reword"), text="Ask for a longer limit")
    assert more_timeouts(api) == ["Ask for a longer limit", "disk full"]
    assert (lines(api), all_disagreements()) == (["Ask for a longer limit (17×)", "disk full"], [])


def test_retiring_a_group_holds_for_its_later_texts_until_it_is_brought_back(correct, reviewer, api, page):
    correct(f"/lessons/{api.domain().lessons.get(text='timeout in job 3').pk}/retire/")
    correct(group_action(reviewer, page, "Retire"))
    assert (more_timeouts(api), lines(api), all_disagreements()) == (["disk full"], ["disk full"], [])
    api.record("media", failurePattern="timeout in job 1")
    api.record(success=True, strategy="timeout in job 2")
    assert api.prompt().count("timeout") == 2
    correct(f"/lessons/{api.domain().lessons.retired().get().pk}/revive/")
    assert "timeout in job … (17×)" in api.prompt()


def test_a_decision_about_a_group_spares_what_is_pinned_or_split_off(correct, reviewer, api, page):
    correct(f"{page}split/{ticking(api, 'timeout in job 3')}")
    correct(f"/lessons/{api.domain().lessons.get(text='timeout in job 4').pk}/pin/")
    correct(address := group_action(reviewer, page, "Retire"))
    assert sorted(more_timeouts(api)) == ["disk full", "timeout in job 3", "timeout in job 4"]
    assert "This group is gone" in reviewer.post(address, {"why": "again"}).text


def test_the_audits_top_failure_is_a_group(api, page):
    api.record(failurePattern="disk full")
    [item] = api.read("audit")["sections"][0]["items"]
    assert (item["pattern"], item["patternCount"]) == ("timeout in job …", 12)
