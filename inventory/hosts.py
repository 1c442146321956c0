"""Creating, finding and archiving hosts."""

from datetime import datetime, timedelta
from functools import partial

from django.utils import timezone

from inventory.agents.locking import writing
from inventory.models import SHORT_LIFE, Host
from selfmodel_common.errors import NotFound
from selfmodel_common.names import key_of
from selfmodel_common.sql.compiled import CompiledQuery, Param, columns_of, instances_by_key
from selfmodel_common.sql.statements import Statement

_SIGHTING_PRECISION = timedelta(minutes=1)
_by_key = CompiledQuery(
    lambda: Host.objects.filter(agent=Param("agent_id"), key__in=Param("keys")).values_list("key", *columns_of(Host))
)


def hosts_by_key(agent_id: int, keys: set[str]) -> Statement[dict[str, Host]]:
    return _by_key.statement(partial(instances_by_key, Host), agent_id=agent_id, keys=keys)


def find_host(agent_id: int, name: str) -> Host | None:
    return hosts_by_key(agent_id, {key_of(name)}).result.get(key_of(name))


def get_host(agent_id: int, name: str) -> Host:
    if host := find_host(agent_id, name):
        return host
    raise NotFound(f"No host is named “{name}”. A survey, gap or outcome that names it creates it.", field="host")


def see_host(
    *, agent_id: int, name: str, at: datetime, since: datetime | None = None, known: Host | None = None
) -> Host:
    """Note that the host was heard from, creating the host if it is new. Call it inside `writing`.

    For several reports at once, `since` is the time of the first report and `at` is the time of the last.
    """
    host = known or find_host(agent_id, name)
    if host is None:
        new_since = _if_still_new(since or at, at)
        return Host.objects.create(agent_id=agent_id, name=name, key=key_of(name), last_seen=at, new_since=new_since)
    revived = host.archived_at is not None and at > host.archived_at
    if revived or at > host.last_seen + _SIGHTING_PRECISION:
        host.last_seen = max(at, host.last_seen)
        host.archived_at = None if revived else host.archived_at
        host.new_since = _if_still_new(host.new_since, at)
        host.save(update_fields=["last_seen", "archived_at", "new_since"])
    return host


def _if_still_new(since: datetime | None, at: datetime) -> datetime | None:
    return since if since and at - since < SHORT_LIFE else None


def ensure_host(*, agent_id: int, name: str) -> Host:
    """Return or create a host that a person names, without counting that as a report. Call it inside `writing`."""
    now = timezone.now()
    defaults = {"name": name, "last_seen": now, "listed_at": now}
    return Host.objects.get_or_create(agent_id=agent_id, key=key_of(name), defaults=defaults)[0]


def set_host_archived(*, host: Host, archived: bool) -> None:
    now = timezone.now()
    with writing(host.agent_id):
        Host.objects.filter(pk=host.pk).update(
            archived_at=now if archived else None, listed_at=None if archived else now
        )
