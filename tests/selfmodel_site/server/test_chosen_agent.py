import pytest

from tests.cast import Api


@pytest.fixture
def scout(api):
    return Api("scout").agent.pk


def chosen(person, page="/"):
    return person.get(page).get("Location", "").partition("?agent=")[2]


@pytest.mark.parametrize("page", ["/", "/audit/", "/alerts/", "/compare/", "/runs/", "/prompt/", "/hosts/", "/gaps/"])
def test_any_of_these_pages_makes_the_choice_and_follows_it(viewer, scout, page):
    assert chosen(viewer, page) == ""
    viewer.get(page, {"agent": scout})
    assert chosen(viewer) == chosen(viewer, page) == str(scout)
    viewer.get("/", {"agent": ""})
    assert chosen(viewer, page) == ""


def test_record_and_import_start_from_the_chosen_agent(reviewer, scout):
    reviewer.get("/", {"agent": scout})
    assert f'<option value="{scout}" selected>' in reviewer.get("/record/", follow=True).text
    assert reviewer.get("/import/", follow=True).context["form"]["agent"].value() == "scout"


def test_an_address_with_filters_of_its_own_is_taken_as_it_is(viewer, scout):
    viewer.get("/", {"agent": scout})
    assert viewer.get("/", {"show": "weak"}).context["agent"] is None
    assert chosen(viewer) == str(scout)


def test_nothing_is_chosen_by_the_way(reviewer, api, scout):
    reviewer.post("/record/", {"agent": scout, "domain": "deploy", "result": "success"}, follow=True)
    reviewer.get("/compare/", {"by": "host", "agent": api.agent.pk})
    reviewer.get("/prompt/", {"agent": scout}, headers={"HX-Request": "true", "HX-Current-URL": "/settings/"})
    assert chosen(reviewer) == ""


def test_the_first_agent_can_replace_another(viewer, api, scout):
    for agent in (scout, api.agent.pk):
        viewer.get("/prompt/", {"agent": agent})
    assert chosen(viewer) == str(api.agent.pk)


def test_an_agent_that_is_gone_is_not_followed(viewer, scout):
    viewer.get("/", {"agent": scout})
    viewer.cookies["selfmodel_session_agent"] = str(scout + 1)
    assert viewer.get("/").status_code == 200


def test_a_connect_page_left_open_does_not_choose_again_when_a_report_arrives(viewer, api, scout):
    poll = viewer.get("/connect/", {"agent": api.agent.pk}).context["arrivals"]["next_look"]
    viewer.get("/", {"agent": scout})
    api.record("deploy", True)
    headers = {"HX-Request": "true", "HX-Target": "arrivals", "HX-Current-URL": "/connect/"}
    assert viewer.get(poll, headers=headers).status_code == 200
    assert chosen(viewer) == str(scout)


@pytest.mark.parametrize("page", ["/", "/alerts/"])
def test_a_link_to_an_agent_that_is_gone_says_so_once(viewer, api, page):
    api.record("deploy", True)
    text = viewer.get(page, {"agent": api.agent.pk + 1}).text
    assert text.count("There is no such agent, so all are shown.") == 1
    assert "valid choice" not in text
