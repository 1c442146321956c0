from tests.inventory.cast import check, inventory, report


def reasons(api, **asker):
    read, checked = inventory(api, **asker), check(api, "git", logGap=False, **asker)
    assert read["staleReasons"] == checked["staleReasons"]
    assert read["stale"] == checked["stale"] == bool(read["staleReasons"])
    return read["staleReasons"]


def test_a_session_that_has_not_surveyed_is_stale_until_it_does(api):
    api.survey(sessionId="a")
    assert (reasons(api), reasons(api, sessionId="a"), reasons(api, sessionId="b")) == ([], [], ["session"])
    api.survey(sessionId="b")
    assert reasons(api, sessionId="b") == []


def test_a_gap_makes_it_stale_until_the_next_survey_even_one_that_changes_nothing(api):
    api.survey()
    report(api)
    assert reasons(api) == ["gap"]
    api.survey()
    assert reasons(api) == []


def test_a_gap_from_before_the_survey_leaves_it_fresh(api, clock):
    api.survey()
    report(api, occurredAt=clock.ago(hours=1))
    assert reasons(api) == []


def test_a_survey_lasts_twenty_four_hours(api, clock):
    api.survey()
    clock.advance(hours=23, minutes=59)
    assert reasons(api) == []
    clock.advance(minutes=1)
    assert reasons(api) == ["age"]


def test_one_sessions_survey_does_not_freshen_anothers(api, clock):
    api.survey(sessionId="a")
    report(api)
    clock.advance(days=2)
    assert reasons(api, sessionId="b") == ["session", "gap", "age"]
    api.survey(sessionId="b")
    assert (reasons(api, sessionId="a"), reasons(api, sessionId="b")) == (["gap", "age"], [])


def test_a_host_that_was_never_surveyed_is_stale(api):
    api.record(host="build-01")
    assert (reasons(api), inventory(api)["lastUpdated"]) == (["age"], None)
    assert "stale" not in api.prompt(host="build-01")
