from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from inventory.capabilities import SECTIONS
from inventory.hosts import set_host_archived
from inventory.models import Host, Snapshot
from inventory.surveys import difference_between, freshness_of, host_state, inventory_markdown, search
from inventory.views.access import reviewers_only
from inventory.views.forms import MatrixFilter
from inventory.views.matrix import matrix_rows, odd_ones_first
from selfmodel_common.api import plain_text
from selfmodel_common.fragments import Fragment, render_page
from selfmodel_common.pagination import paginate
from selfmodel_common.text import matching
from selfmodel_common.views import as_download


@require_safe
def host_list(request: HttpRequest) -> HttpResponse:
    form = MatrixFilter(request.GET)
    hosts = Host.objects.all() if form.chosen("retired") else Host.objects.current()
    if agent := form.chosen("agent"):
        hosts = hosts.filter(agent=agent)
    if name := form.chosen("host"):
        hosts = hosts.filter(matching(name, "name"))
    freshness = freshness_of(hosts.select_related("agent"))
    surveyed = sorted((row.host for row in freshness if row.host.snapshot_id), key=lambda host: host.name.casefold())
    rows = matrix_rows(surveyed, query=form.chosen("q") or "", kind=form.chosen("kind") or "")
    row_page = paginate(request, [row for row in rows if row.drift or not form.chosen("drift")], 40, "rows")
    columns = paginate(request, odd_ones_first(surveyed, row_page.items), 10, "columns")
    context = {
        "form": form,
        "any_hosts": bool(freshness) or Host.objects.exists(),
        "freshness": paginate(request, freshness, 8),
        "row_page": row_page,
        "columns": columns,
        "rows": [(row, [row.cell(host.pk) for host in columns]) for row in row_page],
    }
    return render_page(request, "inventory/hosts.html", context, {"results": Fragment()})


def host_context(request: HttpRequest, host: Host) -> dict[str, object]:
    """The inventory's part of a host's page. The view is in `reliability`, which adds the host's outcomes."""
    state = host_state(host)
    listed = search(state, request.GET.get("q", ""))
    return {
        "host": host,
        "state": state,
        "sections": {
            section: paginate(request, [each for each in listed if each.kind == kind], 25, section)
            for section, kind in SECTIONS.items()
        },
        "gaps": paginate(request, host.gaps.open().order_by("-last_reported", "id"), 10, "gaps"),
        "snapshots": paginate(request, host.snapshots.order_by("-id"), 8, "snapshots"),
    }


@require_safe
def difference(request: HttpRequest, pk: int) -> HttpResponse:
    host = get_object_or_404(Host, pk=pk)
    after = _snapshot(host, request.GET.get("to") or str(host.snapshot_id))
    before = _snapshot(host, chosen) if (chosen := request.GET.get("from")) else after.parent
    nearby = host.snapshots.defer("change").order_by("-id")[:500]
    context = {
        "host": host,
        "before": before,
        "after": after,
        "choices": sorted({*nearby, after, before or after}, key=lambda each: -each.pk),
        "difference": difference_between(before, after),
    }
    return render(request, "inventory/difference.html", context)


def _snapshot(host: Host, number: str) -> Snapshot:
    if not (number.isdecimal() and len(number) < 19):
        raise Http404
    return get_object_or_404(host.snapshots, pk=number)


@require_safe
def capabilities_file(request: HttpRequest, pk: int) -> HttpResponse:
    text = inventory_markdown(host_state(get_object_or_404(Host, pk=pk)))
    return as_download(plain_text(text), "capabilities", "md")


@reviewers_only
@require_POST
def archive_host(request: HttpRequest, pk: int) -> HttpResponse:
    host, archived = get_object_or_404(Host, pk=pk), "restore" not in request.POST
    set_host_archived(host=host, archived=archived)
    messages.success(request, "Archived. A new report from it brings it back." if archived else "Restored.")
    return redirect(host)
