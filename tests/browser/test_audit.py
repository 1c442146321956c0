import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@pytest.fixture
def fail(server):
    keys = {agent: server.key(agent) for agent in ("atlas", "scout")}

    def send(agent, *domains):
        outcomes = [{"domain": domain, "success": False} for domain in domains]
        assert server.call("/v1/self-model/outcomes", {"outcomes": outcomes}, key=keys[agent]).status == 200

    return send


def test_the_chosen_agent_follows_the_reader_until_it_is_cleared(page, fail):
    fail("atlas", "deploy")
    fail("scout", "search")
    page.goto("/")
    page.get_by_label("Sort").select_option("Name")
    page.wait_for_url("**sort=name**")
    page.get_by_label("Agent", exact=True).select_option("scout")
    expect(page.locator("#results")).not_to_contain_text("deploy")
    expect(page.get_by_label("Sort")).to_have_value("name")
    page.get_by_role("link", name="Import a file").click()
    expect(page.get_by_label("Agent", exact=True)).to_have_value("scout")
    for address in ("/record/", "/audit/", "/alerts/", "/"):
        page.goto(address)
        expect(page.get_by_label("Agent", exact=True)).to_have_value("2")
    page.get_by_role("link", name="Show all agents").click()
    page.get_by_role("link", name="Audit", exact=True).click()
    expect(page.locator("#new li")).to_have_count(2)


def test_nothing_typed_is_lost_and_the_record_is_what_was_on_the_screen(page, fail):
    fail("atlas", *(f"task-{n}" for n in range(7)))
    fail("scout", "task-0")
    page.goto("/audit/")
    page.get_by_label("What did you decide?").fill("Share them out.")
    page.get_by_label("Owner of task-0 (atlas)").fill("ci team")
    page.get_by_role("link", name="Show 2 more").press("Enter")
    expect(page.get_by_text("All 8", exact=True)).to_be_focused()
    page.get_by_label("Owner of task-0 (scout)").fill("ops")
    page.keyboard.press("Enter")
    expect(page.locator("#decisions li")).to_have_count(2)

    page.get_by_label("Owner of task-1 (atlas)").fill("data team")
    fail("atlas", "unseen")
    page.get_by_role("button", name="Finish the review").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Review of")
    expect(page.locator(".agenda-rows li")).to_have_count(8)
    for text in ("Share them out.", "Owner: ci team", "Owner: ops", "Owner: data team"):
        expect(page.locator("main")).to_contain_text(text)
    page.goto("/audit/")
    expect(page.locator("#new .subject")).to_have_text(["unseen atlas"])
