"""Single sign-on through oidc_provider.py, which is another site to the browser: `localhost`, not 127.0.0.1."""

import socket
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.browser.test_every_page import faults_of
from tests.cast import PASSWORD
from tests.live import Server, free_port, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def site(tmp_path, migrated):
    with closing(Server(tmp_path / "server", copy_of=migrated)) as not_started:
        yield not_started


@pytest.fixture
def provider(tmp_path, site):
    port, callback = free_port(), f"{site.url}/accounts/sign-on/callback/"
    process = subprocess.Popen([sys.executable, "-m", "tests.browser.oidc_provider", str(port), tmp_path, callback])

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def stop():
        process.kill()
        process.wait()

    try:
        wait_until(listens)
        yield SimpleNamespace(url=f"http://localhost:{port}/o", stop=stop)
    finally:
        stop()


@pytest.fixture
def server(site, provider):
    settings = {"ISSUER": provider.url, "CLIENT_ID": "selfmodel", "CLIENT_SECRET": "$ecret"}
    settings |= {"ADMIN_GROUPS": "ops", "REVIEWER_GROUPS": "leads"}
    site.env |= {f"SELFMODEL_OIDC_{name}": value for name, value in settings.items()}
    site.start()
    return site


@pytest.fixture
def visitor(browser, server):
    """A second browser, which nobody has signed in to."""
    with browser.new_context(base_url=server.url) as context:
        # The provider's page may ask a CDN for its style.
        context.route(lambda url: not url.startswith((server.url, "http://localhost:")), lambda route: route.abort())
        yield context.new_page()


def sign_on(visitor, groups, consent="Authorize"):
    visitor.context.clear_cookies(domain="localhost")
    visitor.get_by_role("link", name="single sign-on").or_(visitor.get_by_role("link", name="Try again")).click()
    visitor.locator("[name=name]").fill("admin")
    visitor.locator("[name=groups]").fill(groups)
    visitor.get_by_role("button", name="Go on").click()
    visitor.get_by_role("button", name=consent).click()


def sign_out(page):
    page.locator(".menu summary").click()
    page.get_by_role("button", name="Sign out").click()


def test_groups_give_the_role_and_a_local_name_is_left_alone(page, visitor):
    visitor.goto("/record/")
    assert faults_of(visitor) == []
    sign_on(visitor, "leads", consent="Cancel")
    expect(visitor.get_by_role("heading")).to_have_text("The sign-in was declined")
    assert faults_of(visitor) == []

    sign_on(visitor, "leads")
    visitor.wait_for_url("/record/")
    expect(visitor.locator(".menu summary")).to_have_text("admin-2")
    assert visitor.goto("/settings/").status == 403
    page.goto("/settings/")
    expect(page.get_by_role("row", name="admin-2")).to_contain_text("ReviewerSet by the provider")

    visitor.goto("/")
    sign_out(visitor)
    sign_on(visitor, "ops")
    visitor.wait_for_url("/")
    assert visitor.goto("/settings/").status == 200

    sign_out(visitor)
    sign_on(visitor, "")
    expect(visitor.get_by_role("heading")).to_have_text("You have no access to Selfmodel")


def test_the_local_admin_gets_in_while_the_provider_is_down(page, visitor, provider, server):
    provider.stop()
    server.kill()
    server.start()
    visitor.goto("/settings/")
    visitor.get_by_role("link", name="single sign-on").click()
    expect(visitor.get_by_role("heading")).to_have_text("The sign-on provider is not answering")
    visitor.get_by_role("link", name="Use a password").click()
    visitor.get_by_label("Username").fill("admin")
    visitor.get_by_label("Password").fill(PASSWORD)
    visitor.keyboard.press("Enter")
    visitor.wait_for_url("/settings/")
    expect(visitor.get_by_role("heading", name="People")).to_be_visible()
