import re
import subprocess
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured

from selfmodel_site.oidc import oidc_from
from tests.live import ROOT

WHOLE = {"ISSUER": "https://id.example.com", "CLIENT_ID": "selfmodel", "CLIENT_SECRET": "$HOME"}


def read(given):
    return oidc_from({f"SELFMODEL_OIDC_{name}": value for name, value in given.items()})


def test_empty_settings_leave_it_off():
    assert read(dict.fromkeys(WHOLE, "")) is None


@pytest.mark.parametrize("missing", WHOLE)
def test_a_missing_setting_is_named(missing):
    with pytest.raises(ImproperlyConfigured, match=f"needs SELFMODEL_OIDC_{missing}\\."):
        read(WHOLE | {missing: " "})


@pytest.mark.parametrize(
    "issuer",
    ["id.example.com", "http://id.example.com", "https://", "https://a.example/.well-known/openid-configuration"],
)
def test_an_issuer_is_a_bare_https_address(issuer):
    with pytest.raises(ImproperlyConfigured, match="must look like"):
        read(WHOLE | {"ISSUER": issuer})


def test_values_are_read_as_typed():
    oidc = read(WHOLE | {"ADMIN_GROUPS": 'Site Ops , "cn=a,ou=b",', "SCOPES": "groups, openid"})
    assert oidc.groups_by_role["admin"] == {"Site Ops", "cn=a,ou=b"}
    assert (oidc.client_secret, oidc.scopes) == ("$HOME", "openid groups")
    assert "$HOME" not in repr(oidc)


def test_the_docs_list_every_setting():
    names = set(re.findall(r'given(?:\[|\.get\()"(\w+)"', (ROOT / "selfmodel_site" / "oidc.py").read_text()))
    page = (ROOT / "docs" / "production.md").read_text()
    assert names == set(re.findall(r"^\| `SELFMODEL_OIDC_(\w+)`", page, re.M))


def test_while_it_is_off_the_sign_in_page_does_not_offer_it(client, db):
    assert "sign-on" not in client.get("/accounts/login/").text


def test_while_it_is_off_its_library_is_not_loaded():
    program = """
import sys
from django.test import Client
assert Client().get("/accounts/sign-on/").status_code == 404
print({"authlib", "joserfc"} & sys.modules.keys())
"""
    command = [sys.executable, "manage.py", "shell", "--no-imports", "-c", program]
    assert subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout == "set()\n"
