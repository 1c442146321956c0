"""The list of runs, the page that judges one, and accepting it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from inventory.views.access import reviewers_only
from reliability.alerts.runs import accept_run
from reliability.comparing.gate import judge
from reliability.comparing.judging import worst_first, worst_of
from reliability.comparing.runs import domains_of, rates_of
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
    against = others.filter(pk__in=ticked(request.GET, "against")).first()
    judgement = judge(run, against)
    tasks, other, rulings = judgement.tasks, judgement.last, judgement.by_name if against else judgement.by_default
    rates = domains_of(tasks.values())
    held = Lesson.objects.in_use().filter(held=True, domain__in=[domain for domain, _ in rates])
    context = {
        "run": run,
        "rate": judgement.rate,
        "other": other,
        "against": against,
        "others": list(dict.fromkeys([*others[:_OFFERED], *filter(None, [against])])),
        "answer": worst_of(rulings),
        "rulings": worst_first(rulings),
        "is_first": not other and judgement.is_good and not judgement.is_accepted,
        "may_accept": not (against or judgement.is_good or judgement.counts_too_few),
        "missing": paginate(request, judgement.missing, 15, "missing"),
        "domains": paginate(request, rates, 15, "domains"),
        "failed": paginate(request, [task for task in tasks.values() if task.rate.failures], 15, "failed"),
        "with_held": set(held.values_list("domain", flat=True).distinct()),
    }
    if other and (comparison := judgement.shown):
        context |= {
            "comparison": comparison,
            "other_rate": rates_of([other])[other.pk],
            "broken": paginate(request, comparison.broken, 15, "broken"),
            "fixed": paginate(request, comparison.fixed, 15, "fixed"),
        }
    return render(request, "reliability/run.html", context)


@reviewers_only
def accept(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    if request.method == "POST":
        accept_run(run=run, by=request.user.get_username())
        return redirect(run)
    return render(request, "reliability/accept_run.html", {"run": run, "rate": rates_of([run])[run.pk]})
