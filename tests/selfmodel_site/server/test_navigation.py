import pytest

from tests import full_site as site


def lit(page):
    return [link.label for links in page.context["navigation"].values() for link in links if link.is_current]


@pytest.mark.parametrize(
    ("route", "labels"),
    [
        ("overview", ["Overview", "Overview"]),
        ("curate", ["Overview", "Overview"]),
        ("alerts", ["Overview", "Alerts"]),
        ("run", ["Compare", "Runs"]),
        ("gap", ["Hosts", "Gaps"]),
        ("import", ["Connect", "Imports and telemetry"]),
        ("new-channel", ["Channels"]),
    ],
)
def test_a_page_lights_up_its_section_and_tab(admin, route, labels):
    assert lit(admin.get(site.fill()[route])) == labels


def test_every_page_belongs_to_a_tab(admin):
    pages = {route: admin.get(address) for route, address in site.fill().items()}
    framed = {route: page for route, page in pages.items() if not page.streaming and b'"Main"' in page.content}
    assert {route for route, page in framed.items() if not lit(page)} == {"password"}


def test_a_person_is_offered_only_what_their_role_allows(viewer, reviewer, admin):
    pages = [person.get("/connect/").text for person in (viewer, reviewer, admin)]
    assert ['href="/record/"' in page for page in pages] == [False, True, True]
    assert ['href="/settings/"' in page for page in pages] == [False, False, True]
