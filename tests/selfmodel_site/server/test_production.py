"""A site with the settings that docs/production.md gives, called as its proxy would call it."""

import re
import runpy
import secrets

import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.live import ROOT, Server

PAGE = (ROOT / "docs" / "production.md").read_text()
SETTINGS = ROOT / "selfmodel_site" / "settings.py"
NAME = "selfmodel.example.com"
PROXIED = {"Host": NAME, "X-Forwarded-Proto": "https"}


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    env = {"SELFMODEL_PUBLIC_URL": f"https://{NAME}", "SELFMODEL_SECRET_KEY": secrets.token_hex(32)}
    with Server(tmp_path_factory.mktemp("public"), env=env) as running:
        yield running


def test_the_page_lists_every_setting():
    read = re.findall(r'env\.\w+\("(\w+)"', SETTINGS.read_text())

    assert set(read) == set(re.findall(r"^\| `(?!SELFMODEL_OIDC_)([A-Z_]+)` \|", PAGE, re.MULTILINE))


@pytest.mark.parametrize("value", ["$ecret", "$$HOME", "$"])
def test_a_setting_that_starts_with_a_dollar_is_used_as_it_is(value, monkeypatch):
    monkeypatch.setenv("SELFMODEL_SECRET_KEY", value)

    assert runpy.run_path(SETTINGS)["SECRET_KEY"] == value


@pytest.mark.filterwarnings("ignore:Engine not recognized")
def test_a_database_url_that_starts_with_a_dollar_does_not_mean_sqlite(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "$UNSET")

    with pytest.raises(ImproperlyConfigured, match="must start with postgres://"):
        runpy.run_path(SETTINGS)


def test_the_deployment_check_is_clean(public):
    assert "no issues (0 silenced)" in public.manage("check", "--deploy").stdout


def test_the_first_admins_link_works_through_the_proxy(public):
    page = public.send("GET", public.setup_link.removeprefix(f"https://{NAME}"), None, PROXIED)

    assert page.status == 200
    assert "; Secure" in page.headers["Set-Cookie"]
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]


def test_only_health_answers_plain_http(public):
    assert public.call("/v1/health").status == 200
    for path in ("/v1/self-model", "/accounts/login/"):
        assert public.send("GET", path, None, {"Host": NAME}).headers["Location"] == f"https://{NAME}{path}"


def test_pages_refuse_another_host_name(public):
    page = public.send("GET", "/accounts/login/", None, PROXIED | {"Host": "other.example.com"})

    assert page.status == 400
    assert "SELFMODEL_PUBLIC_URL" in page.text
