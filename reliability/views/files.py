from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from inventory.models import Agent
from inventory.views import reviewers_only
from reliability.files import as_csv, as_json_lines, import_outcomes
from reliability.models import Domain
from reliability.views.filters import SampleFilter
from reliability.views.forms import ImportForm
from selfmodel_common.errors import Forbidden
from selfmodel_common.text import key_of
from selfmodel_common.views import as_download, posted

_FORMATS = {"csv": (as_csv, "text/csv"), "jsonl": (as_json_lines, "application/x-ndjson")}


@reviewers_only
def import_page(request: HttpRequest) -> HttpResponse:
    names = list(Agent.objects.values_list("name", flat=True))
    form = ImportForm(posted(request), request.FILES or None, initial={"agent": names[0] if names else ""})
    if form.is_valid():
        given = form.cleaned_data
        with form.catching_refusals():
            if not request.user.is_superuser and key_of(given["agent"]) not in map(key_of, names):
                raise Forbidden("No agent has this name, and only an admin can add one.", field="agent")
            result = import_outcomes(
                agent=given["agent"],
                file=given["file"].file,
                reporter=f"import by {request.user.get_username()}",
                day_first=given["date_order"],
                zone=given["time_zone"],
            )
            messages.success(request, str(result))
            return redirect("overview")
    return render(request, "reliability/import.html", {"form": form, "agent_names": names})


@require_safe
def export(request: HttpRequest, pk: int, extension: str, of_agent: bool) -> StreamingHttpResponse:
    source = get_object_or_404(Agent, pk=pk) if of_agent else get_object_or_404(Domain, pk=pk)
    filters = SampleFilter(request.GET)
    if filters.errors:
        raise BadRequest(filters.errors.as_text())
    write, content_type = _FORMATS[extension]
    lines = write(filters.apply(source.samples.all()))
    response = StreamingHttpResponse(lines, content_type=f"{content_type}; charset=utf-8")
    return as_download(response, f"{source.name} samples", extension)
