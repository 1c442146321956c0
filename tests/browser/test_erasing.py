import pytest
from playwright.sync_api import expect

from tests.browser.test_every_page import faults_of
from tests.faults.load import batch_of
from tests.selfmodel_site.erasing.cast import files_holding

pytestmark = pytest.mark.slow


def test_an_admin_erases_a_password_from_preview_to_done(page, server):
    key, addresses = server.key(), []
    server.call(*batch_of("old", 30, failurePattern="login with hunter2 failed", success=False), key=key)
    page.on("request", lambda request: addresses.append(request.url))

    def kept_in_the_browser():
        return page.evaluate("JSON.stringify([localStorage, sessionStorage])") + str(page.context.cookies())

    page.goto("/settings/")
    page.get_by_role("link", name="Erase a text").click()
    page.get_by_label("Text", exact=True).fill("hunter2")
    assert "hunter2" not in kept_in_the_browser()
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("listitem").filter(has_text="Samples")).to_contain_text("login with [erased] failed")
    assert faults_of(page) == []
    page.get_by_label("Why").fill("hunter2 leaked")
    assert "hunter2" not in kept_in_the_browser()
    page.get_by_role("button", name="Erase it everywhere").dblclick()

    entry = page.locator("#entries li")
    expect(entry).to_contain_text("Erased a text from", timeout=60_000)
    expect(entry).to_contain_text("[erased] leaked")
    assert "login with [erased] failed" in server.call("/v1/context.md", key=key).text
    assert "hunter2" not in page.content() + kept_in_the_browser() + str(addresses)
    assert files_holding(server.folder, b"hunter2") == set()
