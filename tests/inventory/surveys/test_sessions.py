import pytest

from tests.inventory.cast import check, inventory, names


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


def test_a_gap_that_one_session_logs_blocks_the_others_too(api):
    check(api, "git", sessionId="b")
    api.survey(sessionId="a", binaries=["git"])
    assert check(api, "git", sessionId="a")["approaches"][0]["missing"][0]["why"] == "open gap: not listed"
