"""The settings of single sign-on, which docs/production.md lists."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

_PREFIX = "SELFMODEL_OIDC_"
_REQUIRED = ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
ANY_TENANT = "{tenantid}"
_SHARED = re.compile(r"/(common|organizations|\{tenantid\})(?=/|$)")  # Entra ID's addresses for many tenants.


@dataclass(frozen=True)
class Oidc:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    scopes: str
    groups_claim: str
    groups_by_role: dict[str, set[str]]  # The roles are in order, highest first.
    tenants: set[str]  # Those that may sign in, if the issuer serves many.

    @property
    def address(self) -> str:
        """Where the provider describes itself."""
        return self.issuer.replace(ANY_TENANT, "organizations")

    @property
    def issuer_template(self) -> str:
        return _SHARED.sub(f"/{ANY_TENANT}", self.issuer)


def oidc_from(environment: Mapping[str, str]) -> Oidc | None:
    """Read the settings from the environment, or return None if single sign-on is off."""
    ours = {name: value.strip() for name, value in environment.items() if name.startswith(_PREFIX)}
    given = {name.removeprefix(_PREFIX): value for name, value in ours.items() if value}
    if not given:
        return None
    if missing := [_PREFIX + name for name in _REQUIRED if name not in given]:
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(missing)}. Or unset every {_PREFIX}*.")
    _check_issuer(given["ISSUER"])
    tenants = _listed(given.get("TENANTS", "").lower())
    if (tenants and not _SHARED.search(given["ISSUER"])) or (ANY_TENANT in given["ISSUER"] and not tenants):
        raise ImproperlyConfigured(
            f"{_PREFIX}TENANTS lists the ids of those who may sign in through an issuer for many tenants, such as "
            "https://login.microsoftonline.com/organizations/v2.0. Set both, or use your own tenant's issuer."
        )
    scopes = given.get("SCOPES", "profile email").replace(",", " ").split()
    return Oidc(
        issuer=given["ISSUER"],
        client_id=given["CLIENT_ID"],
        client_secret=given["CLIENT_SECRET"],
        scopes=" ".join(dict.fromkeys(["openid", *scopes])),
        groups_claim=given.get("GROUPS_CLAIM", "groups"),
        groups_by_role={
            "admin": _listed(given.get("ADMIN_GROUPS", "")),
            "reviewer": _listed(given.get("REVIEWER_GROUPS", "")),
            "viewer": _listed(given.get("VIEWER_GROUPS", "")),
        },
        tenants=tenants,
    )


def _check_issuer(issuer: str) -> None:
    url = urlsplit(issuer)
    is_private = url.scheme == "https" or (url.scheme == "http" and url.hostname in _LOOPBACK)
    if not is_private or not url.hostname or url.query or "/.well-known/" in url.path:
        raise ImproperlyConfigured(
            f"{_PREFIX}ISSUER must look like https://id.example.com/realms/staff, with no /.well-known/ part. "
            "Only localhost may use http://."
        )


def _listed(text: str) -> set[str]:
    """Parse a list of groups as CSV, since a directory's group names can hold commas."""
    return {name.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row} - {""}
