import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_reviewer_keeps_retires_and_rewords_whole_groups(page, server):
    key = server.key()
    mistakes = [{"rule": "errcheck", "text": "Error is not checked", "calls": 2}, {"text": "TestTotal failed"}]
    outcome = {"domain": "checks", "success": True, "mistakes": mistakes, "labels": {"project": "shop"}}
    server.call("/v1/self-model/outcomes", {"outcomes": [outcome | {"sessionId": n} for n in "abc"]}, key=key)

    def told():
        return server.call("/v1/context.md?project=shop", key=key).text

    def settle():
        """A select does nothing until htmx has taken in the new content, a moment after it shows."""
        page.wait_for_load_state()
        expect(page.locator(".htmx-request, .htmx-swapping, .htmx-settling, .htmx-added")).to_have_count(0)

    page.get_by_role("link", name="Mistakes", exact=True).click()
    settle()
    page.get_by_label("Project").select_option("shop")
    page.wait_for_url("**project=shop**")
    settle()
    red_test, rule = (page.get_by_role("row").filter(has_text=text) for text in ("TestTotal", "errcheck"))
    red_test.get_by_role("button", name="Keep").click()
    expect(red_test).to_contain_text("A reviewer keeps it")
    expect(page.get_by_label("Project")).to_have_value("shop")
    assert "TestTotal failed" in told()

    settle()
    rule.get_by_role("button", name="Retire").click()
    expect(rule).to_have_count(0)
    assert "errcheck" not in told()
    settle()
    page.get_by_label("Show").select_option("retired")
    rule.get_by_role("button", name="Bring back").click()
    settle()
    page.get_by_role("link", name="Clear the filters").click()

    rule.get_by_role("link", name="Reword").click()
    expect(page.get_by_label("Wording")).to_be_focused()
    page.get_by_label("Wording").fill("errcheck: handle the error of Close too")
    page.get_by_role("button", name="Reword").click()
    expect(page.get_by_role("status")).to_contain_text("Reworded")
    assert "handle the error of Close too (3 sessions)" in told()

    page.locator("#examples").get_by_role("link").first.click()
    expect(page.locator("#picked")).to_contain_text("2 tool calls")
