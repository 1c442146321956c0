import re

import pytest
from playwright.sync_api import expect

from tests.browser.test_every_page import faults_of
from tests.cast import at
from tests.live import wait_until

pytestmark = pytest.mark.slow

POINTS = ".chart .scatterlayer .point"
ROWS = "#samples tbody tr"


@pytest.fixture
def bad_day(page, server):
    """2,000 samples in four weeks. One host fails 26 times in a row, in the second."""
    key, fails = server.key(), range(701, 753, 2)
    for start in (0, 1000):
        outcomes = [
            {"domain": "database", "success": n not in fails, "host": "ab"[n % 2], "occurredAt": at(20 * n)}
            for n in range(start, start + 1000)
        ]
        assert server.call("/v1/self-model/outcomes", {"outcomes": outcomes}, key=key).status == 200


def drawn(page, name):
    """The values of one series, once the chart has it."""
    page.wait_for_selector(f".chart .legendtext:text-is('{name}')")
    return page.locator(".chart").evaluate("(chart, name) => chart.data.find((each) => each.name === name).y", name)


def test_a_filter_and_a_zoom_each_change_both_the_chart_and_the_list(page, bad_day):
    page.goto("/domains/1/?range=all")
    assert sum(drawn(page, "Failures")) == 26
    page.locator(".chart").scroll_into_view_if_needed()
    box = page.locator(".chart .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.45 * box["width"], box["y"] + 100, steps=5)
    page.mouse.up()
    expect(page.locator("#matches")).to_contain_text(re.compile(r"3\d\d samples"))
    assert len(drawn(page, "Failure")) == 26

    page.get_by_label("Result").select_option("Failures")
    page.get_by_label("Host", exact=True).fill("b")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("#matches")).to_contain_text("26 samples")
    expect(page.locator(POINTS)).to_have_count(26)
    page.reload()
    expect(page.locator(POINTS)).to_have_count(26)
    assert faults_of(page) == []
    page.get_by_role("link", name="Zoom out").click()
    expect(page).not_to_have_url(re.compile("start="))
    expect(page.get_by_label("Host", exact=True)).to_have_value("b")


@pytest.mark.parametrize("axis", ["sample", "date"])
def test_a_stretch_leads_to_its_samples_and_a_point_to_its_row_and_back(page, bad_day, axis):
    page.goto(f"/domains/1/?range=all&axis={axis}")
    page.locator(".chart .barlayer .point").nth(51).click(force=True)
    expect(page.locator(ROWS)).to_have_count(14)
    expect(page.locator(POINTS)).to_have_count(14)

    page.locator(POINTS).last.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("Sample 728, 11 May 2026, 02:20 (UTC)")
    page.locator(POINTS).last.click(force=True)
    expect(page.locator("#picked dd").first).to_contain_text("728,")
    expect(page.locator("#picked")).to_be_focused()

    page.locator(ROWS).last.get_by_title("Show on the chart").press("Enter")
    assert len(drawn(page, "Sample 715")) == 1
    expect(page.locator(".chart")).to_be_in_viewport()
    expect(page.locator("#picked").get_by_title("Show on the chart")).to_be_focused()


def test_on_a_phone_a_swipe_scrolls_a_tap_picks_and_the_score_shows(browser, page, server, bad_day):
    phone = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
    with browser.new_context(base_url=server.url, storage_state=page.context.storage_state(), **phone) as context:
        page = context.new_page()
        page.goto("/domains/1/?result=failure")
        page.wait_for_selector(POINTS)
        page.locator(".chart").evaluate("(chart) => chart.scrollIntoView({block: 'center'})")
        before, touch = page.evaluate("scrollY"), context.new_cdp_session(page)
        for step, kind in enumerate(["touchStart", *["touchMove"] * 10]):
            finger = {"x": 200 + 3 * step, "y": 400 - 10 * step}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
        wait_until(lambda: page.evaluate("scrollY") > before + 50, seconds=10)
        touch.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
        assert "start=" not in page.url

        page.locator(POINTS).nth(10).tap(force=True)
        for part in ("[title='Show on the chart']", "dl", "a:text-is('Void')"):
            expect(page.locator(f"#picked {part}")).to_be_in_viewport(ratio=1)


def test_a_voided_set_is_undone_from_the_log(page, bad_day):
    page.goto("/domains/1/?result=failure")
    for link, why in (("Void these…", "the rig was down"), ("Undo…", "it was not")):
        page.get_by_role("link", name=link).click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("26 samples")
        page.get_by_label("Why").fill(why)
        page.keyboard.press("Enter")
        expect(page.locator("#log")).to_contain_text(why)
    expect(page.locator("#score")).to_contain_text("2,000 samples")
    expect(page.get_by_role("link", name="Undo…")).to_have_count(0)


def test_an_owner_is_named_beside_the_finding(page, bad_day):
    page.goto("/domains/1/")
    page.get_by_text("Name an owner").click()
    page.get_by_label("Owner", exact=True).fill("data team")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#owner .owner")).to_have_text("data team")
    expect(page.locator("#owner")).to_be_in_viewport()


def test_a_half_typed_note_stays_in_sight_when_an_outcome_is_recorded(page, server):
    server.call("/v1/self-model/outcome", {"domain": "database", "success": True}, key=server.key())
    page.goto("/domains/1/?record=1")
    page.get_by_text("Name an owner").click()
    page.get_by_label("Add a note").fill("half a thought")
    page.get_by_label("Success", exact=True).check()
    page.get_by_role("button", name="Record").click()
    expect(page.get_by_role("status")).to_contain_text("Recorded")
    expect(page.get_by_label("Add a note")).to_be_visible()
    expect(page.get_by_label("Add a note")).to_have_value("half a thought")


def test_the_axis_names_the_year_of_samples_from_long_ago(page, server):
    old = {"domain": "database", "success": True, "occurredAt": "2024-03-05T10:00:00Z"}
    server.call("/v1/self-model/outcome", old, key=server.key())
    page.goto("/domains/1/")
    expect(page.locator(".chart .xtick")).to_have_text("5 Mar 2024, 10:00")
