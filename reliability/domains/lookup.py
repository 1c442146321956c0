"""Finding domains by any of their names, and the limits on how many domains an agent may have."""

from functools import partial

from reliability.models import Domain
from selfmodel_common.errors import InvalidRequest, NotFound
from selfmodel_common.names import key_of
from selfmodel_common.sql.compiled import CompiledQuery, Param, columns_of, instances_by_key
from selfmodel_common.sql.statements import Statement

# MAX_DOMAINS does not count archived domains. A sample that revives an archived domain is never refused, so the total
# needs a limit too.
MAX_DOMAINS = 2000
MAX_WITH_ARCHIVED = 5000

_by_key = CompiledQuery(
    lambda: Domain.objects.filter(names__agent=Param("agent_id"), names__key__in=Param("keys")).values_list(
        "names__key", *columns_of(Domain)
    )
)
_weak_names = CompiledQuery(lambda: Domain.objects.filter(agent=Param("agent_id")).weak().values_list("name"))


def domains_by_key(agent_id: int, keys: set[str]) -> Statement[dict[str, Domain]]:
    return _by_key.statement(partial(instances_by_key, Domain), agent_id=agent_id, keys=keys)


def weak_domain_names(agent_id: int) -> Statement[list[str]]:
    return _weak_names.statement(lambda rows: [name for (name,) in rows], agent_id=agent_id)


def find_domain(agent_id: int, name: str) -> Domain | None:
    return domains_by_key(agent_id, {key_of(name)}).result.get(key_of(name))


def get_domain(agent_id: int, name: str) -> Domain:
    if domain := find_domain(agent_id, name):
        return domain
    raise NotFound(f"No domain is named “{name}”.", field="domain")


def room_for_domains(agent_id: int | None) -> int:
    domains = Domain.objects.filter(agent=agent_id)
    return max(0, min(MAX_DOMAINS - domains.unarchived().count(), MAX_WITH_ARCHIVED - domains.count()))


def too_many_domains(name: str, position: int | None = None) -> InvalidRequest:
    message = (
        f"An agent can have {MAX_DOMAINS:,} domains, or {MAX_WITH_ARCHIVED:,} with the archived, and “{name}” would be "
        "one more. To archive or delete many at once, open /domains/tidy/ on the dashboard."
    )
    return InvalidRequest(message, field="domain", position=position)
