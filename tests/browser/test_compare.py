import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_choosing_what_to_compare_and_following_a_count(page, server):
    outcomes = [
        {"domain": domain, "task": f"t{n}", "success": prompt == "v2" or n % 2 == 0, "labels": {"prompt": prompt}}
        for domain in ("deploy", "review")
        for prompt in ("v1", "v2")
        for n in range(20)
    ]
    server.call("/v1/self-model/outcomes", {"outcomes": outcomes}, key=server.key())
    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_text("Nothing to compare yet")).to_be_visible()

    page.get_by_label("Compare").select_option("Label: prompt")
    expect(page.locator("#answer")).to_contain_text("better on 20 tasks")
    page.get_by_label("Domain").fill("deploy")
    page.keyboard.press("Enter")
    expect(page.locator("#answer")).to_contain_text("better on 10 tasks")
    page.reload()
    expect(page.locator("#answer b")).to_have_text("v2 is best")

    page.get_by_role("link", name="10 of 20").click()
    expect(page.locator("#samples tbody tr")).to_have_count(20)
