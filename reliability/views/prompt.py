from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inventory.models import Agent, Host
from inventory.pages import paginate
from reliability.filters import PromptFilter
from reliability.guardrail import estimate_tokens
from reliability.models import Domain
from reliability.prompts import prompt_block, token_costs


@require_safe
def prompt_page(request: HttpRequest) -> HttpResponse:
    form = PromptFilter(request.GET)
    agent = form.chosen("agent") or Agent.objects.first()
    if agent is None:
        return render(request, "reliability/prompt.html")
    block = prompt_block(agent_id=agent.pk, host=form.chosen("host") or "", max_chars=form.chosen("max_chars"))
    weak = list(Domain.objects.filter(agent=agent).weak())
    costs = sorted(zip(weak, token_costs(weak), strict=True), key=lambda each: -each[1])
    context = {
        "form": form,
        "agent": agent,
        "prompt": block,
        "tokens": estimate_tokens(block.text),
        "costs": paginate(request, costs, 15),
        "host_names": Host.objects.current().filter(agent=agent).values_list("name", flat=True),
    }
    return render(request, "reliability/prompt.html", context)
