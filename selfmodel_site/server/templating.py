"""What every template can rely on."""

from django.conf import settings
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest

from selfmodel_site import __version__


def site(request: HttpRequest) -> dict[str, object]:
    return {
        "demo": settings.DEMO,
        "time_zone": settings.TIME_ZONE,
        "version": __version__,
        "site_url": settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}",
    }


class FormRenderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"
