"""Downloading the samples of a domain or an agent."""

from django.core.exceptions import BadRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from inventory.models import Agent
from reliability.domains.export import as_csv, as_json_lines
from reliability.models import Domain
from reliability.views.filters import SampleFilter
from selfmodel_common.views import as_download

_FORMATS = {"csv": (as_csv, "text/csv"), "jsonl": (as_json_lines, "application/x-ndjson")}


@require_safe
def export(request: HttpRequest, pk: int, extension: str, of_agent: bool) -> StreamingHttpResponse:
    source = get_object_or_404(Agent, pk=pk) if of_agent else get_object_or_404(Domain.objects.staying(), pk=pk)
    samples = source.whole_history() if isinstance(source, Domain) else source.samples.all()
    filters = SampleFilter(request.GET)
    if filters.errors:
        raise BadRequest(filters.errors.as_text())
    write, content_type = _FORMATS[extension]
    lines = write(filters.apply(samples))
    response = StreamingHttpResponse(lines, content_type=f"{content_type}; charset=utf-8")
    return as_download(response, f"{source.name} samples", extension)
