import pytest
from playwright.sync_api import expect

from tests.api_cast import outcome

pytestmark = pytest.mark.slow


def confirm(page, name, button):
    page.get_by_label("to confirm").fill(name)
    page.get_by_label("Why").fill("a test rig")
    page.get_by_role("button", name=button).click()


def test_an_admin_deletes_a_domain_a_host_and_the_agent(page, server):
    key = server.key()
    outcomes = [outcome(domain, host="rig") for domain in ("scratch", "scratch", "deploy")]
    server.call("/v1/self-model/outcomes", {"outcomes": outcomes}, key=key)

    page.goto("/domains/1/")
    page.get_by_text("More", exact=True).click()
    page.get_by_role("link", name="Delete").click()
    expect(page.get_by_text("Samples, voided ones too")).to_contain_text("2")
    confirm(page, "deploy", "Delete the domain")
    expect(page.get_by_text("That is not the name.")).to_be_visible()
    confirm(page, "scratch", "Delete the domain")
    expect(page.locator("table.domains th a")).to_have_text(["deploy"])

    page.goto("/hosts/1/")
    page.get_by_role("link", name="Delete").click()
    expect(page.get_by_text("Its 1 sample stays, with no host.")).to_be_visible()
    confirm(page, "rig", "Delete the host")
    page.wait_for_url("/hosts/")
    [sample] = server.call("/v1/self-model/samples", key=key).json()["items"]
    assert (sample["domain"], sample["host"]) == ("deploy", None)

    page.goto("/settings/")
    page.get_by_role("link", name="Delete the agent atlas").click()
    confirm(page, "atlas", "Delete the agent")
    expect(page.get_by_text("No agents yet")).to_be_visible()
    assert server.call("/v1/self-model", key=key).status == 401
