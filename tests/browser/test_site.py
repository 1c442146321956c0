"""What all pages share: the frame, signing in, zones, and forms that are sent twice."""

import subprocess
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.cast import PASSWORD
from tests.live import Server, wait_until

pytestmark = pytest.mark.slow

PHONE = {"width": 360, "height": 740}


def test_a_new_keys_page_fills_the_key_in_and_shows_the_first_report_arriving(page, server):
    page.goto("/connect/")
    page.get_by_role("link", name="Make a key").click()
    page.get_by_label("Agent").fill("atlas")
    page.keyboard.press("Enter")
    key = page.locator("#key").inner_text()
    page.get_by_label("curl").focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".ways > div:visible")).to_contain_text(f"SELFMODEL_KEY={key}")
    expect(page.locator(".ways > div:visible")).to_contain_text("selfmodel install claude-code")

    expect(page.locator("#arrivals")).to_contain_text("Waiting")
    server.call("/v1/self-model/outcome", {"domain": "database", "success": False}, key=key)
    expect(page.locator("#arrivals")).to_contain_text("A failure in database", timeout=15_000)
    expect(page.locator("#arrivals")).to_contain_text("Connected")

    page.reload()
    expect(page.get_by_text("sent twice, and made one key")).to_be_visible()
    page.goto("/settings/")
    expect(page.get_by_role("link", name="Revoke")).to_have_count(1)


def test_a_second_click_while_the_first_is_on_its_way_adds_one_person(page):
    page.goto("/settings/people/new/")
    page.get_by_label("Username").fill("robin")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    # The first click reaches the server, and the browser never sees its answer.
    page.evaluate("""async () => {
      const form = document.querySelector("main form");
      await fetch(form.action, {method: "POST", body: new FormData(form), redirect: "manual"});
    }""")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".toast")).to_contain_text(["Added robin.", "counted once"])


def test_the_navigation_and_revoke_fit_a_phone(page, server):
    server.key("an-agent-with-a-rather-long-name")
    page.set_viewport_size(PHONE)
    page.locator(".top summary").click()
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="Settings")).to_be_hidden()
    page.locator(".top summary").click()
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_role("link", name="Revoke")).to_be_in_viewport(ratio=1)

    page.get_by_role("link", name="Connect").click()
    page.wait_for_url("/connect/*")
    for row in ("Main", "Section"):
        boxes = [link.bounding_box() for link in page.get_by_role("navigation", name=row).get_by_role("link").all()]
        assert len({box["y"] for box in boxes}) == 1
        assert boxes[-1]["x"] + boxes[-1]["width"] <= PHONE["width"]


def test_a_signed_in_reader_who_travels_gets_the_new_zone(browser, page, server):
    state = page.context.storage_state()
    with browser.new_context(base_url=server.url, storage_state=state, timezone_id="Asia/Tokyo") as context:
        abroad = context.new_page()
        abroad.goto("/", wait_until="commit")
        expect(abroad.locator("footer")).to_contain_text("Times are in Asia/Tokyo")


def test_a_date_with_no_time_is_taken_and_kept_and_the_calendar_keeps_a_time(page, server):
    outcomes = [{"domain": "a", "success": True, "occurredAt": f"2026-05-0{day}T12:00:00Z"} for day in (1, 2, 3)]
    server.call("/v1/self-model/outcomes", {"outcomes": outcomes}, key=server.key())
    page.goto("/domains/1/?until=2026-05-02")
    expect(page.locator(".samples tbody tr")).to_have_count(2)
    since = page.get_by_label("From", exact=True)
    since.fill("2026-05-02")
    since.press("Enter")
    expect(page.locator(".samples tbody tr")).to_have_count(1)
    expect(page.get_by_label("To", exact=True)).to_have_value("2026-05-02")

    page.goto("/record/")
    page.get_by_text("Host, model, time and more").click()
    page.get_by_label("When").fill("2026-05-02 09:30")
    page.locator("[data-calendar]").fill("2026-04-01")
    expect(page.get_by_label("When")).to_have_value("2026-04-01 09:30")


def test_signing_in_works_behind_a_proxy_that_forbids_referrers(page):
    def as_the_proxy(route):
        answer = route.fetch()
        route.fulfill(response=answer, headers=answer.headers | {"referrer-policy": "no-referrer"})

    page.context.clear_cookies(name="selfmodel_session")
    page.route("**/accounts/login/", as_the_proxy, times=1)
    page.goto("/accounts/login/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation", name="Main")).to_be_visible()


def test_the_link_that_the_demo_prints_signs_straight_in(browser, tmp_path):
    with closing(Server(tmp_path)) as demo, demo.log.open("w") as log, browser.new_context() as context:
        command = [*demo.command, "demo", "--port", str(demo.port), "--workers", "1"]
        env = demo.env | {"TMPDIR": str(tmp_path)}
        demo.process = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)
        wait_until(demo.is_up, 120)
        page = context.new_page()
        page.goto(demo.setup_link)
        expect(page.locator(".top")).to_contain_text("This is a demo")
        expect(page.locator("main")).to_contain_text("video-encoding")
