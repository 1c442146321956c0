"""The WSGI application, for servers other than `serve`, such as `runserver`."""

import os

from django.core.signals import request_started
from django.core.wsgi import get_wsgi_application
from django.dispatch import receiver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "selfmodel_site.settings")
application = get_wsgi_application()


@receiver(request_started)
def _start_background(**request: object) -> None:
    """Start the background threads on the first request. Threads started on import would not survive a fork."""
    from selfmodel_site.server.jobs import start_background

    request_started.disconnect(_start_background)
    start_background()
