import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_reviewer_works_down_a_long_queue_without_losing_their_place(page, server):
    failures = [{"domain": "deploy", "success": False, "failurePattern": f"step {n} broke"} for n in range(40)]
    server.call("/v1/self-model/outcomes", {"outcomes": failures}, key=server.key())
    page.goto("/settings/agents/1/")
    page.get_by_label("It is told").select_option("approved")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("/settings/")

    page.goto("/approvals/")
    page.get_by_role("checkbox").nth(20).check()
    expect(page.get_by_role("button", name="Approve the ticked")).to_be_in_viewport()
    page.get_by_role("checkbox").nth(20).press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Approved 1 lesson")
    expect(page.get_by_role("checkbox")).to_have_count(39)

    page.get_by_role("link", name="Reword").first.click()
    page.get_by_role("textbox").first.fill("a step broke")
    page.get_by_label("Why").fill("the number does not matter")
    page.get_by_role("button", name="Reword").click()
    page.wait_for_url("/approvals/")
    expect(page.get_by_role("checkbox", name="a step broke")).to_be_visible()

    page.get_by_role("button", name="Tick this page").click()
    page.get_by_role("button", name="Reject the ticked").click()
    expect(page.get_by_role("checkbox")).to_have_count(0)
