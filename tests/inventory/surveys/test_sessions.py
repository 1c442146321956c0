import pytest

from tests.inventory.cast import HOST, check, inventory, names, report


@pytest.fixture(autouse=True)
def two_sessions(api):
    api.survey(sessionId="a", tools=["Bash"], binaries=["git"])
    api.survey(sessionId="b", tools=["Browser"], binaries=["jq"])


def test_each_session_is_answered_from_its_own_survey(api):
    assert [names(api, "tools", sessionId=each) for each in "ab"] == [["Bash"], ["Browser"]]
    assert [check(api, "git", sessionId=each, logGap=False)["can"] for each in "ab"] == [True, False]


@pytest.mark.parametrize("asker", [{}, {"sessionId": "new"}])
def test_anyone_else_gets_the_hosts_latest(api, asker):
    assert (names(api, **asker), inventory(api, **asker)["sessionId"]) == (["jq"], "b")


def test_a_session_builds_on_its_own_survey(api):
    reply = api.survey(sessionId="a", tools=["Bash", "Edit"])
    assert (reply["added"], reply["removed"]) == (["tool:Edit"], [])
    assert names(api, sessionId="a") == ["git"]


def test_a_new_session_builds_on_the_hosts_latest(api):
    api.survey(sessionId="c", tools=[])
    assert names(api, sessionId="c") == ["jq"]


def test_sessions_that_take_turns_store_nothing_new(api):
    rounds = [[api.survey(sessionId=each)["snapshotId"] for each in "ba"] for _ in range(2)]
    assert rounds[0] == rounds[1]
    assert names(api) == ["git"]


@pytest.mark.parametrize("in_b", [[], [{"name": "git", "available": False, "detail": "no libc"}]])
def test_what_one_session_lacks_does_not_bar_a_session_that_has_it(api, in_b):
    api.survey(sessionId="b", binaries=in_b)
    assert not check(api, "git", sessionId="b")["can"]
    assert check(api, "git", sessionId="a")["can"]
    assert ["binary:git" in api.prompt(host=HOST, sessionId=each) for each in "ab"] == [False, True]
    assert [len(inventory(api, sessionId=each)["gaps"]) for each in "ab"] == [0, 1]


def test_a_command_that_was_not_found_is_barred_until_a_survey_finds_it(api):
    report(api, "git", "command not found", automatic=True)
    assert not check(api, "git", sessionId="a")["can"]
    api.survey(sessionId="a", binaries=["git"])
    assert check(api, "git", sessionId="a")["can"]


@pytest.mark.parametrize("fields", [{"why": "not listed"}, {"why": "it crashes", "automatic": True}])
def test_a_gap_that_is_deliberate_or_says_more_than_absence_bars_every_session(api, fields):
    report(api, "git", **fields)
    api.survey(sessionId="a", binaries=["git"])
    assert not check(api, "git", sessionId="a")["can"]


@pytest.mark.parametrize("workspaces", [["", "", ""], ["one", "two", "one"]])
def test_a_visit_to_another_project_does_not_close_a_deliberate_gap(api, workspaces):
    api.survey(sessionId="c", workspace=workspaces[0], skills=["deploy"])
    report(api, "skill:deploy", "broken")
    api.survey(sessionId="d", workspace=workspaces[1], skills=[])
    api.survey(sessionId="e", workspace=workspaces[2], skills=["deploy"])
    assert not check(api, "skill:deploy", sessionId="e")["can"]


def test_a_workspace_is_one_line_of_surveys_across_its_sessions(api):
    api.survey(sessionId="c", workspace="one", skills=["deploy"], binaries=[])
    report(api, "ffmpeg", "not installed")
    api.survey(sessionId="d", workspace="two", skills=[])
    reply = api.survey(sessionId="e", workspace="one", skills=["deploy"], binaries=["ffmpeg"])
    assert reply["added"] == ["binary:ffmpeg"]
    assert check(api, "ffmpeg", sessionId="e")["can"]
