"""What every template can rely on."""

from django.conf import settings
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest
from django.utils import timezone
from django.utils.functional import SimpleLazyObject

from selfmodel_site import __version__
from selfmodel_site.server.navigation import navigation


def site(request: HttpRequest) -> dict[str, object]:
    return {
        "demo": settings.DEMO,
        "time_zone": timezone.get_current_timezone_name(),
        "navigation": SimpleLazyObject(lambda: navigation(request)),
        "version": __version__,
        "site_url": settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}",
    }


class FormRenderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"
