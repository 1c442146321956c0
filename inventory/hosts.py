"""Making, finding and archiving agents and hosts."""

import secrets
import time
from datetime import datetime, timedelta

from django.utils import timezone

from inventory.errors import InvalidRequest, NotFound
from inventory.locking import writing
from inventory.models import Agent, Host
from inventory.text import key_of, one_line

MAX_AGENT_NAME = 100
_SIGHTING_PRECISION = timedelta(minutes=1)


def new_id() -> str:
    """An id for a report that came without one. It starts with the time, which keeps index writes local."""
    return f"sm-{time.time_ns():x}{secrets.token_hex(6)}"


def ensure_agent(*, name: str) -> Agent:
    name = one_line(name)
    if not 0 < len(name) <= MAX_AGENT_NAME:
        raise InvalidRequest(f"An agent's name has 1 to {MAX_AGENT_NAME} characters.", field="name")
    return Agent.objects.get_or_create(key=key_of(name), defaults={"name": name})[0]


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
