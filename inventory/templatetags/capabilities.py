"""The template tag that links to a capability's page."""

from collections.abc import Mapping
from urllib.parse import urlencode

from django import template
from django.urls import reverse

register = template.Library()


@register.simple_tag
def capability_url(label: str, filters: Mapping[str, object] | None = None, **more: object) -> str:
    """Return the URL of a capability's page. The name goes in the query, since a path cannot hold every name."""
    return f"{reverse('capability')}?{urlencode({'name': label, **(filters or {}), **more})}"
