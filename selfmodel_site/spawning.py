"""The entry point of a new process. Unless the process was forked, it can import no model until Django is set up."""

import django
from django.apps import apps
from django.utils.module_loading import import_string


def call_with_django(function_path: str, *arguments: object) -> None:
    if not apps.ready:
        django.setup()
    import_string(function_path)(*arguments)
