"""Times as pages show them. The filters are the template library `times`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time

from django import template
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.utils import timezone
from django.utils.functional import lazy
from django.utils.html import format_html

register = template.Library()
# The name is lazy, so that a label defined once shows each reader's own zone.
reader_zone_name = lazy(timezone.get_current_timezone_name, str)()


@contextmanager
def in_site_zone() -> Iterator[None]:
    """Use the site's time zone, for text that is stored or sent and must not depend on the reader. Also a decorator."""
    with timezone.override(None):
        yield


def spelled(moment: datetime) -> str:
    local = timezone.localtime(moment)
    return f"{local.day} {local:%b %Y, %H:%M}"


def _element(moment: datetime, text: str) -> str:
    local = timezone.localtime(moment)
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', local.isoformat("T", "seconds"), f"{local:%F %T %Z}", text
    )


@register.filter
def when(moment: datetime | None) -> str:
    if not moment:
        return "never"
    # A date alone is stored as the site's midnight, which is another day for a reader further west.
    at_site = moment.astimezone(timezone.get_default_timezone())
    return _element(moment, f"{at_site.day} {at_site:%b %Y}" if at_site.time() == time() else spelled(moment))


@register.filter
def ago(moment: datetime | None) -> str:
    return _element(moment, naturaltime(moment)) if moment else "never"
