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

    page.get_by_label("What").select_option("Label: prompt")
    expect(page.locator("#answer")).to_contain_text("better on 20 tasks")
    page.get_by_label("Domain").fill("deploy")
    page.keyboard.press("Enter")
    expect(page.locator("#answer")).to_contain_text("better on 10 tasks")
    page.reload()
    expect(page.locator("#answer b")).to_have_text("v2 is best")

    page.get_by_role("link", name="10 of 20").click()
    expect(page.locator("#samples tbody tr")).to_have_count(20)


def test_amending_a_verdict_and_deciding_between_two_models_on_cost(page, server):
    prices = {"large": 0.40, "medium": 0.20, "small": 0.05}
    outcomes = [
        {"domain": "refunds", "id": f"{model}/{n}", "task": f"t{n}", "success": True, "model": model, "cost": cost}
        for n in range(20)
        for model, cost in prices.items()
    ]
    server.call("/v1/self-model/outcomes", {"outcomes": outcomes}, key=server.key())
    page.goto("/domains/1/")
    page.locator("#samples tbody tr").first.get_by_role("link", name="Amend").click()
    page.get_by_label("What went wrong").fill("the ticket was reopened")
    page.get_by_label("Why").fill("the customer wrote back")
    page.get_by_role("button", name="Amend").click()
    expect(page.locator("#diagnosis")).to_contain_text("59 of the last 60 succeeded")
    expect(page.locator("#lessons")).to_contain_text("the ticket was reopened")

    page.get_by_role("link", name="Compare", exact=True).click()
    for model in ("large", "small"):
        page.get_by_role("checkbox", name=model).check()
    page.get_by_role("button", name="Compare the ticked").click()
    expect(page.locator("#rivals tbody tr")).to_have_count(2)
    expect(page.locator("#answer b")).to_have_text("small costs least, and none clearly succeeds most")
    expect(page.locator("#answer")).to_contain_text("$0.40 against $0.053")
    expect(page.locator("#cost-plot svg")).to_be_visible()
