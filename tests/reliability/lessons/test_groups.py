import pytest

from tests.api_cast import outcome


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


def test_the_audits_top_failure_is_a_group(api, page):
    api.record(failurePattern="disk full")
    [item] = api.read("audit")["sections"][0]["items"]
    assert (item["pattern"], item["patternCount"]) == ("timeout in job …", 12)
