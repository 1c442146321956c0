"""The API as a whole: its routers, key checks, error replies and health route."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.datastructures import MultiValueDict
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.openapi.schema import OpenAPISchema
from ninja.parser import Parser
from ninja.renderers import BaseRenderer
from ninja.security import HttpBearer
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

import inventory.api
from inventory.agents.callers import Caller
from inventory.agents.quota import require_quota
from reliability.api import alerts, audit, comparing, imports, outcomes, runs, self_model, telemetry, trials
from selfmodel_common.api import Error, Reply, explain
from selfmodel_common.batching import Batcher
from selfmodel_common.disk import require_free_disk
from selfmodel_common.errors import Forbidden, InvalidRequest, Refusal, Unauthorized
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import one_line
from selfmodel_common.transactions import reads_consistently
from selfmodel_site import __version__
from selfmodel_site.accounts.keys import callers_of
from selfmodel_site.health import require_writable
from selfmodel_site.models import ApiKey

_READING_POSTS = {"context", "check"}
# A team key need not name an agent on these routes, which filter by `Caller.agents`.
_ACROSS_AGENTS = {"alerts", "audit", "compare", "prometheus"}
_MAX_ISSUES = 20


_key_lookups: Batcher[str, Caller | None] = Batcher(callers_of)


class BearerKey(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Caller | None:
        [caller] = callers_of([token])
        return caller and _authorized(caller, request)


class AsyncBearerKey(HttpBearer):
    """The key check for async views. The keys of requests that arrive together are looked up in one query."""

    async def authenticate(self, request: HttpRequest, token: str) -> Caller | None:
        caller = await _key_lookups.submit(token)
        return caller and _authorized(caller, request)


def _authorized(caller: Caller, request: HttpRequest) -> Caller:
    route = request.resolver_match.url_name if request.resolver_match else None
    if not _only_reads(request.method, route):
        if caller.read_only:
            raise Forbidden("This key is read-only.")
        require_quota(caller.agent_id)
        require_free_disk()
    caller = caller.asking_about(request.GET.get("agent", ""))
    if route not in _ACROSS_AGENTS:
        caller.require_one_agent()
    return caller


def _only_reads(method: str | None, route: str | None) -> bool:
    return method in ("GET", "HEAD") or route in _READING_POSTS


class SpellingTolerantParser(Parser):
    def parse_querydict(self, data: MultiValueDict[str, Any], list_fields: list[str], request: HttpRequest) -> Any:
        return {to_camel(name): data.getlist(name) if name in list_fields else data[name] for name in data}


class Renderer(BaseRenderer):
    """A JSON renderer that, unlike Django's encoder, keeps the microseconds by which samples are ordered."""

    media_type = "application/json"

    def render(self, request: HttpRequest, data: object, *, response_status: int) -> bytes:
        return to_json(data)


class Api(NinjaAPI):
    def get_openapi_schema(self, *args: Any, **kwargs: Any) -> OpenAPISchema:
        """List only one security scheme, and add the `agent` parameter, which only the key check reads."""
        schema = super().get_openapi_schema(*args, **kwargs)
        del schema["components"]["securitySchemes"][AsyncBearerKey.__name__]
        agent = {"in": "query", "name": "agent", "schema": {"type": "string"}, "description": "For a team key"}
        for path, operations in schema["paths"].items():
            for method, operation in operations.items():
                if "security" in operation:
                    operation["security"] = [{BearerKey.__name__: []}]
                    if _only_reads(method.upper(), path.rpartition("/")[2]):
                        operation["parameters"] = [*operation["parameters"], agent]
        return schema


api = Api(
    title="Selfmodel",
    version=__version__,
    description="What an agent can really run, and how often it gets each kind of work right.",
    urls_namespace="api",
    auth=BearerKey(),
    parser=SpellingTolerantParser(),
    renderer=Renderer(),
    docs_decorator=login_not_required,
)
api.add_decorator(lambda view: view if view.__name__ == "health" else reads_consistently(view))  # It tries a write.
api.add_router("", outcomes.async_router, auth=AsyncBearerKey())
for routes in (outcomes, self_model, trials, alerts, audit, comparing, imports, runs, telemetry, inventory.api):
    api.add_router("", routes.router)


class Health(Reply):
    ok: bool
    version: str


@api.get("/health", auth=None, response={200: Health, 400: Error, 503: Error}, tags=["Server"])
def health(request: HttpRequest, writes: bool = True) -> Health:
    """Returns 503 while reports cannot be stored. With `writes=false`, it does so only while nothing can be read."""
    ApiKey.objects.exists()
    if writes:
        require_writable()
    return Health(ok=True, version=__version__)


def error_reply(status: int, code: str, message: str, issues: list[str] | None = None) -> HttpResponse:
    return JsonResponse({"error": code, "message": message, "issues": issues or []}, status=status)


@api.exception_handler(Refusal)
def refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    issues = [f"{refusal.field}: {refusal.message}"] if refusal.field else []
    reply = error_reply(refusal.status, refusal.code, refusal.message, issues)
    if refusal.retry_after:
        reply["Retry-After"] = refusal.retry_after
    return reply


@api.exception_handler(AuthenticationError)
def refuse_unknown_key(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    reply = refuse(request, Unauthorized("The key is missing, unknown or revoked. Send Authorization: Bearer KEY."))
    reply["WWW-Authenticate"] = "Bearer"
    return reply


@api.exception_handler(HttpError)
def refuse_bad_json(request: HttpRequest, error: HttpError) -> HttpResponse:
    cause = "it is nested too deeply" if isinstance(error.__cause__, RecursionError) else error.__cause__
    return refuse(request, InvalidRequest(f"The body is not valid JSON: {cause}.", field="body"))


@api.exception_handler(ValidationError)
def refuse_fields(request: HttpRequest, error: ValidationError) -> HttpResponse:
    issues = []
    for problem in error.errors[:_MAX_ISSUES]:
        source, *path = (masked(one_line(str(part)), 100) for part in problem["loc"])
        issues.append(f"{'.'.join(path[1:] if source == 'body' else path) or 'body'}: {explain(problem)}")
    more = f" (and {len(error.errors) - 1:,} more)" if len(error.errors) > 1 else ""
    return error_reply(InvalidRequest.status, InvalidRequest.code, issues[0] + more, issues)


@api.exception_handler(Exception)
def pass_on(request: HttpRequest, error: Exception) -> HttpResponse:
    """Re-raise any other error, so that `server/api_calls.py` replies in JSON even while DEBUG is on."""
    raise error
