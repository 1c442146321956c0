"""The Prompt page, which shows an agent's prompt block and what each weak domain costs in tokens."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inventory.models import Agent, Host
from reliability.lessons.mistakes import project_names
from reliability.lessons.prompt_block import for_prompt, prompt_block
from reliability.models import Domain, Mistake, Trial
from reliability.views.lesson_forms import PromptFilter
from selfmodel_common.fragments import Fragment, render_page
from selfmodel_common.pagination import paginate
from selfmodel_common.shared.block_layout import estimate_tokens, token_cost


@require_safe
def prompt_page(request: HttpRequest) -> HttpResponse:
    form = PromptFilter(request.GET)
    agent = form.chosen("agent") or Agent.objects.first()
    if agent is None:
        return render(request, "reliability/prompt.html")
    host, focus, session_id, project = (form.chosen(name) or "" for name in ("host", "focus", "session", "project"))
    brief, whole = (
        prompt_block(
            agent_id=agent.pk,
            host=host,
            session_id=session_id,
            max_chars=form.chosen("max_chars"),
            brief=each,
            focus=focus,
            project=project,
        )
        for each in (True, False)
    )
    domains = Domain.objects.filter(agent=agent)
    weak = list(domains.weak())
    costs = sorted(zip(weak, map(token_cost, for_prompt(weak)), strict=True), key=lambda each: -each[1])
    context = {
        "form": form,
        "agent": agent,
        "brief": brief,
        "brief_tokens": estimate_tokens(brief.text),
        "prompt": whole,
        "tokens": estimate_tokens(whole.text),
        "costs": paginate(request, costs, 15),
        "trial_count": Trial.objects.running().filter(agent=agent).count(),
        "hurtful": Trial.objects.filter(agent=agent, in_force=True, state=Trial.State.HURTS),
        "host_names": Host.objects.live().filter(agent=agent).values_list("name", flat=True),
        "project_names": project_names(Mistake.objects.filter(agent=agent, voided=False)).values(),
        "domain_names": domains.active().values_list("name", flat=True),
    }
    return render_page(request, "reliability/prompt.html", context, {"results": Fragment()})
