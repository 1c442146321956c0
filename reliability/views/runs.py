"""The list of runs, and the page that compares a run with another."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from reliability.comparing.gate import ruling_on
from reliability.comparing.runs import Comparison, domains_of, rates_of, run_before, tasks_of, total_of
from reliability.models import Lesson, Run
from reliability.views.corrections import ticked
from reliability.views.filters import RunFilter
from selfmodel_common.fragments import Fragment, render_page
from selfmodel_common.pagination import paginate

_OFFERED = 100  # How many runs are offered for comparison.


@require_safe
def run_list(request: HttpRequest) -> HttpResponse:
    form = RunFilter(request.GET)
    runs = paginate(request, form.apply(Run.objects.select_related("agent")), 25)
    rates = rates_of(runs)
    context = {
        "form": form,
        "runs": runs,
        "rows": [(run, rates[run.pk]) for run in runs],
        "any_runs": Run.objects.exists(),
    }
    return render_page(request, "reliability/runs.html", context, {"results": Fragment()})


@require_safe
def run_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.select_related("agent"), pk=pk)
    others = run.agent.runs.exclude(pk=pk).order_by("-at", "-id")
    other = others.filter(pk__in=ticked(request.GET, "against")).first() or run_before(run)
    tasks = tasks_of(run)
    rates = domains_of(tasks.values())
    held = Lesson.objects.in_use().filter(held=True, domain__in=[domain for domain, _ in rates])
    context = {
        "run": run,
        "rate": total_of(tasks.values()),
        "other": other,
        "others": list(dict.fromkeys([*others[:_OFFERED], *filter(None, [other])])),
        "domains": paginate(request, rates, 15, "domains"),
        "failed": paginate(request, [task for task in tasks.values() if task.rate.failures], 15, "failed"),
        "with_held": set(held.values_list("domain", flat=True).distinct()),
    }
    if other:
        comparison = Comparison.of(tasks, tasks_of(other))
        context |= {
            "comparison": comparison,
            "ruling": ruling_on(comparison, other),
            "other_rate": rates_of([other])[other.pk],
            "broken": paginate(request, comparison.broken, 15, "broken"),
            "fixed": paginate(request, comparison.fixed, 15, "fixed"),
        }
    return render(request, "reliability/run.html", context)
