from datetime import datetime, timedelta

from django import template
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
    if not moment:
        return "never"
    age = timezone.now() - moment
    for unit, name in ((timedelta(days=1), "d"), (timedelta(hours=1), "h"), (timedelta(minutes=1), "min")):
        if age >= unit:
            return _element(moment, f"{age // unit:,} {name} ago")
    return _element(moment, "just now")
