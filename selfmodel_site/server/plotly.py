"""plotly.js, served from its Python package: compressed once, and cached by version."""

import gzip
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

_PLOTLY = distribution("plotly")
_SCRIPT = Path(str(_PLOTLY.locate_file("plotly/package_data/plotly.min.js")))
PATH = f"assets/plotly-{_PLOTLY.version}.min.js"


@cache
def _content(*, compressed: bool) -> bytes:
    """Return the script. Caching it keeps one copy in memory, however many slow callers are downloading it."""
    return gzip.compress(_SCRIPT.read_bytes(), compresslevel=6) if compressed else _SCRIPT.read_bytes()


@login_not_required
@require_safe
@cache_control(public=True, max_age=365 * 24 * 60 * 60, immutable=True)
@vary_on_headers("Accept-Encoding")
def script(request: HttpRequest) -> HttpResponse:
    content_type = "text/javascript; charset=utf-8"
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return HttpResponse(_content(compressed=True), content_type, headers={"Content-Encoding": "gzip"})
    return HttpResponse(_content(compressed=False), content_type)
