import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

NOT_PAGES = {"export-agent", "export-domain", "capabilities-file", "review-file", "chart", "plotly"}
NOT_OPENED = {"setup", "logout", "archive-host", "test-channel", "channel-digest", "snooze-alert", "stop-trial"}
NOT_OPENED |= {"start_project_trial"}
NOT_OPENED |= {"sign-on", "sign-on-callback"}  # test_sign_on.py checks these.
FILL = "import json; from tests import full_site as site; print(json.dumps(site.fill(site.MARKUP)))"


def fill(server):
    addresses = json.loads(server.manage("shell", "--no-imports", "-c", FILL).stdout)
    return {route: address for route, address in addresses.items() if route not in NOT_PAGES | NOT_OPENED}


def faults_of(page):
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in {"serious", "critical"}]
    faults = [(page.url, each["id"], each["nodes"][0]["html"]) for each in serious]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        faults.append((page.url, "wider than the window"))
    return faults


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_no_page_has_a_serious_fault_or_runs_stored_markup(page, server, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    faults = faults_of(page)
    for route, address in fill(server).items():
        page.goto(address)
        if route == "domain":
            page.wait_for_selector(".chart .point")
        faults += faults_of(page)
    assert faults == []


def test_stored_markup_is_text_in_the_chart(page, server):
    page.goto(fill(server)["domain"])
    page.locator(".chart .scatterlayer .point").first.hover(force=True)
    for label in (".hovertext", ".annotation >> nth=-1"):
        expect(page.locator(label)).to_contain_text("<img src=x")
    expect(page.locator(".chart a, .chart img")).to_have_count(0)
