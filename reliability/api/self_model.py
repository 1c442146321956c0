"""The routes by which an agent reads its domains, samples, findings and prompt block, and checks what it can do."""

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import Field

from inventory.agents.callers import ApiRequest
from inventory.checks import is_ruled_out, log_lacks, rank_approaches
from inventory.hosts import get_host
from inventory.surveys.in_force import host_state
from reliability import schemas
from reliability.api.planning_schemas import BlockParts, Check, CheckReply, ContextBody, ContextReply, ContextRequest
from reliability.comparing.standings import host_merits
from reliability.diagnosis.assessments import Assessment
from reliability.diagnosis.history import recent_history
from reliability.domains.items import as_items
from reliability.domains.lookup import find_domain, get_domain
from reliability.domains.samples import narrowed, page_of
from reliability.lessons.domain_states import state_of, states_of
from reliability.lessons.mistakes import mistake_groups
from reliability.lessons.prompt_block import gather_parts, prompt_block
from reliability.models import Domain, Sample
from selfmodel_common.api import (
    PLAIN_TEXT_REPLY,
    Name,
    OptionalName,
    OptionalSentence,
    QueryParameters,
    plain_text,
    replies,
)
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.shared.block_layout import compose, estimate_tokens

router = Router(tags=["Reliability"], by_alias=True)


class SampleQuery(QueryParameters):
    domain: OptionalName = Field("", description="Leave it out for all domains")
    task: OptionalName = ""
    run: OptionalName = ""
    label: OptionalSentence = Field("", description="NAME=VALUE, or a name alone for any value")
    voided: bool | None = None
    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("", description="The `next` of the page before")


class MistakeQuery(QueryParameters):
    project: OptionalName = Field("", description="Leave it out for all projects")
    limit: int = Field(100, ge=1, le=1000)


class DomainQuery(QueryParameters):
    domain: Name


@router.get("/self-model", response=replies(schemas.SelfModel))
def read_the_self_model(request: ApiRequest) -> schemas.SelfModel:
    """Return the agent's domains with their scores and lessons. `domains` includes the archived domains."""
    domains = _domains_of(request)
    return schemas.SelfModel(**dict(_names_of(domains)), domains=states_of(domains))


@router.get("/self-model/domains", response=replies(schemas.DomainNames))
def list_domain_names(request: ApiRequest) -> schemas.DomainNames:
    return _names_of(_domains_of(request))


def _domains_of(request: ApiRequest) -> list[Domain]:
    return list(Domain.objects.filter(agent=request.auth.agent_id, sample_count__gt=0).staying().order_by("id"))


def _names_of(domains: list[Domain]) -> schemas.DomainNames:
    return schemas.DomainNames(
        active_domains=[domain.name for domain in domains if domain.is_active],
        weak_domains=[domain.name for domain in sorted(domains, key=lambda each: each.score) if domain.is_weak],
    )


@router.get("/self-model/samples", response=replies(schemas.SamplePage))
def list_samples(request: ApiRequest, query: Query[SampleQuery]) -> schemas.SamplePage:
    """List the samples, newest first."""
    agent_id = request.auth.agent_id
    domain = get_domain(agent_id, query.domain) if query.domain else None
    samples = domain.whole_history() if domain else Sample.objects.filter(agent=agent_id)
    chosen = narrowed(samples, task=query.task, run=query.run, label=query.label)
    if query.voided is not None:
        chosen = chosen.filter(voided=query.voided)
    page = page_of(chosen.only("occurred_at"), size=query.limit, before=query.cursor)
    return schemas.SamplePage(items=as_items([sample.pk for sample in page.samples]), next=page.older)


@router.get("/self-model/diagnosis", response=replies(schemas.Diagnosis))
def diagnose_a_domain(request: ApiRequest, query: Query[DomainQuery]) -> schemas.Diagnosis:
    """Return the findings, ongoing ones first and then the strongest. Failures that look like chance give none."""
    domain = get_domain(request.auth.agent_id, query.domain)
    assessment = Assessment.of(recent_history(domain), weak=domain.is_weak)
    rate = assessment.evidence
    return schemas.Diagnosis(
        recent=schemas.RecentRate(
            samples=rate.samples, successes=rate.successes, low=round(rate.low, 3), high=round(rate.high, 3)
        ),
        findings=[
            schemas.FindingItem(kind=finding.kind, subject=finding.subject, summary=finding.summary)
            for finding in assessment.findings
        ],
    )


@router.get("/mistakes", response=replies(schemas.MistakeList))
def list_mistakes(request: ApiRequest, query: Query[MistakeQuery]) -> schemas.MistakeList:
    """List the groups of mistakes, commonest first."""
    domains = Domain.objects.filter(agent=request.auth.agent_id)
    items = [
        schemas.MistakeItem(
            rule=group.rule or None,
            text=group.text,
            failed=group.failed or None,
            worked=group.worked or None,
            domain=group.domain.name,
            sessions=group.sessions,
            calls=group.calls,
            told=group.told,
            url=group.url,
        )
        for group in mistake_groups(domains, project=query.project, limit=query.limit)
    ]
    return schemas.MistakeList(items=items)


@router.post("/context", response=replies(ContextReply), url_name="context", exclude_none=True)
def read_the_prompt_block(request: ApiRequest, body: ContextBody | None = None) -> ContextReply:
    body = body or ContextBody()
    parts = gather_parts(
        agent_id=request.auth.agent_id, **body.model_dump(exclude={"max_chars", "parts"}, by_alias=False)
    )
    text, truncated = compose(parts, body.max_chars)
    as_data = BlockParts.model_validate(parts, from_attributes=True) if body.parts else None
    return ContextReply(text=text, total_tokens=estimate_tokens(text), truncated=truncated, parts=as_data)


@router.get("/context.md", response=replies(None), openapi_extra=PLAIN_TEXT_REPLY)
def read_the_prompt_block_as_text(request: ApiRequest, query: Query[ContextRequest]) -> HttpResponse:
    return plain_text(prompt_block(agent_id=request.auth.agent_id, **dict(query)).text)


@router.post("/check", response=replies(CheckReply), url_name="check", tags=["Inventory"])
def can_i_do_this_here(request: ApiRequest, body: Check) -> CheckReply:
    """Check what the host can do. When the answer is a certain no, what the best approach lacks is logged as a gap."""
    approaches = [body.needs] if body.needs else body.approaches
    if not approaches or (body.needs and body.approaches):
        raise InvalidRequest("Give either needs or approaches.", field="needs")
    caller = request.auth
    state = host_state(get_host(caller.agent_id, body.host), body.session_id)
    domain = find_domain(caller.agent_id, body.domain) if body.domain else None
    ranked = rank_approaches(state, approaches, lambda: host_merits(caller.agent_id, domain))
    is_no = is_ruled_out(ranked[0])
    if is_no and body.log_gap and not caller.read_only:
        log_lacks(host=state.host, lacks=ranked[0].missing, reporter=caller.name, session_id=body.session_id)
    return CheckReply(
        can=ranked[0].ready,
        certain=ranked[0].ready or is_no,
        stale=bool(state.stale_reasons),
        stale_reasons=state.stale_reasons,
        approaches=ranked,
        domain=state_of(domain, body.session_id, body.project) if domain else None,
    )
