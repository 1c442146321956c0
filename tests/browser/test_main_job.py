import json
import shlex

import pytest
from playwright.sync_api import expect

CHART_POINTS = ".chart .scatterlayer .point"


@pytest.fixture
def on_a_domain(page, server):
    server.call("/v1/self-model/outcome", {"domain": "database", "success": False}, key=server.key())
    page.goto("/domains/1/?record=1")
    expect(page.locator(CHART_POINTS)).to_have_count(1)


def test_from_the_first_run_link_to_the_drawn_chart(page, server):
    page.get_by_role("button", name="Get a key").click()
    key = page.locator("#key").inner_text()
    page.get_by_label("curl").check()
    page.get_by_role("button", name="Copy").nth(1).click()
    _, url, _, header, _, body = shlex.split(page.evaluate("navigator.clipboard.readText()").replace("\\\n", ""))
    assert header == f"Authorization: Bearer {key}"
    assert server.call(url.removeprefix(server.url), json.loads(body), key=key).status == 200

    page.get_by_role("link", name="Go to the overview").click()
    page.get_by_role("link", name="database", exact=True).click()
    expect(page.locator("#score")).to_contain_text("53%")
    expect(page.locator(CHART_POINTS)).to_have_count(2)  # The sample, and the mark of its lesson.

    page.evaluate("window.sameDocument = true")
    page.get_by_role("link", name="Record an outcome").click()
    page.get_by_label("Success", exact=True).check()
    expect(page.get_by_label("What went wrong")).to_be_hidden()
    page.get_by_label("What worked").fill("rehearse on a copy")
    page.get_by_role("button", name="Record").dblclick()
    expect(page.locator("#score")).to_contain_text("65%")
    expect(page.locator("#known-strategies-list")).to_contain_text("rehearse on a copy")
    expect(page.locator(".samples tbody tr")).to_have_count(2)
    expect(page.locator(CHART_POINTS)).to_have_count(4)
    assert page.evaluate("window.sameDocument")

    page.get_by_role("button", name="Dismiss").click()  # The message lies over the newest point.
    page.locator(CHART_POINTS).first.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("rehearse on a copy")
    page.get_by_role("link", name="By date").click()
    expect(page.locator(".xtitle")).to_have_text("Date (UTC)")

    prompt = server.call("/v1/context.md", key=key).text
    assert "database (65% reliable, 2 samples)" in prompt
    assert "What has worked: rehearse on a copy" in prompt


@pytest.mark.slow
def test_a_refused_form_keeps_what_was_typed(page, on_a_domain):
    page.get_by_label("Failure", exact=True).check()
    page.get_by_label("What went wrong").fill("x" * 2001)
    page.get_by_role("button", name="Record").click()
    expect(page.locator("#record")).to_contain_text("at most 2000 characters")
    expect(page.get_by_label("What went wrong")).to_have_value("x" * 2001)


@pytest.mark.slow
def test_a_failed_request_shows_a_message_and_can_be_sent_again(page, server, on_a_domain, complaints):
    server.kill()
    page.get_by_label("Success", exact=True).check()
    page.get_by_role("button", name="Record").click()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached")
    server.start()
    complaints.clear()
    page.get_by_role("button", name="Record").click()
    expect(page.locator("#score")).to_contain_text("65%")


@pytest.mark.slow
def test_a_search_filters_as_one_types_and_lives_in_the_url(page, on_a_domain):
    page.goto("/")
    page.get_by_label("Search").press_sequentially("zz")
    expect(page.get_by_text("No domain matches")).to_be_visible()
    expect(page.get_by_label("Search")).to_be_focused()
    page.reload()
    expect(page.get_by_label("Search")).to_have_value("zz")


@pytest.mark.slow
def test_the_api_docs_need_no_other_site(page):
    page.goto("/v1/docs")
    expect(page.get_by_text("/self-model/outcomes")).to_be_visible()
