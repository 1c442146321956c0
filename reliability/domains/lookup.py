"""Finding domains by any of their names."""

from reliability.models import Domain
from selfmodel_common.errors import NotFound
from selfmodel_common.sql import CompiledQuery, Param, columns_of, instances_by_key
from selfmodel_common.text import key_of

_by_key = CompiledQuery(
    lambda: Domain.objects.filter(names__agent=Param("agent_id"), names__key__in=Param("keys")).values_list(
        "names__key", *columns_of(Domain)
    )
)
_weak_names = CompiledQuery(lambda: Domain.objects.filter(agent=Param("agent_id")).weak().values_list("name"))


def domains_by_key(agent_id: int, keys: set[str]) -> dict[str, Domain]:
    return instances_by_key(Domain, _by_key(agent_id=agent_id, keys=keys))


def weak_domain_names(agent_id: int) -> list[str]:
    return [name for (name,) in _weak_names(agent_id=agent_id)]


def find_domain(agent_id: int, name: str) -> Domain | None:
    return next(iter(domains_by_key(agent_id, {key_of(name)}).values()), None)


def get_domain(agent_id: int, name: str) -> Domain:
    if domain := find_domain(agent_id, name):
        return domain
    raise NotFound(f"No domain is named “{name}”.", field="domain")
