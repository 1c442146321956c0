"""What a domain's page says of its lessons."""

from functools import partial

from django.http import HttpRequest

from reliability.models import Domain
from reliability.prompts import for_prompt, token_cost
from selfmodel_common.fragments import Context, Fragment
from selfmodel_common.pagination import paginate

_SHOWN = 8


def lesson_fragments(request: HttpRequest, domain: Domain) -> dict[str, Fragment]:
    return {
        f"known-{name}-list": Fragment(partial(_lessons, request, domain, name, success=success), [name])
        for name, success in (("failures", False), ("strategies", True))
    }


def _lessons(request: HttpRequest, domain: Domain, name: str, *, success: bool) -> Context:
    lessons = domain.lessons.in_use().filter(success=success).order_by("-pinned", "-count", "-last_seen", "id")
    return {name: paginate(request, lessons, _SHOWN, name)}


def prompt_cost(domain: Domain) -> Context:
    return {"tokens": token_cost(*for_prompt([domain]))}
