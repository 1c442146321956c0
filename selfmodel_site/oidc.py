"""The settings of single sign-on, which docs/production.md lists."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

_PREFIX = "SELFMODEL_OIDC_"
_REQUIRED = ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}


@dataclass(frozen=True)
class Oidc:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    scopes: str
    groups_claim: str
    groups_by_role: dict[str, set[str]]  # The roles are in order, highest first.


def oidc_from(environment: Mapping[str, str]) -> Oidc | None:
    """Read the settings from the environment, or return None if single sign-on is off."""
    ours = {name: value.strip() for name, value in environment.items() if name.startswith(_PREFIX)}
    given = {name.removeprefix(_PREFIX): value for name, value in ours.items() if value}
    if not given:
        return None
    if missing := [_PREFIX + name for name in _REQUIRED if name not in given]:
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(missing)}. Or unset every {_PREFIX}*.")
    _check_issuer(given["ISSUER"])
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
