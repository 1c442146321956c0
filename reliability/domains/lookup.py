"""Finding domains by any of their names."""

from functools import partial

from reliability.models import Domain
from selfmodel_common.errors import NotFound
from selfmodel_common.sql import CompiledQuery, Param, Statement, columns_of, instances_by_key
from selfmodel_common.text import key_of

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
