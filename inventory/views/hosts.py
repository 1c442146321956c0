"""The views of one host: its inventory, the changes between its snapshots, and archiving."""

from django.contrib import messages
from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from inventory.capabilities import SECTIONS, Capability, capability_key
from inventory.hosts import set_host_archived
from inventory.models import HOST_LIFETIME, Host, Snapshot
from inventory.surveys.holdings import found_only_elsewhere
from inventory.surveys.in_force import HostState, host_state, latest_of_each_session
from inventory.surveys.reading import difference_between, inventory_markdown, search
from inventory.views.access import reviewers_only
from inventory.views.forms import SessionFilter
from selfmodel_common.api import plain_text
from selfmodel_common.pagination import paginate
from selfmodel_common.views import as_download


def _state_for(request: HttpRequest, host: Host) -> HostState:
    return host_state(host, SessionFilter(request.GET).chosen("session") or "")


def host_context(request: HttpRequest, host: Host) -> dict[str, object]:
    """Return the inventory's part of a host's page. The view is in `reliability`, which adds the host's outcomes."""
    state = _state_for(request, host)
    listed = search(state, request.GET.get("q", ""))
    snapshots = host.snapshots.annotate(parent_session=F("parent__session_id")).order_by("-id")
    return {
        "host": host,
        "state": state,
        "sections": {
            section: paginate(request, [each for each in listed if each.kind == kind], 25, section)
            for section, kind in SECTIONS.items()
        },
        "broken": paginate(request, _broken(state), 5, "broken"),
        "missing": paginate(request, found_only_elsewhere(state), 30, "missing"),
        "gaps": paginate(request, host.gaps.open().order_by("-last_reported", "id"), 5, "gaps"),
        "sessions": paginate(request, latest_of_each_session(host), 5, "sessions"),
        "snapshots": paginate(request, snapshots, 8, "snapshots"),
    }


def _broken(state: HostState) -> list[Capability]:
    """Return what the matrix calls broken: listed capabilities that the survey or a gap says are unusable."""
    reasons = dict(state.gaps.first_hand().values_list("key", "why"))
    listed = ((each, reasons.get(capability_key(each.label))) for each in search(state))
    return [each._replace(detail=why or each.detail) for each, why in listed if why or not each.available]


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
    text = inventory_markdown(_state_for(request, get_object_or_404(Host, pk=pk)))
    return as_download(plain_text(text), "capabilities", "md")


@reviewers_only
@require_POST
def archive_host(request: HttpRequest, pk: int) -> HttpResponse:
    host, archived = get_object_or_404(Host, pk=pk), "restore" not in request.POST
    set_host_archived(host=host, archived=archived)
    restored = f"Restored. It stays listed for {HOST_LIFETIME.days} days, and longer if it reports."
    messages.success(request, "Archived. A new report from it brings it back." if archived else restored)
    return redirect(host)
