"""The pages that compare hosts: where the hosts differ, and which hosts have one capability."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from inventory.models import Host
from inventory.surveys.holdings import last_listings
from inventory.surveys.in_force import freshness_of
from inventory.views.forms import CapabilityFilter, HostsFilter, MatrixFilter
from inventory.views.matrix import Matrix, odd_ones_first, search_rows
from selfmodel_common.conditions import matching
from selfmodel_common.fragments import Fragment, render_page
from selfmodel_common.pagination import paginate


class Scope(NamedTuple):
    hosts: list[Host]
    left_out: int
    filters: dict[str, str]  # Links pass these filters on, so that the next page counts the same hosts.

    @property
    def noun(self) -> str:
        return "live host" if all(host.is_live for host in self.hosts) else "host"


def _scope(form: HostsFilter) -> Scope:
    matched = Host.objects.select_related("agent")
    if agent := form.chosen("agent"):
        matched = matched.filter(agent=agent)
    if name := form.chosen("host"):
        matched = matched.filter(matching(name, "name"))
    # If no host is live, show the short-lived hosts. They crowd nothing out, and a team of CI runners has no others.
    hosts = matched if form.chosen("retired") else matched.live() or matched.current()
    filters = {name: form.data[name] for name in HostsFilter.base_fields if form.chosen(name)}
    return Scope(sorted(hosts, key=lambda host: host.list_order), max(matched.count() - len(hosts), 0), filters)


@require_safe
def host_list(request: HttpRequest) -> HttpResponse:
    form = MatrixFilter(request.GET)
    scope = _scope(form)
    rows, near = search_rows(Matrix(scope.hosts), form.chosen("q") or "", form.chosen("kind") or "")
    differing = [row for row in rows if row.differs]
    row_page = paginate(request, differing if form.chosen("drift") else rows, 15, "rows")
    surveyed = [host for host in scope.hosts if host.snapshot_id]
    columns = paginate(request, odd_ones_first(surveyed, row_page.items), 6, "columns")
    freshness = freshness_of(scope.hosts)
    stale = [row for row in freshness if row.is_stale]
    context = {
        "form": form,
        "scope": scope,
        "any_hosts": bool(scope.hosts) or Host.objects.exists(),
        "differing_count": len(differing),
        "stale_count": len(stale),
        "freshness": paginate(request, stale if request.GET.get("stale") else freshness, 20),
        "row_page": row_page,
        "near": near,
        "columns": columns,
        "rows": [(row, [row.cell(host) for host in columns]) for row in row_page],
    }
    return render_page(request, "inventory/hosts.html", context, {"results": Fragment()})


@require_safe
def capability_page(request: HttpRequest) -> HttpResponse:
    form = CapabilityFilter(request.GET)
    if not form.chosen("name"):
        return host_list(request)
    scope = _scope(form)
    row = Matrix(scope.hosts).row(form.chosen("name"))
    version = request.GET.get("version")  # An empty version selects the hosts that reported no version.
    having = [cell for cell in row.cells("usual", "other") if version in (None, cell.version)]
    having.sort(key=lambda cell: (not cell.host.is_live, cell.state == "usual"))
    lacking = paginate(request, row.cells("broken", "missing"), 50, "lacking")
    last_listed = last_listings(row.label, [cell.host.pk for cell in lacking if cell.state == "missing"])
    context = {
        "form": form,
        "scope": scope,
        "row": row,
        "chosen_version": version,
        "versions": paginate(request, list(row.versions.items()), 10, "versions"),
        "having": paginate(request, having, 20, "having"),
        "lacking": lacking,
        "lacks": [(cell, last_listed.get(cell.host.pk)) for cell in lacking],
        "unknown": paginate(request, row.cells("unknown"), 20, "unknown"),
    }
    return render_page(request, "inventory/capability.html", context, {"results": Fragment()})
