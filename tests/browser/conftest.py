import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.cast import PASSWORD

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


# Not for the session: while Playwright runs, Django takes this thread for an async one and refuses queries.
@pytest.fixture(scope="package")
def browser():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("Chromium is not installed: put it on PATH, or name it in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def complaints():
    """Console errors, dialogs and requests to other sites. Any that a test leaves here fail it."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(browser, server, complaints):
    """Signed in as the first admin, by way of the link that the server printed."""
    clipboard = ["clipboard-read", "clipboard-write"]
    with browser.new_context(base_url=server.url, permissions=clipboard, timezone_id="UTC") as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(server.url) or complaints.append(request.url))
        page.goto(server.setup_link)
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Password confirmation").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url("/")
        yield page
