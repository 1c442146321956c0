"""What every template gets: the site's settings, its sections and tabs, and the form renderer."""

from functools import cache
from typing import NamedTuple

from django.conf import settings
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.functional import SimpleLazyObject

from selfmodel_site import __version__
from selfmodel_site.erasing.running import unfinished_erasing
from selfmodel_site.server.limits import warnings_for_admins


class Tab(NamedTuple):
    label: str
    route: str
    also: tuple[str, ...] = ()  # The path prefixes of the tab's other pages.
    permission: str = ""


class Link(NamedTuple):
    label: str
    address: str
    is_current: bool


# A section is named after its first tab, and links to that tab.
SECTIONS = (
    (Tab("Overview", "overview", ("/domains/", "/samples/", "/lessons/", "/corrections/")), Tab("Alerts", "alerts")),
    (Tab("Mistakes", "mistakes"),),
    (Tab("Audit", "audit"),),
    (Tab("Compare", "compare"), Tab("Runs", "runs")),
    (Tab("Hosts", "hosts"), Tab("Gaps", "gaps")),
    (Tab("Prompt", "prompt"), Tab("Trials", "trials"), Tab("Approvals", "approvals")),
    (
        Tab("Connect", "connect"),
        Tab("Imports and telemetry", "sources", ("/import/",)),
        Tab("Record by hand", "record", permission="inventory.review"),
    ),
)
_SETTINGS = (  # These tabs are reached from the person's menu.
    Tab("Keys and people", "settings"),
    Tab("Channels", "channels"),
    Tab("Erase a text", "erase-text"),
    Tab("Admin log", "admin-log"),
)
_address_of = cache(reverse)


def navigation(request: HttpRequest) -> dict[str, list[Link]]:
    here = _tab_of(request.path)
    section = next((tabs for tabs in (*SECTIONS, _SETTINGS) if here in tabs), ())
    allowed = [tab for tab in section if not tab.permission or request.user.has_perm(tab.permission)]
    return {
        "sections": [Link(tabs[0].label, _address_of(tabs[0].route), here in tabs) for tabs in SECTIONS],
        "tabs": [Link(tab.label, _address_of(tab.route), tab == here) for tab in allowed],
    }


def _tab_of(path: str) -> Tab | None:
    starts = {
        start: tab for tabs in (*SECTIONS, _SETTINGS) for tab in tabs for start in (_address_of(tab.route), *tab.also)
    }
    fitting = [start for start in starts if path == start or (start != "/" and path.startswith(start))]
    return starts[max(fitting, key=len)] if fitting else None


def site(request: HttpRequest) -> dict[str, object]:
    return {
        "demo": settings.DEMO,
        "time_zone": timezone.get_current_timezone_name(),
        "navigation": SimpleLazyObject(lambda: navigation(request)),
        "warnings_for_admins": warnings_for_admins,
        "unfinished_erasing": unfinished_erasing,
        "version": __version__,
        "site_url": settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}",
    }


class FormRenderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"
