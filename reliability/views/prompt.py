from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inventory.models import Agent, Host
from inventory.pages import paginate
from reliability.filters import PromptFilter
from reliability.guardrail import compose, estimate_tokens, token_cost
from reliability.models import Domain
from reliability.prompts import as_told, host_notes


@require_safe
def prompt_page(request: HttpRequest) -> HttpResponse:
    form = PromptFilter(request.GET)
    agent = form.chosen("agent") or Agent.objects.first()
    if agent is None:
        return render(request, "reliability/prompt.html")
    weak = list(Domain.objects.filter(agent=agent).weak())
    told = as_told(weak)
    block = compose(told, host_notes(agent.pk, form.chosen("host") or ""), form.chosen("max_chars"))
    costs = sorted(zip(weak, map(token_cost, told), strict=True), key=lambda each: -each[1])
    context = {
        "form": form,
        "agent": agent,
        "prompt": block,
        "tokens": estimate_tokens(block.text),
        "costs": paginate(request, costs, 15),
        "host_names": Host.objects.current().filter(agent=agent).values_list("name", flat=True),
    }
    return render(request, "reliability/prompt.html", context)
