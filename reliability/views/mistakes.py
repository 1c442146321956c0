"""The list of mistakes, the page of one group, and what a reviewer decides about a group."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from inventory.models import Agent
from inventory.views.access import reviewers_may_post
from inventory.views.forms import AgentField
from reliability.audit.costliest import mistake_row, samples_url
from reliability.corrections.jobs import finish_if_quick
from reliability.corrections.lessons import approve_lessons, set_kept, set_retired
from reliability.corrections.rewording import start_rewording
from reliability.domains.changes import Signature
from reliability.domains.samples import newest_first
from reliability.lessons.mistakes import MistakeGroup, counted_mistakes, described, group_totals, project_names
from reliability.lessons.repeated import lines_for, repeated_mistakes
from reliability.lessons.withholding import withheld_from
from reliability.models import Domain, DomainQuerySet, Lesson, Mistake, project_key
from reliability.views.mistake_trends import trends_of
from reliability.views.trials import project_trials
from selfmodel_common.conditions import matching
from selfmodel_common.forms import FilterForm, Form, IdField, LineField, TextField
from selfmodel_common.fragments import Context, Fragment, render_page
from selfmodel_common.pagination import paginate
from selfmodel_common.shared.mistakes import ENOUGH_SESSIONS, MOST_TOLD, RECENT_SESSIONS
from selfmodel_common.views import way_back

LEADING_DAYS = 30
_LEADING, _MOST_PROJECTS = 3, 10
_STAYS = "It repeated earlier. It stays while there is room, since telling it may be what stopped it."
_DONE = {
    "reword": "Reworded. Later mistakes of this group count toward your wording.",
    "keep": "Kept. It is told in these words, however rare it becomes.",
    "release": "It is no longer kept.",
    "approve": "Approved. It is told in these words while it repeats.",
    "retire": "Retired. It is still counted, and is not told until you bring it back.",
    "revive": "Brought back.",
}


class MistakeFilter(FilterForm):
    q = LineField(label="Search", hint="Rule or words")
    agent = AgentField(empty_label="All agents")
    project = LineField(widget=forms.Select)
    days = forms.ChoiceField(
        label="Period", choices=[("", "All time"), ("7", "7 days"), ("30", "30 days"), ("90", "90 days")]
    )
    show = forms.ChoiceField(
        choices=[
            ("", "All in use"),
            ("rule", "Broken rules"),
            ("misuse", "Commands"),
            ("unnamed", "Others"),
            ("retired", "Retired"),
        ]
    )
    sort = forms.ChoiceField(
        choices=[
            ("", "Costliest"),
            ("calls", "Most tool calls"),
            ("sessions", "Most sessions"),
            ("latest", "Last seen"),
        ]
    )
    domain = IdField()

    def __init__(self, query: Any) -> None:
        super().__init__(query)
        self.project_name: str = self.chosen("project") or ""

    @cached_property
    def start(self) -> datetime | None:
        return timezone.now() - timedelta(int(self.chosen("days"))) if self.chosen("days") else None

    def offer(self, projects: dict[str, str]) -> None:
        """List the projects to choose from. The one in the address is listed too, even if it has no mistake."""
        chosen = {project_key(self.project_name): self.project_name} if self.project_name else {}
        names = [(name, projects.get(key, name)) for key, name in sorted((projects | chosen).items())]
        self.fields["project"].widget = forms.Select(choices=[("", "All projects"), *names])

    def counted(self) -> QuerySet[Mistake]:
        """Return the mistakes that a group's figures count."""
        wanted = {"agent": self.chosen("agent"), "pk": self.chosen("domain")}
        domains = Domain.objects.active().filter(**{name: value for name, value in wanted.items() if value})
        is_retired = self.chosen("show") == "retired"
        return counted_mistakes(domains, project=self.project_name, start=self.start, retired=is_retired)

    def choose_groups(self, mistakes: QuerySet[Mistake]) -> QuerySet[Mistake]:
        if (kind := self.chosen("show")) in Lesson.Kind.values:
            mistakes = mistakes.filter(lesson__mistake=kind)
        if text := self.chosen("q"):
            reported = Mistake.objects.filter(matching(text, "rule", "text", "failed", "worked"), lesson=OuterRef("pk"))
            found = Lesson.objects.exclude(mistake="").filter(matching(text, "text") | Exists(reported))
            mistakes = mistakes.filter(lesson__in=found)
        return mistakes


class DecisionForm(Form):
    action = forms.ChoiceField(choices=[(each, each) for each in _DONE])
    text = TextField(label="Wording", max_length=2000, widget=forms.Textarea({"rows": 3}))


@require_safe
def mistake_list(request: HttpRequest) -> HttpResponse:
    form = MistakeFilter(request.GET)
    mistakes = form.counted()
    totals = list(group_totals(form.choose_groups(mistakes), form.chosen("sort") or "costliest"))
    page = paginate(request, totals, 25)
    context: Context = {
        "form": form,
        "page": page,
        "rows": _rows(described(page.items, mistakes), mistakes, form.project_name, form.start),
        "recurring": _recurring(totals),
        "project_trials": project_trials(form.chosen("agent"), form.project_name) if totals else [],
        "any_mistakes": bool(totals) or Mistake.objects.exists(),
        **_several_agents(),
    }

    def rest() -> Context:
        form.offer(project_names(Mistake.objects.filter(voided=False)))
        return {}

    return render_page(request, "reliability/mistakes.html", context, {"results": Fragment()}, rest)


def leading_mistakes(domains: DomainQuerySet) -> Context:
    """Return the overview's costliest mistakes. Older ones stand in if none is recent, as after `learn`."""
    for start in (timezone.now() - timedelta(LEADING_DAYS), None):
        mistakes = counted_mistakes(domains.active(), start=start, retired=False)
        if totals := list(group_totals(mistakes, "costliest")):
            rows = _rows(described(totals[:_LEADING], mistakes), mistakes, "", start)
            return {
                "mistakes": rows,
                "recurring": _recurring(totals),
                "mistake_days": LEADING_DAYS if start else "",
            } | _several_agents()
    return {}


def _recurring(totals: Sequence[dict[str, Any]]) -> int:
    return sum(row["sessions"] >= ENOUGH_SESSIONS for row in totals)


def _several_agents() -> Context:
    return {"several_agents": Agent.objects.count() > 1}


def _rows(
    groups: Sequence[MistakeGroup], mistakes: QuerySet[Mistake], project: str, start: datetime | None
) -> list[dict[str, Any]]:
    return [
        mistake_row(group, project, start)
        | {"group": group, "bars": bars, "why": _why(group), "needs_reading": _needs_reading(group)}
        for group, bars in zip(groups, trends_of(groups, mistakes, start), strict=True)
    ]


def _needs_reading(group: MistakeGroup) -> bool:
    """Say whether a row hides words that too few sessions vouch for. One click must not put those into prompts."""
    is_cut = bool(group.failed or group.worked) or len(group.text) > 200 or len(group.rule) > 80
    return is_cut and group.lesson.captured and group.sessions < ENOUGH_SESSIONS


def _why(group: MistakeGroup) -> str:
    """Say in plain words why the group is told, or why it is not."""
    recent = f"the last {RECENT_SESSIONS} sessions"
    if group.domain.is_archived:
        return "Its domain is archived."
    if group.state != "rare":
        return {
            "repeated": f"It repeats in {recent}." if group.recent_sessions >= ENOUGH_SESSIONS else _STAYS,
            "kept": "A reviewer keeps it.",
            "weak": "A reviewer took it up, so it is a lesson while its domain is weak.",
            "retired": "A reviewer retired it.",
            "withheld": "A trial found that telling mistakes hurts in its project.",
            "waiting": "It waits for a reviewer’s approval.",
            "unnamed": "A failed test or the like is told only if kept.",
        }["kept" if group.told and group.lesson.kept else group.state]
    if not group.recent_sessions:
        return f"It has not happened in {recent}."
    if group.recent_sessions < ENOUGH_SESSIONS:
        return f"It is in {group.recent_sessions} of {recent}, and needs {ENOUGH_SESSIONS}."
    if len(group.projects) > 1:
        return f"In no one project is it among the {MOST_TOLD} commonest, with {ENOUGH_SESSIONS} sessions."
    return f"Only the {MOST_TOLD} commonest are told."


@reviewers_may_post
def mistake_page(request: HttpRequest, pk: int) -> HttpResponse:
    lessons = Lesson.objects.filter(domain__in=Domain.objects.staying()).select_related("domain__agent")
    lesson = get_object_or_404(lessons, pk=pk)
    if lesson.merging_into_id:
        return redirect("mistake", lesson.merging_into_id)
    decision = DecisionForm(request.POST) if request.method == "POST" else None
    if decision and decision.is_valid():
        with decision.catching_refusals():
            _decide(request, lesson, **decision.cleaned_data)
            messages.success(request, _DONE[decision.cleaned_data["action"]])
            return redirect(way_back(request) or request.get_full_path())
    project = MistakeFilter(request.GET).project_name
    everywhere = counted_mistakes(Domain.objects.filter(pk=lesson.domain_id)).filter(lesson=lesson)
    mistakes = everywhere.filter(project=project_key(project)) if project else everywhere
    row = next(iter(_rows(described(list(group_totals(mistakes)), mistakes), mistakes, project, None)), None)
    context: Context = {"lesson": lesson, "domain": lesson.domain, "row": row, "project": project}
    if row is None:
        return render(request, "reliability/mistake.html", context)
    examples = newest_first(mistakes, sample="sample_id").select_related("sample")
    context["examples"] = paginate(request, examples, 10)
    context["projects_differ"] = len(row["projects"]) > 1
    context["form"] = decision or DecisionForm(initial={"text": row["wording"]})
    return render_page(
        request,
        "reliability/mistake.html",
        context,
        {"examples": Fragment()},
        partial(_breakdown, row, everywhere, project),
    )


def _breakdown(row: dict[str, Any], everywhere: QuerySet[Mistake], project: str) -> Context:
    group, names = row["group"], project_names(everywhere)
    counts = everywhere.values_list("project").annotate(sessions=Count("session", distinct=True))
    projects = [
        {"name": names.get(key, ""), "sessions": sessions, "line": _told_line(group, key)}
        | {"url": samples_url(group, names[key]) if key else ""}
        for key, sessions in counts.order_by("-sessions", "project")[:_MOST_PROJECTS]
    ]
    return {
        "bars": [(bar, samples_url(group, project, bar.start, bar.last)) for bar in row["bars"]],
        "tallest": max(bar.sessions for bar in row["bars"]),
        "projects": projects,
    }


def _told_line(group: MistakeGroup, project: str) -> str:
    """Return the group's line among the project's repeated mistakes, which is worded from that project's sessions."""
    agent_id = group.domain.agent_id
    told = repeated_mistakes(agent_id, project, set(withheld_from(agent_id, project).values()))
    return "".join(lines_for([each for each in told if each.lesson_id == group.lesson.pk]))


def _decide(request: HttpRequest, lesson: Lesson, action: str, text: str) -> None:
    signature = Signature(request.user.get_username(), "")
    # What a reviewer keeps or approves is the text that they saw, whatever has been reported since.
    if action == "reword" or (action in ("keep", "approve") and lesson.captured):
        finish_if_quick(start_rewording(lesson=lesson, text=text, signature=signature))
    if action in ("keep", "release"):
        set_kept(lesson=lesson, kept=action == "keep", signature=signature)
    elif action in ("retire", "revive"):
        set_retired(lesson=lesson, retired=action == "retire", signature=signature)
    elif action == "approve":
        approve_lessons(domain=lesson.domain, lessons=[lesson], signature=signature)
