"""The Compare page."""

from typing import Any, NamedTuple

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inventory.models import Agent
from inventory.views.forms import AgentField
from reliability.comparing.ranking import interval_of, points
from reliability.comparing.rivals import LABEL, label_names
from reliability.comparing.standings import MOST_RIVALS, Standing, Standings, compare
from reliability.models import Domain
from reliability.scoring.usage import MEASURES, NOUNS, Measure, amount_text
from reliability.views.cost_plot import plot_of
from selfmodel_common.forms import FilterForm, LineField
from selfmodel_common.fragments import Context
from selfmodel_common.pagination import paginate
from selfmodel_common.shared.text import one_line

_SIDE_BY_SIDE = 5  # How many rivals the table of domains shows.


class CompareFilter(FilterForm):
    by = LineField(label="What", widget=forms.Select)
    agent = AgentField()
    domain = LineField(suggestions="domain-names", hint="All domains")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.kind: str = self.chosen("by") or "model"
        self.subject: Agent | None = self.chosen("agent") or Agent.objects.first()
        choices = {"model": "Models", "host": "Hosts", "run": "Runs", "agent": "Agents"}
        choices |= {f"{LABEL}{name}": f"Label: {name}" for name in (label_names(self.subject) if self.subject else [])}
        choices.setdefault(self.kind, self.kind.replace(LABEL, "Label: "))
        self.fields["by"].widget.choices = list(choices.items())
        if self.kind == "agent":
            self.fields["agent"].widget = forms.HiddenInput()


class Difference(NamedTuple):
    """A rival's rate minus the leader's, in points. `left` and `width` place its interval, in percent of the scale."""

    size: int
    low: int
    high: int
    left: int
    width: int


@require_safe
def compare_page(request: HttpRequest) -> HttpResponse:
    form = CompareFilter(request.GET)
    if form.subject is None:
        return render(request, "reliability/compare.html")
    agents = Agent.objects.all() if form.kind == "agent" else Agent.objects.filter(pk=form.subject.pk)
    names = Domain.objects.active().filter(agent__in=agents).values_list("name", flat=True)
    context: Context = {"form": form, "domain_names": sorted(set(names[:2000]))}
    between = context["between"] = list(filter(None, map(one_line, request.GET.getlist("between")[:MOST_RIVALS])))
    if len(between) == 1:
        between = context["between"] = []
        context["needs_another"] = True
    if not form.errors:
        with form.catching_refusals():
            context |= _results(
                request, compare(agents=agents, by=form.kind, domain=form.chosen("domain"), between=between)
            )
    return render(request, "reliability/compare.html", context)


def _results(request: HttpRequest, standings: Standings) -> Context:
    intervals = [interval_of(row.behind) if row.behind else None for row in standings.rows]
    scale = max((abs(end) for each in intervals for end in each or ()), default=1)
    shown = [row.rival for row in standings.rows[:_SIDE_BY_SIDE]]
    measures = [measure for measure in MEASURES if any(row.rival.measured(measure) for row in standings.rows)]
    domains = paginate(request, standings.domains(), 15)
    return {
        "standings": standings,
        "measures": [NOUNS[measure].capitalize() for measure in measures],
        "rows": [
            (row, row.rival.count(), _difference(row, scale), [_figure(row, measure) for measure in measures])
            for row in standings.rows
        ],
        "plot": plot_of(standings.rows),
        "shown": shown,
        "domains": domains,
        "by_domain": [(name, [rival.count(key) for rival in shown]) for key, name in domains],
    }


def _figure(row: Standing, measure: Measure) -> tuple[str, str]:
    """Return the amount per success, and a remark on what it rests on or on why there is none."""
    measured, samples = row.rival.measured(measure), len(row.rival.attempts)
    if (amount := row.per_success(measure)) is not None:
        return amount_text(measure, amount), f"from {measured:,} of {samples:,}" if measured < samples else ""
    if not measured:
        return "", "Not reported"
    return "", "No success" if measure in row.spending else "Too few" if row.is_set_aside else "No like work"


def _difference(row: Standing, scale: float) -> Difference | None:
    if not (row.behind and (interval := interval_of(row.behind))):
        return None
    low, high = -interval[1], -interval[0]
    drawn = round(50 + 50 * low / scale), round(50 * (high - low) / scale)
    return Difference(points(-row.behind.size), points(low), points(high), *drawn)
