"""Making, finding and archiving hosts."""

from datetime import datetime, timedelta

from django.utils import timezone

from inventory.errors import NotFound
from inventory.locking import writing
from inventory.models import Host
from inventory.text import key_of

_SIGHTING_PRECISION = timedelta(minutes=1)


def find_host(agent_id: int, name: str) -> Host | None:
    return Host.objects.filter(agent=agent_id, key=key_of(name)).first()


def get_host(agent_id: int, name: str) -> Host:
    if host := find_host(agent_id, name):
        return host
    raise NotFound(f"No host is named “{name}”. A survey, gap or outcome that names it creates it.", field="host")


def see_host(*, agent_id: int, name: str, at: datetime, known: Host | None = None) -> Host:
    """Note a sign of life, creating the host if it is new. Call it inside `writing`."""
    host = known or find_host(agent_id, name)
    if host is None:
        return Host.objects.create(agent_id=agent_id, name=name, key=key_of(name), last_seen=at)
    revived = host.archived_at is not None and at > host.archived_at
    if revived or at > host.last_seen + _SIGHTING_PRECISION:
        host.last_seen = max(at, host.last_seen)
        host.archived_at = None if revived else host.archived_at
        host.save(update_fields=["last_seen", "archived_at"])
    return host


def set_host_archived(*, host: Host, archived: bool) -> None:
    with writing(host.agent_id):
        Host.objects.filter(pk=host.pk).update(archived_at=timezone.now() if archived else None)
