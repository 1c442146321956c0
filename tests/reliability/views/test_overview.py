import re

import pytest
from django.urls import reverse

from tests import full_site as site
from tests.cast import Api, at, catch_up
from tests.reliability.audit.test_review import history


def listed(person, **query):
    return [domain.name for domain in person.get("/", query).context["domains"]]


@pytest.mark.parametrize("role", ["viewer", "admin"])
@pytest.mark.parametrize("with_agent", [False, True])
def test_every_page_of_an_empty_site_opens(request, role, with_agent):
    person = request.getfixturevalue(role)
    if with_agent:
        Api("atlas")
    routes = [route for route, arguments in site.routes().items() if not arguments and "sign-on" not in route]
    assert {person.get(reverse(route), follow=True).status_code for route in routes} == {200, 403, 405}


def test_while_empty_it_offers_an_admin_a_key_and_others_the_curl_line(admin, viewer):
    assert "Get a key" in admin.get("/").text
    assert "curl http://testserver/v1/self-model/outcome" in viewer.get("/").text


def test_domains_are_listed_weakest_first_and_can_be_searched_and_sorted(viewer, api):
    api.record("Écrire", True, occurredAt=at(3))
    api.record("deploy", False, occurredAt=at(1))
    api.record("build", False, occurredAt=at(1))
    api.record("build", True, occurredAt=at(2))
    assert listed(viewer) == ["deploy", "build", "Écrire"]
    assert listed(viewer, show="weak") == ["deploy", "build"]
    assert listed(viewer, q="éCR") == ["Écrire"]
    assert listed(viewer, sort="recent") == ["Écrire", "build", "deploy"]
    assert listed(viewer, sort="name") == ["build", "deploy", "Écrire"]
    assert listed(viewer, agent=Api("scout").agent.pk) == []


def test_long_silent_domains_step_aside_unless_there_is_nothing_else(viewer, api):
    history(api, "old", 31, "000")
    page = viewer.get("/")
    assert (listed(viewer), page.context["weak_count"]) == (["old"], 1)
    assert "these are older results" in page.text

    history(Api("scout"), "live", 29, "1")
    page = viewer.get("/")
    assert (listed(viewer), page.context["weak_count"], page.context["set_aside"]) == (["live"], 0, 1)
    assert listed(viewer, show="weak") == []
    assert listed(viewer, show="silent") == listed(viewer, q="ol") == listed(viewer, agent=api.agent.pk) == ["old"]


def test_the_change_is_over_the_chosen_period(viewer, api):
    for days_ago, results in [(20, "1"), (3, "0"), (0.5, "0")]:  # 86%, 65% and 52%.
        history(api, "fell", days_ago, results)
    history(api, "born weak", 0.5, "000")

    def change(**query):
        return re.findall(r'aria-label="(Up|Down)">.</span> (\d+)', viewer.get("/", query).text)

    assert (change(), change(days=1), change(days=30)) == ([("Down", "34")], [("Down", "13")], [])
    assert (listed(viewer), listed(viewer, sort="fall")) == (["born weak", "fell"], ["fell", "born weak"])


def test_alerts_lead_with_their_owner_and_a_snoozed_one_needs_nobody_today(reviewer, correct, api):
    history(api, "database", 0.5, "0" * 20)
    history(Api("scout"), "search", 0.5, "0" * 20)
    catch_up()
    correct(f"{api.domain().get_absolute_url()}follow-up/", owner="data team")
    page = reviewer.get("/").text
    assert "2 alerts need a look." in page
    assert "Owner: </span>data team" in page
    reviewer.post(reverse("snooze-alert", args=[api.domain().alerts.get().pk]), {"days": 1})
    page = reviewer.get("/")
    assert [alert.domain.name for alert in page.context["alerts"]] == ["search"]
    assert "1 alert needs a look." in page.text
    assert [alert.domain.name for alert in reviewer.get("/alerts/", {"agent": api.agent.pk}).context["open"]] == [
        "database"
    ]


def test_it_shows_stale_hosts_and_open_gaps(viewer, api):
    api.survey("fresh")
    api.survey("doubted")
    api.send("inventory/gaps", host="doubted", what="convert video", why="no codec")
    context = viewer.get("/").context
    assert [row.host.name for row in context["stale"]] == ["doubted"]
    assert [group.latest.what for group in context["gaps"]] == ["convert video"]


@pytest.mark.parametrize("value", ["", "\0", "-1", "9" * 30, "²", "0001-01-01", "9999-12-31T23:59", "é%_\\("])
@pytest.mark.slow
def test_no_value_in_an_address_breaks_a_page(admin, value):
    names = """q agent show sort page result host model since until state lesson sample first last before after range
        from to kind rows columns domain max_chars next days map owner new silent start end point voiding group focus"""
    addresses = site.fill()
    del addresses["plotly"]
    for route, address in addresses.items():
        response = admin.get(address.partition("?")[0], dict.fromkeys(names.split(), value))
        assert response.status_code < 500, route
    for name in names.split():
        assert admin.get(addresses["domain"], {name: value}).status_code in {200, 400}, name


def test_an_id_too_large_for_the_database_is_not_found(admin):
    for page in ("domains/{}/", "hosts/{}/", "gaps/{}/", "audit/{}/", "settings/people/{}/"):
        assert admin.get("/" + page.format("9" * 30)).status_code == 404
