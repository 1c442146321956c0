import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

LONG = "runner-" + "0123456789" * 6
OFF_SCREEN = """[...document.querySelectorAll("main :is(a, button, td, th)")]
    .filter((each) => each.getBoundingClientRect().right > innerWidth).map((each) => each.outerHTML)"""


def survey(server, key, host, **versions):
    body = {"host": host, "binaries": [{"name": name, "version": version} for name, version in versions.items()]}
    assert server.call("/v1/inventory/snapshots", body, key=key).status == 200


def test_a_name_leads_to_the_hosts_that_lack_it(page, server):
    key = server.key()
    for n in range(12):
        survey(server, key, f"build-{n:02}", cargo="1", **({"go": "1"} if n % 5 else {}))
    page.goto("/hosts/")
    page.get_by_label("Who lacks").fill("go")
    expect(page.locator("#capabilities tbody tr")).to_have_count(1)
    page.locator("#capabilities").get_by_role("link", name="3", exact=True).click()
    expect(page.locator("#lacking a")).to_have_text([f"build-{n:02} (atlas)" for n in (0, 5, 10)])
    page.get_by_label("Host", exact=True).fill("-1")
    expect(page.locator("#lacking a")).to_have_text(["build-10 (atlas)"])
    page.locator("#lacking a").click()
    expect(page.locator("#lacks a")).to_have_text(["go"])


def test_suggested_hosts_follow_the_agent_and_a_new_one_is_asked_about(page, server):
    survey(server, server.key("atlas"), "laptop")
    survey(server, server.key("scout"), "gpu-01")
    page.goto("/gaps/log/")
    suggestion = page.locator("#host-names option")
    page.get_by_label("What failed").fill("print")
    page.get_by_label("Why").fill("no printer")
    expect(suggestion).to_have_attribute("value", "laptop")
    page.get_by_label("Agent").select_option(label="scout")
    expect(suggestion).to_have_attribute("value", "gpu-01")
    page.get_by_label("Host", exact=True).fill("laptop")
    page.get_by_role("button", name="Log the gap").click()
    expect(page.locator(".field-host")).to_contain_text("That name is a host of atlas")
    page.get_by_label("Add it as a new host").check()
    page.get_by_role("button", name="Log the gap").click()
    expect(page.locator(".crumb")).to_contain_text("laptop (scout)")


def test_on_a_phone_nothing_is_off_screen(page, server):
    key = server.key()
    for n in range(9):
        survey(server, key, f"{LONG}-{n % 8}", git=f"{LONG}{n}", **{f"{LONG}{n % 2}": "1"})
        gap = {"host": f"{LONG}-{n % 8}", "what": LONG, "why": LONG}
        assert server.call("/v1/inventory/gaps", gap, key=key).status == 200
    page.set_viewport_size({"width": 360, "height": 800})
    for address in ("hosts/", "hosts/capability/?name=git", "hosts/1/", "hosts/1/difference/", "gaps/", "gaps/1/"):
        page.goto(f"/{address}")
        expect(page.locator("main")).to_contain_text(LONG)
        assert page.evaluate(OFF_SCREEN) == [], address
