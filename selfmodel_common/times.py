"""Times as pages show them. The filters are the template library `times`."""

from datetime import datetime

from django import template
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.utils import timezone
from django.utils.html import format_html

register = template.Library()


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
    return _element(moment, spelled(moment)) if moment else "never"


@register.filter
def ago(moment: datetime | None) -> str:
    return _element(moment, naturaltime(moment)) if moment else "never"
