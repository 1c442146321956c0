from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inventory.models import Agent, Host
from reliability.models import Domain
from reliability.prompts import compose, estimate_tokens, for_prompt, token_cost, with_host
from reliability.views.filters import PromptFilter
from selfmodel_common.fragments import Fragment, render_page
from selfmodel_common.pagination import paginate


@require_safe
def prompt_page(request: HttpRequest) -> HttpResponse:
    form = PromptFilter(request.GET)
    agent = form.chosen("agent") or Agent.objects.first()
    if agent is None:
        return render(request, "reliability/prompt.html")
    weak = list(Domain.objects.filter(agent=agent).weak())
    told = for_prompt(weak)
    block = compose(with_host(told, agent.pk, form.chosen("host") or ""), form.chosen("max_chars"))
    costs = sorted(zip(weak, map(token_cost, told), strict=True), key=lambda each: -each[1])
    context = {
        "form": form,
        "agent": agent,
        "prompt": block,
        "tokens": estimate_tokens(block.text),
        "costs": paginate(request, costs, 15),
        "host_names": Host.objects.current().filter(agent=agent).values_list("name", flat=True),
    }
    return render_page(request, "reliability/prompt.html", context, {"results": Fragment()})
