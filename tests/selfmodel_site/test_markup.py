import csv
import io

import pytest

from tests import full_site as site

PAGES_WITHOUT_STORED_TEXT = {"login", "logout", "setup", "password", "new-person", "archive-host", "plotly"}
PAGES_WITHOUT_STORED_TEXT |= {"test-channel", "channel-digest", "new-team-key", "snooze-alert", "stop-trial"}
PAGES_WITHOUT_STORED_TEXT |= {"erase-text", "start_project_trial"}
PAGES_WITHOUT_STORED_TEXT |= {"sign-on", "sign-on-callback"}


@pytest.fixture
def addresses(db):
    return site.fill(site.MARKUP)


def test_stored_markup_is_text_on_every_page(admin, addresses):
    for route, address in addresses.items():
        response = admin.get(address)
        if route not in PAGES_WITHOUT_STORED_TEXT and response["Content-Type"].startswith("text/html"):
            assert "&lt;img src=x" in response.text, route
            assert "<img src=x" not in response.text, route
            assert "<a href=//x" not in response.text, route


def test_a_message_shows_markup_as_text(admin, addresses):
    for route in ("domain", "follow-up", "revoke-key"):
        page = admin.post(addresses[route], {"result": "failure", "owner": "x"}, follow=True).text
        assert 'class="toast"' in page
        assert "<img src=x" not in page


def test_no_exported_cell_is_a_formula(admin, addresses):
    response = admin.get(addresses["export-domain"])
    cells = [cell for row in csv.reader(io.StringIO(response.getvalue().decode())) for cell in row]
    assert any(cell.startswith("'=<img") for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)
    assert response["Content-Disposition"].endswith('domain-samples.csv"')
    assert not set(response["Content-Disposition"]) & set("<>\n/")


@pytest.mark.parametrize(
    ("route", "headings"),
    [("capabilities-file", 6), ("review-file", 10)],
)
def test_stored_text_opens_no_heading_in_a_download(admin, addresses, route, headings):
    lines = admin.get(addresses[route]).text.splitlines()
    assert sum(line.lstrip("-> ").startswith("#") for line in lines) == headings


def test_a_reviews_record_holds_no_link_tag_or_extra_cell(admin, addresses):
    text = admin.get(addresses["review-file"]).text
    assert r"\<img" in text
    bare = text.replace(r"\<", "").replace(r"\[", "").replace(r"\|", "")
    assert not set(bare) & set("<[")
    assert {line.count("|") for line in bare.splitlines()} == {0, 10}


def test_every_page_allows_only_our_own_scripts(admin, addresses):
    for address in [*addresses.values(), "/v1/docs", "/no-such-page/"]:
        assert "script-src 'self'" in admin.get(address)["Content-Security-Policy"].split("; "), address
