"""Single sign-on through oidc-provider-mock, which is another site to the browser: `localhost`, not 127.0.0.1."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import requests
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from tests.browser.test_every_page import faults_of
from tests.cast import PASSWORD
from tests.live import Server

pytestmark = pytest.mark.filterwarnings("ignore:Using the OpenID Connect grants")  # About the provider's code.


@pytest.fixture
def provider():
    with ExitStack() as stack:
        running = stack.enter_context(run_server_in_thread(require_client_registration=True, require_nonce=True))
        yield SimpleNamespace(url=f"http://localhost:{running.server_port}", stop=stack.close)


@pytest.fixture
def server(tmp_path, migrated, provider):
    site = Server(tmp_path / "server", copy_of=migrated)
    registration = {"redirect_uris": [f"{site.url}/accounts/sign-on/callback/"]}
    client = requests.post(f"{provider.url}/oauth2/clients", json=registration).json()
    settings = {"ISSUER": provider.url, "CLIENT_ID": client["client_id"], "CLIENT_SECRET": client["client_secret"]}
    settings |= {"ADMIN_GROUPS": "ops", "REVIEWER_GROUPS": "leads"}
    site.env |= {f"SELFMODEL_OIDC_{name}": value for name, value in settings.items()}
    with site:
        yield site


@pytest.fixture
def visitor(browser, server, provider):
    """A second browser, which nobody has signed in to."""
    with browser.new_context(base_url=server.url) as context:
        # The provider's page asks a CDN for its style.
        context.route(lambda url: not url.startswith((server.url, provider.url)), lambda route: route.abort())
        yield context.new_page()


def sign_on(visitor, provider, groups):
    claims = {"preferred_username": "admin", "groups": groups}
    requests.put(f"{provider.url}/users/u-1", json=claims).raise_for_status()
    visitor.get_by_role("link", name="single sign-on").or_(visitor.get_by_role("link", name="Try again")).click()
    visitor.get_by_placeholder("sub").fill("u-1")
    visitor.get_by_role("button", name="Authorize").click()


def sign_out(page):
    page.locator(".menu summary").click()
    page.get_by_role("button", name="Sign out").click()


@pytest.mark.slow
def test_groups_give_the_role_and_a_local_name_is_left_alone(page, visitor, provider):
    visitor.goto("/record/")
    assert faults_of(visitor) == []
    visitor.get_by_role("link", name="single sign-on").click()
    visitor.get_by_role("button", name="Deny").click()
    expect(visitor.get_by_role("heading")).to_have_text("The sign-in was declined")
    assert faults_of(visitor) == []

    sign_on(visitor, provider, ["leads"])
    visitor.wait_for_url("/record/")
    expect(visitor.locator(".menu summary")).to_have_text("admin-2")
    assert visitor.goto("/settings/").status == 403
    page.goto("/settings/")
    expect(page.get_by_role("row", name="admin-2")).to_contain_text("ReviewerSet by the provider")

    visitor.goto("/")
    sign_out(visitor)
    sign_on(visitor, provider, ["ops"])
    visitor.wait_for_url("/")
    assert visitor.goto("/settings/").status == 200

    sign_out(visitor)
    sign_on(visitor, provider, [])
    expect(visitor.get_by_role("heading")).to_have_text("You have no access to Selfmodel")


@pytest.mark.slow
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
